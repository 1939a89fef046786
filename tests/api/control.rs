//! Repeating, cancelling, forgetting and waiting for submissions.

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Client, Deployment, Setup, eventually};
use crate::{bash, in_both_deployments, stored, with, without_worker};

in_both_deployments!(
    a_repeated_key_runs_nothing_again,
    cancelling_frees_the_slot_and_answers_waiters,
    an_unkept_submission_is_gone_once_answered,
    a_drain_answers_waiting_requests,
);

const UNKNOWN: &str = "00000000-0000-4000-8000-000000000000";

/// Runs until it is killed.
fn endless() -> Value {
    with(bash("sleep 600"), json!({ "wall_time_limit": 600 }))
}

async fn cancel(client: &Client, token: &str) -> Value {
    client
        .post(&format!("/submissions/{token}/cancel?fields=status_id,verdict"), &json!({}))
        .await
        .expect(200)
}

async fn wait_until_stored(client: &Client, count: u32) {
    eventually("a submission", async || (stored(client).await == count).then_some(())).await;
}

async fn a_repeated_key_runs_nothing_again(deployment: Deployment) {
    let gavel = Setup::new(deployment).set("AUTHN_TOKEN", "one two").start().await;
    let keyed =
        |token, key| gavel.with_header("X-Auth-Token", token).with_header("Idempotency-Key", key);
    let (client, program) = (keyed("one", "a"), bash("echo $RANDOM$RANDOM"));

    let tokens = join_all((0..8).map(|_| client.submit(program.clone()))).await;
    assert!(tokens.iter().all(|token| *token == tokens[0]), "{tokens:?}");
    let awaited = client.run(program.clone()).await;
    assert_eq!((&awaited["token"], &awaited["verdict"]), (&json!(tokens[0]), &json!("accepted")));
    assert!(
        client
            .post("/submissions", &bash("echo other"))
            .await
            .error(409)
            .contains("Idempotency-Key")
    );
    assert_eq!(stored(&client).await, 1);
    assert_ne!(keyed("two", "a").submit(program.clone()).await, tokens[0]);

    let batch = json!({ "submissions": [program, bash(""), bash("true")] });
    assert_eq!(client.post("/submissions/batch", &batch).await.status, 409);
    let first = keyed("one", "b").post("/submissions/batch", &batch).await.expect(201);
    assert_eq!(keyed("one", "b").post("/submissions/batch", &batch).await.expect(201), first);
    assert_eq!(stored(&client).await, 4);

    let long =
        gavel.with_header("X-Auth-Token", "one").with_header("Idempotency-Key", &"k".repeat(256));
    assert!(long.post("/submissions", &program).await.error(400).contains("255"));
}

async fn cancelling_frees_the_slot_and_answers_waiters(deployment: Deployment) {
    let gavel =
        Setup::new(deployment).set("COUNT", "1").set("MAX_WALL_TIME_LIMIT", "600").start().await;
    let running = gavel.submit(endless()).await;
    gavel.wait_for_status(&running, 2).await;
    let queued = gavel.submit(endless()).await;

    let cancelled = json!({ "status_id": 13, "verdict": "cancelled" });
    let path = format!(
        "/submissions/batch?wait=true&fields=status_id,verdict&tokens={running},{UNKNOWN},{queued}"
    );
    let (awaited, ()) = tokio::join!(gavel.get(&path), async {
        assert_eq!(cancel(&gavel, &queued).await, cancelled);
        assert_eq!(cancel(&gavel, &running).await, cancelled);
    });
    assert_eq!(awaited.expect(200)["submissions"], json!([cancelled, null, cancelled]));

    let next = gavel.run(bash("true")).await;
    let unchanged = cancel(&gavel, next["token"].as_str().unwrap()).await;
    assert_eq!(unchanged, json!({ "status_id": 3, "verdict": "accepted" }));
    assert_eq!(gavel.post(&format!("/submissions/{UNKNOWN}/cancel"), &json!({})).await.status, 404);
}

async fn an_unkept_submission_is_gone_once_answered(deployment: Deployment) {
    let gavel = Setup::new(deployment).start().await;
    let unkept = with(bash("echo private"), json!({ "store": false }));
    let result = gavel.run(unkept.clone()).await;
    assert_eq!(result["stdout"], "private\n");
    assert_eq!(
        gavel.get(&format!("/submissions/{}", result["token"].as_str().unwrap())).await.status,
        404
    );
    assert!(gavel.post("/submissions", &unkept).await.expect(422)["store"][0].is_string());
    assert_eq!(stored(&gavel).await, 0);
}

async fn a_drain_answers_waiting_requests(deployment: Deployment) {
    let mut gavel = Setup::new(deployment).set("COUNT", "1").start().await;
    let client = gavel.client.clone();
    // With one slot, the second is still queued when the signal comes.
    let waits = join_all(["sleep 2; echo 0", "sleep 2; echo 1"].map(|it| client.run(bash(it))));
    let (results, ()) = tokio::join!(waits, async {
        wait_until_stored(&client, 2).await;
        gavel.server.signal(Signal::TERM);
    });
    assert_eq!([&results[0]["stdout"], &results[1]["stdout"]], ["0\n", "1\n"]);
    assert!(gavel.server.exit().await.success());
    assert!(client.try_post("/submissions", &bash("true")).await.is_err());
}

#[tokio::test]
async fn a_second_signal_answers_waiting_requests_with_their_tokens() {
    let mut gavel = without_worker().start_cold().await;
    let client = gavel.client.clone();
    let (result, ()) = tokio::join!(client.run(bash("true")), async {
        wait_until_stored(&client, 1).await;
        gavel.server.signal(Signal::TERM);
        gavel.server.wait_for_log("draining").await;
        gavel.server.signal(Signal::INT);
    });
    assert!(gavel.server.exit().await.success());

    gavel.restart_server().await;
    assert_eq!(gavel.wait_for_status(result["token"].as_str().unwrap(), 1).await, result);
}

#[tokio::test]
async fn a_wait_that_runs_out_gives_the_state_so_far() {
    let gavel = without_worker().set("MAX_WAIT_TIME", "1").start_cold().await;
    let result = gavel.run(bash("true")).await;
    assert_eq!((&result["status_id"], &result["verdict"]), (&json!(1), &Value::Null));
    let path =
        format!("/submissions/{}?wait=true&fields=status_id", result["token"].as_str().unwrap());
    assert_eq!(gavel.get(&path).await.expect(200), json!({ "status_id": 1 }));

    assert_eq!(gavel.run(with(bash("true"), json!({ "store": false }))).await["status_id"], 1);
    assert_eq!(stored(&gavel).await, 1);
    assert_eq!(gavel.get("/workers").await.expect(200)[0]["size"], 1);
}
