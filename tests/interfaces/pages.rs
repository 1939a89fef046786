//! Starts the servers for the tests in `tests/pages`, which drive Chromium.

use std::path::Path;
use std::process::Command;

use reqwest::Method;
use tokio::net::TcpSocket;

use crate::support::{Client, Deployment, Gavel, Response, Scratch, Setup, output_of};

#[tokio::test]
#[ignore = "needs a sandbox, Python, GCC, Node.js and Chromium"]
async fn the_playground_keeps_and_shares_work() {
    let working = working(Deployment::Single).start().await;
    only_the_data_needs_a_token_and_assets_are_cached(&working).await;
    drive(&["editing", "keeping", "opening", "problems"], &[("WORKING_SERVER", &working)]);
}

#[tokio::test]
#[ignore = "needs a sandbox, Python, GCC, Node.js and Chromium"]
async fn the_playground_runs_and_judges() {
    let working = working(Deployment::Single).start().await;
    drive(&["running", "judging", "outages"], &[("WORKING_SERVER", &working)]);
}

#[tokio::test]
#[ignore = "needs a sandbox, Python, PostgreSQL, Redis, Node.js and Chromium"]
async fn the_status_page_and_the_docs_tell_of_the_server() {
    let working = working(Deployment::Split).set("WORKER_LANGUAGES", "bash python").workers(2);
    let idle = Setup::new(Deployment::Split).workers(0);
    let (working, idle) = tokio::join!(working.start(), idle.start_cold());

    // A port that is bound and does not listen refuses connections, as a Redis that is down does.
    let no_redis = TcpSocket::new_v4().unwrap();
    no_redis.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let beside = |other: &Gavel| {
        let database = other.database.as_ref().unwrap().url();
        Setup::new(Deployment::Split).workers(0).set("DATABASE_URL", database)
    };
    let cut = beside(&working)
        .set("REDIS_URL", format!("redis://{}", no_redis.local_addr().unwrap()))
        .set("AUTHZ_TOKEN", "the-operator");
    let closed = beside(&idle)
        .set("MAINTENANCE_MODE", "true")
        .set("MAINTENANCE_MESSAGE", "Back at <b>noon</b>.")
        .set("USE_DOCS_AS_HOMEPAGE", "true");
    let (cut, closed) = tokio::join!(cut.start_cold(), closed.start_cold());
    drive(
        // A tenant's key closes every server on its database, so those tests come last.
        &["status", "access", "docs", "tenants"],
        &[
            ("WORKING_SERVER", &working),
            ("IDLE_SERVER", &idle),
            ("CUT_SERVER", &cut),
            ("CLOSED_SERVER", &closed),
        ],
    );
}

#[tokio::test]
#[ignore = "needs a sandbox, Python, Node.js and Chromium"]
async fn the_manuals_scripts_make_live_runs() {
    let open = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "python");
    let locked = Setup::new(Deployment::Single).set("COUNT", "0").set("AUTHN_TOKEN", "secret");
    let (open, locked) = tokio::join!(open.start(), locked.start_cold());
    drive(&["manual"], &[("WORKING_SERVER", &open), ("LOCKED_SERVER", &locked)]);
}

/// No program comes near these limits, however busy the machine. One that must not end waits for
/// its test to end it.
fn working(deployment: Deployment) -> Setup {
    let wall_limits = ["WALL_TIME_LIMIT", "MAX_WALL_TIME_LIMIT", "MAX_PROBLEM_WALL_TIME_LIMIT"];
    (wall_limits.iter().fold(Setup::new(deployment), |setup, key| setup.set(key, "3000")))
        .set("CPU_TIME_LIMIT", "60")
        .set("MAX_CPU_TIME_LIMIT", "300")
        .set("PISTON_COMPILE_CPU_TIME", "300000")
        .set("PISTON_COMPILE_TIMEOUT", "3000000")
        .set("WORKER_LANGUAGES", "bash c python 89")
        .set("AUTHN_HEADER", "X-Key")
        .set("AUTHN_TOKEN", "sésame?>")
        .set("AUTHZ_TOKEN", "the-operator")
        .set("MAX_LIVE_RUNS", "1")
}

/// Runs these files of `tests/pages`, which find each server's address in its variable.
fn drive(files: &[&str], servers: &[(&str, &Client)]) {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let installing = Scratch::lock("javascript-tools");
    output_of(&mut Command::new(repository.join("scripts/install-javascript-tools")));
    drop(installing);
    let output = Command::new("node")
        .args(["--test-reporter=spec", "tests/pages/main.mjs"])
        .args(files)
        .envs(servers.iter().map(|(name, server)| (name, &server.url)))
        .current_dir(repository)
        .output()
        .unwrap();
    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

async fn only_the_data_needs_a_token_and_assets_are_cached(server: &Client) {
    for path in ["/pages/languages.json", "/pages/status.json", "/pages/submissions/any"] {
        server.get(path).await.error(401);
    }
    server.get("/pages/shared/none.js").await.error(404);

    let path = "/pages/shared/api.js";
    let first = server.get(path).await;
    for (tag, status) in [(first.header("ETag").unwrap(), 304), ("\"older\"", 200)] {
        let again = server.request(Method::GET, path).header("If-None-Match", tag);
        assert_eq!(Response::of(again).await.unwrap().status, status);
    }
}
