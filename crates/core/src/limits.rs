use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Kilobytes;

/// What one run of a program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Summed over all processes. Zero means the ceiling.
    pub cpu_time: Duration,
    /// A program past `cpu_time` is left running until it has used this much, so that its
    /// true time can be reported. It has exceeded its limit either way.
    pub cpu_extra_time: Duration,
    pub wall_time: Duration,
    /// Touched memory, summed over all processes.
    pub memory: Kilobytes,
    /// Zero means the ceiling.
    pub stack: Kilobytes,
    /// Processes and threads alive at once.
    pub processes: u32,
    /// For each process. It can only lower the sandbox's own cap.
    #[serde(default)]
    pub open_files: Option<u32>,
    /// Caps each file and, unless `output` does, standard output and standard error.
    pub file_size: Kilobytes,
    /// Caps each of the two streams, in bytes.
    #[serde(default)]
    pub output: Option<u64>,
    #[serde(default)]
    pub excess_stderr: ExcessStderr,
    /// Count only the main process's time and that of the children it waited for.
    pub per_process_time: bool,
    /// Apply `memory` to each process's address space.
    pub per_process_memory: bool,
}

/// What becomes of standard error beyond the output limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExcessStderr {
    #[default]
    EndsRun,
    /// A forgotten debugging line then does not fail a right program.
    IsDiscarded,
}

impl Limits {
    /// These limits with a stack that may take all of the memory, for a caller who cannot state one.
    #[must_use]
    pub fn with_whole_stack(self) -> Self {
        Self { stack: self.memory, ..self }
    }

    /// These limits with each zero that means "the ceiling" replaced by it.
    pub fn resolved(self, ceilings: &Ceilings) -> Self {
        Self {
            cpu_time: if self.cpu_time.is_zero() { ceilings.cpu_time } else { self.cpu_time },
            stack: if self.stack == Kilobytes(0) { ceilings.stack } else { self.stack },
            ..self
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpu_time: Duration::from_secs(5),
            cpu_extra_time: Duration::from_secs(1),
            wall_time: Duration::from_secs(10),
            memory: Kilobytes(128_000),
            stack: Kilobytes(64_000),
            processes: 60,
            open_files: None,
            file_size: Kilobytes(1024),
            output: None,
            excess_stderr: ExcessStderr::EndsRun,
            per_process_time: false,
            per_process_memory: false,
        }
    }
}

/// What a build may use. One that is absent is the ceiling, raised to what the language needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BuildLimits {
    pub cpu_time: Option<Duration>,
    pub wall_time: Option<Duration>,
    pub memory: Option<Kilobytes>,
    /// For each stream, in bytes.
    pub output: Option<u64>,
}

/// The maxima of the server that accepted a submission; its build runs under them.
///
/// They travel with the submission, so its verdict does not depend on which worker takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ceilings {
    pub cpu_time: Duration,
    pub wall_time: Duration,
    pub memory: Kilobytes,
    pub stack: Kilobytes,
    pub processes: u32,
    /// The most that the submission's archive may unpack to, in total.
    pub unpacked_size: Kilobytes,
}

impl Default for Ceilings {
    fn default() -> Self {
        Self {
            cpu_time: Duration::from_secs(15),
            wall_time: Duration::from_secs(20),
            memory: Kilobytes(512_000),
            stack: Kilobytes(128_000),
            processes: 120,
            unpacked_size: Kilobytes(10_240),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero_time_and_stack_mean_the_ceiling_but_zero_file_size_is_zero() {
        let zeros = Limits {
            cpu_time: Duration::ZERO,
            stack: Kilobytes(0),
            file_size: Kilobytes(0),
            ..Limits::default()
        };
        let resolved = zeros.resolved(&Ceilings::default());
        assert_eq!(resolved.cpu_time, Duration::from_secs(15));
        assert_eq!(resolved.stack, Kilobytes(128_000));
        assert_eq!(resolved.file_size, Kilobytes(0));
        assert_eq!(Limits::default().resolved(&Ceilings::default()), Limits::default());
    }
}
