//! Translates a submission that was stored in Judge0's terms: by Judge0, or by schema 5.

use gavel_core::{
    BuildLimits, Ending, Kilobytes, Limit, Limits, MemoryScope, Request, Verbatim, Verdict,
    split_arguments,
};

/// The parts of a request that Judge0 keeps in another form than Gavel.
pub(crate) struct Judge0Options {
    pub compiler_options: Option<String>,
    pub command_line_arguments: Option<String>,
    pub limits_each_process_memory: bool,
    pub maxima: Limits,
}

impl Judge0Options {
    /// Completes `request`, in whose limits a zero time or stack still means the maximum. Returns
    /// the values as they were sent, and the reason that the request cannot run, if there is one.
    pub fn apply(self, request: &mut Request) -> (Verbatim, Option<String>) {
        let Self { maxima, .. } = self;
        let (mut verbatim, mut refusal) = (Verbatim::new(), None);
        let Request { program, limits, .. } = request;
        for (name, line, arguments) in [
            ("compiler_options", self.compiler_options, &mut program.build.arguments),
            ("command_line_arguments", self.command_line_arguments, &mut program.arguments),
        ] {
            let Some(line) = line else { continue };
            match split_arguments(&line) {
                Ok(split) => *arguments = split,
                Err(cause) => refusal = Some(format!("{name} {cause}")),
            }
            verbatim.insert(name.to_owned(), Some(line));
        }
        if limits.cpu_time.is_zero() {
            limits.cpu_time = maxima.cpu_time;
            verbatim.insert("cpu_time_limit".to_owned(), Some("0".to_owned()));
        }
        if limits.stack == Kilobytes(0) {
            limits.stack = maxima.stack;
            verbatim.insert("stack_limit".to_owned(), Some("0".to_owned()));
        }
        if self.limits_each_process_memory {
            let total = limits.memory.max(maxima.memory);
            limits.memory_scope = MemoryScope::EachProcess { total };
        }
        request.build_limits = BuildLimits::within(maxima);
        request.jury_limits =
            if request.plan.problem().is_some() { maxima.for_problem_jury() } else { maxima };
        (verbatim, refusal)
    }
}

/// What Judge0's API says of how a run ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Judge0Result {
    pub status: i64,
    pub exit_code: Option<i32>,
    pub exit_signal: Option<i32>,
    pub message: Option<String>,
}

impl Judge0Result {
    /// The true ending, as far as the result tells it.
    pub fn ending(&self, verdict: Verdict) -> Ending {
        let message = self.message.as_deref().unwrap_or_default();
        match (verdict, self.exit_code, self.exit_signal) {
            (Verdict::TimeLimitExceeded, ..) if message.ends_with("(wall clock)") => {
                Ending::Exceeded(Limit::WallTime)
            }
            (Verdict::TimeLimitExceeded, ..) => Ending::Exceeded(Limit::CpuTime),
            (Verdict::OutputLimitExceeded, ..) => Ending::Exceeded(Limit::FileSize),
            (_, Some(137), _) if message.ends_with("(memory limit exceeded)") => {
                Ending::Exceeded(Limit::Memory)
            }
            (_, Some(code), _) => Ending::Exited(code),
            (_, _, Some(signal)) => Ending::Signalled(signal),
            _ if self.status == 14 => {
                let errno = message.trim_end_matches(')').rsplit_once("(os error ");
                Ending::NotStarted(errno.and_then(|(_, errno)| errno.parse().ok()).unwrap_or(0))
            }
            _ => Ending::Unknown,
        }
    }

    /// The values that make the API show this result, whatever it would derive from the ending.
    pub fn verbatim(&self) -> Verbatim {
        Verbatim::from([
            ("status_id".to_owned(), Some(self.status.to_string())),
            ("exit_code".to_owned(), self.exit_code.map(|code| code.to_string())),
            ("exit_signal".to_owned(), self.exit_signal.map(|signal| signal.to_string())),
        ])
    }
}
