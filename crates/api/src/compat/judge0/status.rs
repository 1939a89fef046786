//! Judge0's 14 statuses, derived from a verdict and from how the run truly ended.

use gavel_core::{Ending, State, Submission, Verdict};
use serde_json::{Value, json};

use crate::native::exit::Exit;

/// The descriptions are in the order of their ids, from 1.
const DESCRIPTIONS: [&str; 14] = [
    "In Queue",
    "Processing",
    "Accepted",
    "Wrong Answer",
    "Time Limit Exceeded",
    "Compilation Error",
    "Runtime Error (SIGSEGV)",
    "Runtime Error (SIGXFSZ)",
    "Runtime Error (SIGFPE)",
    "Runtime Error (SIGABRT)",
    "Runtime Error (NZEC)",
    "Runtime Error (Other)",
    "Internal Error",
    "Exec Format Error",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(u8);

impl Status {
    pub const IN_QUEUE: Self = Self(1);
    pub const PROCESSING: Self = Self(2);

    pub fn all() -> impl Iterator<Item = Self> {
        (1..).zip(DESCRIPTIONS).map(|(id, _)| Self(id))
    }

    /// The status with this id, if a finished submission can have it.
    pub fn finished(id: u8) -> Option<Self> {
        Self::all().find(|status| status.0 == id && *status > Self::PROCESSING)
    }

    pub fn of(verdict: Verdict, ending: Ending) -> Self {
        Self(match verdict {
            Verdict::Accepted => 3,
            Verdict::WrongAnswer => 4,
            Verdict::TimeLimitExceeded => 5,
            Verdict::CompileError => 6,
            Verdict::OutputLimitExceeded => 8,
            Verdict::JudgeError | Verdict::InternalError | Verdict::Cancelled => 13,
            Verdict::RuntimeError | Verdict::MemoryLimitExceeded => match ending {
                Ending::Signalled(11) => 7,
                Ending::Signalled(25) => 8,
                Ending::Signalled(8) => 9,
                Ending::Signalled(6) => 10,
                Ending::Signalled(_) => 12,
                Ending::NotStarted(_) => 14,
                _ => 11,
            },
        })
    }

    pub fn id(self) -> u8 {
        self.0
    }

    pub fn description(self) -> &'static str {
        DESCRIPTIONS[usize::from(self.0) - 1]
    }

    pub fn json(self) -> Value {
        json!({ "id": self.0, "description": self.description() })
    }
}

/// A submission's status, exit code, signal and message. An imported one keeps what Judge0 gave it.
pub fn status_and_exit(submission: &Submission) -> (Status, Exit) {
    let outcome = match &submission.state {
        State::Queued => return (Status::IN_QUEUE, Exit::default()),
        State::Running => return (Status::PROCESSING, Exit::default()),
        State::Finished(outcome) => outcome,
    };
    let imported = |name| submission.verbatim.get(name)?.as_ref()?.parse::<i32>().ok();
    if let Some(status) = imported("status_id").and_then(|id| Status::finished(id.try_into().ok()?))
    {
        let (code, signal) = (imported("exit_code"), imported("exit_signal"));
        return (status, Exit { code, signal, message: outcome.message.clone() });
    }
    let ending = outcome.run.as_ref().map(|run| run.ending).unwrap_or_default();
    (Status::of(outcome.verdict, ending), Exit::of_run(outcome))
}
