//! A problem's own solutions, and what its author says will become of them.

use std::ops::Range;

use bytes::Bytes;

use super::program::{BuildOptions, Program};
use crate::{Amount, Attachment, CaseRun, LanguageId, MaxScore, Outcome, TestResults, Verdict};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solution {
    pub name: String,
    /// The author's word for what it does, such as its folder's name.
    pub label: String,
    pub language: LanguageId,
    pub source: Bytes,
    pub files: Vec<Attachment>,
    pub expectations: Vec<Expectation>,
    /// The cases on which it must finish within a time limit that is derived.
    pub timed_cases: Vec<Range<usize>>,
}

impl Solution {
    pub const MAX_COUNT: usize = 1000;

    pub fn program(&self) -> Program {
        let (files, build) = (self.files.clone(), BuildOptions::for_contest());
        let program = Program { files, build, ..Program::new(self.language, self.source.clone()) };
        // A multi-file program has no source.
        Program { source: program.source.filter(|it| !it.is_empty()), ..program }
    }

    pub fn does_as_expected(&self, outcome: &Outcome) -> bool {
        self.expectations.iter().all(|expectation| expectation.is_met(outcome))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expectation {
    Accepted,
    PartiallyAccepted,
    /// The first failure is a wrong answer.
    WrongAnswer,
    /// The first failure is a time-out, or a later one is and nothing crashes.
    TimeLimitExceeded,
    /// The submission has exactly this verdict.
    Verdict(Verdict),
    Cases(CaseExpectation),
    Score(ScoreExpectation),
}

/// What must be true of those among some cases that ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaseExpectation {
    pub cases: Vec<Range<usize>>,
    /// Every verdict is one of these.
    pub permitted: Vec<Verdict>,
    /// Some verdict is one of these.
    pub required: Vec<Verdict>,
    /// Some message for judges has this in it.
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScoreExpectation {
    /// Without a group, it is the submission's score.
    pub group: Option<String>,
    pub least: Amount,
    pub most: Amount,
}

impl Expectation {
    /// Package formats have one name for crashing and for running out of memory or output.
    pub const CRASHES: [Verdict; 3] =
        [Verdict::RuntimeError, Verdict::MemoryLimitExceeded, Verdict::OutputLimitExceeded];

    pub fn is_met(&self, outcome: &Outcome) -> bool {
        let Some(tests) = &outcome.tests else { return false };
        let verdicts = tests.cases.iter().filter_map(|case| Some(case.run.as_ref()?.verdict));
        let mut failures = verdicts.filter(|verdict| *verdict != Verdict::Accepted);
        let first = failures.clone().next();
        let begins_with = |verdict| outcome.verdict == verdict || first == Some(verdict);
        let is_accepted = outcome.verdict == Verdict::Accepted;
        let has_all_points = MaxScore::from(tests.score) == tests.max_score;
        match self {
            Self::Verdict(verdict) => outcome.verdict == *verdict,
            _ if failures.clone().any(|it| it == Verdict::JudgeError) => false,
            _ if matches!(outcome.verdict, Verdict::JudgeError | Verdict::CompileError) => false,
            Self::Accepted => is_accepted && (first.is_none() || has_all_points),
            Self::PartiallyAccepted => {
                (is_accepted || tests.score > Amount::ZERO) && !has_all_points
            }
            Self::WrongAnswer => begins_with(Verdict::WrongAnswer),
            Self::TimeLimitExceeded => {
                begins_with(Verdict::TimeLimitExceeded)
                    || (failures.clone().any(|it| it == Verdict::TimeLimitExceeded)
                        && !failures.any(|it| Self::CRASHES.contains(&it)))
            }
            Self::Cases(expected) => expected.is_met(tests),
            Self::Score(expected) => expected.is_met(tests),
        }
    }

    /// Whether the cases after the first failure can no longer break it, once it is met.
    pub fn is_settled_by_first_failure(&self) -> bool {
        matches!(
            self,
            Self::Accepted | Self::WrongAnswer | Self::TimeLimitExceeded | Self::Verdict(_)
        )
    }
}

impl CaseExpectation {
    fn is_met(&self, tests: &TestResults) -> bool {
        let cases = self.cases.iter().filter_map(|range| tests.cases.get(range.clone())).flatten();
        let runs: Vec<&CaseRun> = cases.filter_map(|case| case.run.as_ref()).collect();
        let says = |run: &CaseRun, text: &str| {
            run.judge_message.as_ref().is_some_and(|message| message.contains(text))
        };
        runs.iter().all(|run| self.permitted.contains(&run.verdict))
            && (runs.is_empty() || runs.iter().any(|run| self.required.contains(&run.verdict)))
            && self.message.as_ref().is_none_or(|text| runs.iter().any(|run| says(run, text)))
    }
}

impl ScoreExpectation {
    fn is_met(&self, tests: &TestResults) -> bool {
        // An author writes a score such as a third of 100 with few digits.
        const ROUNDING: f64 = 1e-4;
        let score = match &self.group {
            None => Some(tests.score),
            Some(name) => tests.groups.iter().find(|it| it.name == *name).map(|it| it.score),
        };
        let allowed = self.least.get() - ROUNDING..=self.most.get() + ROUNDING;
        score.is_some_and(|score| allowed.contains(&score.get()))
    }
}
