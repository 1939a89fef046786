use std::time::Duration;

use gavel_core::{
    Blob, Data, Digest, Limits, Problem, ProblemState, Solution, TestCase, Timing,
    VerificationLimits,
};
use gavel_judge::{Cancel, Hooks, Verifier};

use crate::support::*;

tests! {
    a_solution_that_is_timed_on_some_cases_gives_no_limit_alone,
    a_fault_in_a_solution_that_decides_nothing_is_a_warning,
}

const LIMITS: VerificationLimits = VerificationLimits {
    defaults: Limits::DEFAULT,
    maxima: Limits::DEFAULT_MAXIMA,
    max_cpu_time: Duration::from_secs(60),
};

/// A problem of two cases, with one solution that promises nothing.
fn problem() -> Problem {
    let solution = Solution {
        name: "yes.sh".to_owned(),
        label: String::new(),
        language: BASH,
        source: "echo yes".into(),
        files: Vec::new(),
        expectations: Vec::new(),
        timed_cases: Vec::new(),
    };
    let mut problem = Problem { solutions: vec![solution], ..Problem::default() };
    problem.tests.cases = vec![TestCase::new("", "yes"); 2];
    problem
}

fn a_solution_that_is_timed_on_some_cases_gives_no_limit_alone() {
    let (judge, cancel) = (open(&[BASH]), Cancel::new());
    let verifier = Verifier { judge: &judge, limits: LIMITS, hooks: &Hooks::new(&cancel) };
    let resolution = Duration::from_secs(7);
    for (timed, limit) in [(0..1, LIMITS.defaults.cpu_time), (0..2, resolution)] {
        let timing = Some(Timing { resolution, ..Timing::default() });
        let mut problem = Problem { timing, ..problem() };
        problem.solutions[0].timed_cases = vec![timed];
        verifier.derive_time_limit(&mut problem).unwrap();
        assert_eq!(problem.limits.cpu_time, Some(limit));
    }
}

fn a_fault_in_a_solution_that_decides_nothing_is_a_warning() {
    let (judge, cancel) = (open(&[BASH]), Cancel::new());
    let verifier = Verifier { judge: &judge, limits: LIMITS, hooks: &Hooks::new(&cancel) };
    // These hooks can open no stored data.
    let mut problem = problem();
    problem.tests.cases[0].input = Data::Stored(Blob { digest: Digest([0; 32]), size: 1 });
    assert_eq!(verifier.verify(&mut problem).unwrap(), ProblemState::Ready);
    let warning = problem.warnings[0].shown(true);
    assert!(warning.starts_with("A solution was not tried: yes.sh: cannot read"), "{warning}");
}
