//! Verdicts and scores at the edges, for inline cases, JSON problems and packages alike.

use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};

use super::{each, keys, put, setup, solving, zip};
use crate::support::{Deployment, Gavel};
use crate::{bash, with};

const MARK: &str = "\u{feff}";

fn jury(protocol: &str, source: &str) -> Value {
    json!({ "protocol": protocol, "language": "bash", "source_code": source })
}

fn checker(protocol: &str, source: &str) -> Value {
    with(jury(protocol, source), json!({ "type": "program" }))
}

/// The verdicts of `source` on these tests, which must be the same inline and stored.
async fn verdicts(gavel: &Gavel, source: &str, tests: Value) -> Value {
    assert!(put(gavel, "p", tests.to_string()).await.status < 300);
    let stored = each(&gavel.run(solving("p", source)).await, "verdict");
    assert_eq!(each(&gavel.run(with(bash(source), tests)).await, "verdict"), stored);
    stored
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn decimals_are_compared_exactly() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    let pairs =
        [("1.01", "1.00"), ("900000000000000002", "900000000000000001"), ("10e998", "1e999")];
    let expected = json!(["accepted", "wrong_answer", "accepted"]);
    let tests = json!({
        "checker": { "type": "tokens", "absolute_tolerance": 0.01 },
        "test_cases": pairs.map(|(found, answer)| json!({ "stdin": found, "expected_output": answer })),
    });
    assert_eq!(verdicts(&gavel, "cat", tests).await, expected);

    // A tolerance is stored as a JSON number, and must come back with its last digit.
    let tiny = json!({
        "checker": { "type": "tokens", "absolute_tolerance": 1e-30 },
        "test_cases": [{ "stdin": "1e-30", "expected_output": "0" }],
    });
    assert_eq!(verdicts(&gavel, "cat", tiny).await, json!(["accepted"]));

    let files = pairs.iter().zip(1..).flat_map(|((found, answer), number)| {
        [
            (format!("data/secret/{number}.in"), *found),
            (format!("data/secret/{number}.ans"), *answer),
        ]
    });
    let flags = ("problem.yaml".to_owned(), "validator_flags: float_absolute_tolerance 0.01");
    put(&gavel, "p", zip(files.chain([flags]))).await.expect(200);
    assert_eq!(each(&gavel.run(solving("p", "cat")).await, "verdict"), expected);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_mark_before_an_answer_does_not_count() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    // The program prints its first argument.
    let case = |printed: &str, answer: &str| json!({ "command_line_arguments": printed, "expected_output": answer });
    let marked = format!("{MARK}7");
    let cases =
        [case("7", &marked), case(&marked, &marked), case("8", &marked), case(&marked, "7")];
    let source = r#"printf %s "$1""#;
    for more in [
        json!({ "checker": { "type": "lines" } }),
        json!({ "checker": { "type": "exact" } }),
        json!({ "checker": { "type": "tokens" } }),
        json!({ "checker": checker("testlib", r#"cmp -s "$2" "$3""#) }),
        json!({ "checker": checker("icpc", r#"cmp -s - "$2" && exit 42; exit 43"#) }),
    ] {
        let found =
            verdicts(&gavel, source, with(json!({ "test_cases": cases }), more.clone())).await;
        assert_eq!(
            found,
            json!(["accepted", "accepted", "wrong_answer", "wrong_answer"]),
            "{more}"
        );
    }
    let interactor = jury("icpc", r#"[[ $(cat "$2") == 7 ]] && exit 42; exit 43"#);
    for more in [json!({}), json!({ "interactor": interactor })] {
        let alone = with(with(bash("echo 7"), json!({ "expected_output": marked })), more);
        assert_eq!(gavel.run(alone).await["verdict"], "accepted");
    }
    put(&gavel, "p", zip([("1.in", ""), ("1.ans", &marked)])).await.expect(200);
    assert_eq!(gavel.run(solving("p", "echo 7")).await["verdict"], "accepted");
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn a_score_is_always_given_and_nothing_earned_is_a_wrong_answer() {
    let gavel = setup(Deployment::Single, "bash c").start().await;
    let writing = |file: &str, number: &str| format!(r#"echo {number} > "$3{file}.txt"; exit 42"#);
    for (protocol, source, status, score) in [
        ("testlib", "echo points 0.01 >&2; exit 7".to_owned(), 3, json!(0.01)),
        ("testlib", "exit 0".to_owned(), 3, json!(1)),
        ("icpc", writing("score_multiplier", "0.5"), 3, json!(0.5)),
        ("icpc", writing("score_multiplier", "0"), 4, json!(0)),
        ("icpc", writing("score", "0"), 4, json!(0)),
    ] {
        let roles =
            [("checker", checker(protocol, &source)), ("interactor", jury(protocol, &source))];
        for (role, program) in roles {
            for cases in [Value::Null, json!([{}])] {
                let submission = with(bash("echo"), json!({ role: program, "test_cases": cases }));
                let result = gavel.post("/submissions?wait=true", &submission).await.expect(201);
                let found = json!([result["status"]["id"], result["score"], result["max_score"]]);
                assert_eq!(found, json!([status, score, 1]), "{submission}");
                assert_eq!(result.get("test_results").is_some(), !cases.is_null());
            }
        }
    }
    let zero = checker("icpc", &writing("score_multiplier", "0"));
    let worthless = json!({ "checker": zero, "test_cases": [{ "points": 0 }] });
    assert_eq!(verdicts(&gavel, "echo", worthless).await, json!(["wrong_answer"]));

    let broken = gavel.run(json!({ "language": "c", "source_code": "?", "checker": zero })).await;
    assert_eq!((&broken["verdict"], &broken["score"]), (&json!("compile_error"), &json!(0)));
    let plain = with(bash("echo 1"), json!({ "expected_output": "2" }));
    let plain = gavel.post("/submissions?wait=true", &plain).await.expect(201);
    assert_eq!(keys(&plain).last(), Some(&"status"));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn the_output_limit_grows_with_the_answers_and_old_problems_give_nothing_away() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    let answer = "y\n".repeat(750 << 10);
    let problem =
        json!({ "test_cases": [{ "expected_output": answer }, { "expected_output": "" }] });
    assert_eq!(put(&gavel, "p", problem.to_string()).await.expect(201)["max_file_size"], 3000);
    let solution = solving("p", "yes | head -n 768000");
    let result = gavel.run(solution.clone()).await;
    assert_eq!(each(&result, "verdict"), json!(["accepted", "wrong_answer"]));

    // This makes it a problem as the first release could store it.
    let file = gavel.setup.folder().join("data/gavel.db");
    let mut database = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
    let sql = "UPDATE problem_versions SET summary = json_set(summary, '$.limits.file_size', NULL),
        tests = json_set(tests, '$.cases[1].answer', NULL)";
    sqlx::raw_sql(sql).execute(&mut database).await.unwrap();
    assert!(gavel.get("/problems/p").await.expect(200)["max_file_size"].is_null());
    let result = gavel.run(solution).await;
    assert_eq!(each(&result, "verdict"), json!(["accepted", "judge_error"]));
    assert_eq!(result["score"], 1);
}
