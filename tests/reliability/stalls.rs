//! A worker that stands still costs the program nothing.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{Deployment, Gavel, eventually};

const WALL_SECONDS: f64 = 3.0;

/// Bash that goes by the name `name` for a second, and then writes more than a pipe holds, so that
/// it cannot end while nobody reads.
fn writer(name: &str) -> String {
    format!("(exec -a {name} sleep 1); head -c 1000000 /dev/zero")
}

fn unique_name() -> String {
    format!("stall-{:x}", fastrand::u64(..))
}

/// The first case is wrong at once, and the second is right unless it runs out of time.
fn wrong_and_then_right(name: &str) -> Value {
    let source = format!("read slow && {{ {}; }} >&2; echo right", writer(name));
    let cases = json!([
        { "expected_output": "wrong", "hidden": false },
        { "stdin": "slow\n", "expected_output": "right", "hidden": false },
    ]);
    let submission = with(with(bash(&source), "test_cases", cases), "stop_on_failure", false);
    with(submission, "wall_time_limit", WALL_SECONDS)
}

/// Stops the worker once a process called `name` runs, for longer than the wall time limit.
async fn stall(gavel: &mut Gavel, name: &str) {
    let is_named = |entry: fs::DirEntry| {
        fs::read(entry.path().join("cmdline")).is_ok_and(|it| it.starts_with(name.as_bytes()))
    };
    let runs = async || fs::read_dir("/proc").unwrap().flatten().any(is_named).then_some(());
    eventually("the program to start", runs).await;
    gavel.server.signal(Signal::STOP);
    // The sandbox allows as much again for the time spent waiting for a core.
    pause(2.0 * WALL_SECONDS).await;
    gavel.server.signal(Signal::CONT);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_stall_does_not_time_out_a_case_after_a_wrong_one() {
    let (mut gavel, name) = (setup(Deployment::Single).start().await, unique_name());
    let token = gavel.submit(wrong_and_then_right(&name)).await;
    stall(&mut gavel, &name).await;
    let result = gavel.result(&token).await;
    let verdicts = [0, 1].map(|case| &result["test_results"][case]["verdict"]);
    assert_eq!(verdicts, ["wrong_answer", "accepted"], "{result}");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_stall_does_not_fail_a_checker() {
    let setup =
        setup(Deployment::Single).set("MAX_WALL_TIME_LIMIT", "3").set("WALL_TIME_LIMIT", "3");
    let (mut gavel, name) = (setup.start().await, unique_name());
    let checker = json!({
        "type": "program", "protocol": "icpc", "language": "bash",
        "source_code": format!("{}; exit 42", writer(&name)),
    });
    let submission = json!({ "language_id": BASH, "source_code": "echo", "checker": checker });
    let token = gavel.submit(submission).await;
    stall(&mut gavel, &name).await;
    assert_eq!(gavel.result(&token).await["verdict"], "accepted");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_stall_on_the_last_try_is_an_internal_error() {
    let (mut gavel, name) =
        (setup(Deployment::Single).set("COUNT", "1").start().await, unique_name());
    // The job waits behind another while two faults are counted against it.
    let ahead = start_running(&gavel, bash("sleep 200")).await;
    let token = gavel.submit(with(bash(&writer(&name)), "wall_time_limit", WALL_SECONDS)).await;
    on_sqlite(&gavel.setup.folder().join("data/gavel.db"), "UPDATE jobs SET faults = 2".into())
        .await;
    gavel.post(&format!("/submissions/{ahead}/cancel"), &json!({})).await.expect(200);

    stall(&mut gavel, &name).await;
    let result = gavel.result(&token).await;
    assert_eq!(result["status_id"], 13, "{result}");
    assert!(result["message"].as_str().unwrap().contains("suspended"), "{result}");
}
