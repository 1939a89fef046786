//! Results, as a table and as JSON.

use std::fmt::Write;
use std::time::Duration;

use gavel_api::{Exit, group_result};
use gavel_core::{CaseResult, GroupResult, Outcome, Problem, Solution, Usage, Verdict};
use serde_json::{Value, json};

const MAX_STDERR_LINES: usize = 10;

pub(super) struct Report {
    name: String,
    /// The problem's word for what its own solution does. Any other must be accepted.
    expected: Option<String>,
    /// The outcome, and whether it is as expected. The error is the reason that it was not judged.
    outcome: Result<(Outcome, bool), String>,
}

impl Report {
    pub(super) fn new(solution: &Solution, outcome: Outcome) -> Self {
        let expected = Some(solution.label.clone()).filter(|label| !label.is_empty());
        let has_passed = solution.does_as_expected(&outcome);
        Self { name: solution.name.clone(), expected, outcome: Ok((outcome, has_passed)) }
    }

    pub(super) fn skipped(name: &str, expected: Option<&str>, reason: String) -> Self {
        Self { name: name.to_owned(), expected: expected.map(String::from), outcome: Err(reason) }
    }

    /// Gives `None` if it was not judged.
    fn has_passed(&self) -> Option<bool> {
        self.outcome.as_ref().ok().map(|(_, has_passed)| *has_passed)
    }

    pub(super) fn text(&self) -> String {
        let name = printable(&self.name);
        let outcome = match &self.outcome {
            Ok((outcome, _)) => outcome,
            Err(reason) => return format!("skip  {name}: {}\n", printable(reason)),
        };
        let passed = self.has_passed() == Some(true);
        let mut text = match self.expected {
            Some(_) if passed => return format!("ok    {name}: {}\n", totals(outcome)),
            Some(_) => format!("FAIL  {name}: {}\n", totals(outcome)),
            None => {
                format!("{}{}{name}: {}\n", table(cases(outcome)), groups(outcome), totals(outcome))
            }
        };
        let ran = cases(outcome).iter().filter_map(|case| Some((case, case.run.as_ref()?)));
        let mut details = match ran.into_iter().find(|(_, run)| run.verdict != Verdict::Accepted) {
            Some((case, run)) => {
                let said = Exit::of_case(run).message.unwrap_or(run.verdict.to_string());
                // The submission's own run has more of the output, if it is this case's.
                let step = outcome.run.as_ref().filter(|_| outcome.verdict == run.verdict);
                let stderr = String::from_utf8_lossy(&step.unwrap_or(&run.step).stderr);
                let lines: Vec<_> = stderr.lines().collect();
                let last = lines[lines.len().saturating_sub(MAX_STDERR_LINES)..].join("\n");
                format!("{}: {said}\n{last}", case_name(case))
            }
            None => outcome.message.clone().filter(|_| !passed).unwrap_or_default(),
        };
        if outcome.verdict == Verdict::CompileError {
            details = String::from_utf8_lossy(&outcome.build_log()).into_owned();
        }
        for line in details.lines() {
            let _ = writeln!(text, "  {}", printable(line));
        }
        text
    }

    fn json(&self) -> Value {
        let mut report =
            json!({ "file": self.name, "expected": self.expected, "ok": self.has_passed() });
        let more = match &self.outcome {
            Err(reason) => json!({ "verdict": "skipped", "message": reason }),
            Ok((outcome, _)) => json!({
                "verdict": outcome.verdict,
                "message": Exit::of_run(outcome).message,
                "compile_output": String::from_utf8_lossy(&outcome.build_log()),
                "time": outcome.usage().map(|usage| format!("{:.3}", usage.cpu_time.as_secs_f64())),
                "memory": outcome.usage().map(|usage| usage.memory),
                "tests_passed": outcome.tests.as_ref().map(|tests| tests.passed()),
                "tests_total": cases(outcome).len(),
                "score": outcome.tests.as_ref().map(|tests| tests.score.get()),
                "max_score": outcome.tests.as_ref().and_then(|it| Some(it.max_score.bound()?.get())),
                "group_results": Value::from_iter(outcome.tests.iter().flat_map(|it| &it.groups).map(group_result)),
                "test_results": cases(outcome).iter().map(case_json).collect::<Value>(),
            }),
        };
        if let (Value::Object(report), Value::Object(more)) = (&mut report, more) {
            report.extend(more);
        }
        report
    }
}

/// Judging nothing is no success.
pub(super) fn all_passed(reports: &[Report]) -> bool {
    count(reports, Some(true)) > 0 && count(reports, Some(false)) == 0
}

