//! What became of each case, and the score that follows.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::step::Step;
use super::verdict::Verdict;
use crate::{Amount, CaseKind, TestCase, head};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestResults {
    /// The results are in the order of the request's cases.
    pub cases: Vec<CaseResult>,
    pub score: Amount,
    pub max_score: Amount,
}

impl TestResults {
    /// Scores the cases. `finished` has the first ones, each with the fraction of its points
    /// that it earned; the rest were skipped.
    pub fn new(cases: &[TestCase], finished: Vec<(CaseResult, Amount)>) -> Self {
        let skipped = cases.iter().skip(finished.len());
        let skipped = skipped.map(|case| (CaseResult::skipped(case), Amount::ZERO));
        let (results, fractions): (Vec<_>, Vec<_>) = finished.into_iter().chain(skipped).unzip();

        let mut lowest = BTreeMap::new();
        for (case, &fraction) in cases.iter().zip(&fractions) {
            if let Some(group) = &case.group {
                let lowest = lowest.entry(group).or_insert(fraction);
                *lowest = fraction.min(*lowest);
            }
        }
        let counts = |case: &TestCase| {
            case.requires.iter().all(|group| lowest.get(group) != Some(&Amount::ZERO))
        };
        let earned =
            cases.iter().zip(&fractions).filter(|(case, _)| counts(case)).map(|(case, own)| {
                case.points
                    * *case.group.as_ref().and_then(|group| lowest.get(group)).unwrap_or(own)
            });
        Self {
            cases: results,
            score: earned.sum::<Amount>().rounded(),
            max_score: cases.iter().map(|case| case.points).sum::<Amount>().rounded(),
        }
    }

    /// The score of a request with no test cases, whose one run is worth a point.
    pub fn of_one_run(fraction: Amount) -> Self {
        Self { cases: Vec::new(), score: fraction.rounded(), max_score: Amount::ONE }
    }

    /// The case that gives the submission its verdict: the first that failed, or else the last.
    pub(crate) fn deciding(&self) -> Option<&CaseResult> {
        let has_failed = |run: &CaseRun| run.verdict != Verdict::Accepted;
        let failed = self.cases.iter().find(|case| case.run.as_ref().is_some_and(has_failed));
        failed.or_else(|| self.cases.iter().rfind(|case| case.run.is_some()))
    }

    pub fn passed(&self) -> usize {
        let runs = self.cases.iter().filter_map(|case| case.run.as_ref());
        runs.filter(|run| run.verdict == Verdict::Accepted).count()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaseResult {
    pub kind: CaseKind,
    pub name: Option<String>,
    /// A hidden case's run is whole here, so it is shown only through [`Self::disclosed`].
    pub hidden: bool,
    /// The points that the case earned by itself, whatever became of its group.
    pub points: Amount,
    /// A case that was skipped has no run.
    pub run: Option<CaseRun>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaseRun {
    pub verdict: Verdict,
    pub step: Step,
    /// Whether a stream was cut to [`CaseResult::MAX_OUTPUT_BYTES`]. All of it was judged.
    pub truncated: bool,
    /// The checker's message, or the place where the output differs.
    pub message: Option<String>,
    /// A checker's or interactor's message for the problem's owner, which may quote the answer.
    pub judge_message: Option<String>,
    pub call: CallValues,
}

/// The JSON texts of a function's case. A text is empty where there is no such value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallValues {
    pub arguments: Bytes,
    pub expected: Bytes,
    pub returned: Bytes,
}

impl CaseRun {
    pub fn new(verdict: Verdict, step: Step) -> Self {
        let call = CallValues::default();
        Self { verdict, step, truncated: false, message: None, judge_message: None, call }
    }
}

impl CaseResult {
    pub const MAX_OUTPUT_BYTES: usize = 4096;

    /// The result of a case whose `run` earned `fraction` of its points. The output is cut short.
    pub fn new(case: &TestCase, run: &CaseRun, fraction: Amount) -> Self {
        let Step { stdout, stderr, .. } = &run.step;
        let CallValues { arguments, expected, returned } = &run.call;
        let texts = [stdout, stderr, arguments, expected, returned];
        let [stdout, stderr, arguments, expected, returned] =
            texts.map(|text| head(text, Self::MAX_OUTPUT_BYTES));
        let run = CaseRun {
            step: Step { stdout, stderr, turns: Vec::new(), ..run.step },
            truncated: texts.iter().any(|text| text.len() > Self::MAX_OUTPUT_BYTES),
            call: CallValues { arguments, expected, returned },
            ..run.clone()
        };
        Self { points: (case.points * fraction).rounded(), run: Some(run), ..Self::skipped(case) }
    }

    /// The JSON texts of a function's case, each with its name. Any other case has none.
    pub fn call_values(&self) -> Vec<(&'static str, Bytes)> {
        if !matches!(self.kind, CaseKind::Call | CaseKind::Calls) {
            return Vec::new();
        }
        let CallValues { arguments, expected, returned } =
            self.run.as_ref().map(|run| run.call.clone()).unwrap_or_default();
        vec![("arguments", arguments), ("expected", expected), ("returned", returned)]
    }

    pub fn skipped(case: &TestCase) -> Self {
        let TestCase { kind, hidden, .. } = *case;
        Self { kind, name: case.name.clone(), hidden, points: Amount::ZERO, run: None }
    }

    /// The verdict's name, or `skipped`.
    pub fn verdict_name(&self) -> &'static str {
        self.run.as_ref().map_or("skipped", |run| run.verdict.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(value: f64) -> Amount {
        Amount::new(value).unwrap()
    }

    fn accepted(stdout: &str) -> CaseRun {
        CaseRun::new(
            Verdict::Accepted,
            Step { stdout: stdout.to_owned().into(), ..Step::default() },
        )
    }

    #[test]
    fn a_group_earns_its_total_times_its_lowest_fraction() {
        let cases = [(None, 0.1), (None, 0.4), (Some("a"), 10.0), (Some("a"), 30.0)];
        let cases = cases.into_iter().chain([(Some("b"), 5.0), (Some("b"), 5.0)]);
        let cases: Vec<_> = cases
            .map(|(group, points): (Option<&str>, _)| TestCase {
                group: group.map(String::from),
                points: amount(points),
                ..TestCase::default()
            })
            .collect();
        let finished = cases.iter().zip([1.0, 0.5, 1.0, 0.25, 1.0].map(amount));
        let finished = finished
            .map(|(case, fraction)| (CaseResult::new(case, &accepted(""), fraction), fraction));

        let results = TestResults::new(&cases, finished.collect());
        assert_eq!((results.score, results.max_score), (amount(10.3), amount(50.5)));
        assert_eq!(results.cases[3].points, amount(7.5));
        assert_eq!((results.passed(), results.cases[5].verdict_name()), (5, "skipped"));
    }

    #[test]
    fn output_is_cut_between_characters() {
        let outcome = accepted(&"€".repeat(2000));
        let shown = CaseResult::new(&TestCase::default(), &outcome, Amount::ONE).run.unwrap();
        assert_eq!((shown.step.stdout.len(), shown.truncated), (4095, true));
    }
}
