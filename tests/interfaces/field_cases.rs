//! Right programs that judges have been known to reject, and wrong ones that they accept.
//!
//! Each case in `field_cases.json` is a request, with the right values at dotted paths of its reply.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::mcp;
use crate::support::{Client, Deployment, Response, Setup};

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, and the headers of zlib and OpenSSL"]
async fn each_request_gets_the_right_reply() {
    let languages = "bash c cpp java javascript python rust typescript";
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", languages);
    let gavel = setup.set("AUTHZ_TOKEN", "setter").start().await;
    let cases: Vec<Value> = serde_json::from_str(include_str!("field_cases.json")).unwrap();
    let mut wrong = Vec::new();
    for case in &cases {
        for step in case["setup"].as_array().into_iter().flatten() {
            send(&gavel, step).await.expect(201);
        }
        let reply: Value = send(&gavel, case).await.text.parse().unwrap();
        for (path, expected) in case["expect"].as_object().unwrap() {
            if path.split('.').fold(&reply, |value, key| &value[key]) != expected {
                wrong.push(format!("{}: {path} is not {expected} in {reply}", case["name"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

async fn send(server: &Client, step: &Value) -> Response {
    let method = step["method"].as_str().unwrap().parse().unwrap();
    let mut request = server.request(method, step["path"].as_str().unwrap());
    for (name, value) in step["headers"].as_object().into_iter().flatten() {
        request = request.header(name, value.as_str().unwrap());
    }
    let body = match step["body_base64"].as_str() {
        Some(encoded) => STANDARD.decode(encoded).unwrap(),
        None => step["body"].to_string().into(),
    };
    Response::of(request.body(body)).await.unwrap()
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn the_stack_may_take_all_memory_where_a_caller_cannot_state_a_limit() {
    let gavel = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "bash").start().await;
    let code = "echo stack $(ulimit -s)";
    let piston = json!({ "language": "bash", "version": "*", "files": [{ "content": code }] });
    let snippet = json!({ "language": "bash", "code": code });
    for (reply, kilobytes) in [
        (gavel.post("/api/v2/execute", &piston).await, 512_000),
        (gavel.post("/run", &snippet).await, 256 * 1024),
        (gavel.post("/run_code", &snippet).await, 1024 * 1024),
        (mcp::post(gavel.client.clone(), mcp::run_bash(1, code)).await, 128_000),
    ] {
        assert!(reply.text.contains(&format!("stack {kilobytes}\\n")), "{}", reply.text);
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn too_much_on_standard_error_fails_no_tool_call() {
    let gavel = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "bash").start().await;
    let call = mcp::run_bash(1, "yes | head -c 3M >&2; echo done");
    let reply = mcp::post(gavel.client.clone(), call).await.expect(200);
    let result = &reply["result"]["structuredContent"];
    assert_eq!((&result["ok"], &result["stdout"]), (&json!(true), &json!("done\n")));
}
