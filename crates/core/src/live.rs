//! What passes between a caller and a program while it runs.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Outcome, Usage, Verdict};

/// Makes a request a live run: its input and output pass while it runs, and it is never retried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Live {
    /// Whether to tell what the program has used so far, about every 100 ms.
    pub stats: bool,
}

impl Live {
    /// The most input or output in one message.
    pub const CHUNK_BYTES: usize = 64 << 10;
    /// A run is stopped once its input or output has filled every buffer, and stood still this long.
    pub const STALL: Duration = Duration::from_secs(10);
    /// Why, if it was the input.
    pub const FLOODED: &str = "the program is not reading the input that it was sent";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LiveInput {
    #[serde(skip)]
    Stdin(Bytes),
    EndOfStdin,
    Signal(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LiveEvent {
    Began(Stage),
    /// It may end inside a character.
    #[serde(skip)]
    Output(OutputStream, Bytes),
    Used(Usage),
    /// The outcome holds no output.
    Ended(Stage, Box<Outcome>),
    /// Through no fault of the program's.
    Failed(String),
}

impl LiveEvent {
    pub fn is_last(&self) -> bool {
        match self {
            Self::Ended(Stage::Build, outcome) => outcome.verdict != Verdict::Accepted,
            Self::Ended(Stage::Run, _) | Self::Failed(_) => true,
            Self::Began(_) | Self::Output(..) | Self::Used(_) => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Build,
    Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputStream {
    Stdout,
    Stderr,
}
