//! Piston's API, version 2. The playground is one of its clients, and asks this module for names.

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
#[cfg(test)]
mod tests;

use actix_web::{HttpRequest, HttpResponse, web};
use serde_json::json;

pub use self::dialects::piston_name;
pub use self::limits::{live_limits, most_live_wall_time};
pub use self::runtimes::Runtime;
use crate::http::{Endpoint, Error};

pub const BASE: &str = "/api/v2";

pub fn endpoints() -> Vec<Endpoint> {
    let endpoints = [
        Endpoint::new("post /api/v2/execute", execute::run, description::execute),
        Endpoint::new("get /api/v2/runtimes", runtimes::list, description::runtimes),
        Endpoint::new("get /api/v2/connect", connect::open, description::connect)
            .matching(web::get()),
        Endpoint::new("get /api/v2/packages", packages::list, description::packages),
        Endpoint::new("post /api/v2/packages", packages::install, description::install),
        Endpoint::new("delete /api/v2/packages", packages::remove, description::remove),
        // The hosted service has `/piston` in its paths, so its clients need only another host.
        Endpoint::new("post /api/v2/piston/execute", execute::run, |it| {
            description::execute(it).alias("hostedPistonExecute", "/api/v2/execute")
        }),
        Endpoint::new("get /api/v2/piston/runtimes", runtimes::list, |it| {
            description::runtimes(it).alias("hostedPistonRuntimes", "/api/v2/runtimes")
        }),
    ];
    endpoints.map(|endpoint| endpoint.refusing_with(refuse)).into()
}

pub fn owns(path: &str) -> bool {
    path.strip_prefix(BASE).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub async fn unknown_route(request: HttpRequest) -> HttpResponse {
    refuse(&request, &Error::not_found("Not Found"))
}

pub fn refuse(_: &HttpRequest, error @ Error { cause, .. }: &Error) -> HttpResponse {
    match cause.starts_with(fields::MALFORMED) {
        true => error.reply(&json!({ "message": cause, "stack": cause })),
        false => error.reply(&json!({ "message": cause })),
    }
}
