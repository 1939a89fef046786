//! Many cases on one build, spread over free seats, with the result of running them in order.
//!
//! The calling thread queues for a seat for each case, so other requests get their turn. Helper
//! threads take only seats that nobody waits for, and leave as soon as somebody does.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use gavel_core::{Amount, CaseResult, Outcome, TestCase, TestResults, Usage, Verdict};

use crate::contest::{Contest, Judged};
use crate::slots::{Seat, Slots};
use crate::{Cancel, Fault, Hooks};

pub(crate) fn judge_all(contest: &Contest, slots: &Slots, hooks: &Hooks) -> Result<Outcome, Fault> {
    let cases = &contest.request.tests.cases;
    let progress = Mutex::new(Progress { end: cases.len(), ..Progress::default() });
    let round = &Round { contest, hooks, cases, progress };
    thread::scope(|scope| {
        while round.lock().unclaimed() > 0 {
            let mut seat = slots.wait();
            let others = round.lock().unclaimed().saturating_sub(1);
            for mut spare in (0..others).map_while(|_| slots.spare()) {
                let span = tracing::Span::current();
                let help = move || {
                    let _entered = span.enter();
                    while !slots.are_wanted() && round.judge_next(&mut spare) {}
                };
                // Without a helper it only takes longer.
                let _ = thread::Builder::new().name("cases".to_owned()).spawn_scoped(scope, help);
            }
            round.judge_next(&mut seat);
        }
    });
    std::mem::take(&mut *round.lock()).into_outcome(cases)
}

struct Round<'a> {
    contest: &'a Contest<'a>,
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
    /// Those that finished before an earlier one.
    early: BTreeMap<usize, Result<(CaseResult, Amount), Fault>>,
    /// The first cases, which the caller has been told of.
    told: Vec<(CaseResult, Amount)>,
    /// The first case that failed, or else the last. Only its output is kept whole.
    deciding: Option<(usize, Outcome)>,
}

impl Round<'_> {
    /// Says whether there was a case left.
    fn judge_next(&self, seat: &mut Seat) -> bool {
        let cancel = self.hooks.cancel.child();
        let Some(index) = self.lock().claim(&cancel) else { return false };
        let hooks = Hooks { cancel: &cancel, ..*self.hooks };
        let judged = self.contest.judge(&self.cases[index], seat, &hooks);
        self.record(index, judged);
        true
    }

    fn record(&self, index: usize, judged: Result<Judged, Fault>) {
        let mut progress = self.lock();
        progress.running.remove(&index);
        if index >= progress.end {
            return;
        }
        let failed = judged.as_ref().is_ok_and(|it| it.outcome.verdict != Verdict::Accepted);
        if judged.is_err() || (failed && self.contest.request.options.stop_on_failure) {
            progress.end = index + 1;
            progress.running.range(index..).for_each(|(_, later)| later.cancel());
        }
        let result = judged.map(|Judged { outcome, fraction, judge_message }| {
            let case = &self.cases[index];
            let result =
                CaseResult::new(case, &outcome, fraction).with_judge_message(judge_message);
            let is_earliest = progress.deciding.as_ref().is_none_or(|(other, _)| index < *other);
            if is_earliest && (failed || index + 1 == self.cases.len()) {
                let shown = if case.hidden { outcome.concealed() } else { outcome };
                progress.deciding = Some((index, shown));
            }
            (result, fraction)
        });
        progress.early.insert(index, result);
        progress.tell(self.hooks);
    }

    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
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

    fn tell(&mut self, hooks: &Hooks) {
        for index in self.told.len()..self.end {
            if !matches!(self.early.get(&index), Some(Ok(_))) {
                return;
            }
            if let Some(Ok(finished)) = self.early.remove(&index) {
                (hooks.on_case)(index, &finished.0);
                self.told.push(finished);
            }
        }
    }

    fn into_outcome(mut self, cases: &[TestCase]) -> Result<Outcome, Fault> {
        let first_untold = self.early.remove(&self.told.len());
        first_untold.filter(|_| self.told.len() < self.end).transpose()?;
        let (_, outcome) = self.deciding.ok_or_else(|| Fault::invalid("test_cases", "is empty"))?;
        let usages = self.told.iter().filter_map(|(result, _)| result.run.as_ref()?.usage);
        let usage = usages.reduce(|most, next| Usage {
            cpu_time: most.cpu_time.max(next.cpu_time),
            wall_time: most.wall_time.max(next.wall_time),
            memory: most.memory.max(next.memory),
        });
        Ok(Outcome { usage, tests: Some(TestResults::new(cases, self.told)), ..outcome })
    }
}
