//! `POST /api/v2/execute`.

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, web};
use gavel_core::Verdict;
use schemars::JsonSchema;
use serde::Serialize;

use super::Reply;
use super::job::{self, Job};
use super::stage::Stage;
use crate::door::Visit;
use crate::error::Error;
use crate::{ending, reply};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PistonResult")]
pub struct Execution<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    compile: Option<Stage<'a>>,
    run: Stage<'a>,
    language: String,
    version: String,
}

pub async fn run(request: HttpRequest, payload: web::Payload) -> Reply {
    let visit = Visit::admit(&request)?;
    visit.service.check_open()?;
    let (json, _share) = visit.body(payload.into_inner()).await?;
    let Job { request, language, version, shows_build } =
        job::read(&visit.service, json, visit.service.config.door_options()).await?;
    let (build_cap, run_cap) = (request.options.build_limits.output, request.options.limits.output);

    let outcome = visit.run(request).await?;
    if let Some(cause) = ending::fault(&outcome) {
        return Err(Error::new(StatusCode::INTERNAL_SERVER_ERROR, cause).into());
    }
    let answer = ending::answer(outcome, move |outcome| {
        let build = outcome.build.as_deref().map(|build| Stage::of(build, build_cap));
        let run = match &build {
            Some(failed) if outcome.verdict == Verdict::CompileError => failed.clone(),
            _ => Stage::of(outcome, run_cap),
        };
        reply::to_json(&Execution {
            compile: build.filter(|_| shows_build),
            run,
            language,
            version,
        })
    });
    Ok(answer.await?)
}
