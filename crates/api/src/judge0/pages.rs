//! Replies that are not JSON.

use actix_web::HttpResponse;
use actix_web::body::MessageBody;

pub async fn robots() -> HttpResponse {
    HttpResponse::Ok().content_type("text/plain").finish()
}

pub fn empty() -> HttpResponse {
    HttpResponse::Ok().content_type("text/html").finish()
}

pub fn text(text: impl MessageBody + 'static) -> HttpResponse {
    HttpResponse::Ok().content_type("text/plain; charset=utf-8").body(text)
}
