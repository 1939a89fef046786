use std::time::Duration;

use gavel_core::{Limits, Problem, Solution, TestCase, Timing, VerificationLimits};
use gavel_judge::{Cancel, Hooks, Verifier};

use crate::support::*;

tests! {
    a_solution_that_is_timed_on_some_cases_gives_no_limit_alone,
}

fn a_solution_that_is_timed_on_some_cases_gives_no_limit_alone() {
    let (judge, cancel) = (open(&[BASH]), Cancel::new());
    let (defaults, maxima) = (Limits::DEFAULT, Limits::DEFAULT_MAXIMA);
    let limits = VerificationLimits { defaults, maxima, max_cpu_time: Duration::from_secs(60) };
    let verifier = Verifier { judge: &judge, limits, hooks: &Hooks::new(&cancel) };
    let resolution = Duration::from_secs(7);
    for (timed, limit) in [(0..1, defaults.cpu_time), (0..2, resolution)] {
        let solution = Solution {
            name: "yes.sh".to_owned(),
            label: String::new(),
            language: BASH,
            source: "echo yes".into(),
            files: Vec::new(),
            expectations: Vec::new(),
            timed_cases: vec![timed],
        };
        let timing = Some(Timing { resolution, ..Timing::default() });
        let mut problem = Problem { solutions: vec![solution], timing, ..Problem::default() };
        problem.tests.cases = vec![TestCase::new("", "yes"); 2];
        verifier.derive_time_limit(&mut problem).unwrap();
        assert_eq!(problem.limits.cpu_time, Some(limit));
    }
}