pub(super) fn json(reports: &[Report], problem: &Problem, time_limit: Duration) -> Value {
    let submissions: Value = reports.iter().map(Report::json).collect();
    json!({
        "ok": all_passed(reports),
        "cpu_time_limit": time_limit.as_secs_f64(),
        "warnings": Value::from_iter(problem.warnings.iter().map(|warning| warning.shown(true))),
        "submissions": submissions,
    })
}

/// The problem's warnings, and its time limit if it states none.
pub(super) fn preface(problem: &Problem, derived: Option<Duration>) -> String {
    let warnings =
        problem.warnings.iter().map(|it| format!("warning: {}\n", printable(&it.shown(true))));
    warnings
        .chain(derived.map(|limit| format!("time limit: {} s\n", limit.as_secs_f64())))
        .collect()
}

/// A single solution gets no summary.
pub(super) fn summary(reports: &[Report]) -> String {
    let [passed, failed, skipped] = [Some(true), Some(false), None].map(|it| count(reports, it));
    let counts = format!("\n{passed} passed, {failed} failed, {skipped} skipped\n");
    if reports.len() > 1 { counts } else { String::new() }
}

fn count(reports: &[Report], passed: Option<bool>) -> usize {
    reports.iter().filter(|report| report.has_passed() == passed).count()
}

fn cases(outcome: &Outcome) -> &[CaseResult] {
    outcome.tests.as_ref().map_or(&[], |tests| &tests.cases)
}

fn case_name(case: &CaseResult) -> String {
    printable(case.name.as_deref().unwrap_or_default())
}

fn totals(outcome: &Outcome) -> String {
    let mut text = outcome.verdict.to_string();
    if let Some(tests) = &outcome.tests {
        let (passed, total) = (tests.passed(), tests.cases.len());
        let _ = write!(text, ", {passed}/{total} cases, score {}/{}", tests.score, tests.max_score);
    }
    if let Some(Usage { cpu_time, memory, .. }) = outcome.usage() {
        let _ = write!(text, ", {:.3} s, {memory} KB", cpu_time.as_secs_f64());
    }
    text
}

fn groups(outcome: &Outcome) -> String {
    let groups =
        outcome.tests.iter().flat_map(|tests| &tests.groups).filter(|_| outcome.run.is_some());
    let line = |it: &GroupResult| {
        format!(
            "group {}: {}, score {}/{}\n",
            printable(&it.name),
            it.verdict_name(),
            it.score,
            it.max_score
        )
    };
    groups.map(line).collect()
}

/// The table is empty when no case ran.
fn table(cases: &[CaseResult]) -> String {
    if cases.iter().all(|case| case.run.is_none()) {
        return String::new();
    }
    let width = cases.iter().map(|case| case_name(case).chars().count()).fold(4, usize::max);
    let row = |name: &str, verdict: &str, time: &str, memory: &str| {
        format!("{name:width$}  {verdict:21}  {time:>8}  {memory:>10}").trim_end().to_owned() + "\n"
    };
    let rows = cases.iter().map(|case| {
        let usage = case.run.as_ref().and_then(|run| run.step.usage);
        let time = usage.map(|usage| format!("{:.3} s", usage.cpu_time.as_secs_f64()));
        let memory = usage.map(|usage| format!("{} KB", usage.memory));
        let (time, memory) = (time.unwrap_or_default(), memory.unwrap_or_default());
        row(&case_name(case), case.verdict_name(), &time, &memory)
    });
    row("case", "verdict", "time", "memory") + &rows.collect::<String>()
}

fn case_json(case: &CaseResult) -> Value {
    let run = case.run.as_ref();
    let usage = run.and_then(|run| run.step.usage);
    let exit = run.map(Exit::of_case).unwrap_or_default();
    let mut shown = json!({
        "name": case.name,
        "verdict": case.verdict_name(),
        "time": usage.map(|usage| format!("{:.3}", usage.cpu_time.as_secs_f64())),
        "wall_time": usage.map(|usage| format!("{:.3}", usage.wall_time.as_secs_f64())),
        "memory": usage.map(|usage| usage.memory),
        "exit_code": exit.code,
        "exit_signal": exit.signal,
        "stdout": run.map(|run| String::from_utf8_lossy(&run.step.stdout)),
        "stderr": run.map(|run| String::from_utf8_lossy(&run.step.stderr)),
        "truncated": run.is_some_and(|run| run.truncated),
        "message": exit.message,
        "points": case.points.get(),
    });
    for (name, text) in case.call_values() {
        shown[name] = json!((!text.is_empty()).then(|| String::from_utf8_lossy(&text)));
    }
    shown
}

/// A stranger's text must not steer the terminal.
pub(super) fn printable(text: &str) -> String {
    let shown = |character: char| match character {
        _ if character.is_control() && character != '\t' => character.escape_debug().to_string(),
        _ => character.to_string(),
    };
    text.chars().map(shown).collect()
}
