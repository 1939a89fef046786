//! What the probes and the metrics say, and to whom.

use std::net::TcpListener;
use std::time::Duration;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use crate::scrape::{Scrape, monitor_of};
use crate::support::{Answer, Deployment, Listener, Response, Setup};
use crate::{bash, watched};

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_submissions_way_is_counted() {
    let gavel = watched(Deployment::Single).start().await;
    let before = Scrape::of(&gavel).await;
    gavel.run(bash("sleep 0.3")).await;
    gavel.run(bash("exit 1")).await;
    gavel.run(json!({ "language_id": 50, "source_code": "not C" })).await;

    let after = Scrape::once(&gavel, "gavel_worker_slots_busy", 0.).await;
    after.expect(&[
        ("gavel_submissions_total", 3.),
        ("gavel_queued_seconds_count", 3.),
        (r#"gavel_http_responses_total{code="201"}"#, 3.),
        (r#"gavel_verdicts_total{language="bash",verdict="accepted"}"#, 1.),
        (r#"gavel_verdicts_total{language="bash",verdict="runtime_error"}"#, 1.),
        (r#"gavel_verdicts_total{language="c",verdict="compile_error"}"#, 1.),
        (r#"gavel_verdicts_total{language="c",verdict="internal_error"}"#, 0.),
        (r#"gavel_worker_slots{sandbox="cgroup"}"#, 2.),
        (r#"gavel_workers{sandbox="cgroup"}"#, 1.),
    ]);
    let growth = |series| after.get(series).unwrap() - before.get(series).unwrap();
    assert_eq!(growth(r#"gavel_build_seconds_count{language="c"}"#), 1.);
    assert_eq!(growth(r#"gavel_run_seconds_count{language="c"}"#), 0.);
    assert_eq!(growth(r#"gavel_run_seconds_count{language="bash"}"#), 2.);
    assert!(growth(r#"gavel_run_seconds_sum{language="bash"}"#) >= 0.3);
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_restart_hits_the_toolchain_cache() {
    let lookups =
        |result| format!(r#"gavel_cache_lookups_total{{cache="toolchains",result="{result}"}}"#);
    let mut gavel = watched(Deployment::Single).start().await;
    Scrape::of(&gavel).await.expect(&[(&lookups("miss"), 2.)]);
    gavel.restart_server().await;
    Scrape::of(&gavel).await.expect(&[(&lookups("hit"), 2.)]);
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, PostgreSQL and Redis"]
async fn the_queue_and_the_slots_are_shown_on_both_stores() {
    for deployment in [Deployment::Single, Deployment::Split] {
        let gavel = watched(deployment).set("COUNT", "1").set("MAX_WALL_TIME_LIMIT", "600");
        let gavel = gavel.set("WALL_TIME_LIMIT", "600").start().await;
        let running = gavel.submit(bash("sleep 600")).await;
        gavel.wait_for_status(&running, 2).await;
        gavel.submit(bash("true")).await;
        gavel.submit(bash("true")).await;
        tokio::time::sleep(Duration::from_millis(200)).await;

        let scrape = Scrape::of(&gavel).await;
        scrape.expect(&[("gavel_queue_length", 2.), ("gavel_slots", 1.), ("gavel_slots_busy", 1.)]);
        assert!(scrape.get("gavel_queue_oldest_wait_seconds").unwrap() >= 0.2);

        let cancel = gavel.request(Method::POST, &format!("/submissions/{running}/cancel"));
        assert_eq!(Response::of(cancel).await.unwrap().status, 200);
        let scrape = Scrape::once(&gavel, "gavel_queue_length", 0.).await;
        scrape.expect(&[("gavel_queue_oldest_wait_seconds", 0.)]);
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn failed_callbacks_are_counted() {
    let tries = |result| format!(r#"gavel_callback_tries_total{{result="{result}"}}"#);
    let gavel = watched(Deployment::Single).set("CALLBACKS_MAX_TRIES", "2").start().await;
    let (good, bad) =
        (Listener::start().await, Listener::answering(|_, _| Answer::Status(500)).await);
    for listener in [&good, &bad] {
        let url = listener.url("/");
        gavel.run(json!({ "language_id": 46, "source_code": ":", "callback_url": url })).await;
    }
    let scrape = Scrape::once(&gavel, "gavel_callbacks_pending", 0.).await;
    scrape.expect(&[(&tries("delivered"), 1.), (&tries("failed"), 1.), (&tries("given_up"), 1.)]);
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, PostgreSQL and Redis"]
async fn a_worker_reports_on_itself_and_counts_the_jobs_of_a_dead_one() {
    let mut gavel = watched(Deployment::Split).start().await;
    let token = gavel.submit(bash("sleep 5")).await;
    let first = monitor_of(&mut gavel.workers[0]).await;
    first.get("/readyz").await.expect(200);
    let scrape = Scrape::once(&first, "gavel_worker_slots_busy", 1.).await;
    assert_eq!(scrape.get("gavel_queue_length"), None);
    assert_eq!(first.get("/languages").await.status, 404);

    // Kubernetes would kill a draining worker that failed its probe.
    gavel.workers[0].signal(Signal::TERM);
    gavel.workers[0].wait_for_log("draining").await;
    first.get("/healthz").await.expect(200);

    gavel.workers[0].restart();
    let second = monitor_of(&mut gavel.workers[0]).await;
    gavel.result(&token).await;
    Scrape::of(&second).await.expect(&[(r#"gavel_retries_total{cause="worker_lost"}"#, 1.)]);
}

#[tokio::test]
async fn only_the_apis_own_address_asks_for_the_token() {
    let setup = watched(Deployment::Single).set("COUNT", "0").set("AUTHN_TOKEN", "key");
    let mut gavel = setup.start_cold().await;
    assert_eq!(gavel.get("/metrics").await.status, 401);
    assert_eq!(gavel.get("/metrics?X-Auth-Token=wrong").await.status, 401);
    assert_eq!(gavel.get("/metrics?X-Auth-Token=key").await.status, 200);
    Scrape::of(&gavel.with_header("X-Auth-Token", "key")).await;

    let scrape = Scrape::of(&monitor_of(&mut gavel.server).await).await;
    scrape.expect(&[(r#"gavel_http_responses_total{code="401"}"#, 2.), ("gavel_slots", 0.)]);
}

#[tokio::test]
async fn services_that_never_answer_are_shown_as_down() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let setup = watched(Deployment::Split).workers(0);
    let setup = setup.set("DATABASE_URL", format!("postgres://gavel@{address}/gavel"));
    let mut gavel = setup.set("REDIS_URL", format!("redis://{address}")).start_cold().await;

    let monitor = monitor_of(&mut gavel.server).await;
    let scrape = Scrape::of(&monitor).await;
    scrape.expect(&[
        (r#"gavel_service_up{service="queue"}"#, 0.),
        (r#"gavel_service_up{service="store"}"#, 0.),
    ]);
    assert_eq!(scrape.get("gavel_queue_length"), None);
    monitor.get("/healthz").await.expect(200);
    monitor.get("/readyz").await.error(503);
}

#[tokio::test]
async fn nothing_that_a_caller_sends_becomes_a_label() {
    let gavel = Setup::new(Deployment::Single).set("COUNT", "0").start_cold().await;
    gavel.get("/marker").await;
    gavel.get("/submissions/marker?fields=marker").await;
    gavel.post("/submissions", &json!({ "language_id": "marker", "source_code": "marker" })).await;
    Response::of(gavel.request(Method::from_bytes(b"marker").unwrap(), "/")).await.unwrap();
    let scrape = Scrape::of(&gavel).await;
    assert!(scrape.0.contains("gavel_http_responses_total") && !scrape.0.contains("marker"));
}

#[test]
fn a_taken_metrics_port_stops_start_up() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let setup = Setup::new(Deployment::Single).set("COUNT", "0");
    let setup = setup.set("METRICS_LISTEN", taken.local_addr().unwrap().to_string());
    let output = setup.launch("gavel", &[]).command().output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("choose another with METRICS_LISTEN"));
}
