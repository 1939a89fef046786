//! The numeric attributes. A fraction is checked as it was sent, and only then truncated.

use std::fmt::Display;
use std::time::Duration;

use gavel_core::{Kilobytes, LanguageId, Limits, MemoryScope, PartialLimits};
use gavel_service::Feature;
use gavel_service::policy::{LEAST_MEMORY, LEAST_WALL_TIME, MOST_TOTAL_TIME};

use super::Check;
use crate::http::params::coerce;
use crate::native::format::seconds;

impl Check<'_> {
    /// `problem` has the limits that the submission's stored problem sets.
    pub(super) fn limits(
        &mut self,
        language: Option<LanguageId>,
        problem: Option<PartialLimits>,
    ) -> Limits {
        let (policy, zero) = (self.rules.reader.policy, Kilobytes(0));
        let usual = self.rules.reported.with_zeros(policy.defaults.limits);
        let (default, most) = match problem {
            Some(set) => (set.over(usual), policy.solution_maxima(set, self.rules.is_authorized)),
            None => (usual, policy.maxima.limits),
        };
        let cpu_time = self.time("cpu_time_limit", Duration::ZERO, most.cpu_time);
        let kill_cpu_time = self.time("cpu_extra_time", Duration::ZERO, most.kill_cpu_time);
        let wall_time = self.time("wall_time_limit", LEAST_WALL_TIME, most.wall_time);
        let total_time = self.time("total_time_limit", LEAST_WALL_TIME, MOST_TOTAL_TIME);
        let memory = self.size("memory_limit", LEAST_MEMORY, most.memory);
        let is_stated = memory.or(problem.and_then(|set| set.memory)).is_some();
        let memory = self.fit_to_workers(language, memory.unwrap_or(default.memory), is_stated);
        let stack = self.size("stack_limit", zero, most.stack);
        let processes = self.count("max_processes_and_or_threads", most.processes);
        let name = "enable_per_process_and_thread_time_limit";
        let main_only = self.switch(name, default.main_process_time_only, Feature::PerProcessTime);
        let name = "enable_per_process_and_thread_memory_limit";
        let each = self.switch(
            name,
            default.memory_scope != MemoryScope::WholeRun,
            Feature::PerProcessMemory,
        );
        let file_size = self.size("max_file_size", zero, most.file_size);

        // Zero asks for the most. A reply repeats the zero, unless a problem says what it stands for.
        let cpu_time = match cpu_time.unwrap_or(default.cpu_time) {
            Duration::ZERO if problem.is_some() && cpu_time.is_some() => most.cpu_time,
            Duration::ZERO => self.keep_zero("cpu_time_limit", most.cpu_time),
            time => time,
        };
        let stack = match (problem, stack.unwrap_or(default.stack)) {
            (Some(set), _) => stack.filter(|size| *size > zero).or(set.stack).unwrap_or(memory),
            (None, Kilobytes(0)) => self.keep_zero("stack_limit", most.stack),
            (None, size) => size,
        };
        Limits {
            cpu_time,
            kill_cpu_time: kill_cpu_time.unwrap_or(default.kill_cpu_time),
            main_process_time_only: main_only,
            wall_time: wall_time.unwrap_or(default.wall_time),
            total_time: total_time.into_iter().chain(default.total_time).min(),
            memory,
            memory_scope: if each { policy.maxima.each_process() } else { MemoryScope::WholeRun },
            stack,
            processes: processes.unwrap_or(default.processes),
            ..default.with_output_size(file_size.unwrap_or(default.file_size))
        }
    }

    /// The server's default is lowered to what a worker has. A limit that the submission or its
    /// problem states is refused instead, since less memory could change the verdict.
    fn fit_to_workers(
        &mut self,
        language: Option<LanguageId>,
        memory: Kilobytes,
        is_stated: bool,
    ) -> Kilobytes {
        let most = language.map_or(memory, |id| self.rules.reader.languages.most_memory(id));
        if is_stated && memory > most {
            let complaint =
                format!("must be less than or equal to {most}, the most that a worker has");
            self.complain("memory_limit", complaint);
        }
        memory.min(most)
    }

    fn keep_zero<T>(&mut self, name: &str, resolved: T) -> T {
        self.verbatim.insert(name.to_owned(), Some("0".to_owned()));
        resolved
    }

    fn time(&mut self, name: &'static str, least: Duration, most: Duration) -> Option<Duration> {
        let time = self.within(name, least.as_secs_f64(), most.as_secs_f64(), seconds(most))?;
        // Zero means the maximum, so a tiny limit must not round to it.
        let floor = Duration::from_nanos((time > 0.0).into());
        Some(Duration::try_from_secs_f64(time).unwrap_or(most).max(floor))
    }

    fn size(&mut self, name: &'static str, least: Kilobytes, most: Kilobytes) -> Option<Kilobytes> {
        self.within(name, least.0 as f64, most.0 as f64, most).map(|size| Kilobytes(size as u64))
    }

    pub(super) fn count(&mut self, name: &'static str, most: u32) -> Option<u32> {
        if self.read(name, coerce::number)? <= 0.0 {
            return self.note(name, Err("must be greater than 0"));
        }
        self.within(name, 1.0, most.into(), most).map(|count| count as u32)
    }

    fn within(
        &mut self,
        name: &'static str,
        least: f64,
        most: f64,
        shown: impl Display,
    ) -> Option<f64> {
        let checked = match self.read(name, coerce::number)? {
            low if low < least => Err(format!("must be greater than or equal to {least}")),
            high if high > most => Err(format!("must be less than or equal to {shown}")),
            number => Ok(number),
        };
        self.note(name, checked)
    }
}
