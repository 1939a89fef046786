//! Starts two servers for the tests in `tests/pages`, which drive Chromium.

use std::path::Path;
use std::process::Command;

use reqwest::Method;

use crate::support::{Client, Deployment, Response, Setup, output_of};

#[tokio::test]
#[ignore = "needs a sandbox, Python, GCC, PostgreSQL, Redis, Node.js and Chromium"]
async fn the_pages_work_in_chromium() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    output_of(&mut Command::new(repository.join("scripts/install-javascript-tools")));
    let working = Setup::new(Deployment::Single)
        .set("WORKER_LANGUAGES", "bash c python")
        .set("AUTHN_HEADER", "X-Key")
        .set("AUTHN_TOKEN", "sésame?>")
        .set("AUTHZ_TOKEN", "the-operator")
        .set("MAX_LIVE_RUNS", "1")
        .set("PISTON_RUN_CPU_TIME", "15000")
        .set("PISTON_COMPILE_TIMEOUT", "120000")
        .set("WALL_TIME_LIMIT", "20");
    let closed = Setup::new(Deployment::Split)
        .workers(0)
        .set("MAINTENANCE_MODE", "true")
        .set("MAINTENANCE_MESSAGE", "Back at <b>noon</b>.")
        .set("USE_DOCS_AS_HOMEPAGE", "true");
    let (working, closed) = tokio::join!(working.start(), closed.start_cold());
    only_the_data_needs_a_token_and_assets_are_cached(&working).await;

    let output = Command::new("node")
        .args(["--test-reporter=spec", "tests/pages/main.mjs"])
        .envs([("WORKING_SERVER", &working.url), ("CLOSED_SERVER", &closed.url)])
        .current_dir(repository)
        .output()
        .unwrap();
    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

async fn only_the_data_needs_a_token_and_assets_are_cached(server: &Client) {
    for path in ["/pages/languages.json", "/pages/status.json"] {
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
