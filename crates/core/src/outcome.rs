use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::data::as_base64;
use crate::{Artifact, Kilobytes, Status, TestResults, Verdict};

/// The final result of a submission.
///
/// A build's is stored in serialised form: a new field needs a default, and none may be renamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    /// Always a final status.
    pub status: Status,
    #[serde(with = "as_base64")]
    pub stdout: Bytes,
    #[serde(with = "as_base64")]
    pub stderr: Bytes,
    /// Both of the compiler's streams, kept after a successful build too.
    #[serde(with = "as_base64")]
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
    /// They hold no output of a hidden case. A request with no cases has only a score here, and
    /// only if a checker program or an interactor decides.
    pub tests: Option<TestResults>,
    /// The files that the request's `output_files` matched.
    pub artifacts: Vec<Artifact>,
    /// How many bytes `stdout` and `stderr` gave in turn, starting with `stdout`. Only for a
    /// [detailed](crate::Options::detailed) request.
    pub turns: Vec<usize>,
    /// How the compiler fared, as if it were the program. Only for a detailed request.
    pub build: Option<Box<Self>>,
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
            turns: Vec::new(),
            build: None,
        }
    }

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

    pub fn internal_error(cause: impl Into<String>) -> Self {
        let message = Some(cause.into());
        Self { message, ..Self::bare(Verdict::InternalError, Status::InternalError) }
    }

    pub fn cancelled() -> Self {
        let message = Some("Cancelled".to_owned());
        Self { message, ..Self::bare(Verdict::Cancelled, Status::InternalError) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(stdout: &'static str, stderr: &'static str, turns: &[usize]) -> String {
        let (stdout, stderr, turns) = (stdout.into(), stderr.into(), turns.to_vec());
        String::from_utf8(Outcome { stdout, stderr, turns, ..Outcome::cancelled() }.output())
            .unwrap()
    }

    #[test]
    fn the_streams_take_turns_and_lose_nothing() {
        assert_eq!(output("abc", "12", &[0, 1, 2, 1, 1]), "1ab2c");
        assert_eq!(output("abc", "12", &[]), "abc12");
        assert_eq!(output("abc", "12", &[9, 1, 9, 9]), "abc12");
        assert_eq!(output("a日b", "12", &[2, 1, 1, 1, 2]), "a日12b");
    }
}
