//! `POST /run`: code in, output out. With `GET /health`, and both again beneath `/eval`.

mod description;
mod limits;

use std::collections::BTreeMap;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use gavel_core::{Outcome, Request, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::limits::Wishes;
use crate::door::Visit;
use crate::error::{Error, Result};
use crate::openapi::Endpoint;
use crate::{body, ending, json, reply, snippet};

const MAX_CODE_CHARACTERS: usize = 100_000;

pub fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::post("/run", run, description::run),
        Endpoint::get("/health", health, description::health),
        Endpoint::post("/eval/run", run, |it| description::run(it).alias("evalRun", "/run")),
        Endpoint::get("/eval/health", health, |it| {
            description::health(it).alias("evalHealth", "/health")
        }),
        Endpoint::get("/eval/languages", languages, description::languages),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "RunRequest")]
#[serde(expecting = "an object with language and code")]
struct Asked {
    /// A name or an alias.
    language: String,
    #[schemars(length(max = MAX_CODE_CHARACTERS))]
    code: String,
    stdin: Option<String>,
    limits: Option<Wishes>,
}

/// Refusals have this shape too.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "RunResult")]
#[serde(rename_all = "camelCase")]
struct Answer {
    ok: bool,
    stdout: String,
    stderr: String,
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

impl Answer {
    /// After a failed build, it is the compiler that speaks.
    fn of(outcome: &Outcome) -> Self {
        let (last, stderr) = match outcome.build.as_deref() {
            Some(build) if outcome.verdict == Verdict::CompileError => {
                (build, &outcome.compile_output)
            }
            _ => (outcome, &outcome.stderr),
        };
        Self {
            ok: outcome.verdict == Verdict::Accepted,
            stdout: ending::text(&outcome.stdout),
            stderr: ending::text(stderr),
            exit_code: ending::exit_code(last),
            timed_out: last.verdict == Verdict::TimeLimitExceeded,
            duration_seconds: ending::seconds(outcome.usage.unwrap_or_default().wall_time),
            error: ending::cut_short(outcome).unwrap_or_default(),
        }
    }
}

async fn run(request: HttpRequest, payload: web::Payload) -> HttpResponse {
    try_run(&request, payload).await.unwrap_or_else(|error| {
        error.reply(&Answer { error: error.cause().to_owned(), ..Answer::default() })
    })
}

async fn try_run(request: &HttpRequest, payload: web::Payload) -> Result<HttpResponse> {
    let visit = Visit::admit(request)?;
    let (json, _share) = visit.body(payload.into_inner()).await?;
    let asked = body::crunch(json.len(), move || json::parse::<Asked>(&json)).await?;
    let Asked { language, code, stdin, limits } = asked.map_err(Error::bad_request)?;
    if code.chars().nth(MAX_CODE_CHARACTERS).is_some() {
        let cause = format!("code is longer than {MAX_CODE_CHARACTERS} characters");
        return Err(Error::bad_request(cause));
    }
    let offer = visit.service.languages.recent().await?;
    let (language, version) = snippet::language(&offer, &language).map_err(Error::bad_request)?;

    let mut request = Request::new(language.id(), code);
    request.stdin = stdin.map(Into::into);
    request.options = visit.service.config.door_options();
    request.options.version = version;
    request.options.limits = limits.unwrap_or_default().granted(&visit.service.config);
    snippet::tune(&mut request, language);
    let outcome = visit.run(request).await?;
    if let Some(cause) = ending::fault(&outcome) {
        return Err(Error::new(StatusCode::INTERNAL_SERVER_ERROR, cause));
    }
    ending::answer(outcome, |outcome| reply::to_json(&Answer::of(outcome))).await
}

async fn health(request: HttpRequest) -> Result<HttpResponse> {
    let offer = Visit::admit(&request)?.service.languages.recent().await?;
    let (mut ok, mut languages) = (false, BTreeMap::new());
    for (name, language) in snippet::languages(&offer) {
        let available = offer.is_announced() && offer.includes(language);
        let version = offer.version(language.id());
        languages.insert(name, Toolchain { available, version });
        ok |= available;
    }
    Ok(reply::ok(&Health { ok, languages }))
}

async fn languages(request: HttpRequest) -> Result<HttpResponse> {
    let offer = Visit::admit(&request)?.service.languages.recent().await?;
    Ok(reply::ok(&snippet::installed(&offer)))
}
