//! Cancels a call over HTTP, for clients of the protocol's versions before 2026-07-28.
//!
//! Later clients hang up. These send a notification in a request of its own, which names the call
//! by a number that all clients reuse. So each client is given a session id to send along. It is
//! only a random label: nothing is kept under it between calls.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::{HttpRequest, HttpResponse};
use gavel_core::{Caller, Token};
use rmcp::model::RequestId;
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::http::{Error, Result, reply};

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const REQUEST_CANCELLED: i32 = -32800;

type Key = (Caller, HeaderValue, RequestId);

/// The calls that this server is answering.
#[derive(Default)]
pub struct RunningCalls(Mutex<HashMap<Key, CancellationToken>>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    method: String,
    id: Option<RequestId>,
    params: Parameters,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    request_id: Option<RequestId>,
}

impl RunningCalls {
    /// Gives `response`, or drops it when its call is cancelled.
    pub async fn watch(
        &self,
        caller: &Caller,
        request: &HttpRequest,
        body: &[u8],
        response: impl Future<Output = Result<HttpResponse>>,
    ) -> Result<HttpResponse> {
        // What is wrong with a message is for the SDK to say.
        let Message { method, id, params } = crate::http::json::parse(body).unwrap_or_default();
        let key = |id| Some((caller.clone(), request.headers().get(SESSION)?.clone(), id?));
        match (method.as_str(), key(id), key(params.request_id)) {
            ("initialize", ..) => with_session(response.await?),
            ("tools/call", Some(call), _) => self.unless_cancelled(call, response).await,
            ("notifications/cancelled", _, Some(call)) => {
                self.lock().get(&call).inspect(|cancel| cancel.cancel());
                response.await
            }
            _ => response.await,
        }
    }

    async fn unless_cancelled(
        &self,
        key: Key,
        response: impl Future<Output = Result<HttpResponse>>,
    ) -> Result<HttpResponse> {
        let cancel = self.lock().entry(key.clone()).or_default().clone();
        let registration = Registration { calls: self, key };
        cancel.run_until_cancelled(response).await.unwrap_or_else(|| {
            let error = json!({ "code": REQUEST_CANCELLED, "message": "the call was cancelled" });
            Ok(reply::ok(&json!({ "jsonrpc": "2.0", "id": registration.key.2, "error": error })))
        })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Key, CancellationToken>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Registration<'a> {
    calls: &'a RunningCalls,
    key: Key,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.calls.lock().remove(&self.key);
    }
}

fn with_session(mut response: HttpResponse) -> Result<HttpResponse> {
    let label = Token::random().to_string().try_into().map_err(Error::internal)?;
    response.headers_mut().insert(SESSION, label);
    Ok(response)
}
