//! What to build, how to judge it, and under which limits.

mod arguments;
mod cases;
mod function;
mod limits;
mod plan;
mod problem;
mod program;
mod scoring;
mod solution;
mod suite;
mod terms;
mod value_type;

use bytes::Bytes;

pub use self::arguments::{Argument, SplitError, join_words, split_arguments};
pub use self::cases::{
    CaseKind, Checker, JsonRules, JuryProgram, Order, Protocol, TestCase, Tests, TokenRules,
};
pub use self::function::{Function, FunctionKind, Parameter, Signature};
pub use self::limits::{BuildLimits, ExcessStderr, Limits, MemoryScope, PartialLimits};
pub use self::plan::{Live, OutputScope, Plan, SingleRun};
pub use self::problem::{
    Problem, ProblemState, ProblemVersion, Remark, Timing, VerificationLimits,
};
pub use self::program::{BuildOptions, Convention, Program};
pub use self::scoring::{
    Grading, GradingRules, Group, GroupTree, MaxScore, Member, OnReject, Scale, ScoreRule, Scoring,
    VerdictRule,
};
pub use self::solution::{CaseExpectation, Expectation, ScoreExpectation, Solution};
pub use self::suite::Suite;
pub use self::terms::{LanguageTerms, StepLimits, Terms};
pub use self::value_type::{InvalidType, Type};
use crate::{Kilobytes, LanguageId, Need, Runs};

/// Everything that a judge needs to reach a verdict.
///
/// The limits are final. They travel with the request, so that its verdict does not depend on the
/// settings of the worker that takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub program: Program,
    pub plan: Plan,
    /// The cases, the checker and the interactor. The plan says which of them are used.
    pub tests: Tests,
    pub run: RunOptions,
    /// The limits of each run of the program.
    pub limits: Limits,
    pub build_limits: BuildLimits,
    /// The limits of a checker or an interactor, which also gets at least what the program has.
    pub jury_limits: Limits,
    /// The most that the program's archive may unpack to, and that its output files may hold.
    pub max_files_size: Kilobytes,
    /// The most that is kept of each stream of the case that gives the submission its verdict.
    pub max_kept_output: Kilobytes,
}

impl Request {
    pub const DEFAULT_MAX_FILES_SIZE: Kilobytes = Kilobytes(10_240);

    /// A request to judge `source` on default limits, against the cases that are put in `tests`.
    pub fn new(language: LanguageId, source: impl Into<Bytes>) -> Self {
        Self {
            program: Program::new(language, source),
            plan: Plan::Cases { stop_on_failure: false },
            tests: Tests::default(),
            run: RunOptions::default(),
            limits: Limits::default(),
            build_limits: BuildLimits::within(Limits::DEFAULT_MAXIMA),
            jury_limits: Limits::DEFAULT_MAXIMA,
            max_files_size: Self::DEFAULT_MAX_FILES_SIZE,
            max_kept_output: Limits::DEFAULT_MAXIMA.file_size,
        }
    }

    /// The number of its test cases, whether they are its own or a stored problem's.
    pub fn case_count(&self) -> usize {
        match &self.plan {
            Plan::Cases { .. } | Plan::Suite { .. } => self.tests.cases.len(),
            Plan::Problem { version, .. } => version.cases,
            Plan::Once(_) | Plan::Live(_) => 0,
        }
    }

    /// The framework of its suite, whether that is its own or a stored problem's.
    pub fn framework(&self) -> Option<&str> {
        let own = self.tests.suite.as_ref().map(|suite| suite.framework.as_str());
        own.or_else(|| self.plan.problem()?.framework.as_deref())
    }

    /// All that its worker must have, beginning with the program's own toolchain.
    pub fn needs(&self) -> Vec<Need> {
        let Program { language, version, .. } = &self.program;
        let mut jury: Vec<_> = self.tests.programs().map(|program| program.language).collect();
        jury.extend(self.plan.problem().iter().flat_map(|problem| &problem.languages));
        jury.retain(|other| other != language);
        jury.sort_unstable();
        jury.dedup();

        let mut needs = vec![Need::Toolchain { language: *language, version: version.clone() }];
        needs.extend(self.framework().map(|name| Need::Framework {
            language: *language,
            version: version.clone(),
            name: name.to_owned(),
        }));
        needs.extend(jury.into_iter().map(|language| Need::Toolchain { language, version: None }));
        needs.extend(Need::memory(self.limits.memory));
        let runs = match self.framework() {
            Some(_) => 1,
            None => self.case_count().max(1).saturating_mul(self.run.repeats as usize),
        };
        needs.extend(Runs::of(runs).map(Need::RoomFor));
        needs.extend(matches!(self.plan, Plan::Live(_)).then_some(Need::LiveSlot));
        needs
    }
}

/// The surroundings of each run of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunOptions {
    /// The number of times that each case is run, which is at least 1. The figures are averaged.
    pub repeats: u32,
    pub streams: Streams,
    pub network: bool,
    /// Whether output leaves the program as it is printed, so that none is lost when it is killed.
    pub unbuffered: bool,
    /// Whether assertions are checked by a runtime that skips them unless it is asked.
    pub assertions: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            repeats: 1,
            streams: Streams::Separate,
            network: false,
            unbuffered: false,
            assertions: false,
        }
    }
}

/// How standard output and standard error are collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Streams {
    /// The program's streams are kept apart. The compiler's are merged.
    Separate,
    /// Standard error is written into standard output.
    Merged,
    /// The streams of both steps are kept apart, with the order in which they were written.
    Interleaved,
}
