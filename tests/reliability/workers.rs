//! Several workers behind several servers.

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{Client, Deployment, Listener, eventually};

const PYTHON: u32 = 71;

fn python() -> Value {
    json!({
        "language_id": PYTHON,
        "source_code": "print(int(input()) * 2)",
        "stdin": "21",
        "expected_output": "42",
    })
}

async fn wait_for_languages(client: &Client, expected: &[u32]) {
    let listed = async || {
        let languages = client.get("/languages").await.expect(200);
        let has = |id: &u32| languages.as_array().unwrap().iter().any(|it| it["id"] == *id);
        ([BASH, PYTHON].into_iter().filter(has).collect::<Vec<_>>() == expected).then_some(())
    };
    eventually(&format!("/languages to list {expected:?}"), listed).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis, a sandbox and Python"]
async fn two_workers_serve_all_four_ways_of_use_and_both_take_jobs() {
    let setup = setup(Deployment::Split).set("WORKER_LANGUAGES", "bash python").set("COUNT", "1");
    let (gavel, receiver) = (setup.workers(2).start().await, Listener::start().await);

    assert_printed(&gavel.result(&gavel.submit(python()).await).await, "42\n");
    assert_printed(&gavel.run(python()).await, "42\n");
    let tokens = submit_batch(&gavel, vec![python(); 20]).await.join(",");
    let batch = gavel.get(&format!("/submissions/batch?wait=true&fields=*&tokens={tokens}")).await;
    let results = batch.expect(200)["submissions"].as_array().unwrap().clone();
    assert_eq!(results.len(), 20);
    results.iter().for_each(|result| assert_printed(result, "42\n"));
    gavel.submit(with(python(), "callback_url", receiver.url("/"))).await;
    assert_eq!(receiver.wait_for(1).await[0].json()["status"]["id"], 3);

    start_running(&gavel, bash("sleep 200")).await;
    start_running(&gavel, bash("sleep 200")).await;
    let url = gavel.database.as_ref().unwrap().url();
    assert_eq!(count(&url, "SELECT count(DISTINCT worker) FROM gavel.jobs").await, 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis, a sandbox and Python"]
async fn each_worker_is_handed_only_what_it_can_run_and_its_languages_outlast_it() {
    let mut gavel = setup(Deployment::Split).workers(0).start_cold().await;
    let early = gavel.submit(python()).await;
    gavel.add_worker();
    wait_for_languages(&gavel, &[BASH]).await;
    assert_printed(&gavel.run(bash("echo passed")).await, "passed\n");
    assert_eq!(status(&gavel, &early).await, 1);
    assert_eq!(gavel.post("/submissions", &python()).await.status, 422);

    let mut launch = gavel.setup.launch("gavel-worker", &[]);
    launch.settings.insert("WORKER_LANGUAGES".to_owned(), "python".to_owned());
    gavel.workers.push(launch.spawn());
    assert_printed(&gavel.result(&early).await, "42\n");
    wait_for_languages(&gavel, &[BASH, PYTHON]).await;
    let mixed = (0..10).flat_map(|_| [python(), bash("echo 42")]).collect();
    for token in submit_batch(&gavel, mixed).await {
        assert_printed(&gavel.result(&token).await, "42\n");
    }
    assert!(gavel.workers.iter().all(|worker| !worker.log().contains("tried again")));

    gavel.workers.clear();
    gavel.restart_server().await;
    wait_for_languages(&gavel, &[BASH, PYTHON]).await;
    assert_eq!(gavel.post("/submissions", &with(python(), "language_id", 60)).await.status, 422);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_cancel_at_one_server_frees_the_slot_answers_the_other_and_calls_back() {
    let gavel = setup(Deployment::Split).set("COUNT", "1").start().await;
    let ((_process, other), receiver) = (gavel.another_server().await, Listener::start().await);
    let token =
        start_running(&gavel, with(bash("sleep 290"), "callback_url", receiver.url("/"))).await;
    let wait = format!("/submissions/{token}?wait=true&fields=verdict");
    let cancelling = async {
        pause(0.5).await;
        gavel.post(&format!("/submissions/{token}/cancel"), &json!({})).await.expect(200)
    };
    let (waited, _) = tokio::join!(other.get(&wait), cancelling);
    assert_eq!(waited.expect(200)["verdict"], "cancelled");
    assert_eq!(receiver.wait_for(1).await[0].json()["status"]["id"], 13);
    assert_printed(&other.run(bash("echo free")).await, "free\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn retention_removes_what_is_old_and_nothing_else() {
    let gavel = with_short_lease(setup(Deployment::Split)).set("RETENTION_DAYS", "7").start().await;
    let url = gavel.database.as_ref().unwrap().url();
    let age = async |days: u32| {
        let sql = format!(
            "UPDATE gavel.submissions SET created_at = created_at - {days} * 86400000::bigint;
             UPDATE gavel.results SET finished_at = finished_at - {days} * 86400000::bigint"
        );
        execute(&url, &sql).await;
    };
    let old = tokens_in(&gavel.run(bash("echo")).await).remove(0);
    let unfinished = start_running(&gavel, bash("sleep 200")).await;
    age(2).await;
    let recent = tokens_in(&gavel.run(bash("echo")).await).remove(0);
    age(6).await;

    let path = format!("/submissions/{old}");
    eventually("its removal", async || (gavel.get(&path).await.status == 404).then_some(())).await;
    assert_eq!([status(&gavel, &unfinished).await, status(&gavel, &recent).await], [2, 3]);
}
