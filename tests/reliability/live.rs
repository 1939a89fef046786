//! A live run is never retried: it ends with an error when a part that it needs is lost.

use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::rig::Redis;
use crate::support::{Deployment, Gavel, Setup, Socket, eventually, init};

/// With one place, a run can begin only once the one before it has been stopped.
fn setup(deployment: Deployment) -> Setup {
    Setup::new(deployment).set("WORKER_LANGUAGES", "bash").set("MAX_LIVE_RUNS", "1")
}

async fn split() -> (Gavel, Redis) {
    let redis = Redis::start().await;
    (setup(Deployment::Split).set("REDIS_URL", redis.url()).start().await, redis)
}

async fn another_run_works(gavel: &Gavel) {
    assert_eq!(Socket::bash(gavel, "echo next").await.rest().await.success(), "next\n");
}

fn ask(redis: &Redis, words: &[&str]) -> String {
    let mut command = Command::new("redis-cli");
    let output = command.args(["-p", &redis.port.to_string()]).args(words).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

async fn no_key_is_left(redis: &Redis) {
    let keys = async || ask(redis, &["KEYS", "*:live:*"]).is_empty().then_some(());
    eventually("the live runs' keys to go", keys).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, PostgreSQL and Redis"]
async fn a_dead_worker_ends_the_run_for_good() {
    let (mut gavel, redis) = split().await;
    let mut socket = Socket::bash(&gavel, "echo once; cat").await;
    socket.expect("once\n").await;
    gavel.workers[0].restart();
    let rest = socket.rest().await;
    assert_eq!((rest.error(), &*rest.stdout), ("the run's worker, or the queue, was lost", ""));
    another_run_works(&gavel).await;
    no_key_is_left(&redis).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, PostgreSQL and Redis"]
async fn a_dead_server_ends_its_runs() {
    let (mut gavel, redis) = split().await;
    let _running = Socket::bash(&gavel, "sleep 999").await;
    let mut queued = Socket::queue(&gavel, &init("bash", "sleep 999", json!({}))).await;
    for _ in 0..100 {
        queued.write("x").await;
    }
    eventually("the input to fill its stream", async || {
        let stream = ask(&redis, &["KEYS", "*:live:*:server:stream"]);
        (ask(&redis, &["XLEN", &stream]) == "16").then_some(())
    })
    .await;
    gavel.restart_server().await;
    no_key_is_left(&redis).await;
    another_run_works(&gavel).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, PostgreSQL and Redis"]
async fn a_run_never_goes_on_without_what_redis_lost() {
    let (gavel, mut redis) = split().await;
    let running = Socket::bash(&gavel, "sleep 999").await;
    let mut queued = Socket::queue(&gavel, &init("bash", "cat", json!({}))).await;
    queued.write("evicted").await;
    eventually("the input to be evicted", async || {
        let stream = ask(&redis, &["KEYS", "*:live:*:server:stream"]);
        (ask(&redis, &["DEL", &stream]) == "1").then_some(())
    })
    .await;
    drop(running);
    assert!(queued.rest().await.error().contains("lost"));

    let socket = Socket::bash(&gavel, "sleep 999").await;
    redis.kill();
    assert!(socket.rest().await.error().contains("lost"));
    redis.start_again().await;
    let is_back = async || (gavel.get("/readyz").await.status == 200).then_some(());
    eventually("Redis to be back", is_back).await;
    another_run_works(&gavel).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, PostgreSQL and Redis"]
async fn draining_lets_a_run_finish_and_a_second_signal_does_not() {
    for (deployment, signals) in [
        (Deployment::Single, 1),
        (Deployment::Single, 2),
        (Deployment::Split, 1),
        (Deployment::Split, 2),
    ] {
        let mut gavel = setup(deployment).start().await;
        let mut socket = Socket::bash(&gavel, "head -n 1").await;
        let process = gavel.workers.first_mut().unwrap_or(&mut gavel.server);
        process.signal(Signal::TERM);
        process.wait_for_log("draining").await;
        if signals == 1 {
            socket.write("still here\n").await;
            assert_eq!(socket.rest().await.success(), "still here\n");
        } else {
            process.signal(Signal::TERM);
            assert!(socket.rest().await.error().contains("stop"));
        }
        assert!(process.exit().await.success());
    }
}
