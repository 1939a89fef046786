//! The pages, which need no token.

use std::sync::LazyLock;

use actix_web::body::MessageBody;
use actix_web::{HttpResponse, web};

use crate::service::Service;

static DOCS: LazyLock<String> = LazyLock::new(|| {
    let manual = include_str!("../../../../docs/api.md").replace('&', "&amp;").replace('<', "&lt;");
    format!(
        "<!doctype html><html lang=en><meta charset=utf-8><title>Gavel's API</title>\
         <pre style='max-width:110ch;margin:2em auto;white-space:pre-wrap'>{manual}</pre></html>"
    )
});

pub async fn home(service: web::Data<Service>) -> HttpResponse {
    if service.config.features.docs_as_homepage {
        HttpResponse::Ok().content_type("text/html; charset=utf-8").body(DOCS.as_str())
    } else {
        empty()
    }
}

pub async fn docs() -> HttpResponse {
    HttpResponse::Ok().content_type("text/html").body(DOCS.as_str())
}

pub async fn robots() -> HttpResponse {
    HttpResponse::Ok().content_type("text/plain").finish()
}

pub fn empty() -> HttpResponse {
    HttpResponse::Ok().content_type("text/html").finish()
}

pub fn text(text: impl MessageBody + 'static) -> HttpResponse {
    HttpResponse::Ok().content_type("text/plain; charset=utf-8").body(text)
}
