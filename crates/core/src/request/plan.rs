//! How a built program is judged.

use std::time::Duration;

use bytes::Bytes;

use super::problem::ProblemVersion;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// One run, which the request's checker or interactor decides.
    Once(SingleRun),
    /// A run for each of the request's test cases, or one run with no input if it has none.
    Cases { stop_on_failure: bool },
    /// One run of the request's suite, with a result for each of its tests.
    Suite { stop_on_failure: bool },
    /// A run for each case of a stored problem, whose tests a worker first puts in the request.
    Problem { version: ProblemVersion, stop_on_failure: bool },
    /// One run whose input and output pass while it goes on. It is never retried.
    Live(Live),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SingleRun {
    pub input: Option<Bytes>,
    /// Without an answer, a built-in checker accepts any output.
    pub answer: Option<Bytes>,
    /// Glob patterns for the files to bring back from the run.
    pub output_patterns: Vec<String>,
    pub output_scope: OutputScope,
}

/// Which files of the working folder become a run's artifacts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputScope {
    /// Each file that matches a pattern, as far as they fit.
    #[default]
    Matching,
    /// Each file that the run made or changed. One that matches no pattern, or does not fit, comes
    /// back with no content.
    Written,
}

impl Plan {
    /// One run on this input, which passes by exiting with 0.
    pub fn once(input: Option<Bytes>) -> Self {
        Self::Once(SingleRun { input, ..SingleRun::default() })
    }

    pub fn single_run(&self) -> Option<&SingleRun> {
        if let Self::Once(run) = self { Some(run) } else { None }
    }

    pub fn problem(&self) -> Option<&ProblemVersion> {
        if let Self::Problem { version, .. } = self { Some(version) } else { None }
    }

    pub fn output_patterns(&self) -> &[String] {
        self.single_run().map_or(&[], |run| &run.output_patterns)
    }

    /// Whether the cases after the first that fails are skipped.
    pub fn stops_on_failure(&self) -> bool {
        match self {
            Self::Cases { stop_on_failure }
            | Self::Suite { stop_on_failure }
            | Self::Problem { stop_on_failure, .. } => *stop_on_failure,
            Self::Once(_) | Self::Live(_) => false,
        }
    }
}

/// The options of a live run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Live {
    /// Whether to tell what the program has used so far, about every 100 ms.
    pub stats: bool,
}

impl Live {
    /// The most input or output in one message.
    pub const CHUNK_BYTES: usize = 64 << 10;
    /// A run is stopped once its input or output has filled every buffer and stalled this long.
    pub const STALL: Duration = Duration::from_secs(10);
    /// The reason that is given when it was the input that stood still.
    pub const FLOODED: &str = "the program is not reading the input that it was sent";
}
