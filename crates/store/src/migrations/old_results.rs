//! Converts schema 5's results, which had Judge0's status, exit code and wording for an ending.

use std::io;

use gavel_core::{CaseResult, CaseRun, Ending, Limit, Step, TestResults, Verdict};
use serde_json::Value;

use crate::format::field;
use crate::judge0_terms::Judge0Result;

/// A run without its output and figures, and the message that its ending does not already tell.
pub(super) struct Converted {
    pub step: Step,
    pub message: Option<String>,
    /// Whether the API derives the old status, exit code, signal and message from these.
    pub is_exact: bool,
}

pub(super) fn run(verdict: Verdict, old: &Judge0Result, is_hidden: bool) -> Converted {
    let ending = match (old.status, verdict) {
        _ if !is_hidden => old.ending(verdict),
        (7, _) => Ending::Signalled(11),
        (8, Verdict::RuntimeError | Verdict::MemoryLimitExceeded) => Ending::Signalled(25),
        (9, _) => Ending::Signalled(8),
        (10, _) => Ending::Signalled(6),
        (12, _) => Ending::Signalled(0),
        (14, _) => Ending::NotStarted(0),
        _ => Ending::Unknown,
    };
    let mut derived = derive(verdict, ending);
    if is_hidden {
        derived = Judge0Result { status: derived.status, ..Judge0Result::default() };
    }
    let has_own_message = derived.message.is_none();
    if has_own_message {
        derived.message.clone_from(&old.message);
    }
    let is_exact = derived == *old;
    let message = old.message.clone().filter(|_| has_own_message || !is_exact);
    Converted {
        step: Step { ending, is_concealed: is_hidden, ..Step::default() },
        message,
        is_exact,
    }
}

/// What the release stored for an ending, which is also what the API now derives from it.
fn derive(verdict: Verdict, ending: Ending) -> Judge0Result {
    let exited = |code| format!("Exited with error status {code}");
    let (exit_code, exit_signal, message) = match ending {
        Ending::Exited(code) => (Some(code), None, (code != 0).then(|| exited(code))),
        Ending::Signalled(it) => (None, Some(it), Some(format!("Caught fatal signal {it}"))),
        Ending::Exceeded(Limit::CpuTime) => (None, None, Some("Time limit exceeded".to_owned())),
        Ending::Exceeded(Limit::WallTime) => {
            (None, None, Some("Time limit exceeded (wall clock)".to_owned()))
        }
        Ending::Exceeded(Limit::Memory) => {
            (Some(137), None, Some(exited(137) + " (memory limit exceeded)"))
        }
        Ending::Exceeded(_) => return derive(verdict, Ending::Signalled(25)),
        Ending::NotStarted(errno) => {
            let cause = io::Error::from_raw_os_error(errno);
            (None, None, Some(format!("The program cannot be executed: {cause}")))
        }
        Ending::NothingToRun | Ending::Overruled | Ending::Unknown => (None, None, None),
    };
    let status = match (verdict, ending) {
        (Verdict::Accepted, _) => 3,
        (Verdict::WrongAnswer, _) => 4,
        (Verdict::TimeLimitExceeded, _) => 5,
        (Verdict::CompileError, _) => 6,
        (Verdict::JudgeError | Verdict::InternalError | Verdict::Cancelled, _) => 13,
        (Verdict::OutputLimitExceeded, _) | (_, Ending::Signalled(25)) => 8,
        (_, Ending::Signalled(11)) => 7,
        (_, Ending::Signalled(8)) => 9,
        (_, Ending::Signalled(6)) => 10,
        (_, Ending::Signalled(_)) => 12,
        (_, Ending::NotStarted(_)) => 14,
        _ => 11,
    };
    Judge0Result { status, exit_code, exit_signal, message }
}

pub(super) fn tests(old: &Value) -> Option<TestResults> {
    let cases = old["cases"].as_array()?.iter().map(case).collect::<Option<_>>()?;
    let (score, max_score) = (field(old, "score")?, field(old, "max_score")?);
    Some(TestResults { cases, groups: Vec::new(), score, max_score })
}

fn case(old: &Value) -> Option<CaseResult> {
    let hidden = field(old, "hidden")?;
    let run = if old["run"].is_null() { None } else { Some(case_run(&old["run"], hidden)?) };
    let (name, points) = (field(old, "name")?, field(old, "points")?);
    Some(CaseResult { kind: gavel_core::CaseKind::Streams, name, hidden, points, run })
}

fn case_run(old: &Value, is_hidden: bool) -> Option<CaseRun> {
    let verdict = field(old, "verdict")?;
    let result = Judge0Result {
        // The statuses that are left out follow from the verdict.
        status: match old["status"].as_str()? {
            "segmentation_fault" => 7,
            "file_size_exceeded" => 8,
            "arithmetic_error" => 9,
            "aborted" => 10,
            "other_signal" => 12,
            "exec_format_error" => 14,
            _ => derive(verdict, Ending::Unknown).status,
        },
        exit_code: field(old, "exit_code")?,
        exit_signal: field(old, "exit_signal")?,
        message: field(old, "message")?,
    };
    let Converted { step, message, .. } = run(verdict, &result, is_hidden);
    let (stdout, stderr) = (field(old, "stdout")?, field(old, "stderr")?);
    let step = Step { usage: field(old, "usage")?, stdout, stderr, ..step };
    Some(CaseRun { truncated: field(old, "truncated")?, message, ..CaseRun::new(verdict, step) })
}

/// Whether the case that gave the submission its verdict is hidden: the first that failed, or
/// else the last.
pub(super) fn was_decided_by_hidden_case(tests: &TestResults) -> bool {
    let runs = || tests.cases.iter().filter_map(|case| Some((case.hidden, case.run.as_ref()?)));
    let failed = runs().find(|(_, run)| run.verdict != Verdict::Accepted);
    failed.or_else(|| runs().next_back()).is_some_and(|(hidden, _)| hidden)
}
