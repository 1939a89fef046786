//! `/mcp`: the SDK's streamable HTTP service, for authenticated callers.
//!
//! No request depends on an earlier one, so any server of a deployment can answer it.

use std::sync::{Arc, Mutex};

use actix_web::http::StatusCode;
use actix_web::http::header::{ACCEPT, ALLOW, HeaderValue};
use actix_web::{HttpRequest, HttpResponse, ResponseError, web};
use bytes::Bytes;
use gavel_core::{Kilobytes, Outcome, Request};
use gavel_service::{AvailableLanguages, Loaded, Policy, Principal, Reservation, Service};
use http_body_util::{BodyExt, Full};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::cancellation::RunningCalls;
use super::{Runner, Tools, description};
use crate::http::connection::unless_closed;
use crate::http::{AuthenticatedRequest, Endpoint, Error, Reply, json, reserved};

/// The SDK takes as much on standard input. It holds 10 MB of files in Base64.
const MAX_MESSAGE_SIZE: Kilobytes = Kilobytes(16 * 1024);

pub fn endpoints() -> Vec<Endpoint> {
    vec![Endpoint::new("post /mcp", serve, description::message).matching(web::route())]
}

async fn serve(mut request: AuthenticatedRequest) -> Reply {
    let body = request.body_within((MAX_MESSAGE_SIZE, "the most for an MCP message")).await?;
    // The SDK holds the message until it has answered, so only the room for the copies ends sooner.
    let memory = Arc::new(Mutex::new(Some(request.memory.split_off(2 * body.len()))));
    let AuthenticatedRequest { http, service, principal, .. } = &request;
    let calls = http.app_data::<web::Data<RunningCalls>>();
    let calls = calls.ok_or_else(|| Error::internal("the running calls are not registered"))?;
    let queued = Queued { service: service.clone(), principal: principal.clone(), memory };
    let response = ask_sdk(queued, http, body.clone());
    unless_closed(http, calls.watch(principal.caller(), http, &body, response)).await?
}

/// actix and the SDK use different versions of the `http` crate.
async fn ask_sdk(queued: Queued, request: &HttpRequest, body: Bytes) -> Reply {
    let mut translated = http::Request::builder().method(request.method().as_str()).uri("/mcp");
    // Every answer is JSON, so a plain HTTP client need not accept a stream, as the SDK demands.
    translated = translated.header(ACCEPT.as_str(), "application/json, text/event-stream");
    for (name, value) in request.headers().iter().filter(|(name, _)| *name != ACCEPT) {
        translated = translated.header(name.as_str(), value.as_bytes());
    }
    let translated = translated.body(Full::new(body));
    let translated = translated.map_err(|error| Error::bad_request(error.to_string()))?;

    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_MESSAGE_SIZE.bytes() as usize)
        // The server's own guard of Host and Origin covers this route, and knows the settings.
        .disable_allowed_hosts();
    let runner = queued.clone();
    let tools = move || Ok(Tools(runner.clone()));
    let sdk = StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config);
    let (head, body) = sdk.handle(translated).await.into_parts();

    let status = StatusCode::from_u16(head.status.as_u16()).map_err(Error::internal)?;
    let Ok(body) = body.collect().await;
    let body = body.to_bytes();
    let is_json = head.headers.get("content-type").is_some_and(|it| it == "application/json");
    if !status.is_success() && !is_json {
        // The SDK refuses some requests in bare text.
        let cause = json::quoted(&String::from_utf8_lossy(&body)).to_owned();
        let mut response = Error::new(status, cause).error_response();
        if status == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
        }
        return Ok(response);
    }
    let mut response = HttpResponse::build(status);
    for (name, value) in &head.headers {
        response.append_header((name.as_str(), value.as_bytes()));
    }
    Ok(response.body(reserved(body.into(), queued.take_memory())))
}

/// Runs code as every API does: through the queue.
#[derive(Clone)]
struct Queued {
    service: Arc<Service>,
    principal: Principal,
    /// This covers the request that is made of the message until the run takes it, and then the
    /// run's outcome until the reply takes it.
    memory: Arc<Mutex<Option<Reservation>>>,
}

impl Queued {
    fn take_memory(&self) -> Reservation {
        let held = self.memory.lock().ok().and_then(|mut memory| memory.take());
        held.unwrap_or_else(|| self.service.memory.reservation())
    }
}

impl Runner for Queued {
    fn policy(&self) -> &Policy {
        &self.service.policy
    }

    async fn languages(&self) -> Result<Arc<AvailableLanguages>, String> {
        self.service.languages.recent().await.map_err(|error| error.to_string())
    }

    async fn run(&self, request: Request) -> Result<Outcome, String> {
        let ran = self.service.run(&self.principal, request, self.take_memory()).await;
        let Loaded { value, memory } = ran.map_err(|error| error.to_string())?;
        if let Ok(mut held) = self.memory.lock() {
            *held = Some(memory);
        }
        Ok(value)
    }
}
