//! How one build or one run truly ended.

use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::Kilobytes;

/// One build or one run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub ending: Ending,
    /// The figures are absent where they are hidden from the reader, or were never recorded.
    pub usage: Option<Usage>,
    pub stdout: Bytes,
    pub stderr: Bytes,
    /// The numbers of bytes that `stdout` and `stderr` gave in turn, starting with `stdout`. Only
    /// [interleaved](crate::Streams::Interleaved) streams have them.
    pub turns: Vec<usize>,
    /// Whether it ran on a hidden case, and its output was left out. A reader is then told what
    /// kind of ending it had, but no exit code or signal.
    pub is_concealed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The process exited with this code, within its limits.
    Exited(i32),
    /// This signal ended the process, and the judge did not send it.
    Signalled(i32),
    Exceeded(Limit),
    /// The file could not be executed, with this error number.
    NotStarted(i32),
    /// The build succeeded without making the program.
    NothingToRun,
    /// The interactor had already decided the case, and may have had the program killed.
    Overruled,
    /// The ending is hidden from the reader, or was never recorded.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    CpuTime,
    WallTime,
    /// The sandbox killed the process, or a runtime whose heap is sized to the limit gave up.
    Memory,
    Stdout,
    Stderr,
    FileSize,
}

/// What a step used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub cpu_time: Duration,
    pub wall_time: Duration,
    /// The most memory that was in use at once.
    pub memory: Kilobytes,
}

impl Usage {
    /// The higher of each figure.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self {
            cpu_time: self.cpu_time.max(other.cpu_time),
            wall_time: self.wall_time.max(other.wall_time),
            memory: self.memory.max(other.memory),
        }
    }
}

impl Step {
    /// Both streams in the order in which they arrived, or else one after the other.
    ///
    /// A turn never ends inside a UTF-8 character: it takes the rest from its stream's next turn.
    pub fn output(&self) -> Vec<u8> {
        let streams = [&self.stdout[..], &self.stderr[..]];
        let (mut due, mut taken) = ([0_usize; 2], [0; 2]);
        let mut output = Vec::with_capacity(self.stdout.len() + self.stderr.len());
        for (turn, &length) in self.turns.iter().chain(&[usize::MAX; 2]).enumerate() {
            let side = turn % 2;
            let stream = streams[side];
            due[side] = due[side].saturating_add(length).min(stream.len());
            let rest = stream[due[side]..].iter().take(3).take_while(|&&byte| byte >> 6 == 0b10);
            let end = due[side] + rest.count();
            output.extend_from_slice(&stream[taken[side]..end]);
            taken[side] = end;
        }
        output
    }

    /// The step without the output that a program could have written a hidden input into.
    #[must_use]
    pub fn concealed(&self) -> Self {
        Self { ending: self.ending, usage: self.usage, is_concealed: true, ..Self::default() }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(formatter, "exited with code {code}"),
            Self::Signalled(signal) => write!(formatter, "was ended by signal {signal}"),
            Self::Exceeded(Limit::CpuTime | Limit::WallTime) => {
                write!(formatter, "ran out of time")
            }
            Self::Exceeded(Limit::Memory) => write!(formatter, "ran out of memory"),
            Self::Exceeded(_) => write!(formatter, "wrote too much"),
            Self::NotStarted(errno) => {
                write!(formatter, "could not start: {}", io::Error::from_raw_os_error(*errno))
            }
            Self::NothingToRun => write!(formatter, "was not made by its build"),
            Self::Overruled => write!(formatter, "was stopped by the interactor"),
            Self::Unknown => write!(formatter, "ended"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(stdout: &'static str, stderr: &'static str, turns: &[usize]) -> String {
        let (stdout, stderr, turns) = (stdout.into(), stderr.into(), turns.to_vec());
        String::from_utf8(Step { stdout, stderr, turns, ..Step::default() }.output()).unwrap()
    }

    #[test]
    fn the_streams_take_turns_and_lose_nothing() {
        assert_eq!(output("abc", "12", &[0, 1, 2, 1, 1]), "1ab2c");
        assert_eq!(output("abc", "12", &[]), "abc12");
        assert_eq!(output("abc", "12", &[9, 1, 9, 9]), "abc12");
        assert_eq!(output("a日b", "12", &[2, 1, 1, 1, 2]), "a日12b");
    }
}
