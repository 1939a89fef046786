//! Clients that are slow, gone, noisy or many.

use futures_util::SinkExt;
use futures_util::future::select_all;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::tungstenite::Message;

use super::with_bash;
use crate::support::{Deployment, Socket, in_both_deployments, init};

in_both_deployments!(a_stalled_run_is_stopped);
async fn a_stalled_run_is_stopped(deployment: Deployment) {
    let gavel = with_bash(deployment).start().await;
    let unread = Socket::bash(&gavel, "yes 0123456789abcdefghijklmnopqrstuvwxyz").await;

    let mut flooded = Socket::bash(&gavel, "sleep 999").await;
    let data = json!({ "type": "data", "stream": "stdin", "data": "x".repeat(1 << 20) });
    for _ in 0..8 {
        // It may be closed before all is sent.
        let _ = flooded.0.send(Message::text(data.to_string())).await;
    }
    assert!(flooded.rest().await.error().contains("not reading the input"));

    gavel.wait_for_jobs(0, 0).await;
    let unread = unread.rest().await;
    assert!(unread.error().contains("not reading the program's output"));
    // All that was held anywhere, the kernel's buffers included.
    assert!(unread.stdout.len() < 64 << 20, "{}", unread.stdout.len());
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn unfinished_messages_share_one_budget() {
    let gavel = with_bash(Deployment::Single).set("MAX_LIVE_RUNS", "1");
    let gavel = gavel.set("SERVER_MEMORY", "64 MB").start().await;
    // A masked text frame that says it has 4,000,000 bytes, and lacks the last.
    let head = [&[0x81, 0xff][..], &4_000_000u64.to_be_bytes(), &[0; 4]].concat();
    let unfinished = [head, vec![b' '; 3_999_999]].concat();
    let mut sockets = Vec::new();
    for _ in 0..12 {
        let mut socket = Socket::queue(&gavel, &init("bash", "sleep 999", json!({}))).await;
        // It may be closed before all is sent.
        let _ = socket.0.get_mut().write_all(&unfinished).await;
        sockets.push(Box::pin(socket.rest()));
    }
    let (refused, ..) = select_all(sockets).await;
    assert!(refused.error().contains("too many large requests"), "{refused:?}");
}

in_both_deployments!(live_runs_have_a_cap_of_their_own);
async fn live_runs_have_a_cap_of_their_own(deployment: Deployment) {
    let setup = with_bash(deployment).set("COUNT", "1").set("MAX_LIVE_RUNS", "2");
    let gavel = setup.start().await;
    let gone = Socket::bash(&gavel, "sleep 999").await;
    let mut deaf = Socket::bash(&gavel, "sleep 999").await;
    let impatient = Socket::queue(&gavel, &init("bash", "sleep 999", json!({}))).await;
    let mut third = Socket::queue(&gavel, &init("bash", "cat", json!({}))).await;
    for _ in 0..200 {
        third.write("early").await;
    }
    third.send(json!({ "type": "eof" })).await;

    // It came last, and so would run after the live ones if they could have its slot.
    let ordinary = json!({ "language_id": 46, "source_code": "echo hi", "store": false });
    assert_eq!(gavel.run(ordinary).await["stdout"], "hi\n");
    third.0.send(Message::Ping(Vec::new().into())).await.unwrap();
    assert_eq!(third.next().await["type"], "pong", "a third live run began");

    drop((impatient, gone));
    assert_eq!(third.rest().await.success(), "early".repeat(200));

    // A signal passes the input that waits before it.
    deaf.write(&"x".repeat(1 << 20)).await;
    deaf.signal("SIGINT").await;
    assert_eq!(deaf.rest().await.exit()["signal"], "SIGINT");

    gavel.wait_for_jobs(0, 0).await;
}
