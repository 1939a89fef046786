//! A build or a run, as Piston describes it.

use std::borrow::Cow;

use gavel_core::{Outcome, Verdict};
use schemars::JsonSchema;
use serde::Serialize;

use super::signals;

/// What a shell exits with when a file cannot be executed.
const NOT_EXECUTABLE: i32 = 126;

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "PistonStage")]
pub struct Stage<'a> {
    stdout: Cow<'a, str>,
    stderr: Cow<'a, str>,
    /// Both streams, in the order in which they were written.
    output: String,
    #[serde(flatten)]
    ending: Ending,
    /// Milliseconds.
    cpu_time: Option<u128>,
    /// Milliseconds.
    wall_time: Option<u128>,
    /// Bytes.
    memory: Option<u64>,
}

impl<'a> Stage<'a> {
    /// `cap` is the limit that each stream had.
    pub fn of(outcome: &'a Outcome, cap: Option<u64>) -> Self {
        Self {
            stdout: String::from_utf8_lossy(&outcome.stdout),
            stderr: String::from_utf8_lossy(&outcome.stderr),
            output: String::from_utf8_lossy(&outcome.output()).into_owned(),
            ending: Ending::of(outcome, cap),
            cpu_time: outcome.usage.map(|usage| usage.cpu_time.as_millis()),
            wall_time: outcome.usage.map(|usage| usage.wall_time.as_millis()),
            memory: outcome.usage.map(|usage| usage.memory.0.saturating_mul(1000)),
        }
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Ending {
    pub code: Option<i32>,
    pub signal: Option<&'static str>,
    status: Option<&'static str>,
    message: Option<String>,
}

impl Ending {
    /// `cap` tells a full stream from a file that grew too large.
    pub fn of(outcome: &Outcome, cap: Option<u64>) -> Self {
        let is_full = |stream: &[u8]| cap.is_some_and(|cap| stream.len() as u64 >= cap);
        let killed = |status, message: &str| Self {
            code: None,
            signal: Some("SIGKILL"),
            status: Some(status),
            message: Some(message.to_owned()),
        };
        let failed =
            |code, message| Self { code: Some(code), signal: None, status: Some("RE"), message };
        match (outcome.verdict, outcome.exit_code, outcome.exit_signal) {
            (Verdict::TimeLimitExceeded, ..) => {
                killed("TO", outcome.message.as_deref().unwrap_or_default())
            }
            (Verdict::OutputLimitExceeded, ..) if is_full(&outcome.stdout) => {
                killed("OL", "stdout length exceeded")
            }
            (Verdict::OutputLimitExceeded, ..) if is_full(&outcome.stderr) => {
                killed("EL", "stderr length exceeded")
            }
            (_, _, Some(signal)) => Self {
                signal: signals::name(signal),
                ..killed("SG", &format!("Caught fatal signal {signal}"))
            },
            (_, Some(0), None) => Self { code: Some(0), signal: None, status: None, message: None },
            (_, Some(code), None) => failed(code, Some(format!("Exited with error status {code}"))),
            (_, None, None) => failed(NOT_EXECUTABLE, outcome.message.clone()),
        }
    }
}
