//! Replays the callbacks that were recorded from Judge0 1.13.1.

use std::io::{Cursor, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::Value;
use tokio::net::TcpSocket;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::rig::*;
use crate::support::{Answer, Deployment, Listener, Message};

/// Where Gavel departs from the recording on purpose.
enum Departure {
    None,
    /// The try fails, and there are as many requests as tries.
    FailedTries(usize),
    /// The submission itself is refused, because of this field.
    Refused(&'static str),
    /// Judge0 fails on a folder named `run`; Gavel runs the program.
    Runs,
}

fn departure(case: &str) -> Departure {
    match case {
        // Only a 2xx is a delivery, only 307 and 308 are followed, and a try is one request.
        "reply-404"
        | "reply-500"
        | "reply-301-redirect"
        | "reply-302-redirect"
        | "reply-303-redirect"
        | "connection-closed-without-reply"
        | "timeout"
        | "connection-refused" => Departure::FailedTries(2),
        "timeout-one-try" => Departure::FailedTries(1),
        "invalid-url" => Departure::Refused("callback_url"),
        // Its archive has no `run` script.
        "compilation-error" => Departure::Refused("additional_files"),
        "internal-error" => Departure::Runs,
        _ => Departure::None,
    }
}

fn answer(_: usize, request: &Message) -> Answer {
    let path = request.first_line.split(' ').nth(1).unwrap();
    match (path, path.strip_prefix("/status/").map(|status| status.parse().unwrap())) {
        (_, Some(status @ 300..400)) => Answer::Redirect(status, "/moved".to_owned()),
        (_, Some(status)) => Answer::Status(status),
        ("/close", _) => Answer::Drop,
        ("/hang", _) => Answer::Silence,
        _ => Answer::Status(200),
    }
}

/// Equal, with keys in the same order, where `"<int>"` and the like stand for any value.
fn matches(recorded: &Value, actual: &Value) -> bool {
    match (recorded, actual) {
        (Value::Object(recorded), Value::Object(actual)) => {
            recorded.keys().eq(actual.keys())
                && recorded.values().zip(actual.values()).all(|(a, b)| matches(a, b))
        }
        (Value::String(text), _) if text == "<int>" => actual.is_u64(),
        (Value::String(text), _) if text.starts_with('<') => actual.is_string(),
        _ => recorded == actual,
    }
}

async fn replay(case: Value) {
    let receiver = Listener::answering(answer).await;
    // Bound but not listening, so it refuses connections.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let text = case.to_string().replace("127.0.0.1:23581", &receiver.address.to_string());
    let text = text.replace("127.0.0.1:23582", &closed.local_addr().unwrap().to_string());
    let case: Value = text.parse().unwrap();
    let (name, request) = (case["name"].as_str().unwrap(), &case["request"]);

    let mut setup = setup(Deployment::Single)
        .set("WORKER_LANGUAGES", "bash 89")
        .set("CALLBACKS_MAX_TRIES", "2");
    for (key, value) in case["config"].as_object().unwrap() {
        setup = setup.set(key, value.as_str().unwrap());
    }
    let mut gavel = setup.start().await;
    let reply = gavel.post(request["path"].as_str().unwrap(), &request["json"]).await;
    let mut expected = case["received"].as_array().cloned().unwrap_or_default();
    match departure(name) {
        Departure::None => {}
        Departure::FailedTries(tries) => {
            gavel.server.wait_for_log(&format!("try {tries} of {tries} failed, giving up")).await;
            expected = expected.first().map_or(Vec::new(), |first| vec![first.clone(); tries]);
        }
        Departure::Refused(field) => return assert!(reply.expect(422)[field].is_array()),
        Departure::Runs => expected[0]["json"] = recording()[0]["received"][0]["json"].clone(),
    }
    reply.expect(201);

    for request in receiver.wait_for(expected.len()).await {
        let body = request.json();
        assert_eq!(status(&gavel, body["token"].as_str().unwrap()).await, body["status"]["id"]);
    }
    gavel.server.signal(Signal::TERM);
    gavel.server.exit().await;
    let received = receiver.received();
    assert_eq!(received.len(), expected.len(), "{name}");
    for (actual, recorded) in received.iter().zip(&expected) {
        let first_line = ["method", "path", "http"].map(|key| recorded[key].as_str().unwrap());
        assert_eq!(actual.first_line, first_line.join(" "), "{name}");
        assert!(matches(&recorded["json"], &actual.json()), "{name}: {}", actual.json());
        for (header, value) in recorded["headers"].as_object().unwrap() {
            let value = value.as_str().unwrap().replace("<int>", &actual.body.len().to_string());
            assert!(actual.headers.contains(&(header.clone(), value)), "{name}: {header}");
        }
        assert_eq!(actual.header("webhook-signature"), None);
    }
}

fn recording() -> Vec<Value> {
    serde_json::from_str(include_str!("recording.json")).unwrap()
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn every_recorded_case_replays() {
    assert_eq!(join_all(recording().into_iter().map(replay)).await.len(), 19);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn the_recorded_compile_error_replays_once_its_archive_has_a_run_script() {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, script) in [("compile", "echo bad; exit 1"), ("run", "")] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(script.as_bytes()).unwrap();
    }
    let archive = BASE64_STANDARD.encode(archive.finish().unwrap().into_inner());
    let mut case = recording().into_iter().find(|it| it["name"] == "compilation-error").unwrap();
    case["name"] = "compilation-error, mended".into();
    case["request"]["json"]["additional_files"] = archive.into();
    replay(case).await;
}
