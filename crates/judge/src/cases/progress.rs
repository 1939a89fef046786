//! Keeps track of which cases are to run, and settles their results in the order of the cases.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use gavel_core::{
    Amount, CaseResult, CaseRun, Ending, Grade, Limit, Limits, Outcome, Request, ScoredCase,
    Skipping, Step, TestCase, TestResults, Usage, Verdict, head,
};

use super::twins;
use crate::ruling::JudgedRun;
use crate::{Cancel, Fault, Hooks, SandboxError};

const OUT_OF_TOTAL_TIME: &str = "Total time limit exceeded";
const BEYOND_MAXIMUM: &str = "A group was given more than its maximum score";

pub(super) struct ClaimedCase {
    pub index: usize,
    pub limits: Limits,
    pub cancel: Cancel,
}

#[derive(Clone)]
struct FinishedCase {
    result: CaseResult,
    fraction: Amount,
    /// The number with which its checker scored it, if there was one.
    number: Option<Amount>,
    wall_time: Duration,
}

pub(super) struct Progress<'a> {
    request: &'a Request,
    hooks: &'a Hooks<'a>,
    unclaimed: BTreeSet<usize>,
    /// Cases from here on do not count, even if they have run.
    end: usize,
    running: BTreeMap<usize, Cancel>,
    /// The results of cases that finished before an earlier case did.
    early: BTreeMap<usize, Result<FinishedCase, Fault>>,
    /// The first cases, which the caller has been told of.
    reported: Vec<ScoredCase>,
    skipping: Skipping,
    twins: Vec<Option<usize>>,
    /// For each set of twins of which one has run, that one's index and result.
    shared: BTreeMap<usize, (usize, FinishedCase)>,
    /// The wall time of all finished cases, and of the reported ones.
    finished_time: Duration,
    reported_time: Duration,
    /// For each verdict, the case that would stand for the submission. More of its output is kept.
    kept: BTreeMap<Verdict, (usize, JudgedRun)>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(request: &'a Request, hooks: &'a Hooks<'a>) -> Self {
        let end = request.tests.cases.len();
        Self {
            request,
            hooks,
            unclaimed: (0..end).collect(),
            end,
            running: BTreeMap::new(),
            early: BTreeMap::new(),
            reported: Vec::new(),
            skipping: Skipping::default(),
            twins: twins::find(&request.tests),
            shared: BTreeMap::new(),
            finished_time: Duration::ZERO,
            reported_time: Duration::ZERO,
            kept: BTreeMap::new(),
        }
    }

    /// The first unclaimed case that no twin is running for. Those before it whose twins have run
    /// are settled on the way.
    pub(super) fn next_to_run(&mut self) -> Option<usize> {
        let mut from = 0;
        loop {
            let index = *self.unclaimed.range(from..).next()?;
            from = index + 1;
            let Some(first) = self.twins[index] else { return Some(index) };
            if let Some(finished) = self.result_of_twin(first, index) {
                self.unclaimed.remove(&index);
                self.settle(index, Ok(finished));
                // A twin that was running before may have been skipped now.
                from = 0;
            } else if !self.running.keys().any(|&other| self.twins[other] == Some(first)) {
                return Some(index);
            }
        }
    }

    fn result_of_twin(&self, first: usize, index: usize) -> Option<FinishedCase> {
        let (ran, finished) = self.shared.get(&first)?;
        let (twin, case) = (&self.request.tests.cases[*ran], &self.request.tests.cases[index]);
        let run = finished.result.run.clone()?;
        let scale = |case: &TestCase| (case.scale, case.full_score.unwrap_or(case.points));
        // A checker's number means something else on another scale, or may be wrong there.
        let fits_any_scale = finished.number.is_none() && run.verdict != Verdict::JudgeError;
        let is_alike = scale(twin) == scale(case)
            || (twin.scale == case.scale && (fits_any_scale || case.scale.is_absolute()));
        let result = CaseResult { run: Some(run), ..CaseResult::skipped(case) };
        let result = result.worth(points(case, finished.fraction, finished.number));
        is_alike.then_some(FinishedCase { result, wall_time: Duration::ZERO, ..*finished })
    }

    pub(super) fn claim_if(&mut self, fits: impl Fn(&TestCase) -> bool) -> Option<ClaimedCase> {
        let index = self.next_to_run().filter(|&index| fits(&self.request.tests.cases[index]))?;
        self.unclaimed.remove(&index);
        let (mut limits, cancel) = (self.request.limits, self.hooks.cancel.child());
        self.running.insert(index, cancel.clone());
        if let Some(total) = limits.total_time {
            limits.wall_time = limits.wall_time.min(total.saturating_sub(self.finished_time));
        }
        Some(ClaimedCase { index, limits, cancel })
    }

    pub(super) fn record(&mut self, index: usize, judged: Result<JudgedRun, Fault>) {
        // A case that was given up while it ran is no longer listed.
        if self.running.remove(&index).is_none() {
            return;
        }
        let finished = judged.map(|judged| {
            let (case, verdict) = (&self.request.tests.cases[index], judged.run.verdict);
            let JudgedRun { fraction, number, wall_time, .. } = judged;
            let result = CaseResult::new(case, &judged.run, fraction);
            let result = result.worth(points(case, fraction, number));
            self.finished_time += wall_time;
            let is_preferred = |other: usize| (index > other) == (verdict == Verdict::Accepted);
            if self.kept.get(&verdict).is_none_or(|(other, _)| is_preferred(*other)) {
                self.kept.insert(verdict, (index, self.cut(judged, case.hidden)));
            }
            let finished = FinishedCase { result, fraction, number, wall_time };
            if let Some(first) = self.twins[index] {
                self.shared.insert(first, (index, finished.clone()));
            }
            finished
        });
        self.settle(index, finished);
    }

    fn settle(&mut self, index: usize, finished: Result<FinishedCase, Fault>) {
        let has_failed = |it: &FinishedCase| {
            it.result.run.as_ref().is_some_and(|run| run.verdict != Verdict::Accepted)
        };
        let is_last = match &finished {
            Ok(finished) => has_failed(finished) && self.request.plan.stops_on_failure(),
            // A fault counts only once its case is reached, since the case may yet be skipped.
            Err(_) => false,
        };
        if is_last {
            self.end_with(index);
        }
        self.early.insert(index, finished);
        self.report();
    }

    fn end_with(&mut self, index: usize) {
        self.give_up(index + 1..self.end);
        self.end = index + 1;
    }

    fn give_up(&mut self, cases: Range<usize>) {
        for index in cases {
            self.unclaimed.remove(&index);
            self.early.remove(&index);
            self.running.remove(&index).iter().for_each(Cancel::cancel);
        }
    }

    fn report(&mut self) {
        while self.reported.len() < self.end {
            let index = self.reported.len();
            let mut case = match self.early.remove(&index) {
                None => return,
                Some(Ok(case)) => case,
                Some(fault) => {
                    self.early.insert(index, fault);
                    return self.end_with(index);
                }
            };
            self.reported_time += case.wall_time;
            if self.request.limits.total_time.is_some_and(|total| self.reported_time >= total) {
                self.run_out_of_time(index, &mut case);
            }
            self.tell(case.result, case.fraction);
            self.skip_what_cannot_count();
        }
    }

    fn tell(&mut self, result: CaseResult, fraction: Amount) {
        (self.hooks.on_case)(self.reported.len(), &result);
        self.reported.push((result, fraction));
    }

    fn skip_what_cannot_count(&mut self) {
        let tests = &self.request.tests;
        loop {
            let next = self.reported.len();
            let skipped = next..self.end.min(next + self.skipping.count(tests, &self.reported));
            if skipped.is_empty() {
                return;
            }
            self.give_up(skipped.clone());
            for case in &tests.cases[skipped] {
                self.tell(CaseResult::skipped(case), Amount::ZERO);
            }
        }
    }

    /// A case may pass the total only once an earlier one, which ran beside it, has ended.
    fn run_out_of_time(&mut self, index: usize, case: &mut FinishedCase) {
        self.end_with(index);
        (case.result.points, case.fraction) = (Amount::ZERO, Amount::ZERO);
        let Some(run) = &mut case.result.run else { return };
        let step = Step { ending: Ending::Exceeded(Limit::WallTime), ..run.step.clone() };
        let (truncated, message) = (run.truncated, Some(OUT_OF_TOTAL_TIME.to_owned()));
        let call = std::mem::take(&mut run.call);
        *run =
            CaseRun { truncated, message, call, ..CaseRun::new(Verdict::TimeLimitExceeded, step) };
        self.kept.retain(|_, (other, _)| *other != index);
    }

    /// The part of a case's run that stands for the whole submission.
    fn cut(&self, mut judged: JudgedRun, is_hidden: bool) -> JudgedRun {
        if is_hidden {
            judged.run = judged.run.concealed();
        }
        let most = usize::try_from(self.request.max_kept_output.bytes()).unwrap_or(usize::MAX);
        let Step { stdout, stderr, .. } = &mut judged.run.step;
        for stream in [stdout, stderr].into_iter().filter(|stream| stream.len() > most) {
            *stream = head(stream, most);
        }
        judged
    }

    /// `grade` runs the grader program. Its inner error says how the grader failed.
    pub(super) fn into_outcome(
        mut self,
        grade: impl Fn(&[String], &[Grade]) -> Result<Result<Grade, String>, Fault>,
    ) -> Result<Outcome, Fault> {
        if self.reported.len() < self.end {
            // If no case failed to be judged, the job was cancelled while it waited for a turn.
            let fault = self.early.remove(&self.reported.len()).and_then(Result::err);
            return Err(fault.unwrap_or_else(|| SandboxError::Cancelled.into()));
        }
        let mut failure = Ok(None);
        let mut grader = |arguments: &[String], grades: &[Grade]| {
            let graded = grade(arguments, grades);
            let grade = graded.as_ref().ok().and_then(|it| it.as_ref().ok()).copied();
            failure = graded.map(Result::err);
            grade
        };
        let reported = std::mem::take(&mut self.reported);
        let (tests, verdict) = TestResults::graded(&self.request.tests, reported, &mut grader);
        let (failure, verdict) = (failure?, verdict.unwrap_or(Verdict::JudgeError));

        let mut outcome = self.deciding_run(&tests, verdict)?.into_outcome();
        if outcome.verdict != verdict {
            let beyond = (verdict == Verdict::JudgeError).then(|| BEYOND_MAXIMUM.to_owned());
            (outcome.verdict, outcome.message) = (verdict, failure.or(beyond));
        }
        let usages = tests.cases.iter().filter_map(|result| result.run.as_ref()?.step.usage);
        let usage = usages.reduce(Usage::max);
        outcome.run.iter_mut().for_each(|run| run.usage = usage);
        Ok(Outcome { tests: Some(tests), ..outcome })
    }

    fn deciding_run(&mut self, tests: &TestResults, verdict: Verdict) -> Result<JudgedRun, Fault> {
        let empty = || Fault::invalid("the list of cases", "is empty");
        let index = tests.deciding(verdict).ok_or_else(empty)?;
        let CaseResult { run, hidden, .. } = &tests.cases[index];
        let run = run.clone().ok_or_else(empty)?;
        Ok(match self.kept.remove(&run.verdict) {
            Some((kept, judged)) if kept == index => judged,
            _ => self.cut(JudgedRun::new(run, Vec::new()), *hidden),
        })
    }
}

fn points(case: &TestCase, fraction: Amount, number: Option<Amount>) -> Amount {
    number.filter(|_| case.scale.is_absolute()).unwrap_or(case.points * fraction)
}
