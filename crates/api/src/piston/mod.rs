//! Piston's API, version 2. Its quirks of naming and wording live here; the playground, one of its
//! clients, asks this module for the names.

mod connect;
mod description;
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

pub use self::dialects::piston_name;
pub use self::limits::{PistonLimit, PistonLimits, most_live_wall_time};
pub use self::runtimes::Runtime;
pub use self::signals::number as signal_number;
use crate::error::Error;
use crate::openapi::Endpoint;

const BASE: &str = "/api/v2";

type Reply = Result<HttpResponse, Refusal>;

pub fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::post("/api/v2/execute", execute::run, description::execute),
        Endpoint::get("/api/v2/runtimes", runtimes::list, description::runtimes),
        Endpoint::new("get", "/api/v2/connect", web::get().to(connect::open), description::connect),
        Endpoint::get("/api/v2/packages", packages::list, description::packages),
        Endpoint::post("/api/v2/packages", packages::install, description::install),
        Endpoint::delete("/api/v2/packages", packages::remove, description::remove),
        // The hosted service has `/piston` in its paths, so its clients need only another host.
        Endpoint::post("/api/v2/piston/execute", execute::run, |it| {
            description::execute(it).alias("hostedPistonExecute", "/api/v2/execute")
        }),
        Endpoint::get("/api/v2/piston/runtimes", runtimes::list, |it| {
            description::runtimes(it).alias("hostedPistonRuntimes", "/api/v2/runtimes")
        }),
    ]
}

pub fn unknown_routes(routes: &mut web::ServiceConfig) {
    routes.service(web::scope(BASE).default_service(web::to(unknown_route)));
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
