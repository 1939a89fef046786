//! The services as operators have them: pooled, watched by Sentinels, shared, or unfit for work.

use reqwest::Method;
use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{Deployment, Gavel, Response, Setup, block, eventually};

/// What `gavel doctor` says of one service.
fn diagnosis(setup: &Setup, service: &str) -> (String, String) {
    let output = setup.launch("gavel", &["doctor", "--json"]).command().output().unwrap();
    let diagnosis: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut checks = diagnosis["checks"].as_array().unwrap().iter();
    let check = checks.find(|check| check["name"] == service).unwrap();
    ["status", "detail"].map(|key| check[key].as_str().unwrap().to_owned()).into()
}

async fn assert_start_refused(setup: &Setup, cause: &str) {
    let mut server = setup.launch("gavel-server", &[]).spawn();
    assert!(!server.exit().await.success());
    assert!(server.log().contains(cause) && !server.log().contains("hunter2"), "{}", server.log());
}

/// Waits until `/readyz` and the metrics agree on which of the store and the queue are up.
async fn wait_until_up(gavel: &Gavel, store: bool, queue: bool) {
    let line = |service, up| format!("gavel_service_up{{service=\"{service}\"}} {}", u8::from(up));
    eventually("the probes", async || {
        let (metrics, ready) = (gavel.get("/metrics").await.text, gavel.get("/readyz").await);
        let agree = metrics.contains(&line("store", store))
            && metrics.contains(&line("queue", queue))
            && ready.status == if store && queue { 200 } else { 503 };
        agree.then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn probes_fail_for_services_that_answer_but_cannot_work() {
    let (postgres, redis, primary) =
        tokio::join!(Postgres::start(), Redis::start(), Redis::start());
    let setup = setup(Deployment::Split).set("DATABASE_URL", postgres.url());
    let gavel = setup.set("REDIS_URL", redis.url()).workers(0).start_cold().await;
    let assert_fails = |service, cause| {
        let (status, detail) = diagnosis(&gavel.setup, service);
        assert!(status == "failed" && detail.contains(cause), "{status}: {detail}");
    };
    wait_until_up(&gavel, true, true).await;

    for (harm, mend, cause) in [
        (&*format!("REPLICAOF 127.0.0.1 {}", primary.port), "REPLICAOF NO ONE", "replica"),
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "maxmemory"),
        ("ACL SETUSER default -@scripting", "ACL SETUSER default +@all", "permissions"),
    ] {
        redis.run(harm).await;
        wait_until_up(&gavel, true, false).await;
        assert_fails("Redis", cause);
        redis.run(mend).await;
        wait_until_up(&gavel, true, true).await;
    }

    for (read_only, is_up) in [("on", false), ("off", true)] {
        let change = format!("ALTER SYSTEM SET default_transaction_read_only = {read_only}");
        execute(&postgres.url(), &change).await;
        execute(&postgres.url(), "SELECT pg_reload_conf()").await;
        wait_until_up(&gavel, is_up, true).await;
        if !is_up {
            assert_fails("PostgreSQL", "read-only");
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn deployments_whose_databases_have_one_name_share_a_redis() {
    let (ours, theirs, redis) = tokio::join!(Postgres::start(), Postgres::start(), Redis::start());
    let on = |postgres: &Postgres| {
        setup(Deployment::Split).set("DATABASE_URL", postgres.url()).set("REDIS_URL", redis.url())
    };
    let (idle, working) = tokio::join!(on(&ours).workers(0).start_cold(), on(&theirs).start());
    wait_until_up(&idle, true, true).await;
    let token = idle.submit(bash("echo ours")).await;
    // In one queue, the other deployment's worker would take the older job first, and drop it.
    assert_printed(&working.run(bash("echo theirs")).await, "theirs\n");
    let lanes = redis.ask(&["KEYS", "gavel:*:lane:*"]);
    assert_eq!(redis.ask(&["ZRANGE", &lanes, "0", "-1"]), token);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn the_manuals_statement_gives_a_database_other_keys_in_redis() {
    let redis = Redis::start().await;
    let setup = setup(Deployment::Split).set("REDIS_URL", redis.url());
    let mut gavel = setup.workers(0).start_cold().await;
    // Only the lane of Bash is used, so each lane belongs to another id.
    let submit_and_find_lanes = async |gavel: &Gavel, count: usize| {
        wait_until_up(gavel, true, true).await;
        gavel.submit(bash("true")).await;
        let lanes = || redis.ask(&["KEYS", "gavel:*:lane:*"]).lines().count();
        eventually("the lanes", async || (lanes() == count).then_some(())).await;
    };
    submit_and_find_lanes(&gavel, 1).await;

    let statement = block(include_str!("../../docs/services.md"), "sql", "gavel.deployment");
    execute(&gavel.database.as_ref().unwrap().url(), statement).await;
    gavel.restart_server().await;
    submit_and_find_lanes(&gavel, 2).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, PgBouncer, Redis and a sandbox"]
async fn pgbouncer_needs_no_setting() {
    let postgres = Postgres::start().await;
    let pooler = PgBouncer::before(postgres.port).await;
    let url = PgBouncer::url_at(pooler.port);
    let setup = setup(Deployment::Split).set("DATABASE_URL", &url).set("AUTHZ_TOKEN", "setter");
    let gavel = setup.workers(2).start().await;
    let (status, detail) = diagnosis(&gavel.setup, "PostgreSQL");
    assert!(status == "ok" && detail.ends_with("through a pooler"), "{status}: {detail}");

    // An upload is a transaction of several statements, and a large source is sent its own way.
    let problem = json!({ "test_cases": [{ "stdin": "a", "expected_output": "a" }] });
    let upload = gavel.with_header("X-Auth-User", "setter").request(Method::PUT, "/problems/echo");
    Response::of(upload.body(problem.to_string())).await.unwrap().expect(201);
    let runs = (0..24).map(|number| {
        let padding = " ".repeat(number * 20_000);
        let source = format!("cat #{padding}");
        gavel.run(json!({ "language": "bash", "source_code": source, "problem": "echo" }))
    });
    for result in futures_util::future::join_all(runs).await {
        assert_eq!(result["status_id"], 3, "{result}");
    }
    assert!(gavel.workers.iter().chain([&gavel.server]).all(|it| !it.log().contains("database")));

    let wrong = |from, to| {
        let setup = crate::rig::setup(Deployment::Split).set("DATABASE_URL", url.replace(from, to));
        setup.set("REDIS_URL", crate::support::redis_url())
    };
    assert_start_refused(&wrong(PgBouncer::PASSWORD, "hunter2"), "authentication failed").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn a_wrong_name_or_password_for_sentinel_stops_the_start() {
    let (sentinels, database) =
        (Sentinels::start().await, crate::support::Database::create().await);
    for (from, to, cause) in [
        ("/main", "/other", "watches no primary of this name"),
        ("sentinel_password=", "sentinel_password=hunter2", "sentinel_password"),
        ("://:", "://:hunter2", "WRONGPASS"),
    ] {
        let setup = setup(Deployment::Split).set("DATABASE_URL", database.url());
        assert_start_refused(&setup.set("REDIS_URL", sentinels.url().replace(from, to)), cause)
            .await;
    }
}
