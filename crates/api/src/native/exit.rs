//! How a step ended, as a shell would report it. Every API but Piston's describes an ending so.

use std::io;

use gavel_core::{CaseRun, Ending, Limit, Outcome, Step, Verdict};

const SIGXFSZ: i32 = 25;
/// A shell gives these codes for a file that cannot be executed, a missing one, and SIGKILL.
pub const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;
const KILLED: i32 = 137;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
    pub message: Option<String>,
}

impl Exit {
    pub fn of(ending: Ending) -> Self {
        let said = |message: String| Self { message: Some(message), ..Self::default() };
        let exited = |code, note| Self {
            code: Some(code),
            ..said(format!("Exited with error status {code}{note}"))
        };
        match ending {
            Ending::Exited(0) => Self { code: Some(0), ..Self::default() },
            Ending::Exited(code) => exited(code, ""),
            Ending::NothingToRun => exited(NOT_FOUND, ""),
            Ending::Exceeded(Limit::Memory) => exited(KILLED, " (memory limit exceeded)"),
            Ending::Exceeded(Limit::CpuTime) => said("Time limit exceeded".into()),
            Ending::Exceeded(Limit::WallTime) => said("Time limit exceeded (wall clock)".into()),
            Ending::Exceeded(Limit::Stdout | Limit::Stderr | Limit::FileSize) => {
                Self::of(Ending::Signalled(SIGXFSZ))
            }
            // Zero stands for a signal that was not recorded.
            Ending::Signalled(0) | Ending::Overruled | Ending::Unknown => Self::default(),
            Ending::Signalled(signal) => {
                Self { signal: Some(signal), ..said(format!("Caught fatal signal {signal}")) }
            }
            Ending::NotStarted(errno) => said(format!(
                "The program cannot be executed: {}",
                io::Error::from_raw_os_error(errno)
            )),
        }
    }

    /// The judge's own `message` beats the ending's. A concealed step tells nothing.
    fn of_step(step: Option<&Step>, message: &Option<String>) -> Self {
        let exit =
            step.filter(|it| !it.is_concealed).map(|it| Self::of(it.ending)).unwrap_or_default();
        Self { message: message.clone().or(exit.message), ..exit }
    }

    pub fn of_run(outcome: &Outcome) -> Self {
        Self::of_step(outcome.run.as_ref(), &outcome.message)
    }

    pub fn of_case(run: &CaseRun) -> Self {
        Self::of_step(Some(&run.step), &run.message)
    }

    /// The value of `$?`. There is none after a time-out, or if the program did not start.
    pub fn status(&self) -> Option<i32> {
        self.code.or(self.signal.map(|signal| 128 + signal))
    }
}

pub fn timed_out(ending: Ending) -> bool {
    matches!(ending, Ending::Exceeded(Limit::CpuTime | Limit::WallTime))
}

/// The run, or the build if nothing ran.
pub fn last_step(outcome: &Outcome) -> Option<&Step> {
    outcome.run.as_ref().or(outcome.build.as_ref())
}

/// The reason that the outcome says nothing of the program, if the server is to blame.
pub fn fault(outcome: &Outcome) -> Option<String> {
    matches!(outcome.verdict, Verdict::InternalError | Verdict::JudgeError | Verdict::Cancelled)
        .then(|| outcome.message.clone().unwrap_or_else(|| outcome.verdict.to_string()))
}

/// The reason that the program never started or was stopped, which is empty if there is none.
pub fn interruption(outcome: &Outcome) -> String {
    let exit = Exit::of_run(outcome);
    match outcome.verdict {
        Verdict::CompileError => "compilation failed".to_owned(),
        Verdict::MemoryLimitExceeded => "memory limit exceeded".to_owned(),
        Verdict::OutputLimitExceeded => "output limit exceeded".to_owned(),
        Verdict::TimeLimitExceeded | Verdict::RuntimeError if exit.status().is_none() => {
            exit.message.unwrap_or_default().to_lowercase()
        }
        _ => String::new(),
    }
}
