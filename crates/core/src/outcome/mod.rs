//! What became of a request.

mod cases;
mod grading;
mod step;
mod verdict;

use bytes::Bytes;

pub use self::cases::{CallValues, CaseResult, CaseRun, GroupResult, TestResults};
pub use self::grading::{CallGrader, Grade, ScoredCase, Skipping};
pub use self::step::{Ending, Limit, Step, Usage};
pub use self::verdict::Verdict;
use crate::whole_length;

/// The final result of a submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub verdict: Verdict,
    /// A checker's message, or the cause of the server's failure.
    pub message: Option<String>,
    /// The build is absent if the language has none.
    pub build: Option<Step>,
    /// The run is absent if nothing ran. With test cases it is that of the
    /// [deciding](TestResults::deciding) case, with the highest figures of any case.
    pub run: Option<Step>,
    /// The version of the toolchain that was used.
    pub language_version: Option<String>,
    /// The results of the test cases. A single run has only a score here, and only if a checker
    /// program or an interactor decides it.
    pub tests: Option<TestResults>,
    /// The files that the plan's output patterns matched.
    pub artifacts: Vec<Artifact>,
}

/// A file that a run left, and that the request asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    pub name: String,
    pub content: Bytes,
}

impl Outcome {
    /// An outcome in which nothing was built and nothing ran.
    pub fn new(verdict: Verdict) -> Self {
        Self {
            verdict,
            message: None,
            build: None,
            run: None,
            language_version: None,
            tests: None,
            artifacts: Vec::new(),
        }
    }

    pub fn internal_error(cause: impl Into<String>) -> Self {
        Self { message: Some(cause.into()), ..Self::new(Verdict::InternalError) }
    }

    pub fn cancelled() -> Self {
        Self { message: Some("Cancelled".to_owned()), ..Self::new(Verdict::Cancelled) }
    }

    pub fn usage(&self) -> Option<Usage> {
        self.run.as_ref()?.usage
    }

    /// The bytes that the build and the run printed, and that the artifacts hold.
    pub fn output_size(&self) -> usize {
        let printed =
            self.build.iter().chain(&self.run).map(|it| it.stdout.len() + it.stderr.len());
        printed.chain(self.artifacts.iter().map(|file| file.content.len())).sum()
    }

    /// All that the compiler printed, followed by why it was stopped if it could not say so itself.
    pub fn build_log(&self) -> Bytes {
        self.build.as_ref().map(build_log).unwrap_or_default()
    }
}

pub fn build_log(build: &Step) -> Bytes {
    let reason = match build.ending {
        Ending::Exceeded(Limit::CpuTime | Limit::WallTime) => {
            return "Compilation time limit exceeded.".into();
        }
        Ending::Exceeded(Limit::Memory) => "memory limit exceeded".to_owned(),
        Ending::Exceeded(Limit::Stdout | Limit::Stderr) => "output limit exceeded".to_owned(),
        Ending::Exceeded(Limit::FileSize) => "file size limit exceeded".to_owned(),
        ending @ (Ending::Signalled(_) | Ending::NotStarted(_)) => ending.to_string(),
        _ if build.stderr.is_empty() => return build.stdout.clone(),
        _ => return build.output().into(),
    };
    let mut log = build.output();
    // A cap can cut a character in half, and the reason must not make that the middle of the text.
    log.truncate(whole_length(&log));
    if log.last().is_some_and(|&byte| byte != b'\n') {
        log.push(b'\n');
    }
    log.extend(format!("Compilation {reason}.").bytes());
    log.into()
}
