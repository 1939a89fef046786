//! Verifies a problem: builds its programs, derives a missing time limit, and tries its solutions.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use gavel_core::{
    Amount, BuildLimits, CaseResult, Ending, Expectation, LanguageTerms, Limits, OnReject, Outcome,
    PartialLimits, Plan, Problem, ProblemState, Remark, Request, Scoring, Solution, Suite, Timing,
    Usage, Verdict, VerificationLimits,
};

use crate::ruling::message;
use crate::{Fault, Hooks, Judge};

/// Submissions wait for a verification, so no solution runs after this long unless the time
/// limit depends on it.
const TIME_FOR_TRIALS: Duration = Duration::from_secs(120);
const MAX_WARNINGS: usize = 100;

pub struct Verifier<'a> {
    pub judge: &'a Judge,
    pub limits: VerificationLimits,
    pub hooks: &'a Hooks<'a>,
}

/// For each of a problem's solutions, its outcome under the final limits, if that is known.
pub type KnownOutcomes = Vec<Option<Outcome>>;

impl Verifier<'_> {
    /// Completes `problem`, adds to its warnings, and says whether it can be used.
    pub fn verify(&self, problem: &mut Problem) -> Result<ProblemState, Fault> {
        let deadline = Instant::now() + TIME_FOR_TRIALS;
        if let Some(failure) = self.build_jury(problem)? {
            return Ok(ProblemState::Broken(failure));
        }
        if let Some(failure) = self.list_tests(problem)? {
            return Ok(ProblemState::Broken(failure));
        }
        let known = self.derive_time_limit(problem)?;
        let (mut warnings, mut untried) = (Vec::new(), 0);
        for (solution, known) in problem.solutions.iter().zip(known) {
            let judged = match known {
                Some(outcome) => Ok(Some(outcome)),
                None => self.try_until(deadline, problem, solution),
            };
            let (text, detail) = match judged {
                Ok(None) => {
                    untried += 1;
                    continue;
                }
                Ok(Some(outcome)) if solution.does_as_expected(&outcome) => continue,
                Ok(Some(outcome)) => {
                    ("A solution does not do as it is said to", outcome.verdict.to_string())
                }
                Err(fault) if self.hooks.cancel.is_cancelled() => return Err(fault),
                // Nothing depends on this solution, so the problem can be used all the same.
                Err(fault) => ("A solution was not tried", fault.to_string()),
            };
            warnings.push(Remark::with_detail(text, format!("{}: {detail}", solution.name)));
        }
        if untried > 0 {
            let text = format!("{untried} of the solutions were not tried, for lack of time");
            problem.warnings.push(Remark::new(text));
        }
        problem.warnings.extend(warnings);
        problem.warnings.truncate(MAX_WARNINGS);
        Ok(ProblemState::Ready)
    }

    /// Tries a solution, and gives nothing if the deadline comes first.
    fn try_until(
        &self,
        deadline: Instant,
        problem: &Problem,
        solution: &Solution,
    ) -> Result<Option<Outcome>, Fault> {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
        let cancel = &self.hooks.cancel.child();
        let hooks = &Hooks { cancel, ..*self.hooks };
        let judged = thread::scope(|scope| {
            // The timer ends as soon as the sender is dropped.
            let (_trying, ended) = mpsc::channel::<()>();
            let timer = move || {
                if ended.recv_timeout(left) == Err(RecvTimeoutError::Timeout) {
                    cancel.cancel();
                }
            };
            thread::Builder::new()
                .spawn_scoped(scope, timer)
                .map_err(Fault::cannot_start("a thread"))?;
            Verifier { hooks, ..*self }.try_solution(problem, solution)
        });
        let is_late = cancel.is_cancelled() && !self.hooks.cancel.is_cancelled();
        if is_late { Ok(None) } else { judged.map(Some) }
    }

    /// Builds the checker, the interactor and the grader, and says so if one does not compile.
    fn build_jury(&self, problem: &Problem) -> Result<Option<Remark>, Fault> {
        let Some(program) = problem.tests.programs().next() else { return Ok(None) };
        let request = Request {
            tests: problem.tests.clone(),
            jury_limits: self.limits.maxima.for_problem_jury(),
            ..Request::new(program.language, "")
        };
        self.judge.build_jury(&request, self.hooks)
    }

    /// Makes the tests of a suite that lists none those that its accepted solution passes, and says
    /// so if there are none.
    pub fn list_tests(&self, problem: &mut Problem) -> Result<Option<Remark>, Fault> {
        let is_unlisted = problem.tests.suite.is_some() && problem.tests.cases.is_empty();
        let is_accepted =
            |it: &&Solution| is_unlisted && it.expectations.contains(&Expectation::Accepted);
        let cpu_time = problem.limits.cpu_time.or(Some(self.limits.max_cpu_time));
        let mut outcomes = problem.solutions.iter().filter(is_accepted).map(|solution| {
            let mut request =
                self.request(problem, PartialLimits { cpu_time, ..problem.limits }, solution);
            request.tests.reveal();
            self.judge.judge_with(&request, self.hooks)
        });
        let Some(outcome) = outcomes.find(|it| !matches!(it, Err(Fault::NotInstalled(_)))) else {
            return Ok(None);
        };
        let outcome = outcome?;
        problem.tests.list_passed(&outcome);
        let tests = outcome.tests.iter().flat_map(|tests| &tests.cases);
        // A test that its authors marked as skipped is meant not to count.
        let mut failed = tests.filter(|test| {
            test.run.as_ref().is_none_or(|run| {
                run.verdict != Verdict::Accepted && run.message.as_deref() != Some(Suite::SKIPPED)
            })
        });
        if problem.tests.cases.is_empty() {
            let log =
                message(&outcome.build_log()).filter(|_| outcome.verdict == Verdict::CompileError);
            let detail = log.or(outcome.message.clone()).unwrap_or(outcome.verdict.to_string());
            return Ok(Some(Remark::with_detail("The accepted solution passes no test", detail)));
        }
        problem.warnings.extend(failed.next().map(|test| Remark {
            text: "The accepted solution fails a test, which therefore does not count".to_owned(),
            detail: test.name.clone(),
        }));
        Ok(None)
    }

    /// Gives a problem that lacks a time limit the one that its solutions call for.
    pub fn derive_time_limit(&self, problem: &mut Problem) -> Result<KnownOutcomes, Fault> {
        let mut known = vec![None; problem.solutions.len()];
        let Some(timing) = problem.pending_timing() else { return Ok(known) };
        let factors = problem.tests.terms.languages.iter().map(|terms| terms.time_factor.get());
        let most = self.limits.max_cpu_time.div_f64(factors.fold(1.0, f64::max));
        let generous = PartialLimits { cpu_time: Some(most), ..problem.limits };

        let mut slowest: Option<Usage> = None;
        let mut has_accepted = false;
        for (solution, known) in problem.solutions.iter().zip(&mut known) {
            let Some((outcome, usage)) = self.measure(problem, generous, solution)? else {
                continue;
            };
            // A wrong solution may be quick only because it is wrong, so it gives no limit alone.
            // Nor does one that was timed only on the cases that are easy for it.
            has_accepted |=
                outcome.verdict == Verdict::Accepted && is_wholly_timed(problem, solution);
            slowest = Some(slowest.unwrap_or_default().max(usage));
            let count = outcome.tests.as_ref().map(|tests| tests.cases.len());
            *known = (count == Some(problem.tests.cases.len())).then_some(outcome);
        }
        match slowest.filter(|_| has_accepted) {
            Some(slowest) => {
                // A framework's start takes most of a suite's time, and varies too much to go by.
                let least = problem.tests.suite.as_ref().map(|_| self.limits.defaults.cpu_time);
                set_time_limit(problem, timing, slowest, least.unwrap_or_default(), most);
            }
            None => problem.fall_back_on(self.limits.defaults.cpu_time),
        }
        for (solution, known) in problem.solutions.iter().zip(&mut known) {
            let limits = self.limits_of(problem, problem.limits, solution);
            let is_over =
                |it: Usage| it.cpu_time > limits.cpu_time || it.wall_time > limits.wall_time;
            known.take_if(|outcome| outcome.usage().is_some_and(is_over));
        }
        Ok(known)
    }

    /// Runs a solution that bounds the time limit. Gives its outcome, and its highest figures
    /// before its language's factor. It gives nothing if it cannot run, or fails where it should not.
    fn measure(
        &self,
        problem: &Problem,
        generous: PartialLimits,
        solution: &Solution,
    ) -> Result<Option<(Outcome, Usage)>, Fault> {
        if solution.timed_cases.is_empty() {
            return Ok(None);
        }
        // One time-out under so high a limit is enough to wait for.
        let cancel = self.hooks.cancel.child();
        let on_case = |index, case: &CaseResult| {
            (self.hooks.on_case)(index, case);
            if case.run.as_ref().is_some_and(|run| run.verdict == Verdict::TimeLimitExceeded) {
                cancel.cancel();
            }
        };
        let mut request = self.request(problem, generous, solution);
        // Cases on which it may be slow could each take the whole of the generous limit.
        let is_whole = is_wholly_timed(problem, solution);
        if !is_whole {
            let cases =
                solution.timed_cases.iter().filter_map(|it| problem.tests.cases.get(it.clone()));
            request.tests.cases = cases.flatten().cloned().collect();
            request.tests.scoring = Scoring::default();
        }
        let hooks = Hooks { cancel: &cancel, on_case: &on_case, ..*self.hooks };
        let outcome = match self.judge.judge_with(&request, &hooks) {
            Err(Fault::NotInstalled(_)) => return Ok(None),
            _ if cancel.is_cancelled() && !self.hooks.cancel.is_cancelled() => return Ok(None),
            judged => judged?,
        };
        let runs = outcome.tests.iter().flat_map(|it| &it.cases).filter_map(|it| it.run.as_ref());
        // A program that an interactor stopped ran for as long as it took to stop it.
        let steps = runs.map(|run| &run.step).filter(|step| step.ending != Ending::Overruled);
        let of_suite = outcome.usage().filter(|_| problem.tests.suite.is_some());
        let usage =
            steps.filter_map(|step| step.usage).chain(of_suite).fold(Usage::default(), Usage::max);
        let factor = self.time_factor(problem, solution).get();
        let (cpu_time, wall_time) =
            (usage.cpu_time.div_f64(factor), usage.wall_time.div_f64(factor));
        let is_usable = match is_whole {
            true => solution.does_as_expected(&outcome) || is_accepted_in_part(solution, &outcome),
            false => outcome.run.is_some(),
        };
        Ok(is_usable.then_some((outcome, Usage { cpu_time, wall_time, ..usage })))
    }

    /// Judges a solution on as many cases as it takes to know whether it does as expected.
    pub fn try_solution(&self, problem: &Problem, solution: &Solution) -> Result<Outcome, Fault> {
        let mut request = self.request(problem, problem.limits, solution);
        if request.tests.scoring == (Scoring::Flat { on_reject: OnReject::Continue })
            && solution.expectations.iter().all(Expectation::is_settled_by_first_failure)
        {
            request.plan = Plan::Cases { stop_on_failure: true };
            let outcome = self.judge.judge_with(&request, self.hooks)?;
            let has_skipped =
                outcome.tests.iter().flat_map(|it| &it.cases).any(|it| it.run.is_none());
            let may_yet_time_out = solution.expectations.contains(&Expectation::TimeLimitExceeded);
            if !has_skipped || !may_yet_time_out || solution.does_as_expected(&outcome) {
                return Ok(outcome);
            }
            request.plan = Plan::Cases { stop_on_failure: false };
        }
        self.judge.judge_with(&request, self.hooks)
    }

    /// The request that judges `solution` on all of the problem's cases, under the limits `set`.
    pub fn request(&self, problem: &Problem, set: PartialLimits, solution: &Solution) -> Request {
        let maxima = self.limits.maxima;
        Request {
            program: solution.program(),
            tests: problem.tests.clone(),
            limits: self.limits_of(problem, set, solution),
            build_limits: BuildLimits::within(maxima),
            jury_limits: maxima.for_problem_jury(),
            max_kept_output: maxima.file_size,
            ..Request::new(solution.language, "")
        }
    }

    fn limits_of(&self, problem: &Problem, set: PartialLimits, solution: &Solution) -> Limits {
        let defaults = self.limits.defaults;
        set.slowed(self.time_factor(problem, solution), defaults.cpu_time).over(defaults)
    }

    fn time_factor(&self, problem: &Problem, solution: &Solution) -> Amount {
        let terms = LanguageTerms::among(&problem.tests.terms.languages, solution.language);
        terms.map_or(Amount::ONE, |terms| terms.time_factor)
    }
}

