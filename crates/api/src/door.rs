//! The way in for the doors that answer with the result, and keep nothing.

use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::{HttpRequest, web};
use bytes::Bytes;
use gavel_core::{Caller, LanguageId, Limits, Options, Outcome, Request, State};

use crate::body::Share;
use crate::error::{Error, Result};
use crate::hangup;
use crate::service::Service;

/// A request whose address, token and rate have passed the gate.
pub struct Visit {
    pub service: Arc<Service>,
    pub caller: Caller,
    request: HttpRequest,
}

impl Visit {
    /// The token may be in a header or in the query.
    pub fn admit(request: &HttpRequest) -> Result<Self> {
        Self::admit_with(request, None)
    }

    /// The same, for a door that found a token in a place of its own.
    pub fn admit_with(request: &HttpRequest, token: Option<Vec<u8>>) -> Result<Self> {
        let service = request.app_data::<web::Data<Service>>().map(|data| Arc::clone(data));
        let service = service.ok_or_else(|| Error::internal("the service is not registered"))?;
        let token =
            token.or_else(|| parameter(request, &service.config.access.authentication.header));
        let caller = service.gate.admit(request, token.as_deref())?;
        let caller = caller.ok_or_else(|| service.gate.unauthenticated())?;
        Ok(Self { service, caller, request: request.clone() })
    }

    pub fn authorize(&self) -> Result<()> {
        let token = parameter(&self.request, &self.service.config.access.authorization.header);
        self.service.gate.authorize(&self.request, token.as_deref())
    }

    pub async fn body(&self, payload: Payload) -> Result<(Bytes, Share)> {
        self.service.bodies.receive(&self.request, payload, true).await
    }

    /// [`Service::run_once`], until the client hangs up.
    pub async fn run(&self, request: Request) -> Result<Outcome> {
        self.while_connected(self.service.clone().run_once(self.caller.clone(), request)).await
    }

    /// Drops `work` if the client hangs up.
    pub async fn while_connected<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            done = work => done,
            () = hangup::of(&self.request) => {
                Err(Error::bad_request("the connection was closed before the run ended"))
            }
        }
    }
}

fn parameter(request: &HttpRequest, name: &str) -> Option<Vec<u8>> {
    let query = web::Query::<Vec<(String, String)>>::from_query(request.query_string()).ok()?;
    query.0.into_iter().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

impl Service {
    /// The server's defaults and ceilings, less what only Judge0's clients expect.
    pub fn door_options(&self) -> Options {
        let defaults = &self.config.defaults;
        Options {
            limits: Limits {
                cpu_extra_time: Duration::ZERO,
                per_process_time: false,
                per_process_memory: false,
                ..defaults.limits
            },
            ceilings: self.config.maxima.ceilings,
            network: defaults.network,
            detailed: true,
            ..Options::default()
        }
    }

    /// Admits a request, waits for its outcome and deletes it. Dropping this cancels the run.
    pub async fn run_once(self: Arc<Self>, caller: Caller, request: Request) -> Result<Outcome> {
        self.check_open()?;
        self.check_installed(request.language).await?;
        match self.run_unkept(caller, request).await? {
            State::Finished(outcome) => Ok(*outcome),
            State::Queued | State::Running => Err(Error::unavailable(
                "the run did not end within MAX_WAIT_TIME, or before the server had to stop",
            )),
        }
    }

    pub async fn check_installed(&self, id: LanguageId) -> Result<()> {
        let offer = self.languages.recent().await?;
        let Some(language) = offer.catalogue.get(id) else {
            return Err(Error::bad_request(format!("there is no language with id {id}")));
        };
        if offer.accepts(language) || self.languages.current().await?.accepts(language) {
            return Ok(());
        }
        let name = language.slug().unwrap_or("the language");
        Err(Error::bad_request(format!("{name} is not installed; {}", language.install_hint())))
    }
}
