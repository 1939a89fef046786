//! The numeric attributes. A fraction is checked as it was sent, and only then truncated.

use std::fmt::Display;
use std::time::Duration;

use gavel_core::{Kilobytes, Limits, ProblemLimits};

use super::Check;
use crate::judge0::{coerce, view};

/// In seconds.
pub const LEAST_WALL_TIME: u32 = 1;
/// In kilobytes.
pub const LEAST_MEMORY: u32 = 2048;

impl Check<'_> {
    pub(super) fn runs(&mut self) -> u32 {
        let config = self.rules.reader.config;
        self.count("number_of_runs", config.maxima.runs).unwrap_or(config.defaults.runs)
    }

    /// `problem` has the limits of the submission's stored problem.
    pub(super) fn limits(&mut self, problem: Option<ProblemLimits>) -> Limits {
        let config = self.rules.reader.config;
        let (default, most) = self.defaults_and_maxima(problem);
        // Zero asks for the most. A problem's is filled in here, as the judge knows only the server's.
        let is_problem = problem.is_some();
        let cpu_time = match self.time("cpu_time_limit", 0, most.cpu_time) {
            Some(Duration::ZERO) if is_problem => most.cpu_time,
            asked => asked.unwrap_or(default.cpu_time),
        };
        let cpu_extra_time = self.time("cpu_extra_time", 0, most.cpu_extra_time);
        let wall_time = self.time("wall_time_limit", LEAST_WALL_TIME, most.wall_time);
        let memory = self.size("memory_limit", LEAST_MEMORY, most.memory).unwrap_or(default.memory);
        let whole_stack = problem.map(|set| set.stack.unwrap_or(memory));
        let stack = match self.size("stack_limit", 0, most.stack) {
            Some(Kilobytes(0)) if is_problem => None,
            asked => asked,
        };
        Limits {
            cpu_time,
            cpu_extra_time: cpu_extra_time.unwrap_or(default.cpu_extra_time),
            wall_time: wall_time.unwrap_or(default.wall_time),
            memory,
            stack: stack.or(whole_stack).unwrap_or(default.stack),
            processes: self
                .count("max_processes_and_or_threads", most.processes)
                .unwrap_or(default.processes),
            output: None,
            excess_stderr: default.excess_stderr,
            open_files: None,
            per_process_time: self.switch(
                "enable_per_process_and_thread_time_limit",
                default.per_process_time,
                config.features.per_process_time,
            ),
            per_process_memory: self.switch(
                "enable_per_process_and_thread_memory_limit",
                default.per_process_memory,
                config.features.per_process_memory,
            ),
            file_size: self.size("max_file_size", 0, most.file_size).unwrap_or(default.file_size),
        }
    }

    /// A limit that a problem sets is both. Where it sets none, the default is also the maximum,
    /// since a submitter must not choose how hard the problem is; an authorized caller may.
    fn defaults_and_maxima(&self, problem: Option<ProblemLimits>) -> (Limits, Limits) {
        let config = self.rules.reader.config;
        let (usual, maxima, ceilings) =
            (config.defaults.limits, &config.maxima, config.maxima.ceilings);
        let highest = Limits {
            cpu_time: ceilings.cpu_time,
            cpu_extra_time: maxima.cpu_extra_time,
            wall_time: ceilings.wall_time,
            memory: ceilings.memory,
            stack: ceilings.stack,
            processes: ceilings.processes,
            file_size: maxima.file_size,
            ..usual
        };
        let Some(set) = problem else { return (usual, highest) };
        let base = if self.rules.is_authorized { highest } else { usual.resolved(&ceilings) };
        let mut most = set.over(base);
        if self.rules.is_authorized {
            most.wall_time = set.wall_time.unwrap_or(most.wall_time.max(base.wall_time));
        }
        // Memory bounds the stack, so a client that always sends the usual size gains nothing.
        most.stack = set.stack.unwrap_or(most.stack.max(base.stack));
        (set.over(usual), most)
    }

    fn time(&mut self, name: &'static str, least: u32, most: Duration) -> Option<Duration> {
        let seconds = self.read(name, coerce::number)?;
        self.check_range(name, seconds, least, most.as_secs_f64(), view::seconds(most))?;
        // Zero means the maximum, so a tiny limit must not round to it.
        let floor = Duration::from_nanos((seconds > 0.0).into());
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(most).max(floor))
    }

    fn size(&mut self, name: &'static str, least: u32, most: Kilobytes) -> Option<Kilobytes> {
        let size = self.read(name, coerce::number)?;
        self.check_range(name, size, least, most.0 as f64, most)?;
        Some(Kilobytes(size as u64))
    }

    fn count(&mut self, name: &'static str, most: u32) -> Option<u32> {
        let count = self.read(name, coerce::number)?;
        if count <= 0.0 {
            self.complain(name, "must be greater than 0");
            return None;
        }
        self.check_range(name, count, 1, most.into(), most)?;
        Some(count as u32)
    }

    fn check_range(
        &mut self,
        name: &'static str,
        number: f64,
        least: u32,
        most: f64,
        most_as_written: impl Display,
    ) -> Option<()> {
        if number < least.into() {
            self.complain(name, format!("must be greater than or equal to {least}"));
        } else if number > most {
            self.complain(name, format!("must be less than or equal to {most_as_written}"));
        } else {
            return Some(());
        }
        None
    }

    fn switch(&mut self, name: &'static str, default: bool, is_allowed: bool) -> bool {
        let is_on = self.flag(name, default);
        if is_on && !is_allowed {
            self.complain(name, "this option cannot be enabled");
        }
        is_on
    }
}
