//! The limits that the operator's settings made smaller than a request asked for.
//!
//! A program that breaks one of them might have passed under its own, so it has no result.

use std::time::Duration;

use gavel_core::{Ending, Kilobytes, Limit, Limits, Outcome, Verdict};

use crate::native::exit::{last_step, timed_out};

pub struct LoweredLimits {
    pub requested: Limits,
    pub granted: Limits,
    /// The setting that bounds the run's memory.
    pub memory_setting: &'static str,
    /// The time that was requested for the build.
    pub build_time: Duration,
    /// The setting that bounds the build's time, if one is below what was requested.
    pub build_time_setting: Option<&'static str>,
}

impl LoweredLimits {
    /// Notes the memory limit that the run has once it fits a worker.
    pub fn lower_memory_to_fit(&mut self, memory: Kilobytes) {
        if memory < self.granted.memory {
            (self.granted.memory, self.memory_setting) = (memory, "WORKER_MEMORY");
        }
    }

    /// Says which lowered limit stopped the build or the run, if one did.
    pub fn blame(&self, outcome: &Outcome) -> Option<String> {
        let (Self { requested, granted, .. }, step) = (self, last_step(outcome)?);
        let memory = (self.memory_setting, granted.memory < requested.memory);
        let (setting, was_lowered) = match (outcome.verdict, step.ending) {
            // A compiler may be given more than the setting allows, and so all that was requested.
            (Verdict::CompileError, ending) if timed_out(ending) => {
                (self.build_time_setting?, step.usage?.wall_time < self.build_time)
            }
            (Verdict::MemoryLimitExceeded, _) | (_, Ending::Exceeded(Limit::Memory)) => memory,
            (_, Ending::Exceeded(Limit::CpuTime)) => {
                ("MAX_CPU_TIME_LIMIT", granted.cpu_time < requested.cpu_time)
            }
            (_, Ending::Exceeded(Limit::WallTime)) => {
                ("MAX_WALL_TIME_LIMIT", granted.wall_time < requested.wall_time)
            }
            (Verdict::OutputLimitExceeded, _) => {
                ("MAX_MAX_FILE_SIZE", granted.file_size < requested.file_size)
            }
            _ => return None,
        };
        let step = if outcome.verdict == Verdict::CompileError { "build" } else { "program" };
        was_lowered
            .then(|| format!("the {step} broke a limit that this server lowered; raise {setting}"))
    }
}
