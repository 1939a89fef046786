//! Functions through each way in: submissions, stored problems, events, MCP and `gavel judge`.

use std::fs;

use serde_json::{Value, json};

use super::{assert_ends, calling, problems, put, solution, start};
use crate::common::{each, setup, with};

const DOUBLE: &str = "def f(n):\n    print('seen')\n    return n * 2";

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn a_request_that_cannot_be_judged_is_refused_with_its_place() {
    let gavel = start("python bash").await;
    let typed = |kind: &str| json!({ "name": "f", "parameters": [{ "name": "n", "type": kind }] });
    let calls = |case: Value| json!({ "function": { "class": "A" }, "test_cases": [case] });
    let nested = (0..101).fold(json!(0), |inner, _| json!([inner]));
    for (change, field, complaint) in [
        (json!({ "language": "bash" }), "language", "bash has no harness"),
        (json!({ "function": "f()" }), "function", "must be at most 100 ASCII letters"),
        (json!({ "function": "" }), "function", "can't be blank"),
        (
            json!({ "function": { "name": "f", "return": "int" } }),
            "function",
            "has the unknown key",
        ),
        (json!({ "function": { "name": "f", "returns": "void" } }), "function", "returns void, so"),
        (
            json!({ "function": typed("Int") }),
            "function",
            "parameters at index 0: type \"Int\" is not",
        ),
        (json!({ "function": typed("string") }), "test_cases", "at index 0: arguments has 1 in n"),
        (
            json!({ "function": null }),
            "test_cases",
            "at index 0: is a call, so it needs a function",
        ),
        (json!({ "test_cases": null }), "function", "needs test_cases"),
        (json!({ "test_cases": [{ "stdin": "" }] }), "test_cases", "at index 0: needs arguments"),
        (
            json!({ "test_cases": [{ "arguments": [] }] }),
            "test_cases",
            "at index 0: needs expected",
        ),
        (
            json!({ "test_cases": [{ "arguments": 1 }] }),
            "test_cases",
            "at index 0: arguments must be an array",
        ),
        (
            json!({ "test_cases": [{ "arguments": nested }] }),
            "test_cases",
            "at index 0: arguments is nested",
        ),
        (calls(json!({ "arguments": [] })), "test_cases", "at index 0: needs calls"),
        (
            calls(json!({ "calls": [["A"]], "expected": [] })),
            "test_cases",
            "at index 0: expected must be",
        ),
        (
            json!({ "checker": { "type": "lines" } }),
            "checker",
            "must be of the type json or program",
        ),
        (
            json!({ "checker": { "type": "json", "unordered": "all" } }),
            "checker",
            "unordered must be",
        ),
        (json!({ "source_code": "#".repeat(300_000) }), "source_code", "is larger than 256 KB"),
    ] {
        let submission = with(calling("python", DOUBLE, json!([[[1], 2]])), change);
        let refusal = gavel.post("/submissions", &submission).await.expect(422);
        assert!(
            refusal[field][0].as_str().is_some_and(|it| it.starts_with(complaint)),
            "{refusal}"
        );
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn a_stored_problem_keeps_its_cases_hidden_in_results_and_events() {
    let gavel = start("python bash").await;
    let long = "é".repeat(3000);
    let cases = json!([
        { "arguments": [long], "expected": long.repeat(2), "hidden": false },
        { "arguments": [1234], "expected": 56789 },
    ]);
    let stored = put(&gavel, "double", &json!({ "test_cases": cases, "function": "f" })).await;
    assert_eq!(stored.expect(201)["checker"], "json");
    let submission = with(solution("python", DOUBLE), json!({ "problem": "double" }));
    let token = gavel.submit(submission.clone()).await;

    let events = gavel.get(&format!("/submissions/{token}/events")).await.text;
    assert!(events.contains(r#""returned":"\"éé"#) && events.contains(r#""returned":null"#));
    assert!(!events.contains("[1234]") && !events.contains("56789"), "{events}");
    let result = gavel.result(&token).await;
    assert_eq!(each(&result, "verdict"), ["accepted", "wrong_answer"]);
    assert_eq!(each(&result, "stdout"), [json!("seen\n"), json!(null)]);
    assert_eq!((&each(&result, "truncated")[0], &result["message"]), (&json!(true), &json!(null)));
    let owner = gavel.with_header("X-Auth-User", super::OWNER);
    let revealed = owner.get(&format!("/submissions/{token}?reveal=true")).await.expect(200);
    assert_eq!(each(&revealed, "returned")[1], "2468");

    for (change, field) in
        [(json!({ "language": "bash" }), "language"), (json!({ "function": "g" }), "function")]
    {
        let refusal =
            gavel.post("/submissions", &with(submission.clone(), change)).await.expect(422);
        assert!(refusal[field].is_array(), "{refusal}");
    }
    let untyped = gavel.get("/problems/double/starter?language=python").await.error(404);
    assert!(untyped.ends_with("f does not declare all of its types"), "{untyped}");
    gavel.get("/problems/double/starter?language=bash").await.expect(422);
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn optimize_and_the_json_checker_serve_programs_too() {
    let gavel = start("c").await;
    let source = "int puts(const char *);\nint main() {\n#ifdef __OPTIMIZE__\nputs(\"[2.0, 1]\");\n#endif\n}";
    let checker = json!({ "type": "json", "unordered": true });
    let submission =
        with(solution("c", source), json!({ "expected_output": "[1, 2]", "checker": checker }));
    assert_ends(
        &gavel.run(submission.clone()).await,
        "wrong_answer",
        "The output is not valid JSON",
    );
    assert_ends(&gavel.run(with(submission, json!({ "optimize": true }))).await, "accepted", "");
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn mcp_runs_tests_on_a_function() {
    let gavel = start("python").await;
    let cases = json!([{ "arguments": [[1, 2]], "expected": [1, 1, 2, 2] }, { "arguments": [2], "expected": 5 }]);
    let arguments = json!({ "language": "python", "code": DOUBLE, "function": "f", "unordered": true, "test_cases": cases });
    let params = json!({ "name": "run_tests", "arguments": arguments });
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let client = gavel.with_header("Accept", "application/json, text/event-stream");
    let reply = client.post("/mcp", &message).await.expect(200);
    let cases = &reply["result"]["structuredContent"]["cases"];
    assert_ends(&cases[0], "accepted", "");
    assert_ends(&cases[1], "wrong_answer", "expected 5, found 4");
}

#[test]
#[ignore = "needs a sandbox and Python"]
fn gavel_judge_takes_a_problems_json_file() {
    let setup = setup("");
    fs::write(setup.folder().join("divisor.json"), problems()["anyDivisor"].to_string()).unwrap();
    fs::write(setup.folder().join("two.py"), "def any_divisor(n): return 2").unwrap();
    let launch = setup.launch("gavel", &["judge", "divisor.json", "two.py", "--json"]);
    let output = launch.command().output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let report = &report["submissions"][0];
    assert_eq!(each(report, "verdict"), ["wrong_answer", "accepted"]);
    assert_eq!((output.status.code(), &each(report, "arguments")[0]), (Some(1), &json!("[35]")));
}

/// The manual's example is a whole harness, in a language that has none built in.
#[tokio::test]
#[ignore = "needs a sandbox and Perl"]
async fn an_operator_adds_a_harness_with_files_alone() {
    let setup = setup("perl");
    let (root, folder) = (super::path("../../.."), setup.folder().join("languages"));
    let manual = fs::read_to_string(root.join("docs/harnesses.md")).unwrap();
    let block = |kind| crate::support::blocks(&manual, kind)[0];
    let language = fs::read_to_string(root.join("crates/languages/catalogue/perl.toml")).unwrap();
    fs::create_dir_all(folder.join("harnesses/perl")).unwrap();
    fs::write(folder.join("perl.toml"), format!("harness = \"perl\"\n{language}")).unwrap();
    fs::write(folder.join("harnesses/perl.toml"), block("toml")).unwrap();
    fs::write(folder.join("harnesses/perl/harness.pl"), block("perl")).unwrap();

    let gavel = setup.set("LANGUAGES_DIR", folder.display().to_string()).start().await;
    let cases = json!([[[1, 2], [3]], [[2, 2], [5]]]);
    let result = gavel.run(calling("perl", "sub f { [$_[0] + $_[1]] }", cases)).await;
    assert_eq!(each(&result, "verdict"), ["accepted", "wrong_answer"], "{result}");
}

#[tokio::test]
#[ignore = "needs a sandbox, Python, curl and jq"]
async fn the_examples_print_what_the_manual_says() {
    let gavel = setup("python").set("AUTHZ_TOKEN", "setter").start().await;
    crate::support::check_examples(include_str!("../../../docs/functions.md"), &gavel);
}
