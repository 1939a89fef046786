//! A run is not kept, however its request ends.

use sqlx::{Connection as _, PgConnection};

use super::*;
use crate::support::{Connection, eventually, in_both_deployments};

async fn stored(server: &Client) -> Vec<Value> {
    let admin = server.with_header("X-Auth-User", "admin");
    let list = admin.get("/submissions?fields=status_id").await.expect(200);
    list["submissions"].as_array().unwrap().iter().map(|it| it["status_id"].clone()).collect()
}

async fn wait_until_stored(server: &Client, statuses: &[u8]) {
    let are_those = async || (stored(server).await == statuses).then_some(());
    eventually(&format!("submissions with the statuses {statuses:?}"), are_those).await;
}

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
    setup.set("COUNT", "1").set("AUTHZ_TOKEN", "admin")
}

async fn a_caller_who_leaves_frees_the_slot(deployment: Deployment) {
    let gavel = with_one_slot(deployment).start().await;
    let running = start_sleeping(&gavel).await;
    wait_until_stored(&gavel, &[2]).await;
    let queued = start_sleeping(&gavel).await;
    wait_until_stored(&gavel, &[1, 2]).await;
    drop(queued);
    wait_until_stored(&gavel, &[2]).await;
    drop(running);
    assert_eq!(run(&gavel, bash("echo free")).await["stdout"], "free\n");
    wait_until_stored(&gavel, &[]).await;
}

in_both_deployments!(a_caller_who_leaves_frees_the_slot);

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_run_that_outlasts_the_longest_wait_is_ended_and_is_no_verdict() {
    let gavel = with_one_slot(Deployment::Single).set("MAX_WAIT_TIME", "0.2").start().await;
    let late = gavel.post(EXECUTE, &bash("sleep 600")).await.expect(503);
    assert!(late["message"].as_str().unwrap().contains("MAX_WAIT_TIME"), "{late}");
    wait_until_stored(&gavel, &[]).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, PostgreSQL and Redis"]
async fn a_run_whose_server_dies_is_left_to_expire() {
    let mut gavel = with_one_slot(Deployment::Split).set("MAX_WAIT_TIME", "100").start().await;
    let _waiting = start_sleeping(&gavel).await;
    wait_until_stored(&gavel, &[2]).await;
    gavel.restart_server().await;
    let mut database =
        PgConnection::connect(&gavel.database.as_ref().unwrap().url()).await.unwrap();
    let lifetime =
        sqlx::query_scalar("SELECT (expires_at - created_at + 500) / 1000 FROM gavel.submissions");
    let seconds: i64 = lifetime.fetch_one(&mut database).await.unwrap();
    assert_eq!(seconds, 160);
}
