//! Judge0's API, version 1.13.1, with Gavel's test cases and checkers added.

mod attributes;
mod batch;
mod description;
mod edition;
mod export;
mod fields;
mod idempotency;
mod info;
mod languages;
mod listing;
mod results;
mod statistics;
mod status;
mod submissions;
mod system;
mod view;

use actix_web::{HttpRequest, HttpResponse, Scope, web};

use self::edition::Edition;
pub use self::view::callback_body;
use crate::http::params::coerce;
use crate::http::{Endpoint, Error, Parameters};

pub fn endpoints() -> Vec<Endpoint> {
    use description::{server, submissions as about};
    let endpoints = [
        Endpoint::new("post /submissions", submissions::create, about::create),
        Endpoint::new("get /submissions", submissions::list, about::list_all),
        Endpoint::new("post /submissions/batch", batch::create, about::create_batch),
        Endpoint::new("get /submissions/batch", batch::show, about::show_batch),
        Endpoint::new("get /submissions/{token}", submissions::show, about::show),
        Endpoint::new("get /submissions/{token}/events", submissions::follow, about::events)
            .matching(web::get()),
        Endpoint::new("post /submissions/{token}/cancel", submissions::cancel, about::cancel),
        Endpoint::new("delete /submissions/{token}", submissions::delete, about::delete),
        Endpoint::new("get /languages", languages::installed, server::installed_languages),
        Endpoint::new("get /languages/all", languages::all, server::all_languages),
        Endpoint::new("get /languages/{id}", languages::show, server::one_language),
        Endpoint::new("get /statuses", info::statuses, server::statuses),
        Endpoint::new("get /about", info::about, server::about),
        Endpoint::new("get /version", info::version, server::version),
        Endpoint::new("get /license", info::license, server::license),
        Endpoint::new("get /config_info", info::config, server::config),
        Endpoint::new("post /authenticate", info::authenticate, server::authenticate),
        Endpoint::new("post /authorize", info::authorize, server::authorize),
        Endpoint::new("get /isolate", system::sandbox, server::sandbox),
        Endpoint::new("get /system_info", system::host, server::host),
        Endpoint::new("get /workers", system::workers, server::workers),
        Endpoint::new("get /statistics", statistics::show, server::statistics),
    ];
    let endpoints =
        endpoints.map(|it| it.with_any_suffix().with_parameters(Parameters::InQueryOrBody));
    endpoints.map(|it| it.refusing_with(Error::with_fixed_not_found)).into()
}

/// The same routes again, with the language ids of Extra CE.
pub fn extra_edition() -> Scope {
    web::scope(Edition::EXTRA_BASE)
        .app_data(Edition::ExtraCe)
        .configure(|routes| endpoints().into_iter().for_each(|it| it.serve(routes)))
}

pub async fn unknown_route(request: HttpRequest) -> HttpResponse {
    let path = coerce::excerpt(request.path().as_bytes());
    let error = Error::not_found(format!("there is no route for {} {path}", request.method()));
    Error::with_fixed_not_found(&request, &error)
}
