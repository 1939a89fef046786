//! What a solution can find of the answers, the checker and the other cases.

use serde_json::json;

use crate::common::{BASH, checker, each, jury, program, setup, with};

/// Prints each secret in the files that a run can write, or its processes hold open or were given.
/// Then leaves its own input behind.
const SEARCH: &str = r#"
    read -r own
    shopt -s nullglob
    files=()
    for file in /proc/[0-9]*/{fd/*,cmdline,environ}; do [[ -f $file ]] && files+=("$file"); done
    { echo "$own"; grep -rahoD skip 'secret-[a-z]\+' . "$HOME" /dev/shm "${files[@]}"; } | sort -u | xargs
    for folder in . "$HOME" /dev/shm; do echo "$own" > "$folder/left"; done
    exit 0"#;

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_solution_finds_only_what_it_is_given() {
    let gavel = setup("bash").start().await;
    let case =
        |name| json!({ "stdin": format!("secret-{name}\n"), "expected_output": "secret-answer" });
    let request = with(
        program(BASH, SEARCH),
        json!({
            "test_cases": (["one", "two", "three", "four"].map(case)),
            "files": [{ "name": "given", "content": "secret-given" }],
        }),
    );
    let expected =
        ["given secret-one", "given secret-two", "given secret-three", "four secret-given"];

    let echo = checker("icpc", BASH, r#"cat > "$3judgemessage.txt"; exit 42 # secret-checker"#);
    let talk = r#"cat "$1"; head -n 1 > "$3judgemessage.txt"; exit 42 # secret-interactor"#;
    for more in [json!({ "checker": echo }), json!({ "interactor": jury("icpc", BASH, talk) })] {
        let result = gavel.run(with(request.clone(), more)).await;
        assert_eq!(each(&result, "message"), expected.map(|found| format!("secret-{found}")));
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and root"]
async fn an_interactor_is_another_user() {
    // At this level a run sees the host's own ids.
    let gavel = setup("bash").set("SANDBOX", "landlock").start().await;
    let compare = r#"read -r other; ((other > 0 && UID > 0 && other != UID)) && exit 42; exit 43"#;
    let more = json!({ "interactor": jury("icpc", BASH, compare) });
    let result = gavel.run(with(program(BASH, "echo $UID"), more)).await;
    assert_eq!(result["verdict"], "accepted", "{result}");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_hidden_case_shows_nothing_that_a_program_can_write() {
    let gavel = setup("bash").start().await;
    let case = |stdin| json!({ "stdin": stdin, "expected_output": "secret", "hidden": true });
    let source = "read -r code word; echo $word; echo $word >&2; exit $code";
    for (stdin, verdict) in [("0 secret!", "wrong_answer"), ("77 secret", "runtime_error")] {
        let more = json!({ "test_cases": [case(stdin)] });
        let result = gavel.run(with(program(BASH, source), more)).await;
        for shown in [&result, &result["test_results"][0]] {
            assert_eq!(shown["verdict"], verdict);
            for field in ["stdout", "stderr", "message", "exit_code"] {
                assert!(shown[field].is_null(), "{field} in {result}");
            }
        }
    }
}
