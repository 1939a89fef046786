//! The shapes in which this door refuses a request.

use std::borrow::Cow;

use actix_web::http::StatusCode;
use actix_web::http::header::ACCEPT;
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use serde::{Serialize, Serializer};

use super::params::Malformed;
use crate::error::Error;
use crate::reply;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Plain(#[from] Error),
    #[error("invalid attributes")]
    Invalid(Complaints),
    /// The one error body that Judge0's clients may match on, kept for those who ask for it.
    #[error("not found")]
    StockNotFound,
}

impl Refusal {
    pub fn bad_request(cause: impl Into<Cow<'static, str>>) -> Self {
        Error::bad_request(cause).into()
    }

    pub fn invalid(name: &'static str, complaint: impl Into<Cow<'static, str>>) -> Self {
        let mut complaints = Complaints::default();
        complaints.add(name, complaint);
        Self::Invalid(complaints)
    }

    pub fn not_found(request: &HttpRequest, cause: impl Into<Cow<'static, str>>) -> Self {
        let asks_for_json = request.path().ends_with(".json")
            || request.headers().get(ACCEPT).is_some_and(|accept| accept == "application/json");
        if asks_for_json {
            Self::StockNotFound
        } else {
            Error::new(StatusCode::NOT_FOUND, cause).into()
        }
    }
}

impl From<Malformed> for Refusal {
    fn from(malformed: Malformed) -> Self {
        Self::bad_request(malformed.to_string())
    }
}

impl From<gavel_store::Error> for Refusal {
    fn from(error: gavel_store::Error) -> Self {
        Self::Plain(error.into())
    }
}

impl ResponseError for Refusal {
    fn status_code(&self) -> StatusCode {
        match self {
            Self::Plain(error) => error.status_code(),
            Self::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::StockNotFound => StatusCode::NOT_FOUND,
        }
    }

    fn error_response(&self) -> HttpResponse {
        match self {
            Self::Plain(error) => error.error_response(),
            Self::Invalid(complaints) => reply::json(self.status_code(), complaints),
            Self::StockNotFound => HttpResponse::build(self.status_code())
                .content_type("application/json; charset=UTF-8")
                .body(r#"{"status":404,"error":"Not Found"}"#),
        }
    }
}

/// What is wrong with each attribute, in the order in which it was found.
#[derive(Debug, Default, PartialEq)]
pub struct Complaints(Vec<(&'static str, Vec<Cow<'static, str>>)>);

impl Complaints {
    pub fn add(&mut self, name: &'static str, complaint: impl Into<Cow<'static, str>>) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, complaints)) => complaints.push(complaint.into()),
            None => self.0.push((name, vec![complaint.into()])),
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
