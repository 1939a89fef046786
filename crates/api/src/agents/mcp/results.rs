//! What a model is told of a run: little enough to fit its context.

use gavel_core::{CaseResult, Outcome, Verdict, shortened};
use rmcp::model::CallToolResult;
use serde_json::{Value, json};

use super::files::WrittenFiles;
use crate::native::exit::{self, Exit};
use crate::native::format::float_seconds;

pub const MAX_STREAM_CHARACTERS: usize = 4000;
/// This length leaves room for the note between the two ends.
const END_CHARACTERS: usize = (MAX_STREAM_CHARACTERS - 60) / 2;

/// The images follow the text, in the order of their names in it.
pub fn of_run_with_files(outcome: &Outcome) -> CallToolResult {
    let WrittenFiles { images, image_names, other_names, mut notes } =
        WrittenFiles::of(&outcome.artifacts);
    // A run that passed has a message only if some of its files were left out.
    notes.extend(outcome.message.clone().filter(|_| outcome.verdict == Verdict::Accepted));
    let mut run = of_run(outcome);
    run["images"] = image_names.into();
    run["files"] = other_names.into();
    run["note"] = notes.join(" ").into();
    let mut result = CallToolResult::structured(run);
    result.content.extend(images);
    result
}

fn of_run(outcome: &Outcome) -> Value {
    let run = outcome.run.as_ref();
    json!({
        "ok": outcome.verdict == Verdict::Accepted,
        "exit_code": Exit::of_run(outcome).status(),
        "stdout": both_ends(run.map_or(&[], |run| &run.stdout)),
        "stderr": both_ends(&run.map_or_else(|| outcome.build_log(), |run| run.stderr.clone())),
        "error": exit::interruption(outcome),
        "seconds": float_seconds(outcome.usage().unwrap_or_default().wall_time),
    })
}

pub fn of_tests(outcome: &Outcome) -> Value {
    let ok = outcome.verdict == Verdict::Accepted;
    let cases = outcome.tests.iter().flat_map(|tests| &tests.cases);
    let cases: Vec<_> = cases.zip(1..).map(|(case, number)| of_case(case, number)).collect();
    json!({
        "ok": ok,
        "passed": outcome.tests.as_ref().map_or(0, |tests| tests.passed()),
        "total": cases.len(),
        "cases": cases,
        "first_failure": (!ok).then(|| of_run(outcome)),
    })
}

fn of_case(case: &CaseResult, number: usize) -> Value {
    let exit = case.run.as_ref().map(Exit::of_case);
    json!({
        "name": case.name.clone().unwrap_or_else(|| number.to_string()),
        "verdict": case.verdict_name(),
        "message": exit.and_then(|exit| exit.message).unwrap_or_default(),
    })
}

/// The head shows what a program began with, and the tail how it died.
fn both_ends(stream: &[u8]) -> String {
    let text = String::from_utf8_lossy(stream);
    let length = text.chars().count();
    if length <= MAX_STREAM_CHARACTERS {
        return text.into_owned();
    }
    let head = shortened(&text, END_CHARACTERS);
    let tail = &text[shortened(&text, length - END_CHARACTERS).len()..];
    format!("{head}\n[... {} characters left out ...]\n{tail}", length - 2 * END_CHARACTERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_stream_is_cut_and_between_characters() {
        let whole = "€".repeat(4000);
        assert_eq!(both_ends(whole.as_bytes()), whole);

        let cut = both_ends(format!("<{}>", "€".repeat(3999)).as_bytes());
        let end = "€".repeat(1969);
        assert_eq!(cut, format!("<{end}\n[... 61 characters left out ...]\n{end}>"));
        assert!(both_ends(&[0xff; 1 << 20]).chars().count() <= MAX_STREAM_CHARACTERS);
    }
}
