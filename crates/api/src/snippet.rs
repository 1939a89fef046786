//! What the doors for agents share: each runs one piece of code in a language that it names.

use std::time::Duration;

use actix_web::HttpResponse;
use gavel_core::{Outcome, Request, Verdict};
use gavel_languages::Language;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::languages::Offer;
use crate::{body, reply};

/// Of a caller's own text, when an error quotes it.
const MAX_QUOTED_CHARACTERS: usize = 300;

/// Every language that takes a single source, installed or not, once and by its short name.
pub fn languages(offer: &Offer) -> Vec<(&str, &Language)> {
    let all = offer.catalogue.iter().filter(|it| it.id() == it.main_id() && takes_snippets(it));
    let mut named: Vec<_> = all.filter_map(|it| Some((it.slug()?, it))).collect();
    named.sort_by_key(|(name, _)| *name);
    named
}

pub fn installed(offer: &Offer) -> Vec<&str> {
    languages(offer).into_iter().filter(|(_, it)| offer.includes(it)).map(|it| it.0).collect()
}

/// Finds an installed language by any of its names, or says which there are.
pub fn language<'a>(offer: &'a Offer, name: &str) -> Result<&'a Language, String> {
    let cause = match offer.catalogue.by_name(name).filter(|it| takes_snippets(it)) {
        Some(language) if offer.accepts(language) => return Ok(language),
        Some(language) => format!("is not installed; {}", language.install_hint()),
        None => "is not supported".to_owned(),
    };
    let (name, others) = (quoted(name), installed(offer).join(", "));
    Err(format!("the language {name:?} {cause}. These are installed: {others}"))
}

fn takes_snippets(language: &Language) -> bool {
    language.can_run() && !language.is_multi_file()
}

/// Compiles with optimisation, and keeps what Python printed before it was stopped.
pub fn tune(request: &mut Request, language: &Language) {
    request.options.optimize = true;
    request.options.unbuffered = language.slug().is_some_and(|slug| slug.starts_with("py"));
}

/// Reads JSON. An error names the field.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
    let mut reader = serde_json::Deserializer::from_slice(json);
    let parsed = read(&mut reader)?;
    reader.end().map(|()| parsed).map_err(|error| error.to_string())
}

pub fn read<'a, T: DeserializeOwned>(from: impl serde::Deserializer<'a>) -> Result<T, String> {
    serde_path_to_error::deserialize(from).map_err(|error| quoted(&error.to_string()))
}

pub fn quoted(text: &str) -> String {
    text.chars().take(MAX_QUOTED_CHARACTERS).collect()
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Why the outcome says nothing of the program, if the server is to blame.
pub fn fault(outcome: &Outcome) -> Option<String> {
    let is_ours = matches!(
        outcome.verdict,
        Verdict::InternalError | Verdict::JudgeError | Verdict::Cancelled
    );
    is_ours.then(|| outcome.message.clone().unwrap_or_else(|| outcome.verdict.to_string()))
}

/// As a shell would give it. There is none after a time-out.
pub fn exit_code(outcome: &Outcome) -> Option<i32> {
    outcome.exit_code.or(outcome.exit_signal.map(|signal| 128 + signal))
}

/// Why the program never started, or which limit stopped it.
pub fn cut_short(outcome: &Outcome) -> Option<String> {
    let said = || outcome.message.as_deref().unwrap_or_default().to_lowercase();
    match outcome.verdict {
        Verdict::CompileError => Some("compilation failed".to_owned()),
        Verdict::MemoryLimitExceeded => Some("memory limit exceeded".to_owned()),
        Verdict::OutputLimitExceeded => Some("output limit exceeded".to_owned()),
        Verdict::TimeLimitExceeded => Some(said()),
        Verdict::RuntimeError if exit_code(outcome).is_none() => Some(said()),
        _ => None,
    }
}

/// To the millisecond.
pub fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}

/// A 200 with what `view` makes of an outcome, which may hold megabytes.
pub async fn answer<T: Serialize>(
    outcome: Outcome,
    view: impl FnOnce(&Outcome) -> T + Send + 'static,
) -> Result<HttpResponse, Error> {
    let files = outcome.artifacts.iter().map(|file| file.content.len()).sum::<usize>();
    let size = outcome.stdout.len() + outcome.stderr.len() + outcome.compile_output.len() + files;
    let json = body::crunch(size, move || reply::to_json(&view(&outcome))).await?;
    Ok(HttpResponse::Ok().content_type(reply::JSON).body(json))
}
