//! What a reader is shown of hidden cases.
//!
//! A program knows its input, and can write it into anything that it controls: its output, its exit
//! code, its signal, and the time and memory that it uses. Results are stored whole, and every
//! reader gets them through [`Submission::disclosed`] or, one at a time, [`CaseResult::disclosed`].

use std::borrow::Cow;
use std::time::Duration;

use crate::{
    CaseResult, CaseRun, Kilobytes, Limits, Outcome, State, Status, Submission, TestResults, Usage,
    Verdict,
};

/// How much of a hidden case a reader may see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Disclosure {
    /// The name, the verdict, the points, and a status that says no more than the verdict.
    #[default]
    Verdicts,
    /// The exact status, times and memory too.
    Figures,
    /// All that a visible case shows, and the checker's message for judges on every case.
    Everything,
}

impl CaseResult {
    /// The result as a reader with this `disclosure` may see it.
    #[must_use]
    pub fn disclosed(&self, disclosure: Disclosure) -> Self {
        let run = self.run.as_ref().map(|run| match (disclosure, self.hidden) {
            (Disclosure::Everything, _) => run.clone(),
            (_, false) => CaseRun { judge_message: None, ..run.clone() },
            (Disclosure::Figures, true) => {
                CaseRun { usage: run.usage, ..CaseRun::bare(run.verdict, run.status) }
            }
            (Disclosure::Verdicts, true) => {
                CaseRun::bare(run.verdict, coarse_status(run.verdict, run.status))
            }
        });
        Self { name: self.name.clone(), run, ..*self }
    }
}

impl Submission {
    /// The submission as a reader with this `disclosure` may see it.
    ///
    /// Cases whose results were not loaded count as hidden.
    pub fn disclosed(&self, disclosure: Disclosure) -> Cow<'_, Self> {
        let Some(outcome) = self.outcome().filter(|_| self.case_count > 0) else {
            return Cow::Borrowed(self);
        };
        let options = &self.request.options;
        let outcome = outcome.disclosed(disclosure, &options.limits.resolved(&options.ceilings));
        Cow::Owned(Self { state: State::Finished(Box::new(outcome)), ..self.clone() })
    }
}

impl Outcome {
    /// The part of a hidden case's outcome that may stand for its whole submission.
    #[must_use]
    pub fn concealed(&self) -> Self {
        let message = (self.verdict == Verdict::JudgeError)
            .then(|| "The checker or the interactor failed on a hidden case".to_owned());
        Self { message, usage: self.usage, ..Self::bare(self.verdict, self.status) }
    }

    fn disclosed(&self, disclosure: Disclosure, limits: &Limits) -> Self {
        let tests = self.tests.as_ref().map(|tests| TestResults {
            cases: tests.cases.iter().map(|case| case.disclosed(disclosure)).collect(),
            ..*tests
        });
        let mut shown = Self { tests: None, ..self.clone() };
        let deciding = tests.as_ref().and_then(TestResults::deciding);
        if let Some(run) = deciding.filter(|case| case.hidden).and_then(|case| case.run.clone()) {
            (shown.status, shown.stdout, shown.stderr) = (run.status, run.stdout, run.stderr);
            (shown.exit_code, shown.exit_signal) = (run.exit_code, run.exit_signal);
            shown.message = run.message.or(self.concealed().message);
        }
        if disclosure == Disclosure::Verdicts {
            if tests.is_none() {
                shown.status = coarse_status(shown.verdict, shown.status);
            }
            if tests.as_ref().is_none_or(|tests| tests.cases.iter().any(|case| case.hidden)) {
                shown.usage = shown.usage.map(|usage| coarse_usage(usage, limits));
            }
        }
        Self { tests, ..shown }
    }
}

/// A program picks its own signal, and may do so after a failed allocation too.
fn coarse_status(verdict: Verdict, status: Status) -> Status {
    match verdict {
        Verdict::RuntimeError | Verdict::MemoryLimitExceeded => Status::NonZeroExit,
        _ => status,
    }
}

fn coarse_usage(usage: Usage, limits: &Limits) -> Usage {
    let time = |used: Duration, limit: Duration| {
        Duration::from_nanos(in_tenths(used.as_nanos(), limit.as_nanos()))
    };
    Usage {
        cpu_time: time(usage.cpu_time, limits.cpu_time),
        wall_time: time(usage.wall_time, limits.wall_time),
        memory: Kilobytes(in_tenths(usage.memory.0.into(), limits.memory.0.into())),
    }
}

