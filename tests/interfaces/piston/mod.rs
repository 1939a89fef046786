//! Piston's HTTP API.

mod clients;
mod lifetime;
mod limits;
mod packages;
mod programs;
mod refusals;

use serde_json::{Value, json};

use crate::support::{Client, Deployment, Setup, with_field as with};

const EXECUTE: &str = "/api/v2/execute";

/// The time limits leave room for a busy machine.
fn setup(deployment: Deployment, languages: &str) -> Setup {
    Setup::new(deployment)
        .set("WORKER_LANGUAGES", languages)
        .set("PISTON_RUN_TIMEOUT", "60000")
        .set("PISTON_COMPILE_TIMEOUT", "120000")
        .set("PISTON_COMPILE_CPU_TIME", "120000")
}

fn program(language: &str, files: &[(&str, &str)]) -> Value {
    let files = files.iter().map(|(name, content)| json!({ "name": name, "content": content }));
    json!({ "language": language, "version": "*", "files": Vec::from_iter(files) })
}

fn python(source: &str) -> Value {
    program("python", &[("", source)])
}

fn bash(source: &str) -> Value {
    program("bash", &[("", source)])
}

async fn execute(server: &Client, request: Value) -> Value {
    server.post(EXECUTE, &request).await.expect(200)
}

async fn run(server: &Client, request: Value) -> Value {
    execute(server, request).await["run"].take()
}

/// A stage's status, code, signal and message.
fn ending(stage: &Value) -> Value {
    ["status", "code", "signal", "message"].map(|key| stage[key].clone()).into()
}
