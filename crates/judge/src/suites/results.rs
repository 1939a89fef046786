//! Makes a result for each test that counts, and the submission's verdict from those.

use std::collections::{HashMap, HashSet};

use gavel_core::{
    Amount, CaseResult, CaseRun, Outcome, Request, Step, Suite, TestCase, TestResults, Tests,
    Verdict,
};

use super::report::{End, FoundTest, SuiteReport, TestState};
use crate::ruling::message;

/// The name of the entry that takes a failure when no test can, so that the score shows it too.
const WHOLE_SUITE: &str = "(the suite)";
const MISSING: &str = "The suite has no test with this name";
const NEVER_RAN: &str = "The framework never finished this test";

pub(super) fn not_compiled(request: &Request, build: Option<Step>) -> Outcome {
    let tests = match request.tests.cases.as_slice() {
        [] => TestResults::of_one_run(Amount::ZERO),
        cases => TestResults::new(cases, Vec::new()),
    };
    Outcome { build, tests: Some(tests), ..Outcome::new(Verdict::CompileError) }
}

/// The cause may quote the tests. If any is hidden, it is only for the problem's owner.
pub(super) fn broken(request: &Request, cause: &str) -> Outcome {
    let mut run = CaseRun::new(Verdict::JudgeError, Step::default());
    let whole = message(format!("{}: {cause}", Suite::BROKEN).as_bytes());
    (run.message, run.judge_message) = match request.tests.hides_suite() {
        true => (Some(Suite::BROKEN.to_owned()), whole),
        false => (whole, None),
    };
    let unlisted = [TestCase::of_suite(WHOLE_SUITE, false)];
    let cases = Some(&request.tests.cases[..]).filter(|it| !it.is_empty()).unwrap_or(&unlisted);
    let first =
        cases.iter().take(1).map(|it| (CaseResult::new(it, &run, Amount::ZERO), Amount::ZERO));
    let tests = Some(TestResults::new(cases, first.collect()));
    Outcome { tests, message: run.message, ..Outcome::new(Verdict::JudgeError) }
}

/// `whole` is the run of the whole suite, which is accepted only if its report is complete.
pub(super) fn of_run(request: &Request, report: &SuiteReport, mut whole: CaseRun) -> Outcome {
    let (is_listed, hides) = (!request.tests.cases.is_empty(), request.tests.hides_suite());
    let is_complete = report.end == Some(End::Complete);
    let mut counted = if is_listed { listed(request, report) } else { found(report, hides) };
    if let (Verdict::Accepted, Some(error)) = (whole.verdict, &report.stray_error) {
        // Nothing says which test such an error comes from.
        let said = if hides { "An error occurred outside the tests" } else { error };
        (whole.verdict, whole.message) = (Verdict::RuntimeError, message(said.as_bytes()));
    }
    if counted.len() > Tests::MAX_CASES {
        let most = Tests::MAX_CASES;
        return broken(request, &format!("it has over {most} tests, so list those that count"));
    } else if counted.is_empty() && whole.verdict == Verdict::Accepted {
        return broken(request, "the framework found no tests");
    }
    if whole.verdict != Verdict::Accepted {
        find_culprit(&mut counted, report, (!is_listed).then_some(hides));
    }

    let shown = if hides { whole.step.concealed() } else { whole.step.clone() };
    let (cases, states): (Vec<_>, Vec<_>) = counted.into_iter().unzip();
    let of_state = |state| run_of(state, is_complete, &whole);
    let mut runs: Vec<_> = states.into_iter().map(of_state).collect();
    let has_failed = |run: &CaseRun| run.verdict != Verdict::Accepted;
    let failed = runs.iter().position(|run| run.as_ref().is_some_and(has_failed));
    if let Some(first) = failed.filter(|_| request.plan.stops_on_failure()) {
        runs.truncate(first + 1);
    }
    let deciding = failed.and_then(|index| Some((runs[index].as_ref()?, cases[index].hidden)));
    let (deciding, is_hidden) = deciding.unwrap_or((&whole, false));
    let (verdict, message) = (deciding.verdict, deciding.message.clone().filter(|_| !is_hidden));

    // The output is kept for the owner in the hidden test that stands for the submission.
    let last = failed.unwrap_or(runs.len().saturating_sub(1));
    if let Some(Some(run)) = runs.get_mut(last).filter(|_| cases[last].hidden) {
        run.step = whole.step.clone();
    }
    let finished = cases.iter().zip(runs).map(|(case, run)| match run {
        Some(run) if has_failed(&run) => (CaseResult::new(case, &run, Amount::ZERO), Amount::ZERO),
        Some(run) => (CaseResult::new(case, &run, Amount::ONE), Amount::ONE),
        None => (CaseResult::skipped(case), Amount::ZERO),
    });
    let tests = Some(TestResults::new(&cases, finished.collect()));
    Outcome { message, run: Some(shown), tests, ..Outcome::new(verdict) }
}

