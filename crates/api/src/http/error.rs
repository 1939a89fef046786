//! Errors as HTTP has them. The body is `{"error": cause}`, unless an API has a shape of its own.

use std::borrow::Cow;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::http::header::{ACCEPT, HeaderValue, RETRY_AFTER};
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::json::Malformed;
use super::reply;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub status: StatusCode,
    pub cause: Cow<'static, str>,
    retry_after: Option<Duration>,
    /// If there are any, these are the body.
    complaints: Complaints,
}

impl Error {
    pub fn new(status: StatusCode, cause: impl Into<Cow<'static, str>>) -> Self {
        Self { status, cause: cause.into(), retry_after: None, complaints: Complaints::default() }
    }

    pub fn bad_request(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn forbidden(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::FORBIDDEN, cause)
    }

    pub fn not_found(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::NOT_FOUND, cause)
    }

    /// A failure whose cause the caller may be told.
    pub fn failed(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }

    pub fn invalid(name: &'static str, complaint: impl ToString) -> Self {
        Complaints(vec![(name, vec![complaint.to_string()])]).into()
    }

    pub fn unavailable(cause: impl Into<Cow<'static, str>>) -> Self {
        gavel_service::Error::unavailable(cause).into()
    }

    pub fn internal(error: impl std::fmt::Display) -> Self {
        gavel_service::Error::internal(error).into()
    }

    /// The complaints or the cause, for a reader who gets no JSON.
    pub fn in_words(&self) -> String {
        let each = self.complaints.0.iter().map(|(name, all)| format!("{name} {}", all.join(", ")));
        if self.complaints.is_empty() { self.to_string() } else { Vec::from_iter(each).join("; ") }
    }

    /// This error's status and headers, with a body in an API's own shape.
    pub fn reply(&self, body: &impl Serialize) -> HttpResponse {
        let mut response = reply::json(self.status, body);
        if let Some(pause) = self.retry_after {
            let seconds = pause.as_secs() + u64::from(pause.subsec_nanos() > 0);
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(seconds));
        }
        response
    }

    /// The usual reply, except that a client who asks for JSON by name gets a fixed body for a 404.
    /// That is the one error body which Judge0's clients may match on.
    pub fn with_fixed_not_found(request: &HttpRequest, error: &Self) -> HttpResponse {
        let asks_for_json = request.path().ends_with(".json")
            || request.headers().get(ACCEPT).is_some_and(|accept| accept == "application/json");
        if error.status != StatusCode::NOT_FOUND || !asks_for_json {
            return error.error_response();
        }
        let body = r#"{"status":404,"error":"Not Found"}"#;
        HttpResponse::NotFound().content_type("application/json; charset=UTF-8").body(body)
    }
}

impl From<gavel_service::Error> for Error {
    fn from(error: gavel_service::Error) -> Self {
        use gavel_service::Error::*;
        let (status, retry_after) = match error {
            Violation(_) | Unfinished { .. } => (StatusCode::BAD_REQUEST, None),
            Unauthenticated { .. } => (StatusCode::UNAUTHORIZED, None),
            Forbidden(_) => (StatusCode::FORBIDDEN, None),
            KeyReused => (StatusCode::CONFLICT, None),
            Deleted => (StatusCode::GONE, None),
            OverQuota { retry_after, .. } => (StatusCode::TOO_MANY_REQUESTS, Some(retry_after)),
            Internal => (StatusCode::INTERNAL_SERVER_ERROR, None),
            Maintenance(_) => (StatusCode::SERVICE_UNAVAILABLE, None),
            Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, Some(Duration::from_secs(1))),
        };
        Self { retry_after, ..Self::new(status, error.to_string()) }
    }
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Self {
        Self::bad_request(match malformed {
            Malformed::Json(cause) => format!("the request's body is not valid JSON: {cause}"),
            other => other.to_string(),
        })
    }
}

impl From<Complaints> for Error {
    fn from(complaints: Complaints) -> Self {
        Self { complaints, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid attributes") }
    }
}

impl ResponseError for Error {
    fn error_response(&self) -> HttpResponse {
        match self.complaints.is_empty() {
            true => self.reply(&json!({ "error": self.cause })),
            false => self.reply(&self.complaints),
        }
    }
}

/// What is wrong with each attribute, in the order in which it was found.
#[derive(Debug, Default)]
pub struct Complaints(Vec<(&'static str, Vec<String>)>);

impl Complaints {
    pub fn add(&mut self, name: &'static str, complaint: impl ToString) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, complaints)) => complaints.push(complaint.to_string()),
            None => self.0.push((name, vec![complaint.to_string()])),
        }
    }

    pub fn concern(&self, name: &str) -> bool {
        self.0.iter().any(|(known, _)| *known == name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Complaints {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, complaints)| (name, complaints)))
    }
}
