//! What a build or a run may use.

use std::time::Duration;

use crate::{Amount, Kilobytes};

/// The limits of one build or one run. Each value stands for itself: zero is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    pub cpu_time: Duration,
    /// A program past `cpu_time` is left running until it has used this much, so that its
    /// true time can be reported. It has exceeded its limit either way.
    pub kill_cpu_time: Duration,
    /// Whether only the time of the main process, and of the children that it waited for, counts.
    pub main_process_time_only: bool,
    pub wall_time: Duration,
    /// The wall time that the runs of all cases may use together.
    pub total_time: Option<Duration>,
    pub memory: Kilobytes,
    pub memory_scope: MemoryScope,
    pub stack: Kilobytes,
    /// The most processes and threads that are alive at once.
    pub processes: u32,
    /// The most open files of each process. It can only lower the sandbox's own cap.
    pub open_files: Option<u32>,
    /// The largest file that may be written.
    pub file_size: Kilobytes,
    /// The most that each of standard output and standard error may carry.
    pub output_bytes: u64,
    pub excess_stderr: ExcessStderr,
}

/// What a memory limit applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryScope {
    /// The memory that all processes together have touched.
    WholeRun,
    /// The address space of each process. Together they may touch `total`.
    EachProcess { total: Kilobytes },
}

/// What becomes of standard error beyond the output limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExcessStderr {
    EndsRun,
    /// The excess is dropped, so that a forgotten debugging line does not fail a right program.
    IsDiscarded,
    /// The limit is for both streams together.
    CountsAsOutput,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        cpu_time: Duration::from_secs(5),
        kill_cpu_time: Duration::from_secs(1),
        main_process_time_only: false,
        wall_time: Duration::from_secs(10),
        total_time: None,
        memory: Kilobytes(128_000),
        memory_scope: MemoryScope::WholeRun,
        stack: Kilobytes(64_000),
        processes: 60,
        open_files: None,
        file_size: Kilobytes(1024),
        output_bytes: Kilobytes(1024).bytes(),
        excess_stderr: ExcessStderr::EndsRun,
    };

    /// The most that a request may ask of a server on default settings.
    pub const DEFAULT_MAXIMA: Self = Self {
        cpu_time: Duration::from_secs(15),
        kill_cpu_time: Duration::from_secs(5),
        wall_time: Duration::from_secs(20),
        memory: Kilobytes(512_000),
        stack: Kilobytes(128_000),
        processes: 120,
        ..Self::DEFAULT.with_output_size(Kilobytes(4096))
    };

    /// The most memory that all processes of a run can touch together.
    pub fn total_memory(&self) -> Kilobytes {
        match self.memory_scope {
            MemoryScope::WholeRun => self.memory,
            MemoryScope::EachProcess { total } => total.max(self.memory),
        }
    }

    /// These limits with one size for each file and for each stream.
    #[must_use]
    pub const fn with_output_size(self, size: Kilobytes) -> Self {
        Self { file_size: size, output_bytes: size.bytes(), ..self }
    }

    /// These limits with a stack as large as the memory, for a caller who cannot state one.
    #[must_use]
    pub fn with_whole_stack(self) -> Self {
        Self { stack: self.memory, ..self }
    }

    /// These limits with at least this much time and memory.
    #[must_use]
    pub fn at_least(self, cpu_time: Duration, wall_time: Duration, memory: Kilobytes) -> Self {
        Self {
            cpu_time: self.cpu_time.max(cpu_time),
            wall_time: self.wall_time.max(wall_time),
            memory: self.memory.max(memory),
            ..self
        }
    }

    /// These limits, raised to what the package format promises a problem's checker and interactor.
    #[must_use]
    pub fn for_problem_jury(self) -> Self {
        self.at_least(Duration::from_secs(60), Duration::from_secs(120), Kilobytes(2 << 20))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuildLimits {
    /// The judge raises these to what the language's compiler cannot do without.
    AtLeast(Limits),
    /// The caller chose the times and the memory. Only the number of processes may be raised.
    Exactly(Limits),
}

impl BuildLimits {
    /// The limits of a build on a server with these `maxima`.
    pub fn within(maxima: Limits) -> Self {
        Self::AtLeast(Self::usual(maxima))
    }

    /// The `maxima`, with room for a compiler's files, which are far larger than a program's.
    pub fn usual(maxima: Limits) -> Limits {
        let Limits { cpu_time, wall_time, memory, stack, processes, .. } = maxima;
        Limits {
            cpu_time,
            kill_cpu_time: Duration::ZERO,
            wall_time,
            memory,
            stack,
            processes,
            file_size: Kilobytes(64 * 1024),
            output_bytes: Kilobytes(4096).bytes(),
            ..Limits::DEFAULT
        }
    }
}

/// The limits that someone has set, such as a problem's author or a server's operator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PartialLimits {
    pub cpu_time: Option<Duration>,
    pub wall_time: Option<Duration>,
    pub total_time: Option<Duration>,
    pub memory: Option<Kilobytes>,
    pub stack: Option<Kilobytes>,
    pub processes: Option<u32>,
    /// The size of each file and of each stream.
    pub file_size: Option<Kilobytes>,
    pub excess_stderr: Option<ExcessStderr>,
}

