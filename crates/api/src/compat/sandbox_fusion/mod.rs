//! `POST /run_code`: SandboxFusion's API, which trainers call.
//!
//! A trainer scores `Failed`, so that status is for the program's own doing alone. All else is a
//! `SandboxError`, whatever the HTTP status.

mod files;
mod lowered;
mod modes;
mod request;
mod response;
mod rust_source;
mod test_report;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse};
use gavel_core::{Outcome, Request, Verdict};
use gavel_service::Loaded;

use self::modes::Mode;
use self::request::RunCodeRequest;
use self::response::RunCodeResponse;
use crate::http::openapi::schema::{any_of, read_as, written_by};
use crate::http::openapi::{Operation, Subject, Tag, error};
use crate::http::{AuthenticatedRequest, Endpoint, Error, Reply, reply, reply_with};
use crate::native::exit;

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
    // Trainers always send `python`, so only the operator can choose another Python for them.
    let python = &request.context.config.run_code_python;
    let name = if sent.language == "python" { python } else { &sent.language };
    let (language, mode) = match modes::select(&languages, name, &sent.code) {
        Ok(selected) => selected,
        Err(cause) => return Ok(reply::ok(&RunCodeResponse::sandbox_error(&cause))),
    };
    let translated = sent.translate(language, &request.service.policy);
    let (mut run, wanted, mut lowered) = translated.map_err(|cause| Error::new(INVALID, cause))?;
    if mode == Mode::Tests(modes::JUNIT) {
        files::refuse_jars(&run.program.files).map_err(|cause| Error::new(INVALID, cause))?;
    }
    languages.fit(&mut run);
    lowered.lower_memory_to_fit(run.limits.memory);
    let outcome = run_in_mode(request, run, mode).await?;
    if let Some(cause) = exit::fault(&outcome.value) {
        return Err(Error::unavailable(cause));
    }
    if let Some(cause) = lowered.blame(&outcome.value) {
        return Ok(reply::ok(&RunCodeResponse::sandbox_error(&cause)));
    }
    reply_with(outcome, |outcome, texts| RunCodeResponse::of(outcome, &wanted, texts))
}

/// Gives the outcome of the last run that was made.
async fn run_in_mode(
    mut request: AuthenticatedRequest,
    run: Request,
    mode: Mode,
) -> Result<Loaded<Outcome>, Error> {
    let (mut tested, framework) = match mode {
        Mode::Program => return request.run(run).await,
        Mode::Tests(framework) => (request.run(framework.testing(run)).await?, framework),
        Mode::TestsThenProgram(framework) => {
            let tested = request.run_before_another(framework.testing(run.clone())).await?;
            if tested.value.verdict == Verdict::Accepted {
                drop(tested);
                return request.run(run).await;
            }
            (tested, framework)
        }
    };
    test_report::add_to(&mut tested.value, framework);
    Ok(tested)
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
