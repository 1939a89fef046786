//! A stored problem's limits, which have ceilings of their own.

use std::fmt::Display;
use std::time::Duration;

use gavel_core::{Kilobytes, ProblemLimits, Tests};

use crate::Config;
use crate::judge0::attributes::{LEAST_MEMORY, LEAST_WALL_TIME};
use crate::judge0::params::Params;
use crate::judge0::reader;
use crate::openapi::schema::{Schema, integer, number};

pub const KEYS: [&str; 6] = [CPU_TIME, WALL_TIME, MEMORY, STACK, PROCESSES, FILE_SIZE];
const CPU_TIME: &str = "cpu_time_limit";
const WALL_TIME: &str = "wall_time_limit";
const MEMORY: &str = "memory_limit";
const STACK: &str = "stack_limit";
const PROCESSES: &str = "max_processes_and_or_threads";
const FILE_SIZE: &str = "max_file_size";
const LEAST_CPU_TIME: f64 = 0.001;

/// A limit's name, and what is wrong with it.
pub type Wrong = (&'static str, String);

pub fn read(params: &Params) -> Result<ProblemLimits, Wrong> {
    let number = |name, least: f64| match reader::number(params.get(name)) {
        Ok(Some(number)) if number < least => {
            Err((name, format!("must be greater than or equal to {least}")))
        }
        read => read.map_err(|complaint| (name, complaint)),
    };
    let time = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    let size = |size| Kilobytes(size as u64);
    Ok(ProblemLimits {
        cpu_time: number(CPU_TIME, LEAST_CPU_TIME)?.map(time),
        wall_time: number(WALL_TIME, LEAST_WALL_TIME.into())?.map(time),
        memory: number(MEMORY, LEAST_MEMORY.into())?.map(size),
        stack: number(STACK, 1.0)?.map(size),
        processes: number(PROCESSES, 1.0)?.map(|count| count as u32),
        file_size: number(FILE_SIZE, 0.0)?.map(size),
        excess_stderr: None,
    })
}

/// Gives a problem that sets no output limit one that fits its answers, if the default does not.
pub fn with_room_for_output(
    limits: ProblemLimits,
    tests: &Tests,
    config: &Config,
) -> ProblemLimits {
    let room = tests.room_for_output().min(config.problems.file_size);
    let grown = (room > config.defaults.limits.file_size).then_some(room);
    ProblemLimits { file_size: limits.file_size.or(grown), ..limits }
}

pub fn check(limits: &ProblemLimits, config: &Config) -> Result<(), Wrong> {
    let (most, processes) = (&config.problems, config.maxima.ceilings.processes);
    let time = |name, limit: Option<Duration>, most: Duration, setting| {
        at_most(name, limit.map(|limit| limit.as_secs_f64()), most.as_secs_f64(), setting)
    };
    time(CPU_TIME, limits.cpu_time, most.cpu_time, "MAX_PROBLEM_CPU_TIME_LIMIT")?;
    time(WALL_TIME, limits.wall_time, most.wall_time, "MAX_PROBLEM_WALL_TIME_LIMIT")?;
    at_most(MEMORY, limits.memory, most.memory, "MAX_PROBLEM_MEMORY_LIMIT")?;
    at_most(STACK, limits.stack, most.memory, "MAX_PROBLEM_MEMORY_LIMIT")?;
    at_most(PROCESSES, limits.processes, processes, "MAX_MAX_PROCESSES_AND_OR_THREADS")?;
    at_most(FILE_SIZE, limits.file_size, most.file_size, "MAX_PROBLEM_MAX_FILE_SIZE")
}

pub fn describe(config: &Config) -> [(&'static str, Schema); KEYS.len()] {
    let most = &config.problems;
    let time = |least, most: Duration| number().within(least, most.as_secs_f64()).about("Seconds.");
    let size = |least, most: Kilobytes| integer().within(least, most).about("Kilobytes.");
    [
        (CPU_TIME, time(LEAST_CPU_TIME, most.cpu_time)),
        (WALL_TIME, time(LEAST_WALL_TIME.into(), most.wall_time)),
        (MEMORY, size(LEAST_MEMORY, most.memory)),
        (STACK, size(1, most.memory)),
        (PROCESSES, integer().within(1, config.maxima.ceilings.processes)),
        (FILE_SIZE, size(0, most.file_size)),
    ]
}

fn at_most<T: PartialOrd + Display>(
    name: &'static str,
    limit: Option<T>,
    most: T,
    setting: &str,
) -> Result<(), Wrong> {
    match limit {
        Some(limit) if limit > most => {
            Err((name, format!("must be less than or equal to {most} ({setting})")))
        }
        _ => Ok(()),
    }
}
