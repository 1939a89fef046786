//! Piston's limits. Each is both what a request gets and the most that it may ask for.

use std::collections::BTreeMap;
use std::time::Duration;

use gavel_core::{BuildLimits, Kilobytes, Limits, Options};

use super::fields::Fields;
use super::runtimes::Runtime;
use crate::Config;
use crate::config::Maxima;
use crate::error::{Error, Result};
use crate::openapi::schema::{Schema, number};

/// Piston turns bytes into the kernel's kilobytes, and back, by this factor.
const BYTES_PER_KILOBYTE: u64 = 1000;
/// A person needs minutes to answer a program.
const LIVE_WALL_TIME: Duration = Duration::from_secs(300);
/// No process starts in less.
const LEAST_MEMORY: Kilobytes = Kilobytes(2048);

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

use PistonLimit::*;

impl PistonLimit {
    /// Each with its setting.
    pub const ALL: [(Self, &str); 10] = [
        (CompileMemoryLimit, "PISTON_COMPILE_MEMORY_LIMIT"),
        (RunMemoryLimit, "PISTON_RUN_MEMORY_LIMIT"),
        (CompileTimeout, "PISTON_COMPILE_TIMEOUT"),
        (RunTimeout, "PISTON_RUN_TIMEOUT"),
        (CompileCpuTime, "PISTON_COMPILE_CPU_TIME"),
        (RunCpuTime, "PISTON_RUN_CPU_TIME"),
        (OutputMaxSize, "PISTON_OUTPUT_MAX_SIZE"),
        (MaxProcessCount, "PISTON_MAX_PROCESS_COUNT"),
        (MaxOpenFiles, "PISTON_MAX_OPEN_FILES"),
        (MaxFileSize, "PISTON_MAX_FILE_SIZE"),
    ];

    /// The limit that a request's field, or a key in `PISTON_LIMIT_OVERRIDES`, names.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().map(|(limit, _)| limit).find(|limit| limit.name() == name)
    }

    const fn name(self) -> &'static str {
        match self {
            CompileMemoryLimit => "compile_memory_limit",
            RunMemoryLimit => "run_memory_limit",
            CompileTimeout => "compile_timeout",
            RunTimeout => "run_timeout",
            CompileCpuTime => "compile_cpu_time",
            RunCpuTime => "run_cpu_time",
            OutputMaxSize => "output_max_size",
            MaxProcessCount => "max_process_count",
            MaxOpenFiles => "max_open_files",
            MaxFileSize => "max_file_size",
        }
    }
}

/// The limits that the operator set. Zero stands for the server's maximum.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PistonLimits {
    pub general: BTreeMap<PistonLimit, u64>,
    /// By a language's name or alias. These beat the general ones.
    pub overrides: BTreeMap<String, BTreeMap<PistonLimit, u64>>,
}

/// Checks the request's limits in Piston's order, and sets all of them.
pub fn apply(
    fields: &Fields,
    runtime: &Runtime,
    config: &Config,
    options: &mut Options,
) -> Result<()> {
    let ceiling = |limit| Ceiling::of(limit, runtime, config, options.live.is_some());
    let asked = |limit| ceiling(limit).grant(limit.name(), fields);
    let memory = |bytes| Kilobytes(bytes / BYTES_PER_KILOBYTE).max(LEAST_MEMORY);

    let build_memory = memory(asked(CompileMemoryLimit)?);
    let run_memory = memory(asked(RunMemoryLimit)?);
    let build_wall_time = Duration::from_millis(asked(CompileTimeout)?);
    let run_wall_time = Duration::from_millis(asked(RunTimeout)?);
    let build_cpu_time = Duration::from_millis(asked(CompileCpuTime)?);
    let run_cpu_time = Duration::from_millis(asked(RunCpuTime)?);
    let output = Some(ceiling(OutputMaxSize).most);
    let count = |limit| u32::try_from(ceiling(limit).most).unwrap_or(u32::MAX);

    options.build_limits = BuildLimits {
        cpu_time: Some(build_cpu_time),
        wall_time: Some(build_wall_time),
        memory: Some(build_memory),
        output,
    };
    options.limits = Limits {
        cpu_time: run_cpu_time,
        wall_time: run_wall_time,
        memory: run_memory,
        stack: run_memory,
        processes: count(MaxProcessCount),
        open_files: Some(count(MaxOpenFiles)),
        file_size: Kilobytes::from_bytes(ceiling(MaxFileSize).most),
        output,
        ..options.limits
    };
    Ok(())
}

