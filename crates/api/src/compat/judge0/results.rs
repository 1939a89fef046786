//! Writes the results of test cases, and artifacts.

use bytes::Bytes;
use gavel_core::{Artifact, CaseResult};

use super::status::Status;
use crate::http::Document;
use crate::native::exit::Exit;
use crate::native::format::{measured, points};

/// Every case of a submission has the same keys. What is hidden, or never ran, is null.
pub fn case(case: &CaseResult, in_base64: bool, for_judges: bool) -> Vec<(&'static str, Document)> {
    let (run, step) = (case.run.as_ref(), case.run.as_ref().map(|run| &run.step));
    let usage = step.and_then(|step| step.usage);
    let exit = run.map(Exit::of_case).unwrap_or_default();
    // One case that prints garbage must not cost the reader all the others.
    let text = |text: Option<Bytes>| match text.filter(|text| !text.is_empty()) {
        None => Document::NULL,
        Some(text) if in_base64 => Document::Base64(text),
        Some(text) => Document::Text(text),
    };
    let mut members = vec![
        ("name", Document::of(case.name.as_deref())),
        ("verdict", Document::of(case.verdict_name())),
        ("status", Document::of(run.map(|run| Status::of(run.verdict, run.step.ending).json()))),
        ("time", Document::of(usage.map(|usage| measured(usage.cpu_time)))),
        ("wall_time", Document::of(usage.map(|usage| measured(usage.wall_time)))),
        ("memory", Document::of(usage.map(|usage| usage.memory.0))),
        ("exit_code", Document::of(exit.code)),
        ("exit_signal", Document::of(exit.signal)),
        ("stdout", text(step.map(|step| step.stdout.clone()))),
        ("stderr", text(step.map(|step| step.stderr.clone()))),
        ("message", text(exit.message.map(Bytes::from))),
        ("points", Document::of(points(case.points))),
        ("truncated", Document::of(run.is_some_and(|run| run.truncated))),
    ];
    members.extend(case.call_values().into_iter().map(|(name, json)| (name, text(Some(json)))));
    let judge_message = run.and_then(|run| run.judge_message.clone()).map(Bytes::from);
    members.extend(for_judges.then(|| ("judge_message", text(judge_message))));
    members
}

/// The Base64 has no line ends, since this field is not Judge0's and strict decoders refuse them.
pub fn artifacts(artifacts: &[Artifact]) -> Document {
    let shown = artifacts.iter().map(|Artifact { name, content }| {
        Document::Object(vec![
            ("name", Document::of(name.as_str())),
            ("size", Document::of(content.len())),
            ("content", Document::UnwrappedBase64(content.clone())),
        ])
    });
    Document::List(shown.collect())
}
