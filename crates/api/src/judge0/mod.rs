//! Judge0's API, version 1.13.1. Its quirks of wording and encoding live here and nowhere else.

mod attributes;
mod batch;
mod call;
mod coerce;
mod description;
mod document;
mod encoding;
mod events;
mod fields;
mod info;
mod languages;
mod pages;
mod params;
mod problems;
mod reader;
mod refusal;
mod results;
mod statistics;
mod submissions;
mod system;
mod view;

use actix_web::{HttpRequest, HttpResponse, ResponseError, web};

use self::refusal::Refusal;
pub use self::statistics::Statistics;
pub use self::view::{callback_body, measured};
use crate::openapi::Endpoint;
use crate::server::read;

/// Clients choose language ids by this, so it names the API and not this program.
const VERSION: &str = "1.13.1";

type Reply = Result<HttpResponse, Refusal>;

/// A handler that takes a [`call::Call`] is reached only through the gate. An upload, whose body
/// is too large for one, asks the gate itself.
pub fn endpoints() -> Vec<Endpoint> {
    use description::{problems as problem, server, submissions as submission};
    let events = web::get().to(events::stream);
    let judge0s = [
        Endpoint::post("/submissions", submissions::create, submission::create),
        Endpoint::get("/submissions", submissions::list, submission::list_all),
        Endpoint::post("/submissions/batch", batch::create, submission::create_batch),
        Endpoint::get("/submissions/batch", batch::show, submission::show_batch),
        Endpoint::get("/submissions/{token}", submissions::show, submission::show),
        Endpoint::new("get", "/submissions/{token}/events", events, submission::events),
        Endpoint::post("/submissions/{token}/cancel", submissions::cancel, submission::cancel),
        Endpoint::delete("/submissions/{token}", submissions::delete, submission::delete),
        Endpoint::get("/languages", languages::installed, server::installed_languages),
        Endpoint::get("/languages/all", languages::all, server::all_languages),
        Endpoint::get("/languages/{id}", languages::show, server::one_language),
        Endpoint::get("/statuses", info::statuses, server::statuses),
        Endpoint::get("/about", info::about, server::about),
        Endpoint::get("/version", info::version, server::version),
        Endpoint::get("/license", info::license, server::license),
        Endpoint::get("/config_info", info::config, server::config),
        Endpoint::post("/authenticate", info::authenticate, server::authenticate),
        Endpoint::post("/authorize", info::authorize, server::authorize),
        Endpoint::get("/isolate", system::sandbox, server::sandbox),
        Endpoint::get("/system_info", system::host, server::host),
        Endpoint::get("/workers", system::workers, server::workers),
        Endpoint::get("/statistics", statistics::show, server::statistics),
    ];
    let problems = [
        Endpoint::put("/problems/{id}", problems::put, problem::put),
        Endpoint::get("/problems/{id}", problems::show, problem::show),
        Endpoint::delete("/problems/{id}", problems::delete, problem::delete),
    ];
    judge0s.map(Endpoint::with_any_suffix).into_iter().chain(problems).collect()
}

/// What is no part of the API.
pub fn other_routes(routes: &mut web::ServiceConfig) {
    routes.route("/robots.txt", read().to(pages::robots)).default_service(web::to(unknown_route));
}

async fn unknown_route(request: HttpRequest) -> HttpResponse {
    let path = coerce::excerpt(request.path().as_bytes());
    Refusal::not_found(&request, format!("there is no route for {} {path}", request.method()))
        .error_response()
}
