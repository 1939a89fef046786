//! `POST /run`: code in, output out. `GET /health` goes with it, and both are beneath `/eval` too.

mod description;
mod limits;

use std::collections::BTreeMap;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse};
use gavel_core::{Outcome, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::limits::RequestedLimits;
use crate::http::{AuthenticatedRequest, Endpoint, Error, Reply, Text, Texts, reply, reply_with};
use crate::native::exit::{self, Exit};
use crate::native::{format, snippets};

const MAX_CODE_CHARACTERS: usize = 100_000;

pub fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new("post /run", run, description::run).refusing_with(refuse),
        Endpoint::new("get /health", health, description::health),
        Endpoint::new("post /eval/run", run, |it| description::run(it).alias("evalRun", "/run"))
            .refusing_with(refuse),
        Endpoint::new("get /eval/health", health, |it| {
            description::health(it).alias("evalHealth", "/health")
        }),
        Endpoint::new("get /eval/languages", languages, description::languages),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object with language and code")]
struct RunRequest {
    /// A name or an alias.
    language: String,
    #[schemars(length(max = MAX_CODE_CHARACTERS))]
    code: String,
    stdin: Option<String>,
    limits: Option<RequestedLimits>,
}

/// Refusals have this shape too.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RunResult {
    ok: bool,
    stdout: Text,
    stderr: Text,
    exit_code: Option<i32>,
    timed_out: bool,
    duration_seconds: f64,
    /// Empty unless the run could not be made or was cut short.
    error: String,
}

#[derive(Serialize, JsonSchema)]
struct Health<'a> {
    /// Whether any language is available.
    ok: bool,
    languages: BTreeMap<&'a str, Toolchain<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Toolchain<'a> {
    available: bool,
    version: Option<&'a str>,
}

impl RunResult {
    /// After a failed build, the messages and the exit code are the compiler's.
    fn of(outcome: &Outcome, texts: &mut Texts) -> Self {
        let ending = exit::last_step(outcome).map(|step| step.ending).unwrap_or_default();
        let run = outcome.run.as_ref();
        Self {
            ok: outcome.verdict == Verdict::Accepted,
            stdout: run.map(|run| texts.plain(run.stdout.clone())).unwrap_or_default(),
            stderr: texts.plain(run.map_or_else(|| outcome.build_log(), |it| it.stderr.clone())),
            exit_code: Exit::of(ending).status(),
            timed_out: exit::timed_out(ending),
            duration_seconds: format::float_seconds(outcome.usage().unwrap_or_default().wall_time),
            error: exit::interruption(outcome),
        }
    }
}

fn refuse(_: &HttpRequest, error: &Error) -> HttpResponse {
    error.reply(&RunResult { error: error.to_string(), ..RunResult::default() })
}

async fn run(mut request: AuthenticatedRequest) -> Reply {
    let RunRequest { language, code, stdin, limits } =
        request.json(StatusCode::BAD_REQUEST).await?;
    if code.chars().nth(MAX_CODE_CHARACTERS).is_some() {
        let cause = format!("code is longer than {MAX_CODE_CHARACTERS} characters");
        return Err(Error::bad_request(cause));
    }
    let (policy, languages) = (&request.service.policy, request.service.languages.recent().await?);
    let language = snippets::select(&languages, &language).map_err(Error::bad_request)?;
    let mut run = snippets::request(policy, language, code, stdin);
    run.limits = limits.unwrap_or_default().granted(policy);
    languages.fit(&mut run);
    let outcome = request.run(run).await?;
    if let Some(cause) = exit::fault(&outcome.value) {
        return Err(Error::failed(cause));
    }
    reply_with(outcome, RunResult::of)
}

async fn health(request: AuthenticatedRequest) -> Reply {
    let known = request.service.languages.recent().await?;
    let languages = BTreeMap::from_iter(snippets::all(&known).into_iter().map(|(name, it)| {
        (name, Toolchain { available: known.is_installed(it), version: known.version(it.id()) })
    }));
    Ok(reply::ok(&Health { ok: languages.values().any(|it| it.available), languages }))
}

async fn languages(request: AuthenticatedRequest) -> Reply {
    Ok(reply::ok(&snippets::installed(&*request.service.languages.recent().await?)))
}
