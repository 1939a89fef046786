//! The examples that talk to a running server.

use std::fs;

use serde_json::{Value, json};

use super::setup;
use crate::support::{Gavel, block, blocks, check_examples, inline, run_example, typed_and_shown};

const README: &str = include_str!("../../../README.md");
const AGENTS: &str = include_str!("../../../docs/agents.md");
const API: &str = include_str!("../../../docs/api.md");
const COMMAND_LINE: &str = include_str!("../../../docs/command-line.md");
const FROM_PISTON: &str = include_str!("../../../docs/from-piston.md");
const JUDGING: &str = include_str!("../../../docs/judging.md");
const LANGUAGES: &str = include_str!("../../../docs/languages.md");
const OPERATIONS: &str = include_str!("../../../docs/operations.md");
const RELIABILITY: &str = include_str!("../../../docs/reliability.md");

/// The fields whose values differ from one run or host to the next.
const VARYING: [&str; 7] =
    ["token", "time", "cpu_time", "wall_time", "durationSeconds", "memory", "version"];

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, mawk, curl and jq"]
async fn each_example_gives_its_answer() {
    let setup = setup("awk bash python cpp javascript multi-file");
    let languages = setup.folder().join("data/languages");
    fs::create_dir_all(&languages).unwrap();
    fs::write(languages.join("awk.toml"), block(LANGUAGES, "toml", "AWK")).unwrap();
    let gavel = setup.start().await;

    // This comes first, because it shows a server that is idle.
    check_examples(OPERATIONS, &gavel);
    the_replies_are_as_shown(&gavel);
    the_programs_print_what_they_should(&gavel);
    a_repeated_request_gets_the_same_token(&gavel);

    for (key, language) in [("language", json!("awk")), ("language_id", json!(2000))] {
        let awk = json!({ key: language, "source_code": "{ print $2 }", "stdin": "a b" });
        assert_eq!(gavel.run(awk).await["stdout"], "b\n");
    }

    let case = json!({ "stdin": "1\na\u{a0}b", "expected_output": "1\na b" });
    let copy = json!({ "language": "bash", "source_code": "cat", "test_cases": [case] });
    assert_eq!(gavel.run(copy).await["message"], block(JUDGING, "text", "expected").trim_end());
}

fn the_replies_are_as_shown(gavel: &Gavel) {
    let sessions = [README, AGENTS, FROM_PISTON].map(|page| block(page, "console", "curl"));
    let waiting = [block(API, "sh", "print(input())"), block(API, "json", "stdout")];
    let examples = sessions.map(typed_and_shown).into_iter();
    for (typed, shown) in examples.chain([waiting.map(str::to_owned).into()]) {
        let [reply, shown] = [run_example(&typed, gavel), shown].map(|it| it.parse().unwrap());
        assert_eq!(without_what_varies(reply), without_what_varies(shown), "{typed}");
    }
}

/// A field that varies must still be there, and be of the same type.
fn without_what_varies(reply: Value) -> Value {
    let Value::Object(fields) = reply else { return reply };
    let steady = fields.into_iter().map(|(key, value)| match value {
        Value::Number(_) if VARYING.contains(&key.as_str()) => (key, json!(0)),
        Value::String(_) if VARYING.contains(&key.as_str()) => (key, json!("")),
        _ => (key, without_what_varies(value)),
    });
    steady.collect()
}

fn the_programs_print_what_they_should(gavel: &Gavel) {
    let (hi, forty_two) = (r#""stdout":"hi\n""#, r#""stdout":"42\n""#);
    for (page, answers) in [
        (API, &[hi, hi, r#""stdout":"2\n""#][..]),
        (AGENTS, &[r#"{"status":"Success""#]),
        (LANGUAGES, &[forty_two, hi]),
    ] {
        let scripts =
            Vec::from_iter(blocks(page, "sh").into_iter().filter(|it| it.contains("curl")));
        assert_eq!(scripts.len(), answers.len(), "{scripts:?}");
        for (script, answer) in scripts.iter().zip(answers) {
            let printed = run_example(script, gavel);
            assert!(printed.contains(answer), "{script}: {printed}");
        }
    }

    fs::write(gavel.setup.folder().join("a.py"), "print(6 * 7)").unwrap();
    let upload = format!("{} \"$GAVEL/submissions?wait=true\"", inline(API, "curl -F"));
    let printed = run_example(&upload, gavel);
    assert!(printed.contains(forty_two), "{printed}");
}

fn a_repeated_request_gets_the_same_token(gavel: &Gavel) {
    let printed = run_example(block(RELIABILITY, "sh", "Idempotency-Key"), gavel);
    let replies = serde_json::Deserializer::from_str(&printed).into_iter::<Value>();
    let tokens = Vec::from_iter(replies.map(|reply| reply.unwrap()["token"].take()));
    assert!(tokens.len() == 2 && tokens[0].is_string() && tokens[0] == tokens[1], "{printed}");
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn a_file_runs_here_and_on_a_server() {
    let gavel = setup("python").set("AUTHN_TOKEN", "secret").start().await;
    // The shell does not inherit the server's key, and its input stands for the terminal.
    let run = |sign| {
        let example = block(COMMAND_LINE, "sh", sign);
        run_example(
            &format!("unset AUTHN_TOKEN\nDATA_DIR=$PWD/local\nexec <<<Grace\n{example}"),
            &gavel,
        )
    };
    let printed = run("--json");
    let (on_the_terminal, report) = printed.split_once('\n').unwrap();
    assert_eq!(on_the_terminal, "Name: Hello, Grace");
    let report: Value = report.parse().unwrap();
    assert_eq!([&report["verdict"], &report["stdout"]], ["accepted", "Name: Hello, Ada\n"]);

    assert_eq!(run("--server"), "Name: Hello, Grace\n");
}
