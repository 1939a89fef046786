use serde_json::{Value, json};

use crate::common::{BASH, C, PYTHON, checker, each, points, program, setup, solution, with};

const HALVES: &str = include_str!("programs/halves.c");
const MODES: [&str; 8] =
    ["right", "padded", "spread", "uneven", "wrong", "slow", "crashing", "hungry"];

const TESTLIB: &str = r#"
    read -r sum < "$1"; read -r -d '' a b < "$2"; read -r best _ < "$3"
    ((a + b == sum)) || { echo "wrong answer $a + $b is not $sum" >&2; exit 1; }
    ((a == best)) || { echo "points 0.25 uneven" >&2; exit 7; }"#;
const ICPC: &str = r#"
    read -r sum < "$1"; read -r -d '' a b; read -r best _ < "$2"
    ((a + b == sum)) || { echo "$a + $b is not $sum" > "$3judgemessage.txt"; exit 43; }
    ((a == best)) || echo 0.25 > "$3score_multiplier.txt"
    exit 42"#;

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn each_kind_gives_each_solution_its_verdict() {
    let gavel = setup("c bash").start().await;
    let case =
        |mode| json!({ "stdin": "10", "expected_output": "5 5\n", "command_line_arguments": mode });
    let request = with(solution(HALVES), json!({ "test_cases": MODES.map(case) }));
    let kind = |name| json!({ "type": name });
    for (checker, earned, message) in [
        (
            kind("exact"),
            [1.0, 0.0, 0.0, 0.0],
            r#"Line 1, column 3: expected "5 5\n", found "5 6\n""#,
        ),
        (kind("lines"), [1.0, 1.0, 0.0, 0.0], r#"Line 1, column 3: expected "5 5", found "5 6""#),
        (kind("tokens"), [1.0, 1.0, 1.0, 0.0], r#"Line 1, column 3: expected "5", found "6""#),
        (checker("testlib", BASH, TESTLIB), [1.0, 1.0, 1.0, 0.25], "wrong answer 5 + 6 is not 10"),
        (checker("icpc", BASH, ICPC), [1.0, 1.0, 1.0, 0.25], "5 + 6 is not 10"),
    ] {
        let result = gavel.run(with(request.clone(), json!({ "checker": checker }))).await;
        let judged = earned.map(|points| if points > 0.0 { "accepted" } else { "wrong_answer" });
        let failed =
            ["wrong_answer", "time_limit_exceeded", "runtime_error", "memory_limit_exceeded"];
        assert_eq!(each(&result, "verdict"), [judged, failed].concat(), "{checker}: {result}");
        assert_eq!(points(&result), [earned, [0.0; 4]].concat(), "{checker}");
        assert_eq!(each(&result, "message")[4], message);
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, gcc and Python"]
async fn a_broken_checker_is_never_the_programs_fault() {
    let gavel = setup("c bash python").start().await;
    for (checker, message) in [
        (checker("icpc", C, "not C"), "The checker does not compile: "),
        (checker("icpc", BASH, "exit 0"), "The checker exited with status 0, not 42 or 43"),
        (checker("icpc", BASH, "kill -9 $$"), "The checker was ended by signal 9"),
        (checker("icpc", BASH, "yes"), "The checker wrote too much"),
        (checker("icpc", BASH, r#"echo 2 > "$3score.txt"; exit 42"#), "The checker wrote a score"),
        (checker("testlib", BASH, "echo FAIL no >&2; exit 3"), "The checker reported a failure"),
        (checker("testlib", PYTHON, "1 / 0"), "The checker crashed: Traceback"),
    ] {
        let more = json!({ "checker": checker, "test_cases": [{}] });
        let result = gavel.run(with(program(BASH, "echo"), more)).await;
        assert_eq!((&result["verdict"], &result["status_id"]), (&json!("judge_error"), &json!(13)));
        assert!(result["message"].as_str().unwrap().starts_with(message), "{result}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn a_checker_is_built_once_for_all_who_want_it() {
    let gavel = setup("c bash").start().await;
    let source = "#include \"status.h\"\nint main(void) { return STATUS; }";
    let files = json!({ "files": [{ "name": "status.h", "content": "#define STATUS 0" }] });
    let more = json!({ "checker": with(checker("testlib", C, source), files), "test_cases": [{}] });
    let request = with(program(BASH, "echo"), more);

    let together = (0..4).map(|_| gavel.run(request.clone()));
    let results: Vec<Value> = futures_util::future::join_all(together).await;
    assert!(results.iter().all(|result| result["verdict"] == "accepted"), "{results:?}");
    let metrics = gavel.get("/metrics").await.text;
    assert!(metrics.contains(r#"{cache="checkers",result="miss"} 1"#), "{metrics}");
    assert!(metrics.contains(r#"{cache="checkers",result="hit"} 3"#), "{metrics}");
}
