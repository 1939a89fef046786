//! The twelve problems, with five kinds of solution in seven languages.
//!
//! All 420 take some minutes, so they run only with `GAVEL_TEST_ALL_FUNCTIONS=1`. Otherwise each
//! language has all five kinds on one problem, and the right solution to some or all of the others.

use regex_lite::Regex;
use serde_json::{Value, json};

use super::{OWNER, assert_ends, path, problems, put, solution, starter, statements, values};
use crate::common::{setup, with};
use crate::support::Gavel;

const ALL_KINDS: &str = "reverseList";
/// These stand for the rest where a build takes seconds.
const FEW: [&str; 3] = ["pairWithSum", "rotateLeft", "RunningTotal"];

macro_rules! in_each_language {
    ($($language:ident),*) => {$(
        #[tokio::test]
        #[ignore = "needs a sandbox and toolchains"]
        async fn $language() {
            check(stringify!($language)).await;
        }
    )*};
}

in_each_language!(python, javascript, typescript, java, cpp, go, rust);

async fn check(language: &str) {
    let is_whole = std::env::var_os("GAVEL_TEST_ALL_FUNCTIONS").is_some();
    let setup = setup(&format!("{language} python")).set("AUTHZ_TOKEN", OWNER);
    // A build gets the maxima, and a large one takes long on a busy machine.
    let setup = setup.set("MAX_CPU_TIME_LIMIT", "60").set("MAX_WALL_TIME_LIMIT", "120");
    let gavel = setup.set("WARM_UP", is_whole.to_string()).start().await;
    let text = std::fs::read_to_string(path(&format!("solutions/{language}.txt"))).unwrap();
    let mistake = Regex::new("«([^|]*)[|]([^»]*)»").unwrap();
    let is_slow_to_build = matches!(language, "cpp" | "typescript" | "java");

    for (name, problem) in problems() {
        let has_all_kinds = is_whole || name == ALL_KINDS;
        if !has_all_kinds && is_slow_to_build && !FEW.contains(&&*name) {
            continue;
        }
        println!("{name}");
        let (_, rest) = text.split_once(&format!("== {name}\n")).unwrap();
        let source = rest.split("\n== ").next().unwrap();
        let inline =
            async |source: &str| gavel.run(with(solution(language, source), problem.clone())).await;
        assert_ends(&inline(&mistake.replace_all(source, "$1")).await, "accepted", "");
        if has_all_kinds {
            assert_ends(&inline(&mistake.replace_all(source, "$2")).await, "wrong_answer", "");
            check_failures(&gavel, language, &name, &problem).await;
        }
    }
    values::check_round_trip(&gavel, language).await;
    values::check_misfits(&gavel, language).await;
}

/// The crashing solution is the starter itself, which must therefore compile.
async fn check_failures(gavel: &Gavel, language: &str, name: &str, problem: &Value) {
    let mut problem = problem.clone();
    problem["test_cases"][0]["hidden"] = false.into();
    put(gavel, name, &problem).await.expect(201);
    let submit = async |source: &str, more: Value| {
        let stored = json!({ "problem": name, "stop_on_failure": true });
        gavel.run(with(with(solution(language, source), stored), more)).await
    };
    let (starter, (failure, spin)) = (starter(gavel, name, language).await, statements(language));

    let crashed = submit(&starter, json!({})).await;
    assert_ends(&crashed, "runtime_error", "");
    let stderr = crashed["stderr"].as_str().unwrap();
    let line = 1 + starter.lines().position(|line| line.contains(failure)).unwrap();
    let place =
        Regex::new(&format!(r#"(script\.py", line |\.(js|ts|java|go|rs):){line}\b"#)).unwrap();
    // An exception of C++ does not know where it was thrown.
    assert!(place.is_match(stderr) || language == "cpp", "no line {line} in {stderr}");
    let is_ours = Regex::new(r"(?i)harness|reflect|gavel\.|node:").unwrap();
    assert!(!is_ours.is_match(stderr), "{stderr}");

    let limit = json!({ "cpu_time_limit": 0.5, "cpu_extra_time": 0 });
    assert_ends(&submit(&starter.replace(failure, spin), limit).await, "time_limit_exceeded", "");

    let any_spelling = name.chars().map(|letter| format!("{letter}_?")).collect::<String>();
    let renamed =
        Regex::new(&format!("(?i){any_spelling}")).unwrap().replace_all(&starter, "Other");
    assert_ends(&submit(&renamed, json!({})).await, "runtime_error", &format!(" named {name}"));
}
