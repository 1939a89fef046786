//! Spreads a build's cases over the slots. The result is the same as if they ran in order.
//!
//! The calling thread queues for one turn at a time, and starts a thread in each that it gets.
//! That thread judges cases until another job waits for its slot.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use gavel_core::{
    Amount, CaseResult, CaseRun, Ending, Limit, Limits, Outcome, Request, Step, TestResults, Usage,
    Verdict, head,
};
use parking_lot::Mutex;

use crate::case_runner::CaseRunner;
use crate::ruling::JudgedRun;
use crate::scheduler::{Job, Turn};
use crate::{Cancel, Fault, Hooks, SandboxError};

const OUT_OF_TOTAL_TIME: &str = "Total time limit exceeded";
/// How long a process that cases share keeps its slot from other jobs.
const SHARED_TURN: Duration = Duration::from_secs(2);

pub(crate) fn judge_all(runner: &CaseRunner, job: Job, hooks: &Hooks) -> Result<Outcome, Fault> {
    let request = runner.request;
    let progress = Mutex::new(Progress { end: request.tests.cases.len(), ..Progress::default() });
    let cases = &Cases { runner, hooks, progress };
    let has_work = || cases.progress.lock().has_unclaimed();
    thread::scope(|scope| {
        while let Some(mut turn) = job.turn_while(runner.memory(), has_work) {
            // The case is claimed here, so that no more threads are started than there are cases.
            let Some(first) = cases.claim() else { break };
            if runner.shares_process() {
                cases.judge_in_one_process(first, &mut turn, job);
                continue;
            }
            let span = tracing::Span::current();
            let work = move || {
                let _entered = span.enter();
                cases.judge(first, &mut turn);
                while let Some(next) = (!turn.is_wanted()).then(|| cases.claim()).flatten() {
                    cases.judge(next, &mut turn);
                }
            };
            let started = thread::Builder::new().name("cases".to_owned()).spawn_scoped(scope, work);
            started.map_err(Fault::cannot_start("a thread"))?;
        }
        Ok::<_, Fault>(())
    })?;
    std::mem::take(&mut *cases.progress.lock()).into_outcome(request)
}

struct Cases<'a> {
    runner: &'a CaseRunner<'a>,
    hooks: &'a Hooks<'a>,
    progress: Mutex<Progress>,
}

struct ClaimedCase {
    index: usize,
    limits: Limits,
    cancel: Cancel,
}

struct FinishedCase {
    result: CaseResult,
    fraction: Amount,
    wall_time: Duration,
}

#[derive(Default)]
struct Progress {
    next: usize,
    /// Cases from here on do not count, even if they have run.
    end: usize,
    running: BTreeMap<usize, Cancel>,
    /// The results of cases that finished before an earlier case did.
    early: BTreeMap<usize, Result<FinishedCase, Fault>>,
    /// The first cases, which the caller has been told of.
    reported: Vec<(CaseResult, Amount)>,
    /// The wall time of all finished cases, and of the reported ones.
    finished_time: Duration,
    reported_time: Duration,
    /// The first case that failed, or else the last. More of its output is kept.
    deciding: Option<(usize, JudgedRun)>,
}

impl Cases<'_> {
    fn claim(&self) -> Option<ClaimedCase> {
        let (mut limits, mut progress) = (self.runner.request.limits, self.progress.lock());
        let index = progress.has_unclaimed().then_some(progress.next)?;
        progress.next += 1;
        let cancel = self.hooks.cancel.child();
        progress.running.insert(index, cancel.clone());
        if let Some(total) = limits.total_time {
            limits.wall_time = limits.wall_time.min(total.saturating_sub(progress.finished_time));
        }
        Some(ClaimedCase { index, limits, cancel })
    }

    fn judge(&self, ClaimedCase { index, limits, cancel }: ClaimedCase, turn: &mut Turn) {
        let hooks = Hooks { cancel: &cancel, ..*self.hooks };
        let case = &self.runner.request.tests.cases[index];
        self.record(index, self.runner.judge(case, &limits, turn, &hooks));
    }

    /// Judges cases from `first` on, until one ends the process or needs another.
    fn judge_in_one_process(&self, first: ClaimedCase, turn: &mut Turn, job: Job) {
        let (all, began) = (&self.runner.request.tests.cases, Instant::now());
        let (start, limits, mut current) = (first.index, first.limits, first);
        let next = |judged| {
            self.record(current.index, Ok(judged));
            // What a hidden case leaves in a process, a visible one could print.
            let is_alike = all.get(current.index + 1)?.hidden == all[current.index].hidden;
            let may_go_on = is_alike && (began.elapsed() < SHARED_TURN || !job.has_rivals());
            current = may_go_on.then(|| self.claim()).flatten()?;
            Some((&all[current.index], current.limits.wall_time))
        };
        let last = self.runner.call_in_one_process(&all[start], &limits, turn, self.hooks, next);
        match last.transpose() {
            // Earlier cases may have left the memory full, with nodes that nobody is meant to free.
            Some(Ok(it))
                if it.run.verdict == Verdict::MemoryLimitExceeded && current.index > start =>
            {
                self.judge(current, turn);
            }
            Some(judged) => self.record(current.index, judged),
            None => {}
        }
    }

    fn record(&self, index: usize, judged: Result<JudgedRun, Fault>) {
        let (request, mut progress) = (self.runner.request, self.progress.lock());
        progress.running.remove(&index);
        if index >= progress.end {
            return;
        }
        let failed = judged.as_ref().is_ok_and(|it| !it.is_accepted());
        if judged.is_err() || (failed && request.plan.stops_on_failure()) {
            progress.end_with(index);
        }
        let finished = judged.map(|judged| {
            let JudgedRun { fraction, wall_time, .. } = judged;
            let result = CaseResult::new(&request.tests.cases[index], &judged.run, fraction);
            progress.finished_time += wall_time;
            let is_earliest = progress.deciding.as_ref().is_none_or(|(other, _)| index < *other);
            if is_earliest && (failed || index + 1 == request.tests.cases.len()) {
                progress.deciding = Some((index, kept(judged, result.hidden, request)));
            }
            FinishedCase { result, fraction, wall_time }
        });
        progress.early.insert(index, finished);
        progress.report(request, self.hooks);
    }
}

