//! The settings that concern only HTTP, or only one API. All others are the service's policy.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use gavel_core::{Kilobytes, Limits};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// Each entry is `*`, or a host with an optional scheme and port.
    pub allowed_origins: Vec<String>,
    pub disallowed_origins: Vec<String>,
    /// The public names that a server with no API key answers to, or `*`.
    pub allowed_hosts: Vec<String>,
    /// How long a client may stall while it sends or reads, or keep an idle connection.
    pub client_timeout: Duration,
    /// The folder where uploads lie until they are stored. No sandbox may be able to read it.
    pub upload_dir: PathBuf,
    pub docs_as_homepage: bool,
    /// The language, perhaps with a version, that `/run_code` runs for `python`.
    pub run_code_python: String,
    pub reported: ReportedSettings,
    pub piston: PistonLimits,
}

/// Settings that Judge0's API only shows.
#[derive(Clone, Debug, PartialEq)]
pub struct ReportedSettings {
    pub submission_cache_duration: Duration,
    pub callback_tries: u32,
    pub callback_timeout: Duration,
    /// Whether the default CPU time was set as zero, which stands for the maximum.
    pub is_cpu_time_zero: bool,
    pub is_stack_zero: bool,
}

impl ReportedSettings {
    /// The `defaults` as the operator wrote them.
    pub(crate) fn with_zeros(&self, defaults: Limits) -> Limits {
        let cpu_time = if self.is_cpu_time_zero { Duration::ZERO } else { defaults.cpu_time };
        let stack = if self.is_stack_zero { Kilobytes(0) } else { defaults.stack };
        Limits { cpu_time, stack, ..defaults }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            allowed_origins: Vec::new(),
            disallowed_origins: Vec::new(),
            allowed_hosts: Vec::new(),
            client_timeout: Duration::from_secs(75),
            upload_dir: "/var/lib/gavel/uploads".into(),
            docs_as_homepage: false,
            run_code_python: "python".to_owned(),
            reported: ReportedSettings {
                submission_cache_duration: Duration::from_secs(1),
                callback_tries: 12,
                callback_timeout: Duration::from_secs(5),
                is_cpu_time_zero: false,
                is_stack_zero: false,
            },
            piston: PistonLimits::default(),
        }
    }
}

/// The limits that the operator set for Piston's API. Zero stands for the server's maximum.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PistonLimits {
    pub general: BTreeMap<PistonLimit, u64>,
    /// These are keyed by a language's name or alias, and beat the general ones.
    pub overrides: BTreeMap<String, BTreeMap<PistonLimit, u64>>,
}

/// Times are in milliseconds, and sizes in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PistonLimit {
    CompileMemoryLimit,
    RunMemoryLimit,
    CompileTimeout,
    RunTimeout,
    CompileCpuTime,
    RunCpuTime,
    OutputMaxSize,
    MaxProcessCount,
    MaxOpenFiles,
    MaxFileSize,
}

impl PistonLimit {
    /// Each limit with its setting, in the order of the variants.
    pub const ALL: [(Self, &str); 10] = [
        (Self::CompileMemoryLimit, "PISTON_COMPILE_MEMORY_LIMIT"),
        (Self::RunMemoryLimit, "PISTON_RUN_MEMORY_LIMIT"),
        (Self::CompileTimeout, "PISTON_COMPILE_TIMEOUT"),
        (Self::RunTimeout, "PISTON_RUN_TIMEOUT"),
        (Self::CompileCpuTime, "PISTON_COMPILE_CPU_TIME"),
        (Self::RunCpuTime, "PISTON_RUN_CPU_TIME"),
        (Self::OutputMaxSize, "PISTON_OUTPUT_MAX_SIZE"),
        (Self::MaxProcessCount, "PISTON_MAX_PROCESS_COUNT"),
        (Self::MaxOpenFiles, "PISTON_MAX_OPEN_FILES"),
        (Self::MaxFileSize, "PISTON_MAX_FILE_SIZE"),
    ];

    /// The limit's name as a request's field, and as a key in `PISTON_LIMIT_OVERRIDES`.
    pub fn name(self) -> String {
        Self::ALL[self as usize].1.trim_start_matches("PISTON_").to_ascii_lowercase()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().map(|(limit, _)| limit).find(|limit| limit.name() == name)
    }
}
