//! Judge0's API, version 1.13.1. Its quirks of wording and encoding live here and nowhere else.

mod attributes;
mod batch;
mod call;
mod coerce;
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
use crate::server::read;

/// Clients choose language ids by this, so it names the API and not this program.
const VERSION: &str = "1.13.1";

type Reply = Result<HttpResponse, Refusal>;

/// A handler that takes a [`call::Call`] is reached only through the gate. An upload, whose body
/// is too large for one, asks the gate itself.
pub fn routes(routes: &mut web::ServiceConfig) {
    for (path, route) in [
        ("/submissions", web::post().to(submissions::create)),
        ("/submissions", read().to(submissions::list)),
        ("/submissions/batch", web::post().to(batch::create)),
        ("/submissions/batch", read().to(batch::show)),
        ("/submissions/{token:[^/.]+}", read().to(submissions::show)),
        ("/submissions/{token:[^/.]+}", web::delete().to(submissions::delete)),
        ("/submissions/{token:[^/.]+}/cancel", web::post().to(submissions::cancel)),
        ("/submissions/{token:[^/.]+}/events", web::get().to(events::stream)),
        ("/languages", read().to(languages::installed)),
        ("/languages/all", read().to(languages::all)),
        ("/languages/{id:[^/.]+}", read().to(languages::show)),
        ("/statuses", read().to(info::statuses)),
        ("/about", read().to(info::about)),
        ("/version", read().to(info::version)),
        ("/license", read().to(info::license)),
        ("/config_info", read().to(info::config)),
        ("/authenticate", web::post().to(info::authenticate)),
        ("/authorize", web::post().to(info::authorize)),
        ("/isolate", read().to(system::sandbox)),
        ("/system_info", read().to(system::host)),
        ("/workers", read().to(system::workers)),
        ("/statistics", read().to(statistics::show)),
    ] {
        // Any suffix, such as `.json`, is accepted and changes nothing.
        routes.route(&format!(r"{path}{{suffix:(?:\.[^/.]+)?}}"), route);
    }
    routes
        .route("/problems/{id}", web::put().to(problems::put))
        .route("/problems/{id}", read().to(problems::show))
        .route("/problems/{id}", web::delete().to(problems::delete))
        .route("/robots.txt", read().to(pages::robots))
        .default_service(web::to(unknown_route));
}

async fn unknown_route(request: HttpRequest) -> HttpResponse {
    let path = coerce::excerpt(request.path().as_bytes());
    Refusal::not_found(&request, format!("there is no route for {} {path}", request.method()))
        .error_response()
}
