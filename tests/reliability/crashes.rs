//! Processes that die or freeze.

use rustix::process::Signal;

use crate::rig::*;
use crate::support::{Deployment, Listener, eventually};

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn after_kill_9_and_a_restart_every_token_finishes() {
    let mut gavel = setup(Deployment::Single).set("COUNT", "4").start().await;
    let programs = (0..20).map(|number| bash(&format!("sleep 1; echo {number}")));
    let tokens = submit_batch(&gavel, programs.collect()).await;
    gavel.wait_for_status(&tokens[5], 2).await;
    gavel.restart_server().await;
    for (number, token) in tokens.iter().enumerate() {
        assert_printed(&gavel.result(token).await, &format!("{number}\n"));
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_job_that_three_workers_died_under_is_an_internal_error_and_its_neighbour_is_not() {
    let mut gavel = setup(Deployment::Single).start().await;
    let guilty = start_running(&gavel, bash("sleep 200")).await;
    let neighbour = start_running(&gavel, bash("sleep 4; echo innocent")).await;
    gavel.restart_server().await;
    gavel.wait_for_status(&neighbour, 2).await;
    gavel.restart_server().await;
    gavel.server.wait_for_log("runs alone").await;
    pause(1.0).await;
    assert_eq!([status(&gavel, &guilty).await, status(&gavel, &neighbour).await], [2, 1]);
    gavel.restart_server().await;

    let result = gavel.result(&guilty).await;
    assert_eq!(result["verdict"], "internal_error");
    assert!(result["message"].as_str().unwrap().starts_with("3 workers died"), "{result}");
    assert_printed(&gavel.result(&neighbour).await, "innocent\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_dead_workers_job_runs_elsewhere_ahead_of_the_backlog() {
    let mut gavel = with_short_lease(setup(Deployment::Split)).set("COUNT", "1").start().await;
    let token = start_running(&gavel, bash("sleep 3; echo survived")).await;
    gavel.workers[0].kill();
    let first_start = gavel.wait_for_status(&token, 2).await["started_at"].clone();
    gavel.add_worker();
    let mut backlog = Vec::new();
    for _ in 0..3 {
        backlog = submit_batch(&gavel, vec![bash("sleep 1"); 20]).await;
    }

    let has_moved = async || {
        (gavel.wait_for_status(&token, 2).await["started_at"] != first_start).then_some(())
    };
    eventually("the job to move", has_moved).await;
    assert_eq!(status(&gavel, &backlog[19]).await, 1);
    assert_printed(&gavel.result(&token).await, "survived\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_worker_frozen_past_its_lease_changes_nothing_and_calls_nobody() {
    let (mut gavel, receiver) =
        (with_short_lease(setup(Deployment::Split)).start().await, Listener::start().await);
    let submission = with(bash("sleep 3; echo $SRANDOM"), "callback_url", receiver.url("/"));
    let token = start_running(&gavel, submission).await;
    pause(0.5).await;
    gavel.workers[0].signal(Signal::STOP);
    gavel.add_worker();
    let result = gavel.result(&token).await;
    assert_eq!(result["status_id"], 3);

    gavel.workers[0].signal(Signal::CONT);
    assert!(gavel.workers[0].wait_for_log("dropped").await.contains(&token));
    // Once both have drained, every callback that either would send has been sent.
    for worker in &mut gavel.workers {
        worker.signal(Signal::TERM);
        worker.exit().await;
    }
    assert_eq!(gavel.result(&token).await, result);
    assert_eq!(receiver.received().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_job_longer_than_a_lease_runs_once() {
    let gavel = with_short_lease(setup(Deployment::Split)).workers(2).start().await;
    let token =
        start_running(&gavel, bash(&format!("sleep {}; echo long", SHORT_LEASE.as_secs() + 2)))
            .await;
    let started_at = gavel.wait_for_status(&token, 2).await["started_at"].clone();
    let result = gavel.result(&token).await;
    assert_printed(&result, "long\n");
    assert_eq!(result["started_at"], started_at);
}