fn is_wholly_timed(problem: &Problem, solution: &Solution) -> bool {
    solution.timed_cases.iter().map(|cases| cases.len()).sum::<usize>() >= problem.tests.cases.len()
}

/// Older contests file a solution as accepted whatever it scores, and time it like the others.
fn is_accepted_in_part(solution: &Solution, outcome: &Outcome) -> bool {
    solution.expectations == [Expectation::Accepted]
        && outcome.verdict == Verdict::Accepted
        && outcome.tests.as_ref().is_some_and(|tests| tests.score > Amount::ZERO)
}

fn set_time_limit(
    problem: &mut Problem,
    timing: Timing,
    slowest: Usage,
    least: Duration,
    most: Duration,
) {
    let called_for = timing.limit(slowest.cpu_time).max(least);
    if called_for > most {
        let [called_for, most] = [called_for, most].map(|time| time.as_secs_f64());
        problem.warnings.push(Remark::new(format!(
            "The solutions call for a time limit of {called_for} s, but the most is {most} s \
             (MAX_PROBLEM_CPU_TIME_LIMIT)"
        )));
    }
    let limits = &mut problem.limits;
    limits.cpu_time = Some(called_for.min(most));
    // A program that talks to an interactor spends most of its time waiting.
    let wall_time = Timing::default().limit(slowest.wall_time).min(most * 2);
    if problem.tests.interactor.is_some() && wall_time > limits.over(Limits::DEFAULT).wall_time {
        limits.wall_time.get_or_insert(wall_time);
    }
}
