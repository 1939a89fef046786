//! A request that has passed the gate, with its parameters read.

use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::http::header::CONTENT_TYPE;
use actix_web::{FromRequest, HttpRequest, web};
use futures_util::future::LocalBoxFuture;
use gavel_core::Caller;
use gavel_store::Idempotency;
use sha2::{Digest, Sha256};

use super::coerce;
use super::params::Params;
use super::refusal::Refusal;
use crate::body::{self, Share};
use crate::error::Error;
use crate::service::Service;
use crate::submit::Sender;

pub const MAX_KEY_LENGTH: usize = 255;

pub struct Call {
    pub request: HttpRequest,
    pub service: Arc<Service>,
    pub params: Arc<Params>,
    /// How many bytes the parameters came in.
    pub size: usize,
    caller: Caller,
    _share: Share,
}

impl FromRequest for Call {
    type Error = Refusal;
    type Future = LocalBoxFuture<'static, Result<Self, Refusal>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        Box::pin(Self::receive(request.clone(), payload.take()))
    }
}

impl Call {
    async fn receive(request: HttpRequest, payload: Payload) -> Result<Self, Refusal> {
        let service = request.app_data::<web::Data<Service>>().map(|data| Arc::clone(data));
        let service = service.ok_or_else(|| Error::internal("the service is not registered"))?;
        let token_name = &service.config.access.authentication.header;

        // A caller who can be refused now is, before its body costs anything.
        let query = Params::from_query(request.query_string());
        let in_query = query.as_ref().ok().and_then(|query| query.bytes(token_name));
        let admitted = service.gate.admit(&request, in_query)?;

        let (body, mut share) =
            service.bodies.receive(&request, payload, admitted.is_some()).await?;
        let content_type = request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let content_type = content_type.unwrap_or_default().to_owned();
        let size = body.len();
        let params = body::crunch(size, move || Params::from_body(&content_type, &body)).await?;

        let caller = match admitted {
            Some(caller) => caller,
            None => {
                let in_body = params.as_ref().ok().and_then(|params| params.bytes(token_name));
                let admitted = service.gate.admit(&request, in_body)?;
                admitted.ok_or_else(|| service.gate.unauthenticated())?
            }
        };
        let params = Arc::new(params?.overridden_by(query?));
        share.grow_to(size + params.overhead())?;
        Ok(Self { request, service, params, size, caller, _share: share })
    }

    pub fn authorize(&self) -> Result<(), Refusal> {
        let parameter = self.params.bytes(&self.service.config.access.authorization.header);
        Ok(self.service.gate.authorize(&self.request, parameter)?)
    }

    /// An option such as `wait`, which is off unless it is given.
    pub fn flag(&self, name: &'static str) -> Result<bool, Refusal> {
        let flag = coerce::boolean(self.params.get(name));
        Ok(flag.map_err(|complaint| Refusal::invalid(name, complaint))?.unwrap_or(false))
    }

    /// A part of the path, by the name that the route gives it.
    pub fn segment(&self, name: &str) -> &str {
        self.request.match_info().get(name).unwrap_or_default()
    }

    /// Who sends this, and what makes it the same request as an earlier one.
    ///
    /// That is its parameters, apart from credentials and those that only shape the reply, and
    /// `occasion`: whatever else decides which tokens the reply holds.
    pub async fn sender(&self, occasion: Vec<u8>) -> Result<Sender, Refusal> {
        let caller = self.caller.clone();
        let Some(key) = self.request.headers().get("Idempotency-Key") else {
            return Ok(Sender { caller, idempotency: None });
        };
        let key = key.to_str().ok().filter(|key| (1..=MAX_KEY_LENGTH).contains(&key.len()));
        let key = key.map(str::to_owned).ok_or_else(|| {
            Refusal::bad_request(format!(
                "an Idempotency-Key has 1 to {MAX_KEY_LENGTH} ASCII characters"
            ))
        })?;

        let (service, params) = (self.service.clone(), self.params.clone());
        let fingerprint = body::crunch(self.size, move || {
            let access = &service.config.access;
            let ignored = [
                "wait",
                "fields",
                "reveal",
                &access.authentication.header,
                &access.authorization.header,
            ];
            let mut digest = Sha256::new();
            params.digest(&ignored, &mut digest);
            digest.chain_update(occasion).finalize().into()
        });
        Ok(Sender {
            caller,
            idempotency: Some(Idempotency { key, fingerprint: fingerprint.await? }),
        })
    }
}