/// Rounds `used` up to a whole number of tenths of `limit`. All that is beyond the limit counts as
/// eleven tenths, since a submitter could otherwise get fine steps by choosing a tiny limit.
fn in_tenths(used: u128, limit: u128) -> u64 {
    let tenths = (used * 10).div_ceil(limit.max(1)).clamp(1, 11);
    u64::try_from((limit * tenths).div_ceil(10)).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Amount, TestCase};

    fn crash() -> Outcome {
        let (cpu_time, wall_time) = (Duration::from_millis(501), Duration::from_millis(600));
        Outcome {
            stdout: "out".into(),
            stderr: "err".into(),
            message: Some("Caught fatal signal 8".to_owned()),
            exit_signal: Some(8),
            usage: Some(Usage { cpu_time, wall_time, memory: Kilobytes(30_000) }),
            ..Outcome::bare(Verdict::RuntimeError, Status::ArithmeticError)
        }
    }

    /// A crash on each case. The submission's own fields are left whole, which a judge never does.
    fn judged(hidden: &[bool]) -> Outcome {
        let cases: Vec<_> =
            hidden.iter().map(|&hidden| TestCase { hidden, ..TestCase::default() }).collect();
        let finished = cases.iter().map(|case| {
            let said = Some("for judges".to_owned());
            (CaseResult::new(case, &crash(), Amount::ZERO).with_judge_message(said), Amount::ZERO)
        });
        Outcome { tests: Some(TestResults::new(&cases, finished.collect())), ..crash() }
    }

    fn shown(outcome: &Outcome, disclosure: Disclosure) -> (Outcome, Vec<CaseRun>) {
        let mut shown = outcome.disclosed(disclosure, &Limits::default());
        let cases = shown.tests.take().map(|tests| tests.cases).unwrap_or_default();
        (shown, cases.into_iter().filter_map(|case| case.run).collect())
    }

    const ROUNDED: Option<Usage> = Some(Usage {
        cpu_time: Duration::from_secs(1),
        wall_time: Duration::from_secs(1),
        memory: Kilobytes(38_400),
    });

    #[test]
    fn each_reader_sees_its_own_part_of_a_hidden_case() {
        let (outcome, verdict) = (judged(&[true]), Verdict::RuntimeError);
        let own = Outcome { usage: ROUNDED, ..Outcome::bare(verdict, Status::NonZeroExit) };
        let run = CaseRun::bare(verdict, Status::NonZeroExit);
        assert_eq!(shown(&outcome, Disclosure::default()), (own, vec![run]));

        let run = CaseRun { usage: crash().usage, ..CaseRun::bare(verdict, crash().status) };
        assert_eq!(shown(&outcome, Disclosure::Figures), (crash().concealed(), vec![run]));

        let stored = Outcome { tests: outcome.tests, ..crash().concealed() };
        let (own, runs) = shown(&stored, Disclosure::Everything);
        assert_eq!((own, runs[0].judge_message.as_deref()), (crash(), Some("for judges")));
    }

    #[test]
    fn a_visible_case_keeps_all_but_the_message_for_judges() {
        let (own, runs) = shown(&judged(&[false]), Disclosure::Verdicts);
        assert_eq!((own, runs[0].usage, &runs[0].judge_message), (crash(), crash().usage, &None));
        let (own, _) = shown(&judged(&[false, true]), Disclosure::Verdicts);
        assert_eq!(own, Outcome { usage: ROUNDED, ..crash() });
    }

    #[test]
    fn cases_that_were_not_loaded_count_as_hidden() {
        let (own, _) = shown(&crash().concealed(), Disclosure::Verdicts);
        assert_eq!((own.status, own.usage), (Status::NonZeroExit, ROUNDED));
    }

    #[test]
    fn a_figure_has_only_eleven_values() {
        let rounded = [0, 1, 100, 101, 1000, 1001, 99_999].map(|used| in_tenths(used, 1000));
        assert_eq!(rounded, [100, 100, 100, 200, 1000, 1100, 1100]);
    }
}
