//! What a reader is shown of hidden cases.
//!
//! A program knows its input, and can write it into anything that it controls: its output, its exit
//! code, its signal, and the time and memory that it uses. Results are stored whole, and every
//! reader gets them through [`Submission::disclosed`] or, one at a time, [`CaseResult::disclosed`].

use std::borrow::Cow;
use std::time::Duration;

use crate::{
    CaseKind, CaseResult, CaseRun, Ending, Kilobytes, Limits, Outcome, State, Step, Submission,
    Suite, TestResults, Usage, Verdict,
};

/// How much of a hidden case a reader may see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Disclosure {
    /// The reader sees the name, the verdict and the points.
    #[default]
    Verdicts,
    /// The reader also sees the kind of ending, the times and the memory.
    Figures,
    /// The reader sees all that a visible case shows, and every case's message for judges.
    Everything,
}

impl CaseResult {
    /// The result as a reader with this `disclosure` may see it.
    #[must_use]
    pub fn disclosed(&self, disclosure: Disclosure) -> Self {
        let run = self.run.as_ref().map(|run| match (disclosure, self.hidden) {
            (Disclosure::Everything, _) => run.clone(),
            (_, false) => CaseRun { judge_message: None, ..run.clone() },
            (Disclosure::Figures, true) => CaseRun::new(run.verdict, run.step.concealed()),
            (Disclosure::Verdicts, true) => CaseRun::new(run.verdict, Step::default().concealed()),
        });
        Self { name: self.name.clone(), run, ..*self }
    }
}

impl Submission {
    /// The submission as a reader with this `disclosure` may see it.
    ///
    /// Cases whose results were not loaded count as hidden.
    pub fn disclosed(&self, disclosure: Disclosure) -> Cow<'_, Self> {
        let Some(outcome) = self.outcome().filter(|_| self.has_cases()) else {
            return Cow::Borrowed(self);
        };
        let outcome = outcome.disclosed(disclosure, &self.request.limits);
        Cow::Owned(Self { state: State::Finished(Box::new(outcome)), ..self.clone() })
    }
}

impl CaseRun {
    /// The part of a hidden case's run that may stand for its whole submission.
    #[must_use]
    pub fn concealed(&self) -> Self {
        let message = (self.verdict == Verdict::JudgeError)
            .then(|| "The checker or the interactor failed on a hidden case".to_owned());
        Self { message, ..Self::new(self.verdict, self.step.concealed()) }
    }
}

impl Outcome {
    fn disclosed(&self, disclosure: Disclosure, limits: &Limits) -> Self {
        let tests = self.tests.as_ref().map(|tests| TestResults {
            cases: tests.cases.iter().map(|case| case.disclosed(disclosure)).collect(),
            groups: tests.groups.clone(),
            ..*tests
        });
        let mut shown = Self { tests: None, ..self.clone() };
        let deciding = tests.as_ref().and_then(|it| it.cases.get(it.deciding(self.verdict)?));
        if let Some(run) = deciding.filter(|case| case.hidden).and_then(|case| case.run.as_ref()) {
            shown.run = Some(Step { usage: self.usage(), ..run.step.clone() });
            let is_of_suite = deciding.is_some_and(|case| case.kind == CaseKind::UnitTest);
            let failure = run.concealed().message;
            let failure = failure.map(|it| if is_of_suite { Suite::BROKEN.to_owned() } else { it });
            if run.verdict == self.verdict {
                shown.message = run.message.clone().or(failure);
            }
        }
        if let (Disclosure::Verdicts, Some(run)) = (disclosure, &mut shown.run) {
            // A program picks its own signal, and whether it spins or sleeps.
            if run.is_concealed {
                run.ending = Ending::Unknown;
            }
            if tests.as_ref().is_none_or(|tests| tests.cases.iter().any(|case| case.hidden)) {
                run.usage = run.usage.map(|usage| coarse_usage(usage, limits));
            }
        }
        Self { tests, ..shown }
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

    const USED: Usage = Usage {
        cpu_time: Duration::from_millis(501),
        wall_time: Duration::from_millis(600),
        memory: Kilobytes(30_000),
    };
    const ROUNDED: Option<Usage> = Some(Usage {
        cpu_time: Duration::from_secs(1),
        wall_time: Duration::from_secs(1),
        memory: Kilobytes(38_400),
    });

    fn crash() -> Step {
        let (stdout, stderr) = ("out".into(), "err".into());
        Step { ending: Ending::Signalled(8), usage: Some(USED), stdout, stderr, ..Step::default() }
    }

    /// A crash on each case. The submission's own run is left whole, which a judge never does.
    fn judged(hidden: &[bool]) -> Outcome {
        let cases: Vec<_> =
            hidden.iter().map(|&hidden| TestCase { hidden, ..TestCase::default() }).collect();
        let mut run = CaseRun::new(Verdict::RuntimeError, crash());
        run.judge_message = Some("for judges".to_owned());
        let finished =
            cases.iter().map(|case| (CaseResult::new(case, &run, Amount::ZERO), Amount::ZERO));
        let tests = Some(TestResults::new(&cases, finished.collect()));
        Outcome { tests, run: Some(crash()), ..Outcome::new(Verdict::RuntimeError) }
    }

    fn shown(outcome: &Outcome, disclosure: Disclosure) -> (Step, Vec<CaseRun>) {
        let shown = outcome.disclosed(disclosure, &Limits::default());
        let cases = shown.tests.map(|tests| tests.cases).unwrap_or_default();
        (shown.run.unwrap(), cases.into_iter().filter_map(|case| case.run).collect())
    }

    #[test]
    fn each_reader_sees_its_own_part_of_a_hidden_case() {
        let (outcome, verdict) = (judged(&[true]), Verdict::RuntimeError);
        let nothing = Step::default().concealed();
        let own = Step { usage: ROUNDED, ..nothing.clone() };
        let run = CaseRun::new(verdict, nothing);
        assert_eq!(shown(&outcome, Disclosure::default()), (own, vec![run]));

        let run = CaseRun::new(verdict, crash().concealed());
        assert_eq!(shown(&outcome, Disclosure::Figures), (crash().concealed(), vec![run]));

        let stored = Outcome { run: Some(crash().concealed()), ..outcome };
        let (own, runs) = shown(&stored, Disclosure::Everything);
        assert_eq!((own, runs[0].judge_message.as_deref()), (crash(), Some("for judges")));
    }

    #[test]
    fn a_visible_case_keeps_all_but_the_message_for_judges() {
        let (own, runs) = shown(&judged(&[false]), Disclosure::Verdicts);
        assert_eq!((own, &runs[0].step, &runs[0].judge_message), (crash(), &crash(), &None));
        let (own, _) = shown(&judged(&[false, true]), Disclosure::Verdicts);
        assert_eq!(own, Step { usage: ROUNDED, ..crash() });
    }

    #[test]
    fn cases_that_were_not_loaded_count_as_hidden() {
        let stored = Outcome { tests: None, run: Some(crash().concealed()), ..judged(&[true]) };
        let (own, _) = shown(&stored, Disclosure::Verdicts);
        assert_eq!((own.ending, own.usage), (Ending::Unknown, ROUNDED));
    }

    #[test]
    fn a_figure_has_only_eleven_values() {
        let rounded = [0, 1, 100, 101, 1000, 1001, 99_999].map(|used| in_tenths(used, 1000));
        assert_eq!(rounded, [100, 100, 100, 200, 1000, 1100, 1100]);
    }
}
