//! Piston's messages, errors and close codes.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::frame::{CloseFrame, Frame};

use super::with_bash;
use crate::support::{Deployment, Socket, init};

fn close(code: u16, reason: &str) -> Value {
    json!({ "type": "close", "code": code, "reason": reason })
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn mistakes_get_pistons_errors_and_close_codes() {
    let setup = with_bash(Deployment::Single).set("MAX_REQUEST_SIZE", "100");
    let gavel = setup.set("MAX_LIVE_WALL_TIME_LIMIT", "200").start().await;
    let cat = |fields| init("bash", "cat", fields);

    let mut silent = Socket::try_open(&gavel, "", &[]).await.unwrap();
    assert_eq!(silent.next().await, close(4001, "Initialization Timeout"));
    for early in ["data", "signal", "eof"] {
        let (_, answer) = Socket::open(&gavel, json!({ "type": early })).await;
        assert_eq!(answer, close(4003, "Not yet initialized"));
    }
    for (first, cause) in [
        ("{".to_owned(), "the body is not valid JSON"),
        ("[".repeat(9999), "the body is not valid JSON"),
        (" ".repeat(200_000), "a message is broken or over 102400 bytes"),
        (json!({ "type": "init" }).to_string(), "language is required as a string"),
        (cat(json!({ "version": "99" })).to_string(), "bash-99 runtime is unknown"),
        (cat(json!({ "stats": 1 })).to_string(), "If specified, stats must be a boolean"),
        (
            cat(json!({ "run_timeout": 200_001 })).to_string(),
            "run_timeout cannot exceed the configured limit of 200000",
        ),
    ] {
        let (mut socket, answer) = Socket::open(&gavel, first).await;
        assert!(answer["message"].as_str().unwrap().starts_with(cause), "{answer}");
        assert_eq!(answer["type"], "error");
        assert_eq!(socket.next().await, close(4002, "Notified Error"));
    }
    for (mistake, closed) in [
        (cat(json!({})), close(4000, "Already Initialized")),
        (json!({ "type": "data", "stream": "stdout" }), close(4004, "Can only write to stdin")),
        (json!({ "type": "signal", "signal": "SIGNONE" }), close(4005, "Invalid signal")),
        (json!({ "type": "signal", "signal": 9 }), close(4005, "Invalid signal")),
    ] {
        let mut socket = Socket::bash(&gavel, "cat").await;
        socket.send(mistake).await;
        assert_eq!(socket.next().await, closed);
    }
    let mut socket = Socket::bash(&gavel, "cat").await;
    socket.send(json!({ "type": "data", "stream": "stdin", "data": 1 })).await;
    assert_eq!(socket.rest().await.error(), "data is required as a string");
    assert_eq!(gavel.get("/api/v2/connect").await.status, 400);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_run_takes_every_form_of_message_and_keeps_its_limits() {
    let gavel = with_bash(Deployment::Single).start().await;
    let fields = json!({ "stdin": "ignored", "args": ["a b"], "run_timeout": 250_000 });
    let (mut socket, runtime) = Socket::open(&gavel, init("sh", "echo $1; cat", fields)).await;
    assert_eq!((&runtime["type"], &runtime["language"]), (&json!("runtime"), &json!("bash")));
    assert_eq!(socket.next().await, json!({ "type": "stage", "stage": "run" }));
    socket.expect("a b\n").await;

    for unknown in [json!({ "type": "resize" }), json!(null), json!([1])] {
        socket.send(unknown).await;
    }
    socket.0.send(Message::Ping(vec![7].into())).await.unwrap();
    assert_eq!(socket.next().await, json!({ "type": "pong", "data": [7] }));
    let data = json!({ "type": "data", "stream": "stdin", "data": "x" }).to_string();
    socket.0.send(Message::binary(data.clone())).await.unwrap();
    for (part, kind, is_last) in
        [(&data[..9], Data::Text, false), (&data[9..], Data::Continue, true)]
    {
        let frame = Frame::message(part.to_owned(), OpCode::Data(kind), is_last);
        socket.0.send(Message::Frame(frame)).await.unwrap();
    }
    socket.expect("xx").await;
    socket.send(json!({ "type": "eof" })).await;
    let exit = json!({ "type": "exit", "stage": "run", "code": 0, "signal": null });
    assert_eq!(socket.next().await, exit);
    assert_eq!(socket.next().await, close(4999, "Job Completed"));
    assert!(socket.0.next().await.is_none(), "the connection did not end cleanly");

    let mut leaving = Socket::bash(&gavel, "cat").await;
    leaving.0.close(Some(CloseFrame { code: 1000.into(), reason: "bye".into() })).await.unwrap();
    assert_eq!(leaving.next().await, close(1000, "bye"));

    let killed = json!({ "type": "exit", "stage": "run", "code": null, "signal": "SIGKILL" });
    for (source, limit) in [("cat", "run_timeout"), ("while :; do :; done", "run_cpu_time")] {
        let socket = Socket::run(&gavel, &init("bash", source, json!({ limit: 200 }))).await;
        assert_eq!(socket.rest().await.exit(), &killed);
    }
}
