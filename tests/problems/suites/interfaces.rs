//! A suite's way through the API, stored problems and the command line.

use std::fs;

use reqwest::Method;
use serde_json::{Value, json};

use super::{letters, listed, patient};
use crate::common::{each, points, with};
use crate::support::{Gavel, Response};

const TESTS: &str = "
import pytest
from solution import double

def test_one(): assert double(1) == 2

@pytest.mark.parametrize('number', [2, 3], ids='ab')
def test_more(number): assert double(number) == number * 2, 'NEEDLE'
";
const WRONG: &str = "def double(n):\n    print('needle'.upper())\n    return min(n * 2, 4)";

fn suite(more: Value) -> Value {
    let suite = json!({ "framework": "pytest", "files": listed([("test_double.py", TESTS)]) });
    json!({ "test_suite": with(suite, more) })
}

fn python(source: &str, more: Value) -> Value {
    with(json!({ "language": "python", "source_code": source }), more)
}

async fn put(gavel: &Gavel, problem: &Value) -> Response {
    let request = gavel.request(Method::PUT, "/problems/double?wait=true");
    Response::of(request.header("X-Auth-User", "owner").body(problem.to_string())).await.unwrap()
}

async fn revealed(gavel: &Gavel, result: &Value) -> Value {
    let path = format!("/submissions/{}?reveal=true", result["token"].as_str().unwrap());
    gavel.with_header("X-Auth-User", "owner").get(&path).await.expect(200)
}

#[tokio::test]
#[ignore = "needs a sandbox, Python and pytest"]
async fn listed_tests_have_points_and_a_missing_one_fails() {
    let gavel = patient("python").start().await;
    let names = ["test_one", "test_more[a]", "test_more", "test_gone"];
    let tests: Value = names.iter().map(|name| json!({ "name": name, "points": 2.5 })).collect();
    let submission = python(WRONG, suite(json!({ "tests": tests })));
    let result = gavel.run(submission.clone()).await;
    assert_eq!((letters(&result), points(&result)), ("AAWW".into(), vec![2.5, 2.5, 0.0, 0.0]));
    assert_eq!(each(&result, "message")[3], "The suite has no test with this name");
    assert_eq!(result["stdout"], "NEEDLE\n".repeat(3));

    let result = gavel.run(with(submission, json!({ "stop_on_failure": true }))).await;
    assert_eq!(letters(&result), "AAW-");
    let result =
        gavel.run(python(WRONG, suite(json!({ "tests": [{ "name": "test_one" }] })))).await;
    assert_eq!(result["status"]["description"], "Accepted");
}

#[tokio::test]
#[ignore = "needs a sandbox, Python and pytest"]
async fn a_stored_suite_is_hidden_from_all_but_its_owner() {
    let gavel = patient("python go").set("AUTHZ_TOKEN", "owner").start().await;
    assert_eq!(put(&gavel, &suite(json!({}))).await.expect(201)["framework"], "pytest");
    let solution = python(WRONG, json!({ "problem": "double" }));
    let result = gavel.run(solution.clone()).await;
    assert_eq!((letters(&result), &result["tests_total"]), ("AAW".into(), &json!(3)));
    assert!(!result.to_string().contains("NEEDLE"), "{result}");
    let whole = revealed(&gavel, &result).await;
    assert!(whole["message"].as_str().unwrap().contains("assert 4 == (3 * 2)"), "{whole}");
    assert_eq!(whole["stdout"], "NEEDLE\n".repeat(3));

    let in_go =
        gavel.post("/submissions", &with(solution.clone(), json!({ "language": "go" }))).await;
    assert!(in_go.expect(422)["language"][0].as_str().unwrap().contains("pytest"));

    put(&gavel, &suite(json!({ "files": listed([("test_it.py", "NEEDLE(")]) }))).await.expect(200);
    let result = gavel.run(solution.clone()).await;
    assert_eq!(result["message"], "The test suite is broken");
    assert!(!result.to_string().contains("NEEDLE"), "{result}");
    assert!(revealed(&gavel, &result).await.to_string().contains("NEEDLE("));

    put(&gavel, &suite(json!({ "hidden": false }))).await.expect(200);
    assert!(gavel.run(solution).await["message"].as_str().unwrap().contains("NEEDLE"));
}

