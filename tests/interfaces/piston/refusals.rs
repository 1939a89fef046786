//! Requests that run nothing.

use reqwest::Method;

use super::*;
use crate::support::Response;

fn message(response: &Response, status: u16) -> String {
    response.expect(status)["message"].as_str().unwrap().to_owned()
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn refusals_have_pistons_words_and_shape() {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "bash");
    let mut gavel = setup.set("MAX_REQUEST_SIZE", "1").start().await;
    for (key, value, expected) in [
        ("version", Value::Null, "version is required as a string"),
        ("language", json!("<b>"), "<b>-* runtime is unknown"),
        ("version", json!("latest"), "bash-latest runtime is unknown"),
        ("run_timeout", json!(3001), "run_timeout cannot exceed the configured limit of 3000"),
    ] {
        assert_eq!(message(&gavel.post(EXECUTE, &with(bash(""), key, value)).await, 400), expected);
    }

    for version in ["3.1.4\nforged", "3.10.0"] {
        let refused = gavel.post(EXECUTE, &with(python(""), "version", version)).await;
        assert_eq!(message(&refused, 400), format!("python-{version} runtime is unknown"));
    }
    gavel.server.wait_for_log("`gavel languages install python@3.10.0`").await;
    assert!(!gavel.server.log().contains("forged"));

    let malformed = Response::of(gavel.request(Method::POST, EXECUTE).body("{")).await.unwrap();
    assert!(malformed.expect(400)["stack"].as_str().unwrap().contains("not valid JSON"));
    let large = gavel.post(EXECUTE, &bash(&"#".repeat(2000))).await;
    assert!(message(&large, 413).contains("MAX_REQUEST_SIZE"));
    let foreign = gavel.with_header("Origin", "https://page.example");
    assert!(message(&foreign.post(EXECUTE, &bash("")).await, 403).contains("ALLOW_ORIGIN"));
    for path in ["/api/v2", "/api/v2/nothing", EXECUTE] {
        assert_eq!(gavel.get(path).await.expect(404), json!({ "message": "Not Found" }));
    }
}

#[tokio::test]
async fn a_runtime_is_not_called_unknown_before_any_worker_has_spoken() {
    let gavel = Setup::new(Deployment::Single).set("COUNT", "0").start_cold().await;
    let early = gavel.post(EXECUTE, &bash("")).await;
    assert!(message(&early, 503).contains("no worker"));
    assert_eq!(early.header("Retry-After"), Some("1"));
}
