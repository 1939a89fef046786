//! The playground, the status page and the interactive docs.
//!
//! Every address in them is relative, so they work behind a path prefix.

mod assets;
mod data;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderValue};
use actix_web::middleware::Next;
use actix_web::{HttpRequest, HttpResponse, web};

use crate::Config;
use crate::server::read;
use crate::service::Service;

/// With trusted types demanded and none allowed, a browser refuses to turn any text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

#[derive(Clone, Copy)]
struct Page {
    /// Its path, and its folder among the assets.
    name: &'static str,
    title: &'static str,
    content: &'static str,
}

const PLAYGROUND: Page =
    Page { name: "playground", title: "Playground", content: include_str!("html/playground.html") };
const STATUS: Page =
    Page { name: "status", title: "Status", content: include_str!("html/status.html") };
const DOCS: Page = Page { name: "docs", title: "API", content: include_str!("html/docs.html") };
const PAGES: [Page; 3] = [PLAYGROUND, STATUS, DOCS];

/// Pages and assets need no token. Their data does.
pub fn routes(routes: &mut web::ServiceConfig) {
    for page in PAGES {
        let show = move |service: web::Data<Service>| async move { page.reply(&service.config) };
        routes.route(&format!(r"/{}{{suffix:(?:\.[^/.]+)?}}", page.name), read().to(show));
    }
    routes
        .route("/", read().to(home))
        .route("/pages/languages.json", read().to(data::languages))
        .route("/pages/status.json", read().to(data::status))
        .route("/pages/{asset:.+}", read().to(assets::serve));
}

/// Programs probe `/`, and get Judge0's empty reply. Only a browser asks for HTML by name.
async fn home(request: HttpRequest, service: web::Data<Service>) -> HttpResponse {
    let accepted = request.headers().get(header::ACCEPT).and_then(|types| types.to_str().ok());
    let mut response = if service.config.features.docs_as_homepage {
        DOCS.reply(&service.config)
    } else if accepted.is_some_and(|types| types.contains("text/html")) {
        PLAYGROUND.reply(&service.config)
    } else {
        HttpResponse::Ok().content_type("text/html").finish()
    };
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("Accept"));
    response
}

/// Sends `/docs/` on to `/docs`, where its relative addresses hold.
pub async fn drop_trailing_slash(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    let name = request.path().strip_prefix('/').and_then(|path| path.strip_suffix('/'));
    let Some(page) = PAGES.iter().find(|page| Some(page.name) == name) else {
        return next.call(request).await;
    };
    let location = (header::LOCATION, format!("../{}", page.name));
    Ok(request.into_response(HttpResponse::TemporaryRedirect().insert_header(location).finish()))
}

impl Page {
    fn reply(self, config: &Config) -> HttpResponse {
        let access = &config.access;
        let needs_token = !access.authentication.tokens.is_empty();
        let html = include_str!("html/layout.html")
            .replace("{name}", self.name)
            .replace("{title}", self.title)
            .replace("{version}", env!("CARGO_PKG_VERSION"))
            .replace("{needs_token}", &needs_token.to_string())
            .replace("{authentication}", &attribute(&access.authentication.header))
            .replace("{authorization}", &attribute(&access.authorization.header))
            .replace("{content}", self.content);
        HttpResponse::Ok()
            .content_type("text/html; charset=utf-8")
            .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
            .insert_header((header::REFERRER_POLICY, "same-origin"))
            .body(html)
    }
}

fn attribute(text: &str) -> String {
    text.replace('&', "&amp;").replace('"', "&quot;")
}
