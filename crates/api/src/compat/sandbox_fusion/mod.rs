//! `POST /run_code`: SandboxFusion's API, which trainers call.
//!
//! A trainer scores `Failed`, so that status is for the program's own doing alone. All else is a
//! `SandboxError`, whatever the HTTP status.

mod files;
mod lowered;
mod request;
mod response;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse};
use gavel_service::AvailableLanguages;

use self::request::RunCodeRequest;
use self::response::RunCodeResponse;
use crate::http::openapi::schema::{any_of, read_as, written_by};
use crate::http::openapi::{Operation, Subject, Tag, error};
use crate::http::{AuthenticatedRequest, Endpoint, Error, Reply, reply, reply_with};
use crate::native::exit;
use crate::native::snippets::{self, Selected};

const INVALID: StatusCode = StatusCode::UNPROCESSABLE_ENTITY;

pub fn endpoints() -> Vec<Endpoint> {
    vec![Endpoint::new("post /run_code", run, describe).refusing_with(refuse)]
}

fn refuse(_: &HttpRequest, error: &Error) -> HttpResponse {
    let mut response = error.reply(&RunCodeResponse::sandbox_error(&error.cause));
    // verl retries only after a 504, and scores any other code as a failed program.
    if matches!(error.status.as_u16(), 408 | 429 | 500..) {
        *response.status_mut() = StatusCode::GATEWAY_TIMEOUT;
    }
    response
}

async fn run(mut request: AuthenticatedRequest) -> Reply {
    let sent: RunCodeRequest = request.json(INVALID).await?;
    let languages = request.service.languages.recent().await?;
    let language = match language(&languages, &sent.language) {
        Ok(language) => language,
        Err(cause) => return Ok(reply::ok(&RunCodeResponse::sandbox_error(&cause))),
    };
    let translated = sent.translate(language, &request.service.policy);
    let (mut run, wanted, mut lowered) = translated.map_err(|cause| Error::new(INVALID, cause))?;
    languages.fit(&mut run);
    lowered.lower_memory_to_fit(run.limits.memory);
    let outcome = request.run(run).await?;
    if let Some(cause) = exit::fault(&outcome.value) {
        return Err(Error::unavailable(cause));
    }
    if let Some(cause) = lowered.blame(&outcome.value) {
        return Ok(reply::ok(&RunCodeResponse::sandbox_error(&cause)));
    }
    reply_with(outcome, |outcome, texts| RunCodeResponse::of(outcome, &wanted, texts))
}

fn language<'a>(languages: &'a AvailableLanguages, name: &str) -> Result<Selected<'a>, String> {
    // A run must not wait for this language to be installed, where plain Python would do.
    let with_numpy =
        languages.catalogue.by_name("python-ml").filter(|it| languages.is_installed(it));
    match name.strip_prefix("nodejs") {
        None if name == "python" && with_numpy.is_some() => {
            snippets::select(languages, "python-ml")
        }
        Some(version) if version.is_empty() || version.starts_with('@') => {
            snippets::select(languages, &format!("javascript{version}"))
        }
        _ => snippets::select(languages, name),
    }
}

fn describe(Subject { sample, .. }: &Subject) -> Operation {
    let response = written_by::<RunCodeResponse>();
    Operation::new(Tag::Agents, "runCode", "Run code as SandboxFusion does")
        .about("`Failed` is always the program's own doing. All else is a `SandboxError`.")
        .body(read_as::<RunCodeRequest>())
        .body_example("run", "Run a program", sample.snippet())
        .reply(
            200,
            "The code ran or did not compile, or its language is missing.",
            response.clone(),
        )
        .reply(
            403,
            "The address or the origin is not allowed.",
            any_of([response.clone(), error()]),
        )
        .refuses(422, "The request cannot be read.")
        .refuses(504, "The server is overloaded or in trouble. Send the request again.")
        .refusing_with(response)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::languages;

    #[test]
    fn python_is_the_build_with_numpy_only_where_a_worker_has_it() {
        let unannounced = AvailableLanguages::new(languages(&[]).catalogue, None);
        let ml = unannounced.catalogue.by_name("python-ml").unwrap().id().0;
        let chosen = |all| language(&all, "python").map(|(language, _)| language.id().0);
        assert_eq!(chosen(languages(&[(71, &[]), (ml, &[])])), Ok(ml));
        assert_eq!([chosen(languages(&[(71, &[])])), chosen(unannounced)], [Ok(71), Ok(71)]);
        assert!(
            chosen(languages(&[(46, &[])])).unwrap_err().contains("\"python\" is not installed")
        );
    }
}
