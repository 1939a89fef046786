//! Unit tests, in each framework.
//!
//! A framework's file here has a suite of two tests, and solutions with what must become of each.
//! The second test holds the word NEEDLE and the number 7000, which are secrets when it is hidden.

mod interfaces;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::{each, setup, with};
use crate::support::{Gavel, Setup};

type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fixture {
    language: String,
    solution_file: String,
    /// The names that the framework gives the two tests.
    names: [String; 2],
    files: Files,
    solutions: BTreeMap<String, Solution>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Solution {
    source: String,
    files: Files,
    /// Files that are added to the suite, or replace its own.
    suite: Files,
    /// Whether the tests are listed, with the second one hidden.
    hidden: bool,
    cpu_time_limit: Option<u32>,
    /// The first letter of each test's verdict, or `-` where it never ran.
    results: Option<String>,
    /// The verdict, where there are no `results` for it to follow from.
    verdict: Option<String>,
    /// Words that the message or the compiler's output must hold.
    says: String,
}

fn listed(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Value {
    let files = files.into_iter();
    files.map(|(name, text)| json!({ "name": name.as_ref(), "content": text.as_ref() })).collect()
}

/// A server on which only a program that never ends breaks a time limit.
fn patient(languages: &str) -> Setup {
    let limits = ["MAX_CPU_TIME_LIMIT", "CPU_TIME_LIMIT", "MAX_WALL_TIME_LIMIT", "WALL_TIME_LIMIT"];
    limits.into_iter().fold(setup(languages), |setup, limit| setup.set(limit, "150"))
}

fn letters(result: &Value) -> String {
    let letter = |verdict: &Value| match verdict.as_str().unwrap() {
        "skipped" => "-".to_owned(),
        verdict => verdict[..1].to_uppercase(),
    };
    each(result, "verdict").iter().map(letter).collect()
}

async fn check(gavel: &Gavel, framework: &str, fixture: &Fixture, name: &str) {
    let Fixture { language, solution_file, names, files, solutions } = fixture;
    let solution = &solutions[name];
    let files: BTreeMap<_, _> = files.iter().chain(&solution.suite).collect();
    let tests = json!([{ "name": names[0] }, { "name": names[1], "hidden": true }]);
    let submission = json!({
        "language": language, "source_code": solution.source, "files": listed(&solution.files),
        "cpu_time_limit": solution.cpu_time_limit,
        "test_suite": {
            "framework": framework, "solution_file": solution_file, "files": listed(files),
            "tests": solution.hidden.then_some(tests),
        },
    });
    let fields = "verdict,message,compile_output,stdout,stderr,test_results,score,max_score";
    let path = format!("/submissions?wait=true&fields={fields}");
    let result = gavel.post(&path, &submission).await.expect(201);
    let context = format!("{framework}, {name}: {result:#}");

    let verdict = result["verdict"].as_str().unwrap();
    if let Some(expected) = &solution.results {
        assert_eq!(letters(&result), *expected, "{context}");
        let deciding = expected.chars().find(|letter| *letter != 'A').unwrap_or('A');
        assert!(verdict.starts_with(deciding.to_ascii_lowercase()), "{context}");
        assert_eq!(
            result["score"].as_f64(),
            Some(expected.matches('A').count() as f64),
            "{context}"
        );
    } else {
        assert_eq!(Some(verdict), solution.verdict.as_deref(), "{context}");
    }
    assert_eq!(verdict == "accepted", result["score"] == result["max_score"], "{context}");
    let said = ["message", "compile_output"].map(|key| result[key].as_str().unwrap_or_default());
    assert!(said.concat().contains(&solution.says), "{context}");
    if name == "right" {
        assert_eq!(each(&result, "name"), names.clone().map(Value::from), "{context}");
    }
    let tells_secret = ["NEEDLE", "7000"].iter().any(|it| result.to_string().contains(it));
    assert!(!(solution.hidden && tells_secret), "{context}");
}

async fn check_all(framework: &str, fixture: &str) {
    let fixture: Fixture = toml::from_str(fixture).unwrap();
    let gavel = patient(&fixture.language).start().await;
    for name in fixture.solutions.keys() {
        check(&gavel, framework, &fixture, name).await;
    }
}

macro_rules! only_a_right_solution_passes {
    ($($framework:ident),*) => {$(
        #[tokio::test]
        #[ignore = "needs a sandbox, a toolchain and the framework"]
        async fn $framework() {
            let fixture = include_str!(concat!(stringify!($framework), ".toml"));
            check_all(stringify!($framework), fixture).await;
        }
    )*};
}

only_a_right_solution_passes!(pytest, junit, jest, node, go, rust);

#[tokio::test]
#[ignore = "needs a sandbox, TypeScript and Jest"]
async fn typescript_runs_under_jest_and_node() {
    let gavel = patient("typescript").start().await;
    let of_node = "import test from 'node:test'; import assert from 'node:assert';";
    for (framework, start, assertion) in
        [("jest", "", "expect(sum).toBe(3)"), ("node", of_node, "assert.equal(sum, 3)")]
    {
        let tests = format!(
            "{start} import {{ add }} from './solution.js';
             for (const b of [2, 3]) test('adds', () => {{ const sum: number = add(1, b); {assertion}; }});"
        );
        let suite = json!({ "framework": framework, "files": listed([("sum.test.ts", tests)]) });
        let source = "export const add = (a: number, b: number): number => a + b;";
        let submission = json!({ "language": "typescript", "source_code": source });
        let result = gavel.run(with(submission, json!({ "test_suite": suite }))).await;
        assert_eq!(letters(&result), "AW", "{result}");
        assert_eq!(each(&result, "name"), ["adds", "adds (2)"]);
    }
}
