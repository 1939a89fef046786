//! How a run ended, in the terms that the doors other than Judge0's share.

use std::time::Duration;

use actix_web::HttpResponse;
use gavel_core::{Outcome, Verdict};

use crate::error::Result;
use crate::{body, reply};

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

/// A 200 with the JSON that `view` makes of an outcome, which may hold megabytes.
pub async fn answer(
    outcome: Outcome,
    view: impl FnOnce(&Outcome) -> Vec<u8> + Send + 'static,
) -> Result<HttpResponse> {
    let files = outcome.artifacts.iter().map(|file| file.content.len()).sum::<usize>();
    let size = outcome.stdout.len() + outcome.stderr.len() + outcome.compile_output.len() + files;
    let json = body::crunch(size, move || view(&outcome)).await?;
    Ok(HttpResponse::Ok().content_type(reply::JSON).body(json))
}
