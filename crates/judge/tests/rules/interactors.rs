use std::time::Duration;

use gavel_core::Protocol::{Icpc, Testlib};
use gavel_core::Verdict::*;
use gavel_core::{Argument, Checker, JuryProgram, Protocol, Request, TestCase, Verdict};
use gavel_judge::{Config, Judge};

use crate::support::*;

tests! {
    every_solution_gets_its_verdict_under_the_icpc_protocol,
    every_solution_gets_its_verdict_under_the_testlib_protocol,
    a_testlib_interactor_may_leave_the_verdict_to_a_checker,
    neither_side_is_blamed_for_the_other,
    a_slow_interactor_does_not_cost_the_program_its_time,
    a_program_that_asks_without_end_runs_out_of_time,
}

const GUESSER: &str = include_str!("programs/guesser.c");
const KEEPER: &str = include_str!("programs/keeper.c");

const VERDICTS: [(&str, Verdict); 12] = [
    ("right", Accepted),
    ("wrong", WrongAnswer),
    ("slow", TimeLimitExceeded),
    ("hungry", MemoryLimitExceeded),
    ("early-exit", WrongAnswer),
    ("early-crash", RuntimeError),
    ("right-then-crash", RuntimeError),
    ("wrong-then-crash", WrongAnswer),
    ("wrong-then-hang", WrongAnswer),
    ("wrong-then-flood", WrongAnswer),
    ("right-then-hang", TimeLimitExceeded),
    ("no-flush", TimeLimitExceeded),
];

/// `GAVEL_TEST_REPEATS` says how often each solution is judged.
fn every_solution_gets_its_verdict_every_time(protocol: Protocol) {
    let repeats = std::env::var("GAVEL_TEST_REPEATS").map_or(3, |count| count.parse().unwrap());
    let judge = Judge::open(Config { slots: 4, ..config(&[C]) }).unwrap();
    for (mode, verdict) in VERDICTS {
        let mut request = solution(GUESSER);
        let case = |at: usize| TestCase {
            input: (*(1 + at % 100).to_string()).into(),
            ..TestCase::default()
        };
        request.tests.cases = (0..repeats).map(case).collect();
        request.tests.interactor = Some(JuryProgram::new(protocol, C, KEEPER));
        request.program.arguments = vec![Argument::literal(mode)];
        if matches!(mode, "right-then-hang" | "no-flush") {
            request.limits.wall_time = Duration::from_secs(1);
        }
        assert_eq!(verdicts(&outcome(&judge, &request)), vec![verdict; repeats], "{mode}");
    }
}

fn every_solution_gets_its_verdict_under_the_icpc_protocol() {
    every_solution_gets_its_verdict_every_time(Icpc);
}

fn every_solution_gets_its_verdict_under_the_testlib_protocol() {
    every_solution_gets_its_verdict_every_time(Testlib);
}

fn conversation(solution: &str, interactor: &str) -> Request {
    let mut request = bash(solution);
    request.tests.interactor = Some(JuryProgram::new(Icpc, BASH, interactor));
    request
}

fn a_testlib_interactor_may_leave_the_verdict_to_a_checker() {
    let judge = open(&[BASH]);
    let relay = r#"cat "$1"; read -r reply; echo "$reply" > "$2""#;
    let mut request = bash("read -r n < /dev/stdin; echo $((2 * n)) > /dev/stdout");
    request.tests.interactor = Some(JuryProgram::new(Testlib, BASH, relay));
    request.tests.cases = vec![TestCase::new("2\n", "4\n"), TestCase::new("3\n", "9\n")];
    for checker in [checker(Testlib, BASH, r#"cmp -s "$2" "$3""#), Checker::Lines] {
        request.tests.checker = checker;
        assert_eq!(verdicts(&outcome(&judge, &request)), [Accepted, WrongAnswer]);
    }
}

fn neither_side_is_blamed_for_the_other() {
    let judge = open(&[BASH]);
    for (solution, interactor, verdict) in [
        // More than a pipe holds, written to a side that has gone.
        ("exit 0", "head -c 3000000 /dev/zero && exit 42", Accepted),
        ("exit 1", "head -c 3000000 /dev/zero && read -r; exit 43", RuntimeError),
        ("head -c 3000000 /dev/zero", "exit 42", Accepted),
        ("sleep 100", "kill -SEGV $$", JudgeError),
        ("exit 1", "read -r; exit 0", JudgeError),
        // A side that closes its output gives the other end-of-file, and goes on.
        ("cat; echo done", "exec >&-; read -r x; exit 42", Accepted),
        ("cat; exit 1", "exec >&-; read -r x; exit 43", RuntimeError),
        ("cat; exit 1", "exit 43", WrongAnswer),
        ("exec >&-; read -r x", "cat >/dev/null; echo done; exit 42", Accepted),
        ("exec >&-; read -r x", "cat >/dev/null; echo no; exit 43", WrongAnswer),
        ("exec >&-; cat >&2; exit 1", "cat >/dev/null; exit 43", RuntimeError),
        ("echo 1; exec >&-; sleep 100", "read -r; exit 43", WrongAnswer),
    ] {
        let outcome = outcome(&judge, &conversation(solution, interactor));
        assert_eq!(outcome.verdict, verdict, "{solution} with {interactor}: {:?}", outcome.message);
    }
}

fn a_slow_interactor_does_not_cost_the_program_its_time() {
    let slow = r#"
        #include <stdio.h>
        #include <time.h>
        int main(void) {
            while (clock() < 2 * CLOCKS_PER_SEC) {}
            puts("1");
            fflush(stdout);
            return getchar() == '1' ? 42 : 43;
        }"#;
    let mut request = bash("read -r n; echo $n");
    request.tests.interactor = Some(JuryProgram::new(Icpc, C, slow));
    request.limits.wall_time = Duration::from_secs(1);
    let outcome = outcome(&open(&[C, BASH]), &request);
    let message = "The interactor took most of the program's wall time";
    assert_eq!((outcome.verdict, outcome.message.as_deref()), (JudgeError, Some(message)));
}

fn a_program_that_asks_without_end_runs_out_of_time() {
    let judge = open(&[BASH]);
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
        let mut request = conversation(solution, &interactor);
        request.limits.wall_time = Duration::from_secs(1);
        let outcome = outcome(&judge, &request);
        assert_eq!(outcome.verdict, TimeLimitExceeded, "{interactor}: {:?}", outcome.message);
    }
}
