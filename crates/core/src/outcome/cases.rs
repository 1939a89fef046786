//! What became of each case, and the score that follows.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::step::Step;
use super::verdict::Verdict;
use crate::{Amount, CaseKind, MaxScore, TestCase, head};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestResults {
    /// The results are in the order of the request's cases.
    pub cases: Vec<CaseResult>,
    /// The groups are in the order of their first cases.
    pub groups: Vec<GroupResult>,
    pub score: Amount,
    pub max_score: MaxScore,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupResult {
    pub name: String,
    /// There is no verdict if the group was skipped, or was cut short before a case failed.
    pub verdict: Option<Verdict>,
    pub score: Amount,
    pub max_score: MaxScore,
}

impl GroupResult {
    pub fn verdict_name(&self) -> &'static str {
        self.verdict.map_or("skipped", Verdict::name)
    }
}

impl TestResults {
    /// Scores the cases by the [flat](crate::Scoring::Flat) rules. `finished` has the first ones,
    /// each with the fraction of its points that it earned; the rest were skipped.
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
        let earned = |(case, own): (&TestCase, &Amount)| {
            let fraction = case.group.as_ref().and_then(|group| lowest.get(group)).unwrap_or(own);
            if counts(case) { case.points * *fraction } else { Amount::ZERO }
        };
        let earned: Vec<_> = cases.iter().zip(&fractions).map(earned).collect();
        Self {
            groups: flat_groups(cases, &results, &earned),
            cases: results,
            score: earned.into_iter().sum::<Amount>().rounded(),
            max_score: cases.iter().map(|case| case.points).sum::<Amount>().into(),
        }
    }

    /// The score of a request with no test cases, whose one run is worth a point.
    pub fn of_one_run(fraction: Amount) -> Self {
        let (score, max_score) = (fraction.rounded(), Amount::ONE.into());
        Self { cases: Vec::new(), groups: Vec::new(), score, max_score }
    }

    /// The index of the case that stands for a submission with this verdict: the first that
    /// failed in that way, or the last that was accepted. If no case has the verdict, which a
    /// group's rules can bring about, it is the last that ran.
    pub fn deciding(&self, verdict: Verdict) -> Option<usize> {
        let has_it = |case: &CaseResult| case.run.as_ref().is_some_and(|it| it.verdict == verdict);
        let found = match verdict {
            Verdict::Accepted => self.cases.iter().rposition(has_it),
            _ => self.cases.iter().position(has_it),
        };
        found.or_else(|| self.cases.iter().rposition(|case| case.run.is_some()))
    }

    pub fn passed(&self) -> usize {
        let runs = self.cases.iter().filter_map(|case| case.run.as_ref());
        runs.filter(|run| run.verdict == Verdict::Accepted).count()
    }
}

/// The results of the groups that the cases name. `earned` has what each case adds to the score.
fn flat_groups(cases: &[TestCase], results: &[CaseResult], earned: &[Amount]) -> Vec<GroupResult> {
    let mut members = BTreeMap::<_, Vec<usize>>::new();
    for (index, case) in cases.iter().enumerate() {
        if let Some(name) = &case.group {
            members.entry(name).or_default().push(index);
        }
    }
    let mut members = Vec::from_iter(members);
    members.sort_by(|(_, one), (_, other)| one.cmp(other));
    let result = |(name, indexes): (&String, Vec<usize>)| {
        let verdicts = indexes.iter().map(|&index| Some(results[index].run.as_ref()?.verdict));
        let mut others = verdicts.filter(|verdict| *verdict != Some(Verdict::Accepted));
        GroupResult {
            name: name.clone(),
            verdict: others.next().unwrap_or(Some(Verdict::Accepted)),
            score: indexes.iter().map(|&index| earned[index]).sum::<Amount>().rounded(),
            max_score: indexes.iter().map(|&index| cases[index].points).sum::<Amount>().into(),
        }
    };
    members.into_iter().map(result).collect()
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

    /// This result for a case whose checker gave it these points outright.
    #[must_use]
    pub fn worth(self, points: Amount) -> Self {
        Self { points: points.rounded(), ..self }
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
        assert_eq!((results.score, results.max_score), (amount(10.3), amount(50.5).into()));
        let groups = results.groups.iter().map(|it| (&*it.name, it.verdict_name(), it.score.get()));
        assert_eq!(Vec::from_iter(groups), [("a", "accepted", 10.0), ("b", "skipped", 0.0)]);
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
