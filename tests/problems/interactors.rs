use serde_json::{Value, json};

use crate::common::{BASH, C, checker, each, jury, program, setup, solution, with};

const GUESSER: &str = include_str!("programs/guesser.c");
const KEEPER: &str = include_str!("programs/keeper.c");

const VERDICTS: [(&str, &str); 12] = [
    ("right", "accepted"),
    ("wrong", "wrong_answer"),
    ("slow", "time_limit_exceeded"),
    ("hungry", "memory_limit_exceeded"),
    ("early-exit", "wrong_answer"),
    ("early-crash", "runtime_error"),
    ("right-then-crash", "runtime_error"),
    ("wrong-then-crash", "wrong_answer"),
    ("wrong-then-hang", "wrong_answer"),
    ("wrong-then-flood", "wrong_answer"),
    ("right-then-hang", "time_limit_exceeded"),
    ("no-flush", "time_limit_exceeded"),
];

/// `GAVEL_TEST_REPEATS` says how often each solution is judged.
async fn every_solution_gets_its_verdict_every_time(protocol: &str) {
    let repeats = std::env::var("GAVEL_TEST_REPEATS").map_or(3, |count| count.parse().unwrap());
    let gavel = setup("c").set("COUNT", "4").set("MAX_WAIT_TIME", "600").start().await;
    for (mode, verdict) in VERDICTS {
        let cases: Value =
            (0..repeats).map(|at| json!({ "stdin": (1 + at % 100).to_string() })).collect();
        let waits = matches!(mode, "right-then-hang" | "no-flush");
        let more = json!({
            "test_cases": cases,
            "interactor": jury(protocol, C, KEEPER),
            "command_line_arguments": mode,
            "wall_time_limit": if waits { 1 } else { 20 },
        });
        let result = gavel.run(with(solution(GUESSER), more)).await;
        assert_eq!(each(&result, "verdict"), vec![verdict; repeats], "{mode}: {result}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn under_the_icpc_protocol() {
    every_solution_gets_its_verdict_every_time("icpc").await;
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn under_the_testlib_protocol() {
    every_solution_gets_its_verdict_every_time("testlib").await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_testlib_interactor_may_leave_the_verdict_to_a_checker() {
    let gavel = setup("bash").start().await;
    let relay = jury("testlib", BASH, r#"cat "$1"; read -r reply; echo "$reply" > "$2""#);
    let cases = json!([
        { "stdin": "2\n", "expected_output": "4\n" },
        { "stdin": "3\n", "expected_output": "9\n" },
    ]);
    let doubler = program(BASH, "read -r n < /dev/stdin; echo $((2 * n)) > /dev/stdout");
    let request = with(doubler, json!({ "interactor": relay, "test_cases": cases }));
    let own = checker("testlib", BASH, r#"cmp -s "$2" "$3""#);
    for checker in [own, json!({ "type": "lines" })] {
        let result = gavel.run(with(request.clone(), json!({ "checker": checker }))).await;
        assert_eq!(each(&result, "verdict"), ["accepted", "wrong_answer"], "{result}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn neither_side_is_blamed_for_the_other() {
    let gavel = setup("bash").start().await;
    for (solution, interactor, verdict) in [
        // More than a pipe holds, written to a side that has gone.
        ("exit 0", "head -c 3000000 /dev/zero && exit 42", "accepted"),
        ("exit 1", "head -c 3000000 /dev/zero && read -r; exit 43", "runtime_error"),
        ("head -c 3000000 /dev/zero", "exit 42", "accepted"),
        ("sleep 100", "kill -SEGV $$", "judge_error"),
        ("exit 1", "read -r; exit 0", "judge_error"),
        // A side that closes its output gives the other end-of-file, and goes on.
        ("cat; echo done", "exec >&-; read -r x; exit 42", "accepted"),
        ("cat; exit 1", "exec >&-; read -r x; exit 43", "runtime_error"),
        ("cat; exit 1", "exit 43", "wrong_answer"),
        ("exec >&-; read -r x", "cat >/dev/null; echo done; exit 42", "accepted"),
        ("exec >&-; read -r x", "cat >/dev/null; echo no; exit 43", "wrong_answer"),
        ("exec >&-; cat >&2; exit 1", "cat >/dev/null; exit 43", "runtime_error"),
        ("echo 1; exec >&-; sleep 100", "read -r; exit 43", "wrong_answer"),
    ] {
        let more = json!({ "interactor": jury("icpc", BASH, interactor) });
        let result = gavel.run(with(program(BASH, solution), more)).await;
        assert_eq!(result["verdict"], verdict, "{solution} with {interactor}: {result}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn a_slow_interactor_does_not_cost_the_program_its_time() {
    let gavel = setup("c bash").set("MAX_WAIT_TIME", "600").start().await;
    let slow = r#"
        #include <stdio.h>
        #include <time.h>
        int main(void) {
            while (clock() < 2 * CLOCKS_PER_SEC) {}
            puts("1");
            fflush(stdout);
            return getchar() == '1' ? 42 : 43;
        }"#;
    let more = json!({ "interactor": jury("icpc", C, slow), "wall_time_limit": 1 });
    let result = gavel.run(with(program(BASH, "read -r n; echo $n"), more)).await;
    assert_eq!(result["verdict"], "judge_error", "{result}");
    assert_eq!(result["message"], "The interactor took most of the program's wall time");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_program_that_asks_without_end_runs_out_of_time() {
    let gavel = setup("bash").start().await;
    let asking = "while :; do echo 1; read -r; done";
    let replying = "while read -r; do for i in {1..50}; do :; done; echo 0; done";
    for (solution, interactor) in [
        (asking, format!("{replying}; exit 43")),
        // This interactor fails at the end of its input, which comes only after the time-out.
        (asking, format!("{replying}; exit 1")),
        (asking, format!("head -c 9000000 /dev/zero >&2; {replying}; exit 43")),
        // This program never reads a reply.
        ("yes $(printf %0100d 1)", format!("{replying}; exit 43")),
    ] {
        let more = json!({ "interactor": jury("icpc", BASH, &interactor), "wall_time_limit": 1 });
        let result = gavel.run(with(program(BASH, solution), more)).await;
        assert_eq!(result["verdict"], "time_limit_exceeded", "{interactor}: {}", result["message"]);
    }
}
