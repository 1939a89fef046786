use std::thread;

use gavel_core::Protocol::{Icpc, Testlib};
use gavel_core::Verdict::*;
use gavel_core::{Attachment, Checker, FilePath, JuryProgram, TestCase, TokenRules};

use crate::support::*;

tests! {
    each_kind_gives_each_solution_its_verdict,
    a_broken_checker_is_never_the_programs_fault,
    a_checker_is_built_once_for_all_who_want_it,
}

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

fn each_kind_gives_each_solution_its_verdict() {
    let judge = open(&[C, BASH]);
    let mut request = solution(HALVES);
    request.tests.cases =
        MODES.map(|mode| with_argument(mode, TestCase::new("10", "5 5\n"))).into();
    for (checker, earned, message) in [
        (
            Checker::Exact,
            [1.0, 0.0, 0.0, 0.0],
            r#"Line 1, column 3: expected "5 5\n", found "5 6\n""#,
        ),
        (Checker::Lines, [1.0, 1.0, 0.0, 0.0], r#"Line 1, column 3: expected "5 5", found "5 6""#),
        (
            Checker::Tokens(TokenRules::default()),
            [1.0, 1.0, 1.0, 0.0],
            r#"Line 1, column 3: expected "5", found "6""#,
        ),
        (checker(Testlib, BASH, TESTLIB), [1.0, 1.0, 1.0, 0.25], "wrong answer 5 + 6 is not 10"),
        (checker(Icpc, BASH, ICPC), [1.0, 1.0, 1.0, 0.25], "5 + 6 is not 10"),
    ] {
        request.tests.checker = checker;
        let outcome = outcome(&judge, &request);
        let judged = earned.map(|points| if points > 0.0 { Accepted } else { WrongAnswer });
        let failed = [WrongAnswer, TimeLimitExceeded, RuntimeError, MemoryLimitExceeded];
        assert_eq!(verdicts(&outcome), [judged, failed].concat(), "{outcome:?}");
        assert_eq!(runs(&outcome)[4].message.as_deref(), Some(message));
        let points = outcome.tests.unwrap().cases.into_iter().map(|case| case.points.get());
        assert_eq!(Vec::from_iter(points), [earned, [0.0; 4]].concat(), "{message}");
    }
}

fn a_broken_checker_is_never_the_programs_fault() {
    let judge = open(&[C, BASH, PYTHON]);
    let mut request = bash("echo");
    request.tests.cases = vec![TestCase::default()];
    for (checker, message) in [
        (checker(Icpc, C, "not C"), "The checker does not compile: "),
        (checker(Icpc, BASH, "exit 0"), "The checker exited with status 0, not 42 or 43"),
        (checker(Icpc, BASH, "kill -9 $$"), "The checker was ended by signal 9"),
        (checker(Icpc, BASH, "yes"), "The checker wrote too much"),
        (checker(Icpc, BASH, r#"echo 2 > "$3score.txt"; exit 42"#), "The checker wrote a score"),
        (checker(Testlib, BASH, "echo FAIL no >&2; exit 3"), "The checker reported a failure"),
        (checker(Testlib, PYTHON, "1 / 0"), "The checker crashed: Traceback"),
    ] {
        request.tests.checker = checker;
        let outcome = outcome(&judge, &request);
        assert_eq!(outcome.verdict, JudgeError, "{message}");
        assert!(outcome.message.as_ref().unwrap().starts_with(message), "{outcome:?}");
    }
}

fn a_checker_is_built_once_for_all_who_want_it() {
    let judge = open(&[C, BASH]);
    let source = "#include \"status.h\"\nint main(void) { return STATUS; }";
    let path = FilePath::new("status.h").unwrap();
    let files = vec![Attachment { path, content: "#define STATUS 0".into(), executable: false }];
    let mut request = bash("echo");
    request.tests.checker =
        Checker::Program(JuryProgram { files, ..JuryProgram::new(Testlib, C, source) });
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(outcome(&judge, &request).verdict, Accepted));
        }
    });
    let lookups = |result| {
        metric(&format!(r#"gavel_cache_lookups_total{{cache="checkers",result="{result}"}}"#))
    };
    assert_eq!((lookups("miss"), lookups("hit")), (1, 3));
}
