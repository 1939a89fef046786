//! Reads the limits on a run. Each has a key for its default and a key for its maximum.

use gavel_api::config::ReportedSettings;
use gavel_core::{MemoryScope, Streams};
use gavel_service::Policy;
use gavel_service::policy::ConfiguredMaxima;

use super::Result;
use super::parse::{Parsed, at_least, boolean, seconds, size};
use super::values::Values;

pub(super) fn read(
    values: &mut Values,
    policy: &mut Policy,
    reported: &mut ReportedSettings,
) -> Result<()> {
    let Policy { defaults, maxima, features, .. } = policy;
    let (limits, most) = (&mut defaults.limits, &mut maxima.limits);

    let keys = ["CPU_TIME_LIMIT", "MAX_CPU_TIME_LIMIT"];
    let cpu_time = pair(values, keys, [&mut limits.cpu_time, &mut most.cpu_time], seconds(0.0))?;
    let keys = ["CPU_EXTRA_TIME", "MAX_CPU_EXTRA_TIME"];
    pair(values, keys, [&mut limits.kill_cpu_time, &mut most.kill_cpu_time], seconds(0.0))?;
    let keys = ["WALL_TIME_LIMIT", "MAX_WALL_TIME_LIMIT"];
    let wall_time = pair(values, keys, [&mut limits.wall_time, &mut most.wall_time], seconds(1.0))?;
    let keys = ["MEMORY_LIMIT", "MAX_MEMORY_LIMIT"];
    let memory = pair(values, keys, [&mut limits.memory, &mut most.memory], size(2048))?;
    let keys = ["STACK_LIMIT", "MAX_STACK_LIMIT"];
    pair(values, keys, [&mut limits.stack, &mut most.stack], size(0))?;
    let keys = ["MAX_PROCESSES_AND_OR_THREADS", "MAX_MAX_PROCESSES_AND_OR_THREADS"];
    let processes = pair(values, keys, [&mut limits.processes, &mut most.processes], at_least(1))?;
    let keys = ["MAX_FILE_SIZE", "MAX_MAX_FILE_SIZE"];
    let file_size = pair(values, keys, [&mut limits.file_size, &mut most.file_size], size(0))?;
    let keys = ["NUMBER_OF_RUNS", "MAX_NUMBER_OF_RUNS"];
    pair(values, keys, [&mut defaults.run.repeats, &mut maxima.repeats], at_least(1))?;
    maxima.live_wall_time = values.get("MAX_LIVE_WALL_TIME_LIMIT", seconds(1.0))?;
    maxima.configured = ConfiguredMaxima {
        cpu_time,
        wall_time,
        memory,
        processes,
        file_size,
        ..ConfiguredMaxima::default()
    };
    (*limits, *most) =
        (limits.with_output_size(limits.file_size), most.with_output_size(most.file_size));

    let keys = [
        "ENABLE_PER_PROCESS_AND_THREAD_TIME_LIMIT",
        "ALLOW_ENABLE_PER_PROCESS_AND_THREAD_TIME_LIMIT",
    ];
    let main_only = &mut limits.main_process_time_only;
    pair(values, keys, [main_only, &mut features.per_process_time], boolean)?;
    let keys = [
        "ENABLE_PER_PROCESS_AND_THREAD_MEMORY_LIMIT",
        "ALLOW_ENABLE_PER_PROCESS_AND_THREAD_MEMORY_LIMIT",
    ];
    let mut is_per_process = false;
    pair(values, keys, [&mut is_per_process, &mut features.per_process_memory], boolean)?;
    if is_per_process {
        limits.memory_scope = MemoryScope::EachProcess { total: most.memory };
    }
    let keys = ["ENABLE_NETWORK", "ALLOW_ENABLE_NETWORK"];
    pair(values, keys, [&mut defaults.run.network, &mut features.network], boolean)?;

    if values.get("REDIRECT_STDERR_TO_STDOUT", boolean)? == Some(true) {
        defaults.run.streams = Streams::Merged;
    }
    values.set(&mut maxima.files_size, "MAX_EXTRACT_SIZE", size(0))?;

    // A default of zero means the maximum, but under a maximum of zero nothing could run.
    if limits.cpu_time.is_zero() {
        (limits.cpu_time, reported.is_cpu_time_zero) = (most.cpu_time, true);
    }
    if limits.stack.0 == 0 {
        (limits.stack, reported.is_stack_zero) = (most.stack, true);
    }
    match (most.cpu_time.is_zero(), most.stack.0 == 0) {
        (true, _) => Err(values.error("MAX_CPU_TIME_LIMIT", "must be above 0")),
        (_, true) => Err(values.error("MAX_STACK_LIMIT", "must be above 0")),
        _ => Ok(()),
    }
}

/// Reads a default and its maximum, and returns the maximum if the operator set it.
///
/// A built-in default is lowered to the maximum. A default that was set above it is an error.
fn pair<T: Copy + Ord>(
    values: &mut Values,
    [default_key, maximum_key]: [&'static str; 2],
    [default, maximum]: [&mut T; 2],
    parse: impl Fn(&str) -> Parsed<T>,
) -> Result<Option<T>> {
    let given = values.get(maximum_key, &parse)?;
    *maximum = given.unwrap_or(*maximum);
    *default = values.get(default_key, &parse)?.unwrap_or((*default).min(*maximum));
    if default > maximum {
        let problem = format!("asks for more than {maximum_key} allows; change one of the two");
        return Err(values.error(default_key, problem));
    }
    Ok(given)
}