/// The part of a case's run that stands for the whole submission.
fn kept(mut judged: JudgedRun, is_hidden: bool, request: &Request) -> JudgedRun {
    if is_hidden {
        judged.run = judged.run.concealed();
    }
    let most = usize::try_from(request.max_kept_output.bytes()).unwrap_or(usize::MAX);
    let Step { stdout, stderr, .. } = &mut judged.run.step;
    for stream in [stdout, stderr].into_iter().filter(|stream| stream.len() > most) {
        *stream = head(stream, most);
    }
    judged
}

impl Progress {
    fn has_unclaimed(&self) -> bool {
        self.next < self.end
    }

    fn end_with(&mut self, index: usize) {
        self.end = index + 1;
        self.running.range(index..).for_each(|(_, later)| later.cancel());
    }

    fn report(&mut self, request: &Request, hooks: &Hooks) {
        while self.reported.len() < self.end {
            let index = self.reported.len();
            let mut case = match self.early.remove(&index) {
                Some(Ok(case)) => case,
                other => return self.early.extend(other.map(|fault| (index, fault))),
            };
            self.reported_time += case.wall_time;
            if request.limits.total_time.is_some_and(|total| self.reported_time >= total) {
                self.run_out_of_time(index, &mut case, request);
            }
            (hooks.on_case)(index, &case.result);
            self.reported.push((case.result, case.fraction));
        }
    }

    /// A case may pass the total only once an earlier one, which ran beside it, has ended.
    fn run_out_of_time(&mut self, index: usize, case: &mut FinishedCase, request: &Request) {
        self.end_with(index);
        (case.result.points, case.fraction) = (Amount::ZERO, Amount::ZERO);
        let Some(run) = &mut case.result.run else { return };
        let step = Step { ending: Ending::Exceeded(Limit::WallTime), ..run.step.clone() };
        let (truncated, message) = (run.truncated, Some(OUT_OF_TOTAL_TIME.to_owned()));
        let call = std::mem::take(&mut run.call);
        *run =
            CaseRun { truncated, message, call, ..CaseRun::new(Verdict::TimeLimitExceeded, step) };
        if self.deciding.as_ref().is_none_or(|(other, _)| index <= *other) {
            let judged = JudgedRun::new(run.clone(), Vec::new());
            self.deciding = Some((index, kept(judged, case.result.hidden, request)));
        }
    }

    fn into_outcome(mut self, request: &Request) -> Result<Outcome, Fault> {
        if self.reported.len() < self.end {
            // If no case failed to be judged, the job was cancelled while it waited for a turn.
            let fault = self.early.remove(&self.reported.len()).and_then(Result::err);
            return Err(fault.unwrap_or_else(|| SandboxError::Cancelled.into()));
        }
        let (_, mut deciding) =
            self.deciding.ok_or_else(|| Fault::invalid("the list of cases", "is empty"))?;
        let usages = self.reported.iter().filter_map(|(result, _)| result.run.as_ref()?.step.usage);
        deciding.run.step.usage = usages.reduce(|most, next| Usage {
            cpu_time: most.cpu_time.max(next.cpu_time),
            wall_time: most.wall_time.max(next.wall_time),
            memory: most.memory.max(next.memory),
        });
        Ok(Outcome {
            tests: Some(TestResults::new(&request.tests.cases, self.reported)),
            ..deciding.into_outcome()
        })
    }
}
