use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Artifact, Kilobytes, Status, TestResults, Verdict};

/// The final result of a submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub verdict: Verdict,
    /// Always a final status.
    pub status: Status,
    pub stdout: Bytes,
    pub stderr: Bytes,
    /// Both of the compiler's streams, kept after a successful build too.
    pub compile_output: Bytes,
    /// Says what went wrong, where the verdict alone does not.
    pub message: Option<String>,
    /// Absent after a signal or a time-out, and when nothing ran.
    pub exit_code: Option<i32>,
    pub exit_signal: Option<i32>,
    /// Absent when nothing ran.
    pub usage: Option<Usage>,
    /// The version of the toolchain that ran it.
    pub language_version: Option<String>,
    /// Present when the request had test cases and was judged. The fields above are then those
    /// of the first case that failed, or else of the last, and `usage` is the most of any.
    pub tests: Option<TestResults>,
    /// The files that the request's `output_files` matched.
    pub artifacts: Vec<Artifact>,
}

/// What a run used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub cpu_time: Duration,
    pub wall_time: Duration,
    /// The peak.
    pub memory: Kilobytes,
}

impl Outcome {
    /// An outcome with no output and no figures.
    pub fn bare(verdict: Verdict, status: Status) -> Self {
        Self {
            verdict,
            status,
            stdout: Bytes::new(),
            stderr: Bytes::new(),
            compile_output: Bytes::new(),
            message: None,
            exit_code: None,
            exit_signal: None,
            usage: None,
            language_version: None,
            tests: None,
            artifacts: Vec::new(),
        }
    }

    /// What may be shown of a run on secret data: nothing that the program could write it into.
    pub fn concealed(&self) -> Self {
        let message = (self.verdict == Verdict::JudgeError)
            .then(|| "The checker or the interactor failed on a hidden case".to_owned());
        Self { message, usage: self.usage, ..Self::bare(self.verdict, self.status) }
    }

    pub fn internal_error(cause: impl Into<String>) -> Self {
        let message = Some(cause.into());
        Self { message, ..Self::bare(Verdict::InternalError, Status::InternalError) }
    }

    pub fn cancelled() -> Self {
        let message = Some("Cancelled".to_owned());
        Self { message, ..Self::bare(Verdict::Cancelled, Status::InternalError) }
    }
}
