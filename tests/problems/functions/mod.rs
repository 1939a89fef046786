//! Function calls, in each language that has a harness.
//!
//! `problems.json` has twelve problems. `solutions/` has a solution to each in each language, where
//! `«right|wrong»` marks the mistake that makes a wrong one of it.

mod cheats;
mod interfaces;
mod matrix;
mod pasted;
mod shared;
mod values;

use std::path::{Path, PathBuf};

use reqwest::Method;
use serde_json::{Value, json};

use crate::common::{setup, with};
use crate::support::{Gavel, Response};

const OWNER: &str = "owner";

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("problems/functions").join(name)
}

fn problems() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&std::fs::read(path("problems.json")).unwrap()).unwrap()
}

async fn start(languages: &str) -> Gavel {
    setup(languages).set("AUTHZ_TOKEN", OWNER).start().await
}

async fn put(gavel: &Gavel, id: &str, problem: &Value) -> Response {
    let request = gavel.request(Method::PUT, &format!("/problems/{id}"));
    Response::of(request.header("X-Auth-User", OWNER).body(problem.to_string())).await.unwrap()
}

async fn starter(gavel: &Gavel, id: &str, language: &str) -> String {
    let reply = gavel.get(&format!("/problems/{id}/starter?language={language}")).await.expect(200);
    assert_eq!(reply["language"], language);
    reply["source_code"].as_str().unwrap().to_owned()
}

/// The statement with which a starter fails, and one that never ends.
fn statements(language: &str) -> (&'static str, &'static str) {
    match language {
        "python" => ("raise NotImplementedError", "while True: pass"),
        "javascript" | "typescript" => (r#"throw new Error("not implemented");"#, "for (;;);"),
        "java" => ("throw new UnsupportedOperationException();", "for (;;);"),
        "cpp" => {
            (r#"throw logic_error("not implemented");"#, "for (volatile int on = 1;; on = on);")
        }
        "go" => (r#"panic("not implemented")"#, "for {}"),
        _ => ("todo!()", "loop {}"),
    }
}

/// A submission whose function `f` is called with each of the arguments.
fn calling(language: &str, source: &str, cases: Value) -> Value {
    let case = |pair: &Value| json!({ "arguments": pair[0], "expected": pair[1] });
    let cases: Value = cases.as_array().unwrap().iter().map(case).collect();
    with(solution(language, source), json!({ "function": "f", "test_cases": cases }))
}

fn solution(language: &str, source: &str) -> Value {
    json!({ "language": language, "source_code": source })
}

#[track_caller]
fn assert_ends(result: &Value, verdict: &str, message: &str) {
    assert_eq!(result["verdict"], verdict, "{result}");
    let said = result["message"].as_str().unwrap_or_default();
    assert!(said.contains(message), "{message:?} is not in {result}");
}