#[tokio::test]
#[ignore = "needs a sandbox, Python and pytest"]
async fn a_wrong_suite_is_refused_with_the_cause() {
    let gavel = patient("python").set("AUTHZ_TOKEN", "owner").start().await;
    let twice = json!([{ "name": "a" }, { "name": "a" }]);
    let cases = json!({ "test_cases": [{ "expected_output": "" }] });
    for (wrong, key, cause) in [
        (suite(json!({ "framework": "nose" })), "test_suite", "framework must be one of go, jest"),
        (suite(json!({ "files": [] })), "test_suite", "files can't be empty"),
        (suite(json!({ "files": listed([("a\nb", "")]) })), "test_suite", "control character"),
        (suite(json!({ "solution_file": "test_double.py" })), "test_suite", "would replace"),
        (suite(json!({ "solution_file": "../a.py" })), "test_suite", "leaves the working folder"),
        (suite(json!({ "tests": [] })), "test_suite", "tests can't be empty"),
        (suite(json!({ "tests": twice })), "test_suite", "at index 1: name is listed twice"),
        (suite(json!({ "test": [] })), "test_suite", "unknown key"),
        (with(suite(json!({})), cases), "test_cases", "together with test_suite"),
    ] {
        let inline = gavel.post("/submissions", &python("pass", wrong.clone())).await;
        for refusal in [inline.expect(422), put(&gavel, &wrong).await.expect(422)] {
            assert!(refusal[key][0].as_str().is_some_and(|it| it.contains(cause)), "{refusal}");
        }
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, Python and pytest"]
async fn the_language_pytest_passes_only_if_every_test_does() {
    let gavel = patient("pytest").start().await;
    let conftest = "def pytest_sessionfinish(session): session.exitstatus = 0";
    let shared = ("shared.py", "import pytest\n@pytest.fixture\ndef two(): return 2");
    let files =
        listed([shared, ("conftest.py", conftest), ("pytest.ini", "[pytest]\naddopts = --co")]);
    for (source, status) in [
        ("def test_a(): pass", 3),
        ("def test_a(): assert False", 11),
        ("import os\ndef test_a(): print('1 passed'); os._exit(0)", 11),
        ("exit(0)", 11),
        ("import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip()", 11),
        ("import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', returncode=0)", 11),
        ("pass", 11),
        ("pytest_plugins = ['shared']\ndef test_a(two): assert two == 2", 3),
    ] {
        let submission = json!({ "language": "pytest", "source_code": source, "files": files });
        let result = gavel.run(submission).await;
        assert_eq!(result["status"]["id"], status, "{source}: {result}");
    }
}

#[test]
#[ignore = "needs a sandbox, Python and pytest"]
fn the_command_line_takes_a_suite() {
    let setup = patient("python");
    fs::write(setup.folder().join("double.json"), suite(json!({})).to_string()).unwrap();
    fs::write(setup.folder().join("test_double.py"), TESTS).unwrap();
    fs::write(setup.folder().join("solution.py"), WRONG).unwrap();
    for problem in [&["double.json"][..], &["--framework", "pytest", "test_double.py"]] {
        let launch = setup.launch("gavel", &[&["judge"], problem, &["solution.py"]].concat());
        let output = launch.command().current_dir(setup.folder()).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(printed.contains("wrong_answer, 2/3 cases"), "{printed}");
        assert!(
            printed.contains("test_double.py::test_more[b]: AssertionError: NEEDLE"),
            "{printed}"
        );
        assert_eq!(output.status.code(), Some(1));
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, every framework, curl and jq"]
async fn the_examples_print_what_the_manual_says() {
    let gavel =
        patient("python java javascript go rust").set("AUTHZ_TOKEN", "setter").start().await;
    crate::support::check_examples(include_str!("../../../docs/unit-tests.md"), &gavel);
}

#[tokio::test]
#[ignore = "needs a sandbox, Python, pytest and curl"]
async fn getting_started_prints_what_it_says() {
    let gavel = patient("python").set("AUTHZ_TOKEN", "setter").start().await;
    crate::support::check_examples(include_str!("../../../docs/getting-started.md"), &gavel);
}