/// The limits that a request may set. They have no `maximum`, since a language may have its own.
pub fn describe(config: &Config) -> [(&'static str, Schema); 6] {
    let [time, size] = ["Milliseconds", "Bytes"];
    let limits = [
        (CompileTimeout, time),
        (RunTimeout, time),
        (CompileCpuTime, time),
        (RunCpuTime, time),
        (CompileMemoryLimit, size),
        (RunMemoryLimit, size),
    ];
    limits.map(|(limit, unit)| {
        let usual = usual(limit, config.piston.general.get(&limit), config);
        let about = format!("{unit}. For most languages the default is the most; -1 asks for it.");
        (limit.name(), number().with("minimum", -1).default(usual).about(about))
    })
}

/// No live run of any language gets more.
pub fn most_live_wall_time(config: &Config) -> Duration {
    let PistonLimits { general, overrides } = &config.piston;
    let set = overrides.values().chain([general]).filter_map(|it| it.get(&RunTimeout));
    let set = set.map(|it| Duration::from_millis(usual(RunTimeout, Some(it), config)));
    set.fold(live_wall_time(config), Duration::max)
}

fn live_wall_time(config: &Config) -> Duration {
    let Maxima { live_wall_time, imposed, .. } = config.maxima;
    live_wall_time.or(imposed.wall_time).unwrap_or(LIVE_WALL_TIME)
}

struct Ceiling {
    most: u64,
    /// Clients send Piston's default unasked, so asking for this much is asking for `most`.
    usual: u64,
}

impl Ceiling {
    fn of(limit: PistonLimit, runtime: &Runtime, config: &Config, is_live: bool) -> Self {
        let PistonLimits { general, overrides } = &config.piston;
        let own = overrides.iter().filter(|(name, _)| runtime.is_called(name));
        let set = own.map(|(_, limits)| limits).chain([general]).find_map(|it| it.get(&limit));
        let has_own = config.maxima.live_wall_time.is_some();
        if is_live && limit == RunTimeout && (set.is_none() || has_own) {
            return Self { most: live_wall_time(config).as_millis() as u64, usual: 0 };
        }
        let usual = usual(limit, set, config);
        Self { most: if set.is_some() { usual } else { usual.max(needed(limit, runtime)) }, usual }
    }

    fn grant(&self, name: &str, fields: &Fields) -> Result<u64> {
        match fields.optional::<f64>(name, "a number")? {
            None | Some(0.0 | -1.0) => Ok(self.most),
            Some(asked) if asked > self.most as f64 => Err(Error::bad_request(format!(
                "{name} cannot exceed the configured limit of {}",
                self.most
            ))),
            Some(..0.0) => Err(Error::bad_request(format!("{name} must be non-negative"))),
            Some(asked) if asked == self.usual as f64 => Ok(self.most),
            Some(asked) => Ok(asked.ceil() as u64),
        }
    }
}

/// `set` is the operator's value.
fn usual(limit: PistonLimit, set: Option<&u64>, config: &Config) -> u64 {
    let (maximum, is_imposed) = maximum(limit, config);
    match set.copied().unwrap_or_else(|| default(limit, config)) {
        0 => maximum,
        own if is_imposed => own.min(maximum),
        own => own,
    }
}

fn default(limit: PistonLimit, config: &Config) -> u64 {
    match limit {
        CompileMemoryLimit | RunMemoryLimit | MaxOpenFiles => 0,
        CompileTimeout | CompileCpuTime => 10_000,
        RunTimeout | RunCpuTime => 3000,
        OutputMaxSize => config.defaults.limits.file_size.bytes(),
        MaxProcessCount => 64,
        MaxFileSize => 10_000_000,
    }
}

/// The server's maximum, and whether the operator set it.
fn maximum(limit: PistonLimit, config: &Config) -> (u64, bool) {
    let (ceilings, imposed) = (&config.maxima.ceilings, &config.maxima.imposed);
    let millis = |time: Duration| time.as_millis().max(1) as u64;
    match limit {
        CompileMemoryLimit | RunMemoryLimit => {
            (ceilings.memory.0 * BYTES_PER_KILOBYTE, imposed.memory.is_some())
        }
        CompileTimeout | RunTimeout => (millis(ceilings.wall_time), imposed.wall_time.is_some()),
        CompileCpuTime | RunCpuTime => (millis(ceilings.cpu_time), imposed.cpu_time.is_some()),
        OutputMaxSize | MaxFileSize => {
            (config.maxima.file_size.bytes(), imposed.file_size.is_some())
        }
        MaxProcessCount => (ceilings.processes.into(), imposed.processes.is_some()),
        MaxOpenFiles => (u32::MAX.into(), false),
    }
}

/// What the language's compiler cannot do without.
fn needed(limit: PistonLimit, runtime: &Runtime) -> u64 {
    let build = runtime.language.recipe().and_then(|recipe| recipe.build.as_ref());
    let at_least = build.map(|build| build.at_least).unwrap_or_default();
    match limit {
        CompileMemoryLimit => at_least.memory.0.saturating_mul(BYTES_PER_KILOBYTE),
        CompileTimeout => at_least.wall_seconds.saturating_mul(1000),
        CompileCpuTime => at_least.cpu_seconds.saturating_mul(1000),
        _ => 0,
    }
}
