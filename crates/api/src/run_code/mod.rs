//! `POST /run_code`: SandboxFusion's API, which trainers call.
//!
//! A trainer scores `Failed`, so that status is for the program's own doing alone. All else is a
//! `SandboxError`, whatever the HTTP status.

mod answer;
mod asked;
mod files;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use gavel_core::LanguageId;

use self::answer::Answer;
use self::asked::Asked;
use crate::door::Visit;
use crate::error::{Error, Result};
use crate::languages::Offer;
use crate::{body, reply, snippet};

pub fn routes(routes: &mut web::ServiceConfig) {
    routes.route("/run_code", web::post().to(run));
}

async fn run(request: HttpRequest, payload: web::Payload) -> HttpResponse {
    let answered = try_run(&request, payload).await;
    answered.unwrap_or_else(|error| error.reply(&Answer::sandbox_error(error.cause())))
}

async fn try_run(request: &HttpRequest, payload: web::Payload) -> Result<HttpResponse> {
    let invalid = |cause| Error::new(StatusCode::UNPROCESSABLE_ENTITY, cause);
    let visit = Visit::admit(request)?;
    let (json, _share) = visit.body(payload.into_inner()).await?;
    let asked = body::crunch(json.len(), move || snippet::parse::<Asked>(&json)).await?;
    let asked = asked.map_err(invalid)?;

    let offer = visit.service.languages.recent().await?;
    let language = match language(&offer, &asked.language) {
        Ok(language) => language,
        Err(cause) => return Ok(reply::ok(&Answer::sandbox_error(&cause))),
    };
    let (request, wanted) = asked
        .into_request(language, visit.service.door_options(), &visit.service.config)
        .map_err(invalid)?;
    let outcome = visit.run(request).await?;
    snippet::answer(outcome, move |outcome| Answer::of(outcome, &wanted)).await
}

fn language(offer: &Offer, name: &str) -> Result<LanguageId, String> {
    let find = |name| snippet::language(offer, name).map(|language| language.id());
    match name {
        // Until a worker has said what it has, the build with numpy may be one that none has.
        "python" if offer.is_announced() => find("python-ml").or_else(|_| find(name)),
        "nodejs" => find("javascript"),
        _ => find(name),
    }
}
