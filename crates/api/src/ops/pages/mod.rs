//! The playground, the status page and the interactive docs.
//!
//! Every address in them is relative, so they work behind a path prefix.

mod assets;
mod data;
mod submission;

use std::future::ready;
use std::sync::Arc;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderValue};
use actix_web::middleware::Next;
use actix_web::{HttpRequest, HttpResponse};

use crate::http::{Context, Endpoint, Reply, reply};

/// With trusted types demanded and none allowed, a browser refuses to turn any text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

#[derive(Clone, Copy)]
struct Page {
    /// Without its slash, the path also names the page's folder among the assets.
    path: &'static str,
    title: &'static str,
    content: &'static str,
}

const PLAYGROUND: Page = Page {
    path: "/playground",
    title: "Playground",
    content: include_str!("html/playground.html"),
};
const STATUS: Page =
    Page { path: "/status", title: "Status", content: include_str!("html/status.html") };
const DOCS: Page = Page { path: "/docs", title: "API", content: include_str!("html/docs.html") };
const PAGES: [Page; 3] = [PLAYGROUND, STATUS, DOCS];

/// Pages and assets need no API key. Their data does.
pub fn endpoints() -> Vec<Endpoint> {
    let pages = PAGES.map(|page| {
        Endpoint::open(page.path, move |_, context| ready(Ok(page.reply(&context))))
            .with_any_suffix()
    });
    let others = [
        Endpoint::open("/", home),
        Endpoint::open("/robots.txt", |_, _| ready(Ok(reply::text("text/plain", "")))),
        Endpoint::unlisted("get /pages/languages.json", data::languages),
        Endpoint::unlisted("get /pages/status.json", data::status),
        Endpoint::unlisted("get /pages/submissions/{token}", submission::show),
        Endpoint::open("/pages/{asset:.+}", |request, _| assets::serve(request)),
    ];
    pages.into_iter().chain(others).collect()
}

/// Programs probe `/`, and get Judge0's empty reply. Only a browser asks for HTML by name.
async fn home(request: HttpRequest, context: Arc<Context>) -> Reply {
    let accepted = request.headers().get(header::ACCEPT).and_then(|types| types.to_str().ok());
    let mut response = if context.config.docs_as_homepage {
        DOCS.reply(&context)
    } else if accepted.is_some_and(|types| types.contains("text/html")) {
        PLAYGROUND.reply(&context)
    } else {
        reply::text("text/html", "")
    };
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("Accept"));
    Ok(response)
}

/// Sends `/docs/` on to `/docs`, where its relative addresses hold.
pub async fn drop_trailing_slash(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    let path = request.path().strip_suffix('/');
    let Some(page) = PAGES.iter().find(|page| Some(page.path) == path) else {
        return next.call(request).await;
    };
    let location = (header::LOCATION, format!("..{}", page.path));
    Ok(request.into_response(HttpResponse::TemporaryRedirect().insert_header(location).finish()))
}

impl Page {
    fn reply(self, context: &Context) -> HttpResponse {
        let access = &context.service.policy.access;
        let html = include_str!("html/layout.html")
            .replace("{name}", &self.path[1..])
            .replace("{title}", self.title)
            .replace("{version}", env!("CARGO_PKG_VERSION"))
            .replace("{needs_key}", &context.service.authenticator.needs_key().to_string())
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
