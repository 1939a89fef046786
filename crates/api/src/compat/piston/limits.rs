//! Piston's limits. Each is both what a request gets and the most that it may ask for.

use std::time::Duration;

use gavel_core::{BuildLimits, Kilobytes, Limits, Program, Request};
use gavel_service::Policy;
use gavel_service::policy::{LEAST_MEMORY, Maxima};

use super::fields::Fields;
use super::runtimes::Runtime;
use crate::config::PistonLimit::{self, *};
use crate::config::PistonLimits;
use crate::http::{Error, Result};

/// Piston turns bytes into the kernel's kilobytes, and back, by this factor.
const BYTES_PER_KILOBYTE: u64 = 1000;
/// A person needs minutes to answer a program.
const LIVE_WALL_TIME: Duration = Duration::from_secs(300);

/// Checks the request's limits in Piston's order, and sets all of them.
pub fn apply(
    fields: &Fields,
    runtime: &Runtime,
    policy: &Policy,
    workers_memory: Kilobytes,
    PistonLimits { general, overrides }: &PistonLimits,
    is_live: bool,
    request: &mut Request,
) -> Result<()> {
    let ceiling = |limit| {
        let own = overrides.iter().filter(|(name, _)| runtime.is_called(name));
        let set = own.map(|(_, limits)| limits).chain([general]).find_map(|it| it.get(&limit));
        if is_live
            && limit == RunTimeout
            && (set.is_none() || policy.maxima.live_wall_time.is_some())
        {
            return Ceiling { most: live_wall_time(policy).as_millis() as u64, usual: 0 };
        }
        let usual = usual(limit, set, policy);
        let most = match set {
            _ if limit == RunMemoryLimit => {
                usual.min(workers_memory.0.saturating_mul(BYTES_PER_KILOBYTE))
            }
            Some(_) => usual,
            // A program that passes as a submission can also be tried live.
            None if is_live && limit == RunCpuTime => {
                usual.max(policy.defaults.limits.cpu_time.as_millis() as u64)
            }
            None => usual.max(needed(limit, runtime)),
        };
        Ceiling { most, usual }
    };
    let asked = |limit| ceiling(limit).grant(&limit.name(), fields);
    let time = |limit| asked(limit).map(Duration::from_millis);
    let size = |limit| asked(limit).map(|it| Kilobytes(it / BYTES_PER_KILOBYTE).max(LEAST_MEMORY));
    let count = |limit| u32::try_from(ceiling(limit).most).unwrap_or(u32::MAX);

    let (mut build, mut run) = (BuildLimits::usual(policy.maxima.limits), request.limits);
    (build.memory, run.memory) = (size(CompileMemoryLimit)?, size(RunMemoryLimit)?);
    (build.wall_time, run.wall_time) = (time(CompileTimeout)?, time(RunTimeout)?);
    (build.cpu_time, run.cpu_time) = (time(CompileCpuTime)?, time(RunCpuTime)?);
    let output_bytes = ceiling(OutputMaxSize).most;
    request.build_limits = BuildLimits::Exactly(Limits { output_bytes, ..build });
    request.limits = Limits {
        processes: count(MaxProcessCount),
        open_files: Some(count(MaxOpenFiles)),
        file_size: Kilobytes::from_bytes(ceiling(MaxFileSize).most),
        output_bytes,
        ..run.with_whole_stack()
    };
    Ok(())
}

/// The limits of a live run that asks for none.
pub fn live_limits(
    runtime: &Runtime,
    policy: &Policy,
    workers_memory: Kilobytes,
    settings: &PistonLimits,
) -> Result<Limits> {
    let mut request = policy.request(Program::new(runtime.language.id(), ""));
    apply(&Fields::of_body(b"{}")?, runtime, policy, workers_memory, settings, true, &mut request)?;
    Ok(request.limits)
}

/// The most wall time that a live run of any language can get.
pub fn most_live_wall_time(settings: &PistonLimits, policy: &Policy) -> Duration {
    let all = settings.overrides.values().chain([&settings.general]);
    let set =
        all.filter_map(|it| it.get(&RunTimeout)).map(|it| usual(RunTimeout, Some(it), policy));
    set.map(Duration::from_millis).fold(live_wall_time(policy), Duration::max)
}

fn live_wall_time(policy: &Policy) -> Duration {
    policy.maxima.live_wall_time.or(policy.maxima.configured.wall_time).unwrap_or(LIVE_WALL_TIME)
}

struct Ceiling {
    most: u64,
    /// Clients send Piston's default unasked, so asking for this much is asking for `most`.
    usual: u64,
}

impl Ceiling {
    fn grant(&self, name: &str, fields: &Fields) -> Result<u64> {
        let Self { most, usual } = *self;
        let complaint = match fields.optional::<f64>(name, "a number")? {
            None | Some(0.0 | -1.0) => return Ok(most),
            Some(asked) if asked > most as f64 => {
                format!("cannot exceed the configured limit of {most}")
            }
            Some(..0.0) => "must be non-negative".to_owned(),
            Some(asked) => {
                return Ok(if asked == usual as f64 { most } else { asked.ceil() as u64 });
            }
        };
        Err(Error::bad_request(format!("{name} {complaint}")))
    }
}

/// The operator's value `set`, or else Piston's default, within any maximum that was configured.
pub fn usual(limit: PistonLimit, set: Option<&u64>, policy: &Policy) -> u64 {
    let Maxima { limits: most, configured, .. } = policy.maxima;
    let millis = |time: Duration| time.as_millis().max(1) as u64;
    let memory = (most.memory.0 * BYTES_PER_KILOBYTE, configured.memory.is_some());
    let wall_time = (millis(most.wall_time), configured.wall_time.is_some());
    let cpu_time = (millis(most.cpu_time), configured.cpu_time.is_some());
    let size = (most.file_size.bytes(), configured.file_size.is_some());
    let (default, (maximum, is_configured)) = match limit {
        CompileMemoryLimit | RunMemoryLimit => (0, memory),
        CompileTimeout => (10_000, wall_time),
        RunTimeout => (3000, wall_time),
        CompileCpuTime => (10_000, cpu_time),
        RunCpuTime => (3000, cpu_time),
        OutputMaxSize => (policy.defaults.limits.file_size.bytes(), size),
        MaxFileSize => (10_000_000, size),
        MaxProcessCount => (64, (most.processes.into(), configured.processes.is_some())),
        MaxOpenFiles => (0, (u32::MAX.into(), false)),
    };
    match set.copied().unwrap_or(default) {
        0 => maximum,
        own if is_configured => own.min(maximum),
        own => own,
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
