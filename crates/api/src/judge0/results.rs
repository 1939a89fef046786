//! Writes the results of test cases, and artifacts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use gavel_core::{Amount, Artifact, CaseResult, Disclosure};
use serde_json::Value;

use super::document::Document;
use super::view::{measured, status};

/// Every case has the same keys. What is hidden, or never ran, is null.
pub fn case(
    case: &CaseResult,
    disclosure: Disclosure,
    base64: bool,
) -> Vec<(&'static str, Document)> {
    let case = case.disclosed(disclosure);
    let run = case.run.as_ref();
    let usage = run.and_then(|run| run.usage);
    // One case that prints garbage must not cost the reader all the others.
    let text = |text: Option<Bytes>| match text.filter(|text| !text.is_empty()) {
        None => Document::NULL,
        Some(text) if base64 => Document::Base64(text),
        Some(text) if str::from_utf8(&text).is_ok() => Document::Text(text),
        Some(text) => Document::Text(String::from_utf8_lossy(&text).into_owned().into()),
    };
    let mut members = vec![
        ("name", value(case.name.as_deref())),
        ("verdict", value(case.verdict_name())),
        ("status", value(run.map(|run| status(run.status)))),
        ("time", value(usage.map(|usage| measured(usage.cpu_time)))),
        ("wall_time", value(usage.map(|usage| measured(usage.wall_time)))),
        ("memory", value(usage.map(|usage| usage.memory.0))),
        ("exit_code", value(run.and_then(|run| run.exit_code))),
        ("exit_signal", value(run.and_then(|run| run.exit_signal))),
        ("stdout", text(run.map(|run| run.stdout.clone()))),
        ("stderr", text(run.map(|run| run.stderr.clone()))),
        ("message", text(run.and_then(|run| run.message.clone()).map(Bytes::from))),
        ("points", value(points(case.points))),
        ("truncated", value(run.is_some_and(|run| run.truncated))),
    ];
    if disclosure == Disclosure::Everything {
        let message = run.and_then(|run| run.judge_message.clone());
        members.push(("judge_message", text(message.map(Bytes::from))));
    }
    members
}

/// Whole points are written with no fraction, so that a client may read them as integers.
pub fn points(amount: Amount) -> Value {
    let whole = amount.get() as u64;
    if whole as f64 == amount.get() { whole.into() } else { amount.get().into() }
}

/// The Base64 has no line ends: it is not Judge0's field, and strict decoders refuse them.
pub fn artifacts(artifacts: &[Artifact]) -> Document {
    let shown = artifacts.iter().map(|Artifact { name, content }| {
        Document::Object(vec![
            ("name", value(name.as_str())),
            ("size", value(content.len())),
            ("content", Document::Text(STANDARD.encode(content).into())),
        ])
    });
    Document::List(shown.collect())
}

fn value(value: impl Into<Value>) -> Document {
    Document::Value(value.into())
}
