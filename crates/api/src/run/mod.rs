//! `POST /run`: code in, output out. With `GET /health`, and both again beneath `/eval`.

mod limits;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use gavel_core::{Outcome, Request, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use self::limits::Wishes;
use crate::door::Visit;
use crate::error::{Error, Result};
use crate::server::read;
use crate::{body, reply, snippet};

const MAX_CODE_CHARACTERS: usize = 100_000;

pub fn routes(routes: &mut web::ServiceConfig) {
    for base in ["", "/eval"] {
        routes.route(&format!("{base}/run"), web::post().to(run));
        routes.route(&format!("{base}/health"), read().to(health));
    }
    routes.route("/eval/languages", read().to(languages));
}

#[derive(Deserialize)]
#[serde(expecting = "an object with language and code")]
struct Asked {
    language: String,
    code: String,
    stdin: Option<String>,
    limits: Option<Wishes>,
}

/// Refusals have this shape too.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    ok: bool,
    stdout: String,
    stderr: String,
    exit_code: Option<i32>,
    timed_out: bool,
    duration_seconds: f64,
    error: String,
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
            stdout: snippet::text(&outcome.stdout),
            stderr: snippet::text(stderr),
            exit_code: snippet::exit_code(last),
            timed_out: last.verdict == Verdict::TimeLimitExceeded,
            duration_seconds: snippet::seconds(outcome.usage.unwrap_or_default().wall_time),
            error: snippet::cut_short(outcome).unwrap_or_default(),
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
    let asked = body::crunch(json.len(), move || snippet::parse::<Asked>(&json)).await?;
    let Asked { language, code, stdin, limits } = asked.map_err(Error::bad_request)?;
    if code.chars().nth(MAX_CODE_CHARACTERS).is_some() {
        let cause = format!("code is longer than {MAX_CODE_CHARACTERS} characters");
        return Err(Error::bad_request(cause));
    }
    let offer = visit.service.languages.recent().await?;
    let language = snippet::language(&offer, &language).map_err(Error::bad_request)?;

    let mut request = Request::new(language.id(), code);
    request.stdin = stdin.map(Into::into);
    request.options = visit.service.door_options();
    request.options.limits = limits.unwrap_or_default().granted(&visit.service.config);
    snippet::tune(&mut request, language);
    let outcome = visit.run(request).await?;
    if let Some(cause) = snippet::fault(&outcome) {
        return Err(Error::new(StatusCode::INTERNAL_SERVER_ERROR, cause));
    }
    snippet::answer(outcome, Answer::of).await
}

async fn health(request: HttpRequest) -> Result<HttpResponse> {
    let offer = Visit::admit(&request)?.service.languages.recent().await?;
    let (mut ok, mut languages) = (false, Map::new());
    for (name, language) in snippet::languages(&offer) {
        let available = offer.is_announced() && offer.includes(language);
        let version = offer.version(language.id());
        languages.insert(name.to_owned(), json!({ "available": available, "version": version }));
        ok |= available;
    }
    Ok(reply::ok(&json!({ "ok": ok, "languages": languages })))
}

async fn languages(request: HttpRequest) -> Result<HttpResponse> {
    let offer = Visit::admit(&request)?.service.languages.recent().await?;
    Ok(reply::ok(&snippet::installed(&offer)))
}
