//! Far more work than there are slots.

use std::time::Instant;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use crate::rig::*;
use crate::support::{Deployment, eventually};

async fn a_thousand_waiting_requests_are_all_accepted(deployment: Deployment) {
    raise_open_file_limit();
    // Gavel starts with the usual soft limit on open files, which a thousand connections would pass.
    let setup = setup(deployment).wrapper(&["prlimit", "--nofile=1024:"]);
    let gavel = setup.start().await;
    let threads = || process_status(gavel.server.id(), "Threads").unwrap();
    let (started, idle_threads) = (Instant::now(), threads());

    let flood = join_all((0..1000).map(|number| {
        let source = format!("echo {number}");
        gavel.run(json!({ "language_id": BASH, "source_code": source, "expected_output": number.to_string() }))
    }));
    let (mut most_threads, mut most_waiting) = (0, 0);
    let watching = async {
        loop {
            most_threads = most_threads.max(threads());
            let workers = gavel.get("/workers").await.expect(200);
            most_waiting = most_waiting.max(workers[0]["size"].as_u64().unwrap_or(0));
            pause(0.1).await;
        }
    };
    let results = tokio::select! {
        results = flood => results,
        never = watching => never,
    };
    for (number, result) in results.iter().enumerate() {
        assert_printed(result, &format!("{number}\n"));
    }
    println!(
        "{deployment:?}: answered in {:.1?}; up to {most_waiting} queued; \
         {idle_threads} threads idle and {most_threads} at most",
        started.elapsed()
    );
    assert!(most_threads < idle_threads + 20);
    if let Some(database) = &gavel.database {
        let sql = "SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = 'gavel'";
        assert!((2..=20).contains(&count(&database.url(), sql).await));
    }
}

/// The other caller's job must start before all but a few of the flood's, and a batch that does
/// not fit the queue must leave no trace in it.
async fn a_flood_delays_nobody_else_and_stops_at_the_cap(deployment: Deployment) {
    let gavel = setup(deployment)
        .set("AUTHN_TOKEN", "flooder other")
        .set("MAX_SUBMISSION_BATCH_SIZE", "500")
        .set("MAX_QUEUE_SIZE", "5010")
        .start()
        .await;
    let [flooder, other] = ["flooder", "other"].map(|key| gavel.with_header("X-Auth-Token", key));
    let blockers = [
        start_running(&flooder, bash("sleep 290")).await,
        start_running(&flooder, bash("sleep 290")).await,
    ];
    for _ in 0..10 {
        submit_batch(&flooder, vec![bash("sleep 290"); 500]).await;
    }
    let too_many = json!({ "submissions": vec![bash("echo"); 11] });
    let refused = flooder.post("/submissions/batch", &too_many).await;
    assert_eq!(refused.error(503), "queue is full");
    assert!(refused.header("Retry-After").is_some());
    assert_eq!(flooder.get("/workers").await.expect(200)[0]["size"], 5000);

    // No job of the flood's ever ends, so the other's runs only if it is one of the next two.
    let token = other.submit(bash("echo served")).await;
    for blocker in blockers {
        flooder.post(&format!("/submissions/{blocker}/cancel"), &json!({})).await.expect(200);
    }
    assert_printed(&other.result(&token).await, "served\n");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn one_process_answers_a_thousand_waiting_requests() {
    a_thousand_waiting_requests_are_all_accepted(Deployment::Single).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_server_and_a_worker_answer_a_thousand_waiting_requests() {
    a_thousand_waiting_requests_are_all_accepted(Deployment::Split).await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn callers_take_turns_in_one_process() {
    a_flood_delays_nobody_else_and_stops_at_the_cap(Deployment::Single).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn callers_take_turns_through_redis() {
    a_flood_delays_nobody_else_and_stops_at_the_cap(Deployment::Split).await;
}

async fn memory_is_given_back_after_large_requests(deployment: Deployment) {
    let gavel = setup(deployment).start().await;
    assert_printed(&gavel.run(bash("echo")).await, "\n");
    let resident_kb = || -> u64 {
        let processes = gavel.workers.iter().chain([&gavel.server]);
        processes.map(|process| process_status(process.id(), "RssAnon").unwrap()).sum()
    };
    let before = resident_kb();
    let large = with(bash("wc -c"), "stdin", "x".repeat(12 << 20));
    for _ in 0..3 {
        let reply = gavel.post("/submissions?wait=true", &large).await.expect(201);
        assert_eq!(reply["stdout"], "12582912\n");
    }
    eventually("memory to be given back", async || {
        gavel.run(bash("echo")).await;
        (resident_kb() < before + 11_000).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn one_process_gives_memory_back_after_large_requests() {
    memory_is_given_back_after_large_requests(Deployment::Single).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_server_and_a_worker_give_memory_back_after_large_requests() {
    memory_is_given_back_after_large_requests(Deployment::Split).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn an_idle_database_connection_keeps_no_large_row() {
    let gavel = setup(Deployment::Split).workers(0).start_cold().await;
    let resident_kb = || process_status(gavel.server.id(), "RssAnon").unwrap();
    let before = resident_kb();
    let token = gavel.submit(with(bash(":"), "stdin", "x".repeat(12 << 20))).await;
    let reading = gavel.request(Method::GET, &format!("/submissions/{token}?fields=stdin"));
    assert_eq!(reading.send().await.unwrap().status(), 200);
    eventually("the row to be freed", async || (resident_kb() < before + 8000).then_some(())).await;
}
