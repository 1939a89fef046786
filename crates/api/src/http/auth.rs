//! The one place where a request is authenticated, and what a handler can then do with it.

use std::sync::Arc;

use actix_web::HttpRequest;
use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderMap};
use bytes::Bytes;
use gavel_core::{Outcome, Request};
use gavel_service::{Credentials, Loaded, Principal, Reservation, Service};
use serde::de::DeserializeOwned;

use super::body::{MaxSize, run_blocking};
use super::connection::unless_closed;
use super::context::Context;
use super::error::{Error, Result};
use super::params::{Params, coerce};
use super::{base64, json};

/// A browser cannot set a WebSocket's headers, so it offers the API key as a subprotocol.
const KEY_PROTOCOL: &str = "gavel.token.";

/// Where a route's parameters, and so its API keys, may be besides the headers.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameters {
    InQuery,
    InQueryOrBody,
}

/// A request whose address, API key and rate have been checked.
pub struct AuthenticatedRequest {
    pub http: HttpRequest,
    pub context: Arc<Context>,
    pub service: Arc<Service>,
    pub principal: Principal,
    pub params: Arc<Params>,
    /// The number of bytes that the body's parameters came in.
    pub size: usize,
    /// The body, until it has been read.
    pub payload: Payload,
    /// This covers the body and all that is made from it.
    pub memory: Reservation,
}

impl AuthenticatedRequest {
    pub(super) async fn extract(
        http: HttpRequest,
        mut payload: Payload,
        context: Arc<Context>,
        parameters: Parameters,
    ) -> Result<Self> {
        let (service, headers) = (context.service.clone(), http.headers());
        let (access, authenticator) = (&service.policy.access, &service.authenticator);
        let name = &access.authentication.header;
        let peer = http.peer_addr().ok_or_else(|| Error::forbidden("the caller is gone"))?.ip();
        let authenticate = async |params: Option<&Params>| {
            let hops = headers.get_all(header::X_FORWARDED_FOR);
            let forwarded_for = hops.flat_map(|it| it.as_bytes().split(|it| *it == b',')).collect();
            let keys = offered_keys(headers, name, params);
            let authorization_keys = offered_keys(headers, &access.authorization.header, params);
            let credentials = Credentials { peer, forwarded_for, keys, authorization_keys };
            authenticator.authenticate(&credentials).await
        };

        let query = Params::from_query(http.query_string());
        let reads_body = parameters == Parameters::InQueryOrBody;
        let in_query = query.as_ref().ok().and_then(|query| query.bytes(name));
        let may_be_in_body = reads_body && in_query.is_none() && !headers.contains_key(name);
        // A caller who can be refused now is refused before its body costs anything.
        let known = match authenticate(query.as_ref().ok()).await {
            Err(gavel_service::Error::Unauthenticated { .. }) if may_be_in_body => None,
            checked => Some(checked?),
        };
        let mut memory = match known {
            Some(_) => service.memory.reservation(),
            None => service.memory.anonymous_reservation(),
        };
        let mut body = Bytes::new();
        if reads_body {
            let reader = context.read(&http, payload.take(), request_size(&service))?;
            body = reader.read_all(&mut memory).await?;
        }
        let content_type = headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let (content_type, size) = (content_type.unwrap_or_default().to_owned(), body.len());
        let in_body = run_blocking(size, move || Params::from_body(&content_type, &body)).await?;
        let body_names_tenant = [name, &access.authorization.header].iter().any(|name| {
            let key = in_body.as_ref().ok().and_then(|params| params.bytes(name));
            key.is_some_and(|key| authenticator.is_meant_for_a_tenant(key))
        });
        let principal = match known {
            Some(principal) if principal.has_tenant_key() || !body_names_tenant => principal,
            _ => authenticate(in_body.as_ref().ok()).await?,
        };
        let params = Arc::new(in_body?.overridden_by(query?));
        // The parameters may be copied once, when a batch is split.
        memory.try_work(2 * (size + params.overhead()) + params.room_to_check())?;
        let keys = offered_keys(headers, &access.authorization.header, Some(&params));
        let principal = authenticator.with_authorization(principal, &keys);
        Ok(Self { http, context, service, principal, params, size, payload, memory })
    }