/// A test that counts, and its state unless the framework has not found it.
type Counted = (TestCase, Option<TestState>);

/// Tests that share a name are numbered from the second on.
fn distinct_names(tests: &[FoundTest]) -> Vec<String> {
    let (mut taken, mut counts) = (HashSet::new(), HashMap::new());
    let distinct = tests.iter().map(|FoundTest { name, .. }| {
        let (mut distinct, count) = (name.clone(), counts.entry(name).or_insert(1_usize));
        while !taken.insert(distinct.clone()) {
            *count += 1;
            distinct = format!("{name} ({count})");
        }
        distinct
    });
    distinct.collect()
}

fn found(report: &SuiteReport, hidden: bool) -> Vec<Counted> {
    let named = distinct_names(&report.tests).into_iter().zip(&report.tests);
    named.map(|(name, test)| (TestCase::of_suite(name, hidden), Some(test.state.clone()))).collect()
}

/// A listed name stands for the test that has it, or else for all that have it as an alias.
fn listed(request: &Request, report: &SuiteReport) -> Vec<Counted> {
    let names = distinct_names(&report.tests);
    let by_name: HashMap<_, _> = names.iter().zip(&report.tests).collect();
    let mut by_alias = HashMap::<_, Vec<_>>::new();
    for test in &report.tests {
        test.aliases.iter().for_each(|alias| by_alias.entry(alias).or_default().push(test));
    }
    let state_of = |name: &String| {
        let tests = by_name.get(name).map(std::slice::from_ref);
        let tests = tests.or_else(|| by_alias.get(name).map(Vec::as_slice))?;
        let worst = tests.iter().find(|test| test.state != TestState::Passed);
        Some(worst.map_or(TestState::Passed, |test| test.state.clone()))
    };
    let cases = request.tests.cases.iter();
    cases.map(|case| (case.clone(), case.name.as_ref().and_then(state_of))).collect()
}

/// Marks a test as running, if none is, so that it takes the failure of the whole run. `unlisted`
/// says whether a test that may be added for that is hidden.
fn find_culprit(counted: &mut Vec<Counted>, report: &SuiteReport, unlisted: Option<bool>) {
    let is_unfinished = |(_, state): &Counted| matches!(state, None | Some(TestState::Waiting));
    let is_running = |(_, state): &Counted| *state == Some(TestState::Running);
    let last = report.tests.iter().rfind(|test| test.state != TestState::Waiting);
    // In some frameworks, a crash in one test is the end of all.
    let has_crashed = report.unannounced.is_none()
        && last.is_some_and(|test| matches!(test.state, TestState::Crashed(_)))
        && counted.iter().any(|(_, state)| matches!(state, Some(TestState::Crashed(_))));
    if counted.iter().any(is_running) || has_crashed {
        return;
    }
    let named = counted.iter().position(|it| is_unfinished(it) && it.0.name == report.unannounced);
    let next = counted.iter().position(is_unfinished).filter(|_| report.end.is_none());
    match (named.or(next), unlisted) {
        (Some(index), _) => counted[index].1 = Some(TestState::Running),
        (None, Some(hidden)) => {
            let name = report.unannounced.as_deref().unwrap_or(WHOLE_SUITE);
            counted.push((TestCase::of_suite(name, hidden), Some(TestState::Running)));
        }
        (None, None) => {}
    }
}

/// A test has no run if the suite ended before it.
fn run_of(state: Option<TestState>, is_complete: bool, whole: &CaseRun) -> Option<CaseRun> {
    let (verdict, message) = match state {
        Some(TestState::Passed) => (Verdict::Accepted, None),
        Some(TestState::Failed(message)) => (Verdict::WrongAnswer, message),
        Some(TestState::Crashed(message)) => (Verdict::RuntimeError, message),
        Some(TestState::Skipped) => (Verdict::WrongAnswer, Some(Suite::SKIPPED.to_owned())),
        Some(TestState::Running) if whole.verdict != Verdict::Accepted => {
            let step = Step { ending: whole.step.ending, ..Step::default() };
            return Some(CaseRun { step, ..whole.clone() });
        }
        _ if !is_complete => return None,
        None => (Verdict::WrongAnswer, Some(MISSING.to_owned())),
        Some(_) => (Verdict::WrongAnswer, Some(NEVER_RAN.to_owned())),
    };
    Some(CaseRun { message, ..CaseRun::new(verdict, Step::default()) })
}
