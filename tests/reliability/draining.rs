//! SIGTERM, once and twice.

use rustix::process::Signal;

use crate::rig::*;
use crate::support::{Deployment, Listener, eventually};

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_worker_finishes_and_calls_back_what_it_runs_and_takes_no_more() {
    let mut gavel = setup(Deployment::Split).start().await;
    let receiver = Listener::start().await;
    let submission = with(bash("sleep 4; echo done"), "callback_url", receiver.url("/"));
    let running = start_running(&gavel, submission).await;
    gavel.workers[0].signal(Signal::TERM);
    gavel.workers[0].wait_for_log("draining").await;
    let later = gavel.submit(bash("echo later")).await;

    assert!(gavel.workers[0].exit().await.success());
    assert_eq!([status(&gavel, &running).await, status(&gavel, &later).await], [3, 1]);
    assert_eq!(receiver.received().len(), 1);
    wait_for_slots(&gavel, 0).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_second_signal_hands_the_job_back_and_never_counts_against_it() {
    for deployment in [Deployment::Single, Deployment::Split] {
        let mut gavel = setup(deployment).start().await;
        let token = start_running(&gavel, bash("sleep 200")).await;
        for _ in 0..4 {
            let runner_process = runner(&mut gavel);
            runner_process.signal(Signal::TERM);
            runner_process.wait_for_log("draining").await;
            runner_process.signal(Signal::TERM);
            assert!(runner_process.exit().await.success());
            if deployment == Deployment::Single {
                gavel.restart_server().await;
            } else {
                assert_eq!(status(&gavel, &token).await, 1);
                gavel.workers[0].restart();
            }
            assert_eq!(gavel.wait_for_status(&token, 2).await["status_id"], 2);
        }
        assert!(!runner(&mut gavel).log().contains("runs alone"));
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn one_process_answers_a_waiting_request_and_leaves_the_backlog_for_its_next_start() {
    let mut gavel = setup(Deployment::Single).set("COUNT", "1").start().await;
    let running = start_running(&gavel, bash("sleep 5")).await;
    let backlog = gavel.submit(bash("sleep 200")).await;
    let client = gavel.client.clone();
    let stopping = async {
        let both_wait =
            async || (client.get("/workers").await.expect(200)[0]["size"] == 2).then_some(());
        eventually("the request to be queued", both_wait).await;
        gavel.server.signal(Signal::TERM);
        assert!(gavel.server.exit().await.success());
    };
    let (answer, ()) = tokio::join!(client.run(bash("echo answered")), stopping);
    assert_printed(&answer, "answered\n");

    gavel.server.launch.settings.insert("COUNT".to_owned(), "0".to_owned());
    gavel.restart_server().await;
    assert_eq!([status(&gavel, &running).await, status(&gavel, &backlog).await], [3, 1]);
}
