//! Tenants and their keys, and what lets a tenant find its own work again.

mod callbacks;
mod isolation;
mod keys;
mod lists;
mod quotas;

use serde_json::{Value, json};

use crate::support::{Client, Deployment, Setup, check_examples};
use crate::{bash, with};

/// No run here meets a time limit, however slow the machine is.
fn setup(deployment: Deployment) -> Setup {
    let setup =
        Setup::new(deployment).set("AUTHZ_TOKEN", "operator").set("WORKER_LANGUAGES", "bash");
    setup.set("WALL_TIME_LIMIT", "900").set("MAX_WALL_TIME_LIMIT", "900")
}

fn operator(server: &Client) -> Client {
    server.with_header("X-Auth-User", "operator")
}

/// Makes a key, and gives the reply.
async fn new_key(server: &Client, tenant: &str, role: &str) -> Value {
    let path = format!("/tenants/{tenant}/keys");
    operator(server).post(&path, &json!({ "role": role })).await.expect(201)
}

fn holding(server: &Client, key: &Value) -> Client {
    server.with_header("X-Auth-Token", key["key"].as_str().unwrap())
}

/// Makes a tenant, and gives a client that manages it.
async fn new_tenant(server: &Client, name: &str, settings: Value) -> Client {
    operator(server).put(&format!("/tenants/{name}"), &settings).await.expect(201);
    holding(server, &new_key(server, name, "manage").await)
}

fn solving(problem: &str, user: &str, source: &str) -> Value {
    with(bash(source), json!({ "problem": problem, "labels": { "user": user } }))
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, curl and jq"]
async fn the_examples_print_what_the_manual_says() {
    let gavel = setup(Deployment::Single).start().await;
    check_examples(include_str!("../../../docs/tenants.md"), &gavel);
}
