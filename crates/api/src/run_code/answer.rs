//! SandboxFusion's `RunCodeResponse`.

use std::collections::BTreeMap;

use gavel_core::{Outcome, Verdict};
use schemars::JsonSchema;
use serde::Serialize;

use super::files::Wanted;
use crate::ending;

/// What a shell gives for a program that cannot be executed.
const NOT_EXECUTABLE: i32 = 126;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RunCodeResponse")]
pub struct Answer {
    status: Status,
    message: String,
    compile_result: Option<Stage>,
    run_result: Option<Stage>,
    executor_pod_name: (),
    files: BTreeMap<String, String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RunStatus")]
enum Status {
    Success,
    Failed,
    SandboxError,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CommandRunResult")]
struct Stage {
    status: StageStatus,
    execution_time: f64,
    cpu_time: f64,
    return_code: Option<i32>,
    stdout: String,
    stderr: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CommandRunStatus")]
enum StageStatus {
    Finished,
    TimeLimitExceeded,
}

impl Answer {
    pub fn sandbox_error(cause: &str) -> Self {
        Self {
            status: Status::SandboxError,
            message: cause.to_owned(),
            compile_result: None,
            run_result: None,
            executor_pod_name: (),
            files: BTreeMap::new(),
        }
    }

    pub fn of(outcome: &Outcome, wanted: &Wanted) -> Self {
        let succeeded = outcome.verdict == Verdict::Accepted;
        Self {
            status: if succeeded { Status::Success } else { Status::Failed },
            message: outcome.message.clone().unwrap_or_default(),
            compile_result: outcome.build.as_deref().map(Stage::of),
            run_result: (outcome.verdict != Verdict::CompileError).then(|| Stage::of(outcome)),
            executor_pod_name: (),
            files: wanted.among(&outcome.artifacts),
        }
    }
}

impl Stage {
    /// The client demands a return code of every stage that did not time out.
    fn of(outcome: &Outcome) -> Self {
        let (status, return_code) = match outcome.verdict {
            Verdict::TimeLimitExceeded => (StageStatus::TimeLimitExceeded, None),
            _ => (StageStatus::Finished, ending::exit_code(outcome).or(Some(NOT_EXECUTABLE))),
        };
        let usage = outcome.usage.unwrap_or_default();
        Self {
            status,
            execution_time: ending::seconds(usage.wall_time),
            cpu_time: ending::seconds(usage.cpu_time),
            return_code,
            stdout: ending::text(&outcome.stdout),
            stderr: ending::text(&outcome.stderr),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_servers_trouble_is_never_a_failure() {
        for outcome in [Outcome::internal_error("no cgroup"), Outcome::cancelled()] {
            let answer = json!(Answer::of(&outcome, &Wanted::default()));
            assert_eq!(answer["status"], "SandboxError");
            assert_eq!(answer["message"], json!(outcome.message));
            assert_eq!(answer["run_result"], json!(null));
        }
    }
}
