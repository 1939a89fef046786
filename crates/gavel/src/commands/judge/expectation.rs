//! What each folder of a package's submissions promises.

use gavel_core::{Amount, Outcome, Verdict};

/// The format's name for a crash takes in running out of memory or output.
const CRASHES: [Verdict; 3] =
    [Verdict::RuntimeError, Verdict::MemoryLimitExceeded, Verdict::OutputLimitExceeded];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expectation {
    Accepted,
    PartiallyAccepted,
    WrongAnswer,
    TimeLimitExceeded,
    RunTimeError,
    Rejected,
    BruteForce,
}

const FOLDERS: [(&str, Expectation); 7] = [
    ("accepted", Expectation::Accepted),
    ("partially_accepted", Expectation::PartiallyAccepted),
    ("wrong_answer", Expectation::WrongAnswer),
    ("time_limit_exceeded", Expectation::TimeLimitExceeded),
    ("run_time_error", Expectation::RunTimeError),
    ("rejected", Expectation::Rejected),
    ("brute_force", Expectation::BruteForce),
];

impl Expectation {
    pub(super) fn of_folder(name: &str) -> Option<Self> {
        FOLDERS.into_iter().find(|(folder, _)| *folder == name).map(|(_, expected)| expected)
    }

    pub(super) fn folder(self) -> &'static str {
        FOLDERS.into_iter().find(|(_, expected)| *expected == self).map_or("", |(name, _)| name)
    }

    /// Whether the cases after the first failure could still keep the promise.
    pub(super) fn needs_all_cases(self, outcome: &Outcome) -> bool {
        let has_skipped = outcome.tests.iter().flat_map(|it| &it.cases).any(|it| it.run.is_none());
        has_skipped && self != Self::Accepted && !self.is_met(outcome)
    }

    /// The first failure is of the promised kind, or a later one is and no other is graver.
    pub(super) fn is_met(self, outcome: &Outcome) -> bool {
        let Some(tests) = &outcome.tests else { return false };
        let verdicts = tests.cases.iter().filter_map(|case| Some(case.run.as_ref()?.verdict));
        let has = |wanted: &[Verdict]| verdicts.clone().any(|verdict| wanted.contains(&verdict));
        let (wrong, slow) = (has(&[Verdict::WrongAnswer]), has(&[Verdict::TimeLimitExceeded]));
        let crashed = has(&CRASHES);
        let has_all_points = tests.score == tests.max_score;
        !has(&[Verdict::JudgeError])
            && match self {
                Self::Accepted => outcome.verdict == Verdict::Accepted,
                Self::PartiallyAccepted => tests.score > Amount::ZERO && !has_all_points,
                Self::WrongAnswer => outcome.verdict == Verdict::WrongAnswer,
                Self::TimeLimitExceeded => {
                    outcome.verdict == Verdict::TimeLimitExceeded || (slow && !crashed)
                }
                Self::RunTimeError => crashed,
                Self::Rejected => wrong || slow || crashed,
                Self::BruteForce => !wrong && (slow || crashed),
            }
    }
}
