//! Spreads a build's cases over the slots. The result is the same as if they ran in order.
//!
//! The calling thread queues for one turn at a time, and starts a thread in each that it gets.
//! That thread judges cases until another job waits for its slot.

mod progress;
mod twins;

use std::thread;
use std::time::{Duration, Instant};

use gavel_core::{Outcome, Verdict};
use parking_lot::Mutex;

use self::progress::{ClaimedCase, Progress};
use crate::case_runner::CaseRunner;
use crate::jury::Validator;
use crate::ruling::JudgedRun;
use crate::scheduler::{Job, Turn};
use crate::{Fault, Hooks};

/// How long a process that cases share keeps its slot from other jobs.
const SHARED_TURN: Duration = Duration::from_secs(2);

pub(crate) fn judge_all(
    runner: &CaseRunner,
    grader: Option<&Validator>,
    job: Job,
    hooks: &Hooks,
) -> Result<Outcome, Fault> {
    let cases = Cases { runner, hooks, progress: Mutex::new(Progress::new(runner.request, hooks)) };
    // A case that waited for its twin may have to run after all, when every thread has left.
    while cases.has_work() && !hooks.cancel.is_cancelled() {
        cases.spread(job)?;
    }
    cases.progress.into_inner().into_outcome(|arguments, grades| {
        let grader = grader.ok_or_else(|| Fault::invalid("a group", "needs a grader"))?;
        let mut turn = job.turn(grader.limits.memory)?;
        grader.grade(arguments, grades, turn.jury(grader.limits.memory)?, hooks)
    })
}

struct Cases<'a> {
    runner: &'a CaseRunner<'a>,
    hooks: &'a Hooks<'a>,
    progress: Mutex<Progress<'a>>,
}

impl Cases<'_> {
    fn has_work(&self) -> bool {
        self.progress.lock().next_to_run().is_some()
    }

    fn claim(&self) -> Option<ClaimedCase> {
        self.progress.lock().claim_if(|_| true)
    }

    fn spread(&self, job: Job) -> Result<(), Fault> {
        thread::scope(|scope| {
            while let Some(mut turn) = job.turn_while(self.runner.memory(), || self.has_work()) {
                // The case is claimed here, so that no more threads are started than there are cases.
                let Some(first) = self.claim() else { break };
                if self.runner.shares_process() {
                    self.judge_in_one_process(first, &mut turn, job);
                    continue;
                }
                let span = tracing::Span::current();
                let work = move || {
                    let _entered = span.enter();
                    self.judge(first, &mut turn);
                    while let Some(next) = (!turn.is_wanted()).then(|| self.claim()).flatten() {
                        self.judge(next, &mut turn);
                    }
                };
                let thread = thread::Builder::new().name("cases".to_owned());
                thread.spawn_scoped(scope, work).map_err(Fault::cannot_start("a thread"))?;
            }
            Ok(())
        })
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
            if began.elapsed() >= SHARED_TURN && job.has_rivals() {
                return None;
            }
            // What a hidden case leaves in a process, a visible one could print.
            current = self.progress.lock().claim_if(|case| case.hidden == all[start].hidden)?;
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
        self.progress.lock().record(index, judged);
    }
}
