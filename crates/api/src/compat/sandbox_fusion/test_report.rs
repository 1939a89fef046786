//! Presents a suite's results as a framework's own command would: as output and an exit code.

use gavel_core::{Artifact, CaseResult, Ending, Outcome, Step, Verdict};
use serde_json::{Value, json};

use super::modes::{Framework, JEST};

/// SandboxFusion's Jest writes this file, and its data sets fetch it.
const JEST_REPORT: &str = "jest-report.json";

/// Gives the outcome a run that prints each test's result, and exits with 0 only if all passed.
pub fn add_to(outcome: &mut Outcome, framework: Framework) {
    let mut report = String::new();
    let tests = outcome.tests.as_ref().map_or(&[][..], |tests| &tests.cases);
    match outcome.verdict {
        Verdict::CompileError | Verdict::InternalError | Verdict::Cancelled => return,
        // The tests are part of the code, so a broken or empty suite is the program's own doing.
        Verdict::JudgeError => {
            outcome.verdict = Verdict::RuntimeError;
            report.extend(outcome.message.iter().map(|cause| format!("{cause}\n")));
        }
        _ => {
            report.extend(tests.iter().map(lines_of));
            let passed = tests.iter().filter(|test| has_passed(test)).count();
            report += &format!("{passed} passed, {} failed\n", tests.len() - passed);
            if framework == JEST {
                let content = jest_report(tests).to_string().into();
                outcome.artifacts.retain(|file| file.name != JEST_REPORT);
                outcome.artifacts.push(Artifact { name: JEST_REPORT.to_owned(), content });
            }
        }
    }
    let run =
        outcome.run.get_or_insert_with(|| Step { ending: Ending::Exited(0), ..Step::default() });
    let gap: &[u8] = if run.stdout.last().is_some_and(|it| *it != b'\n') { b"\n" } else { b"" };
    run.stdout = [&run.stdout[..], gap, report.as_bytes()].concat().into();
    if outcome.verdict != Verdict::Accepted && run.ending == Ending::Exited(0) {
        run.ending = Ending::Exited(1);
    }
}

fn has_passed(test: &CaseResult) -> bool {
    test.run.as_ref().is_some_and(|run| run.verdict == Verdict::Accepted)
}

fn message(test: &CaseResult) -> Option<&str> {
    test.run.as_ref().map_or(Some("The run ended before this test"), |run| run.message.as_deref())
}

fn lines_of(test: &CaseResult) -> String {
    let result = if has_passed(test) { "ok" } else { "FAILED" };
    let details = message(test).unwrap_or_default().lines().map(|line| format!("    {line}\n"));
    let name = test.name.as_deref().unwrap_or_default();
    format!("{name} ... {result}\n{}", details.collect::<String>())
}

/// Has the keys that SandboxFusion reads. A test's name already includes its groups'.
fn jest_report(tests: &[CaseResult]) -> Value {
    let of_test = |test: &CaseResult| {
        json!({
            "status": if has_passed(test) { "passed" } else { "failed" },
            "fullName": test.name,
            "title": test.name,
            "ancestorTitles": [],
            "failureMessages": Vec::from_iter(message(test)),
        })
    };
    let results = Value::from_iter(tests.iter().map(of_test));
    json!({ "testResults": [{ "testFilePath": JEST.test_file, "testResults": results }] })
}
