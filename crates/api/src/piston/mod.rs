//! Piston's API, version 2. Its quirks of naming and wording live here and nowhere else.

mod connect;
mod dialects;
mod execute;
mod fields;
mod files;
mod job;
mod limits;
mod packages;
mod runtimes;
mod signals;
mod stage;
#[cfg(test)]
mod tests;

use actix_web::http::StatusCode;
use actix_web::{HttpResponse, ResponseError, web};
use serde_json::json;

pub use self::limits::{PistonLimit, PistonLimits};
pub use self::runtimes::Runtime;
use crate::error::Error;
use crate::server::read;

const BASE: &str = "/api/v2";

type Reply = Result<HttpResponse, Refusal>;

pub fn routes(routes: &mut web::ServiceConfig) {
    let mut scope = web::scope(BASE);
    // The hosted service has `/piston` in its paths, so its clients need only another host.
    for prefix in ["", "/piston"] {
        scope = scope
            .route(&format!("{prefix}/execute"), web::post().to(execute::run))
            .route(&format!("{prefix}/runtimes"), read().to(runtimes::list));
    }
    routes.service(
        scope
            .route("/connect", web::get().to(connect::open))
            .route("/packages", read().to(packages::list))
            .route("/packages", web::post().to(packages::install))
            .route("/packages", web::delete().to(packages::remove))
            .default_service(web::to(unknown_route)),
    );
}

pub fn owns(path: &str) -> bool {
    path.strip_prefix(BASE).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

async fn unknown_route() -> Reply {
    Err(Error::new(StatusCode::NOT_FOUND, "Not Found").into())
}

/// Any refusal, as `{"message": cause}`.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Refusal(#[from] Error);

impl ResponseError for Refusal {
    fn status_code(&self) -> StatusCode {
        self.0.status_code()
    }

    fn error_response(&self) -> HttpResponse {
        let cause = self.0.cause();
        if cause.starts_with(fields::MALFORMED) {
            return self.0.reply(&json!({ "message": cause, "stack": cause }));
        }
        self.0.reply(&json!({ "message": cause }))
    }
}
