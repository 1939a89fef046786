//! The HTTP API, tested through the real binaries.

#![allow(clippy::expect_used, clippy::unwrap_used)]

mod access;
mod clients;
mod command_line;
mod control;
mod input;
mod overload;
mod problems;
mod recording;
mod tenants;
mod ways_of_use;

use gavel_tests as support;

use serde_json::{Value, json};

use crate::support::{bash, in_both_deployments, with};

fn python(source: &str) -> Value {
    json!({ "language_id": 71, "source_code": source })
}

/// A server that stores submissions and runs none, so it needs no sandbox.
fn without_worker() -> support::Setup {
    support::Setup::new(support::Deployment::Single).set("COUNT", "0")
}

/// How many submissions are stored.
async fn stored(client: &support::Client) -> Value {
    client.get("/statistics?invalidate_cache=true").await.expect(200)["submissions"]["total"].take()
}
