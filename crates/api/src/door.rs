//! The way in for the doors that answer with the result, and keep nothing.

use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::{HttpRequest, web};
use bytes::Bytes;
use gavel_core::{Caller, Kilobytes, Limits, Options, Outcome, Request};

use crate::body::Share;
use crate::error::{Error, Result};
use crate::service::Service;
use crate::{Config, hangup};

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

    /// For a door whose bodies are at most this large, for the reason that `limit` names.
    pub async fn small_body(
        &self,
        payload: Payload,
        most: Kilobytes,
        limit: &'static str,
    ) -> Result<(Bytes, Share)> {
        self.service.bodies.at_most(most, limit).receive(&self.request, payload, true).await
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

impl Config {
    /// The server's defaults and ceilings, less what only Judge0's clients expect.
    pub(crate) fn door_options(&self) -> Options {
        Options {
            limits: Limits {
                cpu_extra_time: Duration::ZERO,
                per_process_time: false,
                per_process_memory: false,
                ..self.defaults.limits
            },
            ceilings: self.maxima.ceilings,
            network: self.defaults.network,
            detailed: true,
            ..Options::default()
        }
    }
}
