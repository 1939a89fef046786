//! `/openapi.json`: OpenAPI 3.1, written from the routes that are served and the settings in force.
//!
//! A door lists its [`Endpoint`]s, each a route with its description, so neither can lack the other.

mod document;
mod endpoint;
mod operation;
pub mod schema;

use std::sync::OnceLock;

use actix_web::{HttpResponse, web};
use bytes::Bytes;

pub use self::endpoint::Endpoint;
pub use self::operation::{Operation, Tag, error};
use crate::service::Service;
use crate::{Config, reply, server};

/// The server that is being described.
pub struct Subject<'a> {
    pub config: &'a Config,
    pub sample: &'a Sample,
}

/// The program of the examples. Given [`Self::INPUT`], it prints [`Self::OUTPUT`].
pub struct Sample {
    pub language: &'static str,
    pub language_id: u32,
    pub code: &'static str,
}

impl Sample {
    pub const INPUT: &str = "world\n";
    pub const OUTPUT: &str = "hello, world\n";
    pub const PYTHON: Self =
        Self { language: "python", language_id: 71, code: "print('hello,', input())" };
    pub const BASH: Self =
        Self { language: "bash", language_id: 46, code: "read name; echo hello, $name" };
}

/// Anyone may ask for the description, so it is written only once for each [`Sample`].
#[derive(Default)]
pub struct Written {
    in_python: OnceLock<Bytes>,
    in_bash: OnceLock<Bytes>,
}

pub fn endpoints() -> Vec<Endpoint> {
    vec![Endpoint::get("/openapi.json", show, |_| {
        Operation::new(Tag::Health, "getOpenApi", "Get this description").open().reply(
            200,
            "OpenAPI 3.1, with this server's limits and defaults.",
            schema::any_object(),
        )
    })]
}

async fn show(service: web::Data<Service>, written: web::Data<Written>) -> HttpResponse {
    let lacks_python = service.languages.recent().await.is_ok_and(|offer| {
        !offer.catalogue.by_name(Sample::PYTHON.language).is_some_and(|it| offer.includes(it))
    });
    let (sample, written) = match lacks_python {
        true => (&Sample::BASH, &written.in_bash),
        false => (&Sample::PYTHON, &written.in_python),
    };
    let json = written.get_or_init(|| {
        let subject = Subject { config: &service.config, sample };
        reply::to_json(&document::write(&server::endpoints(), &subject)).into()
    });
    HttpResponse::Ok().content_type(reply::JSON).body(json.clone())
}