impl PartialLimits {
    /// The limits of a problem that sets these, and leaves the others to `base`.
    ///
    /// A problem that sets only CPU time gets twice that and a second as its wall time. Unless it
    /// says otherwise, the stack may take all of the memory, and excess standard error is
    /// discarded.
    pub fn over(self, base: Limits) -> Limits {
        let implied_wall_time = (self.cpu_time)
            .map(|cpu_time| cpu_time.saturating_mul(2).saturating_add(Duration::from_secs(1)));
        let memory = self.memory.unwrap_or(base.memory);
        Limits {
            cpu_time: self.cpu_time.unwrap_or(base.cpu_time),
            main_process_time_only: false,
            wall_time: self.wall_time.or(implied_wall_time).unwrap_or(base.wall_time),
            total_time: self.total_time,
            memory,
            memory_scope: MemoryScope::WholeRun,
            stack: self.stack.unwrap_or(memory),
            processes: self.processes.unwrap_or(base.processes),
            excess_stderr: self.excess_stderr.unwrap_or(ExcessStderr::IsDiscarded),
            ..self.file_size.map_or(base, |size| base.with_output_size(size))
        }
    }

    /// These limits for a language that gets `factor` times the time. `default` is the CPU time
    /// that applies where none is set.
    #[must_use]
    pub fn slowed(self, factor: Amount, default: Duration) -> Self {
        if factor == Amount::ONE {
            return self;
        }
        let scaled = |time: Duration| {
            Duration::from_millis(((time.as_secs_f64() * 1e3 * factor.get()).round() as u64).max(1))
        };
        Self {
            cpu_time: Some(scaled(self.cpu_time.unwrap_or(default))),
            wall_time: self.wall_time.map(scaled),
            total_time: self.total_time.map(scaled),
            ..self
        }
    }

    /// `limits`, each lowered to the one that is set here.
    pub fn lower(self, limits: Limits) -> Limits {
        fn within<T: Ord + Copy>(limit: T, maximum: Option<T>) -> T {
            maximum.map_or(limit, |maximum| limit.min(maximum))
        }
        Limits {
            cpu_time: within(limits.cpu_time, self.cpu_time),
            wall_time: within(limits.wall_time, self.wall_time),
            total_time: limits.total_time.into_iter().chain(self.total_time).min(),
            memory: within(limits.memory, self.memory),
            stack: within(limits.stack, self.stack),
            processes: within(limits.processes, self.processes),
            file_size: within(limits.file_size, self.file_size),
            output_bytes: within(limits.output_bytes, self.file_size.map(Kilobytes::bytes)),
            ..limits
        }
    }
}
