//! SandboxFusion's `RunCodeResponse`.

use std::collections::BTreeMap;

use gavel_core::{Outcome, Step, Verdict};
use schemars::JsonSchema;
use serde::Serialize;

use super::files::WantedFiles;
use crate::http::{Text, Texts};
use crate::native::exit::{Exit, NOT_EXECUTABLE, timed_out};
use crate::native::format::float_seconds;

#[derive(Serialize, JsonSchema)]
pub struct RunCodeResponse {
    status: RunStatus,
    message: String,
    compile_result: Option<CommandRunResult>,
    run_result: Option<CommandRunResult>,
    executor_pod_name: (),
    files: BTreeMap<String, Text>,
}

#[derive(Serialize, JsonSchema)]
enum RunStatus {
    Success,
    Failed,
    SandboxError,
}

#[derive(Serialize, JsonSchema)]
struct CommandRunResult {
    status: CommandRunStatus,
    execution_time: f64,
    cpu_time: f64,
    return_code: Option<i32>,
    stdout: Text,
    stderr: Text,
}

#[derive(Serialize, JsonSchema)]
enum CommandRunStatus {
    Finished,
    TimeLimitExceeded,
}

impl RunCodeResponse {
    pub fn sandbox_error(cause: &str) -> Self {
        Self {
            status: RunStatus::SandboxError,
            message: cause.to_owned(),
            compile_result: None,
            run_result: None,
            executor_pod_name: (),
            files: BTreeMap::new(),
        }
    }

    pub fn of(outcome: &Outcome, wanted: &WantedFiles, texts: &mut Texts) -> Self {
        let succeeded = outcome.verdict == Verdict::Accepted;
        Self {
            status: if succeeded { RunStatus::Success } else { RunStatus::Failed },
            message: Exit::of_run(outcome).message.unwrap_or_default(),
            compile_result: outcome.build.as_ref().map(|step| CommandRunResult::of(step, texts)),
            run_result: outcome.run.as_ref().map(|step| CommandRunResult::of(step, texts)),
            executor_pod_name: (),
            files: wanted.among(&outcome.artifacts, texts),
        }
    }
}

impl CommandRunResult {
    /// The client demands a return code of every stage that did not time out.
    fn of(step: &Step, texts: &mut Texts) -> Self {
        let (status, return_code) = match timed_out(step.ending) {
            true => (CommandRunStatus::TimeLimitExceeded, None),
            false => (
                CommandRunStatus::Finished,
                Exit::of(step.ending).status().or(Some(NOT_EXECUTABLE)),
            ),
        };
        let usage = step.usage.unwrap_or_default();
        Self {
            status,
            execution_time: float_seconds(usage.wall_time),
            cpu_time: float_seconds(usage.cpu_time),
            return_code,
            stdout: texts.plain(step.stdout.clone()),
            stderr: texts.plain(step.stderr.clone()),
        }
    }
}
