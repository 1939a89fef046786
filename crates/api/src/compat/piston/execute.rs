//! `POST /api/v2/execute`, and how Piston describes a build or a run.

use gavel_core::{Ending, Limit, Step};
use schemars::JsonSchema;
use serde::Serialize;

use super::job::{self, Job};
use crate::http::{AuthenticatedRequest, Error, Reply, Text, Texts, reply_with};
use crate::native::exit::{self, Exit, NOT_EXECUTABLE};
use crate::native::signals;

#[derive(Serialize, JsonSchema)]
pub struct PistonResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    compile: Option<PistonStage>,
    run: PistonStage,
    language: String,
    version: String,
}

#[derive(Serialize, JsonSchema)]
struct PistonStage {
    stdout: Text,
    stderr: Text,
    /// Both streams, in the order in which they were written.
    output: Text,
    #[serde(flatten)]
    exit: PistonExit,
    /// Milliseconds.
    cpu_time: Option<u128>,
    /// Milliseconds.
    wall_time: Option<u128>,
    /// Bytes.
    memory: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct PistonExit {
    pub code: Option<i32>,
    pub signal: Option<&'static str>,
    status: Option<&'static str>,
    message: Option<String>,
}

pub async fn run(mut request: AuthenticatedRequest) -> Reply {
    request.service.policy.check_open()?;
    let json = request.body().await?;
    let Job { request: run, language, version, shows_build } =
        job::read(&request.context, json, None).await?;
    let outcome = request.run(run).await?;
    if let Some(cause) = exit::fault(&outcome.value) {
        return Err(Error::failed(cause));
    }
    reply_with(outcome, |outcome, texts| PistonResult {
        compile: outcome
            .build
            .as_ref()
            .filter(|_| shows_build)
            .map(|it| PistonStage::of(it, texts)),
        // A build that failed stands for the run too.
        run: PistonStage::of(exit::last_step(outcome).unwrap_or(&Step::default()), texts),
        language,
        version,
    })
}

impl PistonStage {
    fn of(step: &Step, texts: &mut Texts) -> Self {
        Self {
            stdout: texts.plain(step.stdout.clone()),
            stderr: texts.plain(step.stderr.clone()),
            output: texts.plain(step.output().into()),
            exit: PistonExit::of(step.ending),
            cpu_time: step.usage.map(|usage| usage.cpu_time.as_millis()),
            wall_time: step.usage.map(|usage| usage.wall_time.as_millis()),
            memory: step.usage.map(|usage| usage.memory.0.saturating_mul(1000)),
        }
    }
}

impl PistonExit {
    pub fn of(ending: Ending) -> Self {
        let Exit { code, signal, message } = Exit::of(ending);
        let killed = |status, message| Self {
            code: None,
            signal: Some("SIGKILL"),
            status: Some(status),
            message,
        };
        let failed =
            |code, message| Self { code: Some(code), signal: None, status: Some("RE"), message };
        match (ending, code, signal) {
            _ if exit::timed_out(ending) => killed("TO", message),
            (Ending::Exceeded(Limit::Stdout), ..) => {
                killed("OL", Some("stdout length exceeded".into()))
            }
            (Ending::Exceeded(Limit::Stderr), ..) => {
                killed("EL", Some("stderr length exceeded".into()))
            }
            (_, _, Some(signal)) => Self { signal: signals::name(signal), ..killed("SG", message) },
            (_, Some(0), None) => Self { status: None, ..failed(0, None) },
            (_, Some(code), None) => failed(code, Some(format!("Exited with error status {code}"))),
            (_, None, None) => failed(NOT_EXECUTABLE, message),
        }
    }
}
