//! `POST /run_code`: SandboxFusion's API, which trainers call.
//!
//! A trainer scores `Failed`, so that status is for the program's own doing alone. All else is a
//! `SandboxError`, whatever the HTTP status.

mod answer;
mod asked;
mod description;
mod files;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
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
    answered.unwrap_or_else(|error| error.reply(&Answer::sandbox_error(error.cause())))
}

async fn try_run(request: &HttpRequest, payload: web::Payload) -> Result<HttpResponse> {
    let invalid = |cause| Error::new(StatusCode::UNPROCESSABLE_ENTITY, cause);
    let visit = Visit::admit(request)?;
    let (json, _share) = visit.body(payload.into_inner()).await?;
    let asked = body::crunch(json.len(), move || json::parse::<Asked>(&json)).await?;
    let asked = asked.map_err(invalid)?;

    let offer = visit.service.languages.recent().await?;
    let language = match language(&offer, &asked.language) {
        Ok(language) => language,
        Err(cause) => return Ok(reply::ok(&Answer::sandbox_error(&cause))),
    };
    let (request, wanted) = asked
        .into_request(language, visit.service.config.door_options(), &visit.service.config)
        .map_err(invalid)?;
    let outcome = visit.run(request).await?;
    ending::answer(outcome, move |outcome| reply::to_json(&Answer::of(outcome, &wanted))).await
}

fn language<'a>(offer: &'a Offer, name: &str) -> Result<&'a Language, String> {
    // It must be there already: a run must not wait for it where plain Python would do.
    let is_there = |language| offer.is_announced() && offer.includes(language);
    let name = match name {
        "python" if offer.catalogue.by_name("python-ml").is_some_and(is_there) => "python-ml",
        "nodejs" => "javascript",
        _ => name,
    };
    snippet::language(offer, name)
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
            language(&Offer::new(catalogue.clone(), installed), "python").map(Language::id)
        };
        assert_eq!(chosen(Some(&["python", "python-ml"])), Ok(id("python-ml")));
        assert_eq!(chosen(Some(&["python"])), Ok(id("python")));
        assert_eq!(chosen(None), Ok(id("python")));
        assert!(chosen(Some(&["bash"])).unwrap_err().contains("\"python\" is not installed"));
    }
}
