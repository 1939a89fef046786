//! What an operator can set. The defaults are those of an empty settings file.

use std::num::NonZeroU32;
use std::time::Duration;

use gavel_core::{Kilobytes, Limits, MemoryScope, PartialLimits, Request, RunOptions};

use crate::principal::Access;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub access: Access,
    pub features: Features,
    pub defaults: Defaults,
    pub maxima: Maxima,
    pub problem_maxima: ProblemMaxima,
    pub capacity: Capacity,
    /// Whether callbacks may go to private addresses. If this is unset, trusted callers' may.
    pub private_callbacks: Option<bool>,
    /// Whether a language that workers can install is accepted before they have.
    pub install_on_first_use: bool,
    /// In maintenance, whatever would change the store is refused with this message.
    pub maintenance: Option<String>,
}

/// What callers may ask for.
#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    pub wait: bool,
    pub batches: bool,
    pub delete: bool,
    pub callbacks: bool,
    pub additional_files: bool,
    pub arguments: bool,
    pub compiler_options: bool,
    /// The first words of language names, such as `C++`. An empty list allows all.
    pub compiler_options_languages: Vec<String>,
    pub per_process_time: bool,
    pub per_process_memory: bool,
    pub network: bool,
}

impl Default for Features {
    fn default() -> Self {
        Self {
            wait: true,
            batches: true,
            delete: false,
            callbacks: true,
            additional_files: true,
            arguments: true,
            compiler_options: true,
            compiler_options_languages: Vec::new(),
            per_process_time: true,
            per_process_memory: true,
            network: false,
        }
    }
}

/// What a submission gets when it does not say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Defaults {
    pub limits: Limits,
    pub run: RunOptions,
}

/// The most that a submission may ask for.
#[derive(Clone, Debug, PartialEq)]
pub struct Maxima {
    pub limits: Limits,
    pub configured: ConfiguredMaxima,
    /// The total size of a submission's files.
    pub files_size: Kilobytes,
    pub repeats: u32,
    /// For a live run, this replaces every other limit on wall time.
    pub live_wall_time: Option<Duration>,
}

/// The maxima that the operator set. Only these bind an API whose contract has maxima of its own.
pub type ConfiguredMaxima = PartialLimits;

impl Default for Maxima {
    fn default() -> Self {
        Self {
            limits: Limits::DEFAULT_MAXIMA,
            configured: ConfiguredMaxima::default(),
            files_size: Request::DEFAULT_MAX_FILES_SIZE,
            repeats: 20,
            live_wall_time: None,
        }
    }
}

impl Maxima {
    /// The scope of a memory limit that applies to each process.
    pub fn each_process(&self) -> MemoryScope {
        MemoryScope::EachProcess { total: self.limits.memory }
    }
}

/// The most that a stored problem may be and set. Its limits need not fit the [`Maxima`].
#[derive(Clone, Debug, PartialEq)]
pub struct ProblemMaxima {
    /// The size of an upload, and of what it unpacks to.
    pub size: Kilobytes,
    pub cpu_time: Duration,
    pub wall_time: Duration,
    /// This caps the stack too.
    pub memory: Kilobytes,
    pub file_size: Kilobytes,
}

impl Default for ProblemMaxima {
    fn default() -> Self {
        Self {
            size: Kilobytes(2 * 1024 * 1024),
            cpu_time: Duration::from_secs(60),
            wall_time: Duration::from_secs(180),
            memory: Kilobytes(2 * 1024 * 1024),
            file_size: Kilobytes(256 * 1024),
        }
    }
}

/// How much the server takes on.
#[derive(Clone, Debug, PartialEq)]
pub struct Capacity {
    /// The most submissions that may wait. Those that run do not count.
    pub queue: u32,
    pub batch: u32,
    pub request_size: Kilobytes,
    /// The budget for connections, bodies, rows and replies, unless it follows from the above.
    pub memory: Option<Kilobytes>,
    /// After this time, a waiting request gets the state so far.
    pub wait_time: Duration,
    pub unfinished_per_caller: Option<NonZeroU32>,
    /// Each server counts these on its own.
    pub requests_per_minute_per_caller: Option<NonZeroU32>,
}

impl Capacity {
    /// Unless it is set, the budget is nine requests of the largest size, or of the default size.
    pub fn memory_bytes(&self) -> usize {
        let usual = self.request_size.max(Self::default().request_size).bytes().saturating_mul(9);
        let bytes = self.memory.map_or(usual, Kilobytes::bytes);
        usize::try_from(bytes).unwrap_or(usize::MAX).min(usize::MAX / 4)
    }
}

impl Default for Capacity {
    fn default() -> Self {
        Self {
            queue: 10_000,
            batch: 20,
            request_size: Kilobytes(64 * 1024),
            memory: None,
            wait_time: Duration::from_secs(600),
            unfinished_per_caller: None,
            requests_per_minute_per_caller: None,
        }
    }
}
