//! MCP, on `/mcp` and on the standard streams of `gavel mcp`.

mod http;
mod stdio;

use serde_json::{Value, json};

pub use self::http::post;
use crate::scripts;
use crate::support::{Deployment, Setup, binary};

pub fn request(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

fn initialize() -> Value {
    let client = json!({ "name": "test", "version": "1" });
    let params =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    request(0, "initialize", params)
}

pub fn run_bash(id: u32, code: &str) -> Value {
    let arguments = json!({ "language": "bash", "code": code });
    request(id, "tools/call", json!({ "name": "run_code", "arguments": arguments }))
}

fn cancel(id: u32) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

fn stdout(reply: &Value) -> &Value {
    &reply["result"]["structuredContent"]["stdout"]
}

#[track_caller]
fn tool_error(reply: &Value) -> &str {
    assert_eq!(reply["result"]["isError"], true, "{reply}");
    reply["result"]["content"][0]["text"].as_str().unwrap()
}

/// Where only being stopped ends a [`Sleeper`](crate::sleeper::Sleeper) in time.
fn patient(deployment: Deployment) -> Setup {
    let setup = Setup::new(deployment).set("WORKER_LANGUAGES", "bash");
    setup.set("WALL_TIME_LIMIT", "600").set("MAX_WALL_TIME_LIMIT", "600")
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, python3-venv and the PyPI clients"]
async fn the_official_sdk_works_in_every_set_up() {
    let setup = || {
        let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "bash c python");
        setup.set("CPU_TIME_LIMIT", "0.5")
    };
    pass_in_every_set_up("mcp/with_the_sdk.py", setup).await;
}

/// Runs a script that uses `setups.py`. A server and `gavel mcp` get the same settings.
pub async fn pass_in_every_set_up(name: &str, setup: impl Fn() -> Setup) {
    let gavel = setup().set("AUTHN_TOKEN", "secret").start().await;
    let (embedded, program) = (setup(), binary("gavel").display().to_string());
    let mut script = embedded.launch("gavel", &[&program, &gavel.url, "secret"]);
    script.program = scripts::script(name);
    script.wrapper = vec![scripts::python().display().to_string(), "-B".to_owned()];
    scripts::expect_pass(&mut script.command());
}
