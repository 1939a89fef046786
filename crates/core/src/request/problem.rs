//! Problems, which many submissions are judged against.

use std::time::Duration;

use super::cases::Tests;
use super::limits::{Limits, PartialLimits};
use super::solution::Solution;
use crate::{Amount, LanguageId};

/// Tests with the limits that they were made for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    pub name: Option<String>,
    pub tests: Tests,
    pub limits: PartialLimits,
    /// The author's own solutions, right and wrong.
    pub solutions: Vec<Solution>,
    /// The rule that gives a missing time limit. Without one, that is left to the server.
    pub timing: Option<Timing>,
    pub warnings: Vec<Remark>,
}

impl Problem {
    /// The rule by which the time limit has yet to be found.
    pub fn pending_timing(&self) -> Option<Timing> {
        self.timing.filter(|_| self.limits.cpu_time.is_none())
    }

    /// Whether anything must be built or run before the problem is known to work.
    pub fn needs_verifying(&self) -> bool {
        self.tests.programs().next().is_some() || !self.solutions.is_empty()
    }

    /// Fixes a time limit that no solution can give.
    pub fn fall_back_on(&mut self, cpu_time: Duration) {
        self.limits.cpu_time = Some(cpu_time);
        self.warnings.push(Remark::new(format!(
            "The problem states no time limit, and has no accepted solution that passes here, so \
             the limit is the server's default of {} s",
            cpu_time.as_secs_f64()
        )));
    }
}

/// How a time limit follows from the slowest run of the solutions that must meet it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub multiplier: Amount,
    /// The limit is a whole number of these.
    pub resolution: Duration,
}

impl Timing {
    pub fn limit(self, slowest: Duration) -> Duration {
        let steps = slowest.as_secs_f64() * self.multiplier.get() / self.resolution.as_secs_f64();
        // The error of floating point must not add a step to a product that is whole.
        self.resolution.saturating_mul(((steps - 1e-9).ceil() as u32).max(1))
    }
}

impl Default for Timing {
    fn default() -> Self {
        let multiplier = [Amount::ONE; 2].into_iter().sum();
        Self { multiplier, resolution: Duration::from_secs(1) }
    }
}

/// The settings under which a problem is verified, which are those of the server that took it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VerificationLimits {
    /// The limits of a solution where the problem sets none.
    pub defaults: Limits,
    /// The limits from which those of builds and checkers follow.
    pub maxima: Limits,
    /// The highest time limit that a problem may have.
    pub max_cpu_time: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ProblemState {
    Verifying {
        derives_time_limit: bool,
    },
    #[default]
    Ready,
    Broken(Remark),
}

impl ProblemState {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Verifying { .. } => "verifying",
            Self::Ready => "ready",
            Self::Broken(_) => "broken",
        }
    }

    pub fn is_verifying(&self) -> bool {
        matches!(self, Self::Verifying { .. })
    }
}

/// Something that is wrong with a problem.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub text: String,
    /// The detail may name or quote the problem's files, so it is only for its owner.
    pub detail: Option<String>,
}

impl Remark {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), detail: None }
    }

    pub fn with_detail(text: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { text: text.into(), detail: Some(detail.into()) }
    }

    pub fn shown(&self, to_owner: bool) -> String {
        match self.detail.as_ref().filter(|_| to_owner) {
            Some(detail) => format!("{}: {detail}", self.text),
            None => self.text.clone(),
        }
    }
}

/// One upload of a stored problem, with what must be known of it before its tests are loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProblemVersion {
    pub id: String,
    pub version: String,
    /// The number of its test cases.
    pub cases: usize,
    /// The languages of its checker, its interactor and its grader.
    pub languages: Vec<LanguageId>,
    /// The framework of its suite, if it has one.
    pub framework: Option<String>,
    /// While its time limit is being derived, a request has the highest that a problem may have. Its
    /// worker then lowers that to the derived limit times this factor of its language.
    pub pending_time_factor: Option<Amount>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_the_least_whole_number_of_steps_that_is_enough() {
        let limit = |slowest, multiplier, resolution| {
            let (multiplier, resolution) =
                (Amount::new(multiplier).unwrap(), Duration::from_millis(resolution));
            Timing { multiplier, resolution }.limit(Duration::from_millis(slowest)).as_millis()
        };
        assert_eq!([0, 200, 201, 1601].map(|it| limit(it, 5.0, 1000)), [1000, 1000, 2000, 9000]);
        assert_eq!([100, 101].map(|it| limit(it, 3.0, 100)), [300, 400]);
    }
}
