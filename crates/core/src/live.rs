//! What passes between a caller and a program while it runs.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Ending, Usage, Verdict};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LiveInput {
    #[serde(skip)]
    Stdin(Bytes),
    EndOfStdin,
    Signal(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LiveEvent {
    Began(Phase),
    /// A piece of output, which may end inside a character.
    #[serde(skip)]
    Output(OutputStream, Bytes),
    Used(Usage),
    /// A build's verdict is either accepted or a compile error.
    Ended {
        phase: Phase,
        verdict: Verdict,
        ending: Ending,
        usage: Usage,
    },
    /// The run failed through no fault of the program's.
    Failed(String),
}

impl LiveEvent {
    pub fn is_last(&self) -> bool {
        match self {
            Self::Ended { phase: Phase::Build, verdict, .. } => *verdict != Verdict::Accepted,
            Self::Ended { phase: Phase::Run, .. } | Self::Failed(_) => true,
            Self::Began(_) | Self::Output(..) | Self::Used(_) => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Build,
    Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputStream {
    Stdout,
    Stderr,
}
