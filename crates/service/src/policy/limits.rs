//! The limits that a request gets, and the most that it or a stored problem may ask for.

use std::fmt::Display;
use std::time::Duration;

use gavel_core::{
    Amount, BuildLimits, Kilobytes, Limits, MemoryScope, PartialLimits, Plan, Problem,
    ProblemState, ProblemVersion, Program, Request, RunOptions, Streams, Tests, VerificationLimits,
};
use gavel_languages::Language;
use gavel_store::StoredProblem;

use super::settings::Policy;

pub const LEAST_WALL_TIME: Duration = Duration::from_secs(1);
/// A limit on the time of all cases can only shorten a job, so no setting bounds it.
pub const MOST_TOTAL_TIME: Duration = Duration::from_secs(86_400);
/// No process starts in less memory than this.
pub const LEAST_MEMORY: Kilobytes = Kilobytes(2048);

impl Policy {
    /// A request to run `program` once with no input. Every API starts from this.
    pub fn request(&self, program: Program) -> Request {
        let network = self.defaults.run.network;
        Request {
            program,
            plan: Plan::once(None),
            tests: Tests::default(),
            run: RunOptions { network, streams: Streams::Interleaved, ..RunOptions::default() },
            limits: self.default_limits(),
            build_limits: BuildLimits::within(self.maxima.limits),
            jury_limits: self.maxima.limits,
            max_files_size: self.maxima.files_size,
            max_kept_output: self.maxima.limits.file_size,
        }
    }

    /// The default limits, without the extra time and the switches that only Judge0's clients expect.
    pub fn default_limits(&self) -> Limits {
        let (kill_cpu_time, memory_scope) = (Duration::ZERO, MemoryScope::WholeRun);
        Limits {
            kill_cpu_time,
            main_process_time_only: false,
            memory_scope,
            ..self.defaults.limits
        }
    }

    /// The limits that a build in `language` gets where its caller chooses none.
    pub fn build_limits(&self, language: &Language) -> Limits {
        let build = language.recipe().and_then(|recipe| recipe.build.as_ref());
        let needed = build.map(|build| build.at_least).unwrap_or_default();
        let [cpu, wall] = [needed.cpu_seconds, needed.wall_seconds].map(Duration::from_secs);
        BuildLimits::usual(self.maxima.limits).at_least(cpu, wall, needed.memory)
    }

    /// The most that a solution may ask for, under a problem that has `set` these limits.
    ///
    /// Where the problem sets none, the server's default is the ceiling, since a submitter must not
    /// choose how hard the problem is. An authorized caller may go up to the server's maxima.
    pub fn solution_maxima(&self, set: PartialLimits, is_authorized: bool) -> Limits {
        let base = if is_authorized { self.maxima.limits } else { self.defaults.limits };
        let mut most = set.over(base);
        if is_authorized {
            most.wall_time = set.wall_time.unwrap_or(most.wall_time.max(base.wall_time));
        }
        // Memory bounds the stack, so a client that always sends the usual size gains nothing.
        most.stack = set.stack.unwrap_or(most.stack.max(base.stack));
        // A limit that holds for each process lets many processes pass it together.
        most.main_process_time_only = is_authorized && set.cpu_time.is_none();
        if is_authorized && set.memory.is_none() {
            most.memory_scope = self.maxima.each_process();
        }
        most
    }

    /// The limits that a problem sets for a solution in a language with this time factor, and the
    /// reference to it that the solution's request carries.
    pub fn under_problem(
        &self,
        problem: &StoredProblem,
        factor: Amount,
    ) -> (PartialLimits, ProblemVersion) {
        let (mut reference, summary) = (problem.reference(), &problem.summary);
        let mut limits = summary.limits.slowed(factor, self.defaults.limits.cpu_time);
        if summary.state == (ProblemState::Verifying { derives_time_limit: true }) {
            limits.cpu_time = Some(self.problem_maxima.cpu_time);
            reference.pending_time_factor = Some(factor);
        }
        (limits, reference)
    }

    pub fn verification_limits(&self) -> VerificationLimits {
        let (defaults, maxima) = (self.default_limits(), self.maxima.limits);
        VerificationLimits { defaults, maxima, max_cpu_time: self.problem_maxima.cpu_time }
    }

    /// Gives a problem that sets no output limit one that fits its answers, if the default does not.
    pub fn with_room_for_output(&self, limits: PartialLimits, tests: &Tests) -> PartialLimits {
        let room = tests.room_for_output().min(self.problem_maxima.file_size);
        let grown = (room > self.defaults.limits.file_size).then_some(room);
        PartialLimits { file_size: limits.file_size.or(grown), ..limits }
    }

    /// Fails with the name of the first limit that is too high, and a complaint to follow it.
    pub fn check_problem_limits(&self, problem: &Problem) -> Result<(), (&'static str, String)> {
        self.check_limits(&problem.limits)?;
        let factors = problem.tests.terms.languages.iter().map(|it| it.time_factor);
        // A limit that is derived is kept low enough for every factor.
        let factor = factors.max().filter(|_| problem.pending_timing().is_none());
        let slowed =
            problem.limits.slowed(factor.unwrap_or(Amount::ONE), self.defaults.limits.cpu_time);
        (self.check_limits(&slowed)).map_err(|(name, complaint)| {
            (name, format!("times the highest time_factor {complaint}"))
        })
    }

    fn check_limits(&self, set: &PartialLimits) -> Result<(), (&'static str, String)> {
        fn at_most<T: PartialOrd + Display>(
            limit: Option<T>,
            most: T,
            key: &str,
        ) -> Option<String> {
            (limit? > most).then(|| format!("must be less than or equal to {most} ({key})"))
        }
        let time = |limit: Option<Duration>, most: Duration, key| {
            at_most(limit.map(|limit| limit.as_secs_f64()), most.as_secs_f64(), key)
        };
        let most = &self.problem_maxima;
        let processes = at_most(
            set.processes,
            self.maxima.limits.processes,
            "MAX_MAX_PROCESSES_AND_OR_THREADS",
        );
        let complaints = [
            ("cpu_time_limit", time(set.cpu_time, most.cpu_time, "MAX_PROBLEM_CPU_TIME_LIMIT")),
            ("wall_time_limit", time(set.wall_time, most.wall_time, "MAX_PROBLEM_WALL_TIME_LIMIT")),
            ("total_time_limit", time(set.total_time, MOST_TOTAL_TIME, "a day")),
            ("memory_limit", at_most(set.memory, most.memory, "MAX_PROBLEM_MEMORY_LIMIT")),
            ("stack_limit", at_most(set.stack, most.memory, "MAX_PROBLEM_MEMORY_LIMIT")),
            ("max_processes_and_or_threads", processes),
            ("max_file_size", at_most(set.file_size, most.file_size, "MAX_PROBLEM_MAX_FILE_SIZE")),
        ];
        complaints.into_iter().try_for_each(|(name, it)| it.map_or(Ok(()), |it| Err((name, it))))
    }
}
