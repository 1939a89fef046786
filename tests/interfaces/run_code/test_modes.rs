//! The modes of `POST /run_code` in which the code holds its own tests.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::{self, Client, Deployment, Gavel, Setup};

async fn start(language: &str) -> Gavel {
    Setup::new(Deployment::Single).set("WORKER_LANGUAGES", language).start().await
}

async fn run(gavel: &Client, language: &str, code: &str, more: Value) -> Value {
    let body =
        json!({ "language": language, "code": code, "run_timeout": 150, "compile_timeout": 150 });
    gavel.post("/run_code", &support::with(body, more)).await.expect(200)
}

/// Asserts that the run ended so, with these words in its output.
#[track_caller]
fn assert_ran(answer: &Value, status: &str, words: &str) {
    let run = &answer["run_result"];
    assert_eq!(answer["status"], status, "{answer}");
    assert_eq!(run["return_code"] == 0, status == "Success", "{answer}");
    assert!(run["stdout"].as_str().is_some_and(|it| it.contains(words)), "{words}: {answer}");
}

#[track_caller]
fn assert_not_compiled(answer: &Value) {
    assert_eq!(answer["status"], "Failed", "{answer}");
    assert!(answer["compile_result"]["return_code"].as_i64().is_some_and(|it| it != 0), "{answer}");
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn go_test_passes_only_when_every_test_does() {
    let gavel = start("go").await;
    let test = |body| {
        format!(
            "package main\nimport (\"os\"; \"testing\")\nvar _ = os.Args\nfunc TestIt(t *testing.T) {{ {body} }}"
        )
    };
    let copy = test(r#"f, _ := os.Create("out"); f.ReadFrom(os.Stdin)"#);
    let answer =
        run(&gavel, "go_test", &copy, json!({ "stdin": "hi", "fetch_files": ["out"] })).await;
    assert_ran(&answer, "Success", "TestIt ... ok\n1 passed, 0 failed\n");
    assert_eq!(answer["files"], json!({ "out": "aGk=" }));

    for (code, words) in [
        (test(r#"t.Error("too small")"#), "too small"),
        (test("t.Skip()"), "skipped"),
        (test("os.Exit(0)"), "0 passed"),
        ("package main".to_owned(), "no tests"),
    ] {
        assert_ran(&run(&gavel, "go_test", &code, json!({})).await, "Failed", words);
    }
    assert_not_compiled(&run(&gavel, "go_test", &test("missing()"), json!({})).await);
    let answer = run(&gavel, "go_test", &test("for {}"), json!({ "run_timeout": 0.2 })).await;
    assert_eq!(answer["status"], "Failed", "{answer}");
    assert_eq!(answer["run_result"]["status"], "TimeLimitExceeded", "{answer}");
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains and JUnit"]
async fn junit_finds_tests_in_the_code_and_in_the_files() {
    let gavel = start("java").await;
    let test =
        |body| format!("class SumTest {{ @org.junit.jupiter.api.Test void it() {{ {body} }} }}");
    let sum = "public class Sum { static int of(int a, int b) { return a + b; } }";
    let answer =
        run(&gavel, "junit", &format!("{sum}{}", test("assert Sum.of(1, 1) == 2;")), json!({}))
            .await;
    assert_ran(&answer, "Success", "1 passed, 0 failed");

    let wrong = test("assert Sum.of(1, 1) == 3 : \"not three\";");
    let [sum, wrong] = [sum, &wrong].map(|text| BASE64_STANDARD.encode(text));
    let files = json!({ "files": { "Sum.java": sum, "SumTest.java": wrong } });
    assert_ran(&run(&gavel, "junit", "", files).await, "Failed", "not three");
    assert_ran(
        &run(&gavel, "junit", &test("System.exit(0);"), json!({})).await,
        "Failed",
        "0 passed",
    );

    let with_jar = json!({ "language": "junit", "code": "", "files": { "a.jar": "" } });
    let refused = gavel.post("/run_code", &with_jar).await.expect(422);
    assert!(refused["message"].as_str().unwrap().contains("a.jar"), "{refused}");
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains and Jest"]
async fn jest_takes_typescript_and_gives_its_report() {
    let gavel = start("javascript").await;
    let right = "import { test, expect } from '@jest/globals';
        const two: number = 1 + 1; test('sum', () => expect(two).toBe(2));";
    assert_ran(&run(&gavel, "jest", right, json!({})).await, "Success", "sum ... ok");

    let code = "test('a', () => {}); test('b', () => expect(1).toBe(2)); test.skip('c', () => {});";
    let answer = run(&gavel, "jest", code, json!({ "fetch_files": ["jest-report.json"] })).await;
    assert_ran(&answer, "Failed", "1 passed, 2 failed");
    let report = BASE64_STANDARD.decode(answer["files"]["jest-report.json"].as_str().unwrap());
    let report: Value = serde_json::from_slice(&report.unwrap()).unwrap();
    let tests = report["testResults"][0]["testResults"].as_array().unwrap();
    let statuses = Value::from_iter(tests.iter().map(|it| json!([it["fullName"], it["status"]])));
    assert_eq!(statuses, json!([["a", "passed"], ["b", "failed"], ["c", "failed"]]));
    assert_not_compiled(&run(&gavel, "jest", "test('a', () => {", json!({})).await);
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains and pytest"]
async fn pytest_falls_back_on_pythons_framework() {
    let gavel = start("python").await;
    for (body, status) in
        [("pass", "Success"), ("assert 0", "Failed"), ("import os; os._exit(0)", "Failed")]
    {
        let answer = run(&gavel, "pytest", &format!("def test_it(): {body}"), json!({})).await;
        assert_ran(&answer, status, "test_it ... ");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn rust_must_pass_both_its_tests_and_its_main() {
    let gavel = start("rust").await;
    let tests = "#[cfg(test)] mod tests { #[test] fn adds() { assert_eq!(super::add(2, 3), 5); } }";
    let printing = r#"fn main() { print!("from main"); }"#;
    for (sum, main, status, words) in [
        ("a - b", "fn main() {}", "Failed", "adds ... FAILED"),
        ("std::process::exit(0)", "fn main() {}", "Failed", "0 passed"),
        ("a + b", "", "Success", "adds ... ok"),
        ("a + b", printing, "Success", "from main"),
        ("5", "fn main() { assert_eq!(add(1, 1), 2); }", "Failed", ""),
        // This leaves the tests out of the build.
        ("a - b", "fn main() {} #[cfg(any())]", "Failed", "no tests"),
    ] {
        let code = format!("fn add(a: i32, b: i32) -> i32 {{ {sum} }}\n{main}\n{tests}");
        assert_ran(&run(&gavel, "rust", &code, json!({})).await, status, words);
    }
}