    /// A parameter such as `wait`, which is off unless it is given.
    pub fn flag(&self, name: &'static str) -> Result<bool> {
        let flag = coerce::boolean(self.params.get(name));
        Ok(flag.map_err(|complaint| Error::invalid(name, complaint))?.unwrap_or(false))
    }

    /// A part of the path, by the name that the route gives it.
    pub fn segment(&self, name: &str) -> &str {
        self.http.match_info().query(name)
    }

    pub async fn body(&mut self) -> Result<Bytes> {
        self.body_within(request_size(&self.service)).await
    }

    /// Reads a body that is also no larger than `most`.
    pub async fn body_within(&mut self, most: MaxSize) -> Result<Bytes> {
        let most = most.min(request_size(&self.service));
        let reader = self.context.read(&self.http, self.payload.take(), most)?;
        Box::pin(reader.read_all(&mut self.memory)).await
    }

    /// Reads the body as a `T`, or refuses it with the status `refusal`.
    pub async fn json<T: DeserializeOwned + Send + 'static>(
        &mut self,
        refusal: StatusCode,
    ) -> Result<T> {
        let body = self.body().await?;
        let parsed = run_blocking(body.len(), move || json::parse(&body)).await?;
        parsed.map_err(|malformed| Error::new(refusal, malformed.to_string()))
    }

    /// Drops the parameters, which a request must not keep while it waits, and gives what is left.
    pub fn into_parts(self) -> (Arc<Service>, Principal, Reservation) {
        (self.service, self.principal, self.memory)
    }

    /// Runs a request that is not kept, and cancels it if the client hangs up.
    pub async fn run(self, request: Request) -> Result<Loaded<Outcome>> {
        let running = Box::pin(self.service.run(&self.principal, request, self.memory));
        Ok(unless_closed(&self.http, running).await??)
    }

    /// Like [`run`](Self::run), but the body stays reserved, since another run may be made from it.
    pub async fn run_before_another(&mut self, request: Request) -> Result<Loaded<Outcome>> {
        let nothing = self.memory.split_off(self.memory.bytes());
        let running = Box::pin(self.service.run(&self.principal, request, nothing));
        Ok(unless_closed(&self.http, running).await??)
    }
}

fn request_size(service: &Service) -> MaxSize {
    (service.policy.capacity.request_size, "MAX_REQUEST_SIZE")
}

/// The values that may be the API key whose header or parameter is called `name`.
///
/// The key's own header has the last word. `Authorization` does not, since a proxy in front may use
/// it for a password of its own.
fn offered_keys(headers: &HeaderMap, name: &str, params: Option<&Params>) -> Vec<Vec<u8>> {
    let own = match headers.get(name) {
        Some(own) if !name.eq_ignore_ascii_case("authorization") => {
            return vec![own.as_bytes().into()];
        }
        Some(own) => Some(own.as_bytes()),
        None => params.and_then(|params| params.bytes(name)),
    };
    let protocols =
        headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).filter_map(|it| it.to_str().ok());
    let mut protocols = protocols.flat_map(|list| list.split(','));
    let encoded = protocols.find_map(|protocol| protocol.trim().strip_prefix(KEY_PROTOCOL));
    let in_protocol = encoded.and_then(|key| base64::decode(key.as_bytes()));
    [in_protocol, own.map(Vec::from), standard_key(headers)].into_iter().flatten().collect()
}

/// The value of Bearer authentication, or the password of Basic authentication.
fn standard_key(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.trim().into()),
        "basic" => {
            base64::decode(value.as_bytes())?.splitn(2, |it| *it == b':').nth(1).map(Vec::from)
        }
        _ => None,
    }
}
