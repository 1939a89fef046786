//! Refusals, which every door words the same way. The body is `{"error": cause}` unless a door
//! has a shape of its own.

use std::borrow::Cow;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::http::header::{HeaderValue, RETRY_AFTER};
use actix_web::{HttpResponse, ResponseError};
use serde::Serialize;
use serde_json::json;

use crate::reply;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    status: StatusCode,
    cause: Cow<'static, str>,
    retry_after: Option<Duration>,
}

impl Error {
    pub fn new(status: StatusCode, cause: impl Into<Cow<'static, str>>) -> Self {
        Self { status, cause: cause.into(), retry_after: None }
    }

    pub fn bad_request(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn forbidden(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::FORBIDDEN, cause)
    }

    pub fn too_many(cause: impl Into<Cow<'static, str>>, retry_after: Duration) -> Self {
        Self { retry_after: Some(retry_after), ..Self::new(StatusCode::TOO_MANY_REQUESTS, cause) }
    }

    /// Trouble that should pass soon.
    pub fn unavailable(cause: impl Into<Cow<'static, str>>) -> Self {
        let retry_after = Some(Duration::from_secs(1));
        Self { retry_after, ..Self::new(StatusCode::SERVICE_UNAVAILABLE, cause) }
    }

    /// A defect of Gavel's own. Its details go to the log, not to the caller.
    pub fn internal(error: impl std::fmt::Display) -> Self {
        tracing::error!(%error, "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal error; the server's log says more")
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// This refusal's status and headers, with a body in a door's own shape.
    pub fn reply(&self, body: &impl Serialize) -> HttpResponse {
        let mut response = reply::json(self.status, body);
        if let Some(pause) = self.retry_after {
            let seconds = pause.as_secs() + u64::from(pause.subsec_nanos() > 0);
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(seconds));
        }
        response
    }
}

impl From<gavel_store::Error> for Error {
    fn from(error: gavel_store::Error) -> Self {
        if !error.is_unavailable() {
            return Self::internal(error);
        }
        tracing::warn!(%error, "the database is unavailable");
        Self::unavailable("the database is unavailable")
    }
}

impl ResponseError for Error {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        self.reply(&json!({ "error": self.cause() }))
    }
}
