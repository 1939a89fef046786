//! `POST /run_code`: SandboxFusion's API, which trainers call.
//!
//! A trainer scores `Failed`, so that status is for the program's own doing alone. All else is a
//! `SandboxError`, whatever the HTTP status.

mod answer;
mod asked;
mod description;
mod files;
mod lowered;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use gavel_core::Options;
use gavel_languages::Language;

use self::answer::Answer;
use self::asked::Asked;
use crate::door::Visit;
use crate::error::{Error, Result};
use crate::languages::Offer;
use crate::openapi::Endpoint;
use crate::{body, ending, json, reply, snippet};

pub fn endpoints() -> Vec<Endpoint> {
    vec![Endpoint::post("/run_code", run, description::run)]
}

async fn run(request: HttpRequest, payload: web::Payload) -> HttpResponse {
    let answered = try_run(&request, payload).await;
    answered.unwrap_or_else(|error| {
        let mut response = error.reply(&Answer::sandbox_error(error.cause()));
        // verl retries only after a 504, and scores any other code as a failed program.
        if may_pass(response.status()) {
            *response.status_mut() = StatusCode::GATEWAY_TIMEOUT;
        }
        response
    })
}

/// Whether the same request may succeed when it is sent again.
fn may_pass(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
}

async fn try_run(request: &HttpRequest, payload: web::Payload) -> Result<HttpResponse> {
    let invalid = |cause| Error::new(StatusCode::UNPROCESSABLE_ENTITY, cause);
    let visit = Visit::admit(request)?;
    let (json, _share) = visit.body(payload.into_inner()).await?;
    let asked = body::crunch(json.len(), move || json::parse::<Asked>(&json)).await?;
    let asked = asked.map_err(invalid)?;

    let offer = visit.service.languages.recent().await?;
    let (language, version) = match language(&offer, &asked.language) {
        Ok(language) => language,
        Err(cause) => return Ok(reply::ok(&Answer::sandbox_error(&cause))),
    };
    let options = Options { version, ..visit.service.config.door_options() };
    let (request, wanted, lowered) =
        asked.into_request(language, options, &visit.service.config).map_err(invalid)?;
    let outcome = visit.run(request).await?;
    if let Some(cause) = ending::fault(&outcome) {
        return Err(Error::unavailable(cause));
    }
    if let Some(cause) = lowered.blame(&outcome) {
        return Ok(reply::ok(&Answer::sandbox_error(&cause)));
    }
    ending::answer(outcome, move |outcome| reply::to_json(&Answer::of(outcome, &wanted))).await
}

fn language<'a>(offer: &'a Offer, name: &str) -> Result<(&'a Language, Option<String>), String> {
    // It must be there already: a run must not wait for it where plain Python would do.
    let is_there = |language| offer.is_announced() && offer.includes(language);
    if name == "python" && offer.catalogue.by_name("python-ml").is_some_and(is_there) {
        return snippet::language(offer, "python-ml");
    }
    match name.strip_prefix("nodejs") {
        Some(version) if version.is_empty() || version.starts_with('@') => {
            snippet::language(offer, &format!("javascript{version}"))
        }
        _ => snippet::language(offer, name),
    }
}

#[cfg(test)]
mod tests {
    use gavel_core::InstalledLanguage;
    use gavel_languages::Catalogue;

    use super::*;

    #[test]
    fn python_is_the_build_with_numpy_only_where_a_worker_has_it() {
        let catalogue = Catalogue::builtin().unwrap();
        let id = |name| catalogue.by_name(name).unwrap().id();
        let chosen = |names: Option<&[&'static str]>| {
            let installed = |&name| InstalledLanguage::new(id(name), Some("3.12.1"));
            let installed = names.map(|names| names.iter().map(installed).collect());
            language(&Offer::new(catalogue.clone(), installed), "python").map(|it| it.0.id())
        };
        assert_eq!(chosen(Some(&["python", "python-ml"])), Ok(id("python-ml")));
        assert_eq!(chosen(Some(&["python"])), Ok(id("python")));
        assert_eq!(chosen(None), Ok(id("python")));
        assert!(chosen(Some(&["bash"])).unwrap_err().contains("\"python\" is not installed"));
    }
}
