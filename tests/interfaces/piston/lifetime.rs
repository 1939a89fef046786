//! A run is not kept, however its request ends.

use sqlx::{Connection as _, PgConnection};

use super::*;
use crate::support::{Connection, in_both_deployments};

async fn start_sleeping(server: &Client) -> Connection {
    let body = bash("sleep 600").to_string();
    let head =
        format!("POST {EXECUTE} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}", body.len());
    let mut connection = Connection::open(server.address()).await;
    connection.send(format!("{head}\r\n\r\n{body}")).await.unwrap();
    connection
}

fn with_one_slot(deployment: Deployment) -> Setup {
    let setup = setup(deployment, "bash").set("PISTON_RUN_TIMEOUT", "600000");
    setup.set("COUNT", "1")
}

async fn a_caller_who_leaves_frees_the_slot(deployment: Deployment) {
    let gavel = with_one_slot(deployment).start().await;
    let running = start_sleeping(&gavel).await;
    gavel.wait_for_jobs(0, 1).await;
    let queued = start_sleeping(&gavel).await;
    gavel.wait_for_jobs(1, 1).await;
    drop(queued);
    gavel.wait_for_jobs(0, 1).await;
    drop(running);
    assert_eq!(run(&gavel, bash("echo free")).await["stdout"], "free\n");
    gavel.wait_for_jobs(0, 0).await;
}

in_both_deployments!(a_caller_who_leaves_frees_the_slot);

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_run_that_outlasts_the_longest_wait_is_ended_and_is_no_verdict() {
    let gavel = with_one_slot(Deployment::Single).set("MAX_WAIT_TIME", "0.2").start().await;
    let late = gavel.post(EXECUTE, &bash("sleep 600")).await.expect(503);
    assert!(late["message"].as_str().unwrap().contains("MAX_WAIT_TIME"), "{late}");
    gavel.wait_for_jobs(0, 0).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, PostgreSQL and Redis"]
async fn a_run_whose_server_dies_is_left_to_expire() {
    let mut gavel = with_one_slot(Deployment::Split).set("MAX_WAIT_TIME", "100").start().await;
    let _waiting = start_sleeping(&gavel).await;
    gavel.wait_for_jobs(0, 1).await;
    gavel.restart_server().await;
    let mut database =
        PgConnection::connect(&gavel.database.as_ref().unwrap().url()).await.unwrap();
    let lifetime = sqlx::query_scalar(
        "SELECT (expires_at - created_at + 500) / 1000 FROM gavel.transient_submissions",
    );
    let seconds: i64 = lifetime.fetch_one(&mut database).await.unwrap();
    assert_eq!(seconds, 160);
}
