//! Spreads a build's cases over free slots. The result is the same as if they ran in order.
//!
//! The calling thread queues for a slot for each case, so other requests get their turn. Helper
//! threads take only slots that nobody waits for, and leave as soon as somebody does.

use std::collections::BTreeMap;
use std::thread;

use gavel_core::{Amount, CaseResult, Outcome, TestCase, TestResults, Usage};
use parking_lot::Mutex;

use crate::case_runner::CaseRunner;
use crate::ruling::JudgedRun;
use crate::slots::{SlotPair, SlotPool};
use crate::{Cancel, Fault, Hooks};

pub(crate) fn judge_all(
    runner: &CaseRunner,
    pool: &SlotPool,
    hooks: &Hooks,
) -> Result<Outcome, Fault> {
    let cases = &runner.request.tests.cases;
    let progress = Mutex::new(Progress { end: cases.len(), ..Progress::default() });
    let scheduler = &Scheduler { runner, hooks, cases, progress };
    thread::scope(|scope| {
        while scheduler.progress.lock().unclaimed() > 0 {
            let mut slots = pool.wait();
            let others = scheduler.progress.lock().unclaimed().saturating_sub(1);
            for mut spare in (0..others).map_while(|_| pool.spare()) {
                let span = tracing::Span::current();
                let help = move || {
                    let _entered = span.enter();
                    while !pool.are_wanted() && scheduler.judge_next(&mut spare) {}
                };
                // A helper that cannot start only makes the work take longer.
                let _ = thread::Builder::new().name("cases".to_owned()).spawn_scoped(scope, help);
            }
            scheduler.judge_next(&mut slots);
        }
    });
    std::mem::take(&mut *scheduler.progress.lock()).into_outcome(cases)
}

struct Scheduler<'a> {
    runner: &'a CaseRunner<'a>,
    hooks: &'a Hooks<'a>,
    cases: &'a [TestCase],
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    next: usize,
    /// Cases from here on do not count, even if they have run.
    end: usize,
    running: BTreeMap<usize, Cancel>,
    /// The results of cases that finished before an earlier case did.
    early: BTreeMap<usize, Result<(CaseResult, Amount), Fault>>,
    /// The first cases, which the caller has been told of.
    reported: Vec<(CaseResult, Amount)>,
    /// The first case that failed, or else the last. Only its output is kept whole.
    deciding: Option<(usize, JudgedRun)>,
}

impl Scheduler<'_> {
    /// Judges the next unclaimed case, and returns whether there was one.
    fn judge_next(&self, slots: &mut SlotPair) -> bool {
        let cancel = self.hooks.cancel.child();
        let Some(index) = self.progress.lock().claim(&cancel) else { return false };
        let hooks = Hooks { cancel: &cancel, ..*self.hooks };
        let judged = self.runner.judge(&self.cases[index], slots, &hooks);
        self.record(index, judged);
        true
    }

    fn record(&self, index: usize, judged: Result<JudgedRun, Fault>) {
        let mut progress = self.progress.lock();
        progress.running.remove(&index);
        if index >= progress.end {
            return;
        }
        let failed = judged.as_ref().is_ok_and(|it| !it.is_accepted());
        if judged.is_err() || (failed && self.runner.request.plan.stops_on_failure()) {
            progress.end = index + 1;
            progress.running.range(index..).for_each(|(_, later)| later.cancel());
        }
        let result = judged.map(|mut judged| {
            let (case, fraction) = (&self.cases[index], judged.fraction);
            let result = CaseResult::new(case, &judged.run, fraction);
            let is_earliest = progress.deciding.as_ref().is_none_or(|(other, _)| index < *other);
            if is_earliest && (failed || index + 1 == self.cases.len()) {
                if case.hidden {
                    judged.run = judged.run.concealed();
                }
                progress.deciding = Some((index, judged));
            }
            (result, fraction)
        });
        progress.early.insert(index, result);
        progress.report(self.hooks);
    }
}

impl Progress {
    fn unclaimed(&self) -> usize {
        self.end.saturating_sub(self.next)
    }

    fn claim(&mut self, cancel: &Cancel) -> Option<usize> {
        let index = (self.unclaimed() > 0).then_some(self.next)?;
        self.next += 1;
        self.running.insert(index, cancel.clone());
        Some(index)
    }

    fn report(&mut self, hooks: &Hooks) {
        for index in self.reported.len()..self.end {
            if !matches!(self.early.get(&index), Some(Ok(_))) {
                return;
            }
            if let Some(Ok(finished)) = self.early.remove(&index) {
                (hooks.on_case)(index, &finished.0);
                self.reported.push(finished);
            }
        }
    }

    fn into_outcome(mut self, cases: &[TestCase]) -> Result<Outcome, Fault> {
        let first_unreported = self.early.remove(&self.reported.len());
        first_unreported.filter(|_| self.reported.len() < self.end).transpose()?;
        let (_, mut deciding) =
            self.deciding.ok_or_else(|| Fault::invalid("the list of cases", "is empty"))?;
        let usages = self.reported.iter().filter_map(|(result, _)| result.run.as_ref()?.step.usage);
        deciding.run.step.usage = usages.reduce(|most, next| Usage {
            cpu_time: most.cpu_time.max(next.cpu_time),
            wall_time: most.wall_time.max(next.wall_time),
            memory: most.memory.max(next.memory),
        });
        Ok(Outcome {
            tests: Some(TestResults::new(cases, self.reported)),
            ..deciding.into_outcome()
        })
    }
}
