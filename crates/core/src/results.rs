//! What became of each case, and the score that follows.
//!
//! The serialised forms are stored: a new field needs a default, and none may be renamed.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::data::as_base64;
use crate::{Amount, Outcome, Status, TestCase, Usage, Verdict};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResults {
    /// In the order of the request's cases.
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseResult {
    pub name: Option<String>,
    /// A hidden case's run is whole here, so it is shown only through [`Self::disclosed`].
    pub hidden: bool,
    /// What it earned by itself, whatever became of its group.
    pub points: Amount,
    /// Absent when the case was skipped.
    pub run: Option<CaseRun>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseRun {
    pub verdict: Verdict,
    pub status: Status,
    pub usage: Option<Usage>,
    pub exit_code: Option<i32>,
    pub exit_signal: Option<i32>,
    #[serde(with = "as_base64")]
    pub stdout: Bytes,
    #[serde(with = "as_base64")]
    pub stderr: Bytes,
    /// Whether a stream was cut to [`CaseResult::MAX_OUTPUT_BYTES`]. All of it was judged.
    pub truncated: bool,
    pub message: Option<String>,
    /// The words of a checker or an interactor for the problem's owner, which may quote the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge_message: Option<String>,
}

impl CaseRun {
    /// A run with no output and no figures.
    pub(crate) fn bare(verdict: Verdict, status: Status) -> Self {
        Self {
            verdict,
            status,
            usage: None,
            exit_code: None,
            exit_signal: None,
            stdout: Bytes::new(),
            stderr: Bytes::new(),
            truncated: false,
            message: None,
            judge_message: None,
        }
    }
}

impl CaseResult {
    pub const MAX_OUTPUT_BYTES: usize = 4096;

    /// The result of a case that ended in `outcome` and earned `fraction` of its points.
    pub fn new(case: &TestCase, outcome: &Outcome, fraction: Amount) -> Self {
        let run = CaseRun {
            verdict: outcome.verdict,
            status: outcome.status,
            usage: outcome.usage,
            exit_code: outcome.exit_code,
            exit_signal: outcome.exit_signal,
            stdout: head(&outcome.stdout),
            stderr: head(&outcome.stderr),
            truncated: outcome.stdout.len().max(outcome.stderr.len()) > Self::MAX_OUTPUT_BYTES,
            message: outcome.message.clone(),
            judge_message: None,
        };
        Self { points: (case.points * fraction).rounded(), run: Some(run), ..Self::skipped(case) }
    }

    #[must_use]
    pub fn with_judge_message(self, judge_message: Option<String>) -> Self {
        Self { run: self.run.map(|run| CaseRun { judge_message, ..run }), ..self }
    }

    pub fn skipped(case: &TestCase) -> Self {
        Self { name: case.name.clone(), hidden: case.hidden, points: Amount::ZERO, run: None }
    }

    /// The verdict's name, or `skipped`.
    pub fn verdict_name(&self) -> &'static str {
        self.run.as_ref().map_or("skipped", |run| run.verdict.name())
    }
}

/// A copy, so that the rest can be freed. Text stays text: no character is cut in half.
fn head(stream: &[u8]) -> Bytes {
    let head = &stream[..stream.len().min(CaseResult::MAX_OUTPUT_BYTES)];
    let length = if head.len() < stream.len() { crate::whole_length(head) } else { head.len() };
    Bytes::copy_from_slice(&head[..length])
}

/// A file that a run left, and that the request asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub name: String,
    #[serde(with = "as_base64")]
    pub content: Bytes,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(value: f64) -> Amount {
        Amount::new(value).unwrap()
    }

    fn accepted(stdout: &str) -> Outcome {
        let bare = Outcome::bare(Verdict::Accepted, Status::Accepted);
        let stdout = Bytes::copy_from_slice(stdout.as_bytes());
        Outcome { stdout, exit_code: Some(0), message: Some("said".into()), ..bare }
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
        assert_eq!((shown.stdout.len(), shown.truncated), (4095, true));
    }
}
