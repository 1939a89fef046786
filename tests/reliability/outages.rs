//! PostgreSQL or Redis is down, empty or silent.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};

use crate::rig::*;
use crate::support::{Deployment, Gavel, Setup, eventually};

fn on(postgres_port: u16, redis_port: u16) -> Setup {
    setup(Deployment::Split)
        .set("DATABASE_URL", Postgres::url_at(postgres_port))
        .set("REDIS_URL", Redis::url_at(redis_port))
}

async fn ready(gavel: &Gavel) {
    let is_ready = async || (gavel.get("/readyz").await.status == 200).then_some(());
    eventually("the server to reconnect", is_ready).await;
}

/// Many more requests than there are connections, so that time-outs in turn would add up.
async fn assert_quickly_refused(gavel: &Gavel) {
    let (started, submission) = (Instant::now(), bash("echo"));
    for reply in join_all((0..100).map(|_| gavel.post("/submissions", &submission))).await {
        reply.error(503);
    }
    println!("100 refusals in {:.1?}", started.elapsed());
    assert!(started.elapsed() < Duration::from_secs(30));
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn submissions_are_taken_while_redis_is_down_and_run_when_it_is_back() {
    let (postgres, mut redis) = (Postgres::start().await, Redis::start().await);
    let gavel = with_short_lease(on(postgres.port, redis.port)).start().await;
    let waiting = gavel.run(bash("sleep 3; echo waited"));
    let outage = async {
        let running = "SELECT count(*) FROM gavel.jobs WHERE worker IS NOT NULL";
        eventually("a run", async || (count(&postgres.url(), running).await == 1).then_some(()))
            .await;
        redis.kill();
        gavel.submit(bash("echo queued")).await
    };
    let (waited, token) = tokio::join!(waiting, outage);
    assert_printed(&waited, "waited\n");
    assert_eq!(status(&gavel, &token).await, 1);

    redis.start_again().await;
    assert_printed(&gavel.result(&token).await, "queued\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn emptying_redis_loses_nothing() {
    let (postgres, redis) = (Postgres::start().await, Redis::start().await);
    let mut gavel = with_short_lease(on(postgres.port, redis.port)).workers(0).start_cold().await;
    let tokens = submit_batch(&gavel, vec![bash("echo kept"); 20]).await;
    redis.run("FLUSHALL").await;
    gavel.add_worker();
    for token in tokens {
        assert_printed(&gavel.result(&token).await, "kept\n");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn results_are_held_through_an_outage_longer_than_a_lease_and_nothing_runs_twice() {
    let (mut postgres, redis) = (Postgres::start().await, Redis::start().await);
    let gavel = with_short_lease(on(postgres.port, redis.port)).workers(3).start().await;
    let mut jobs = Vec::new();
    // One job ends during the outage. The other runs on until its lease could have been ended.
    for seconds in [3, 3 * SHORT_LEASE.as_secs()] {
        let token = start_running(&gavel, bash(&format!("sleep {seconds}; echo held"))).await;
        jobs.push(gavel.wait_for_status(&token, 2).await);
    }
    postgres.stop().await;
    assert_quickly_refused(&gavel).await;
    let token = jobs[0]["token"].as_str().unwrap();
    gavel.get(&format!("/submissions/{token}")).await.error(503);
    pause(SHORT_LEASE.as_secs_f64() + 1.0).await;

    postgres.start_again().await;
    for job in &jobs {
        let result = gavel.result(job["token"].as_str().unwrap()).await;
        assert_printed(&result, "held\n");
        assert_eq!(result["started_at"], job["started_at"]);
    }
    assert!(gavel.workers.iter().all(|worker| !worker.log().contains("queued again")));
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn a_request_that_waits_is_told_no_token_that_a_crash_could_lose() {
    let (postgres, redis) = (Postgres::start().await, Redis::start().await);
    let setup = on(postgres.port, redis.port).set("MAX_WAIT_TIME", "2");
    let (gavel, url) = (setup.workers(0).start_cold().await, postgres.url());
    // While it stands still, only the commits that wait for the disk reach it.
    let find = "SELECT pid::bigint FROM pg_stat_activity WHERE backend_type = 'walwriter'";
    let log_writer = Pid::from_raw(count(&url, find).await.try_into().unwrap()).unwrap();
    kill_process(log_writer, Signal::STOP).unwrap();

    let submission = bash("echo");
    let told = gavel.post("/submissions?wait=true", &submission).await.expect(201);
    let crash = async {
        let stored = async || count(&url, "SELECT count(*) FROM gavel.jobs").await == 2;
        eventually("the second insert", async || stored().await.then_some(())).await;
        // PostgreSQL takes this for a crash, and starts afresh.
        kill_process(log_writer, Signal::KILL).unwrap();
    };
    let (cut_off, ()) = tokio::join!(gavel.post("/submissions?wait=true", &submission), crash);

    ready(&gavel).await;
    let mut tokens = tokens_in(&told);
    if cut_off.status != 503 {
        tokens.extend(tokens_in(&cut_off.expect(201)));
    }
    for token in tokens {
        assert_eq!(status(&gavel, &token).await, 1);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn services_that_go_silent_hold_no_request_for_long() {
    let (postgres, redis) = (Postgres::start().await, Redis::start().await);
    let (to_postgres, to_redis) = (Proxy::to(postgres.port).await, Proxy::to(redis.port).await);
    let gavel = on(to_postgres.port, to_redis.port).start().await;

    to_redis.hold_replies();
    let token = gavel.submit(bash("echo heard")).await;
    to_redis.cut().await;
    assert_printed(&gavel.result(&token).await, "heard\n");

    to_postgres.hold_replies();
    assert_quickly_refused(&gavel).await;
    to_postgres.cut().await;
    ready(&gavel).await;
    assert_printed(&gavel.run(bash("echo again")).await, "again\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn everything_may_start_before_the_services_do() {
    let (mut postgres, mut redis) = (Postgres::start().await, Redis::start().await);
    postgres.stop().await;
    redis.kill();
    let mut gavel = on(postgres.port, redis.port).workers(2).start_cold().await;
    for worker in &mut gavel.workers {
        worker.wait_for_log("Sandbox").await;
    }
    assert_eq!(gavel.get("/healthz").await.status, 200);
    assert_quickly_refused(&gavel).await;

    postgres.start_again().await;
    let token = gavel.submit(bash("echo first")).await;
    redis.start_again().await;
    assert_printed(&gavel.result(&token).await, "first\n");
    wait_for_slots(&gavel, 4).await;
}
