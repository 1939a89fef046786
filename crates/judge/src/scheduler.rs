//! Decides which build or run of a request starts next.
//!
//! A build or a run needs a [`Turn`], which is a slot and as much memory as its limit. The tenant
//! that was served longest ago is next. Its turns are given in rounds, and a caller gets one turn in
//! a round however many jobs it has. A turn whose memory is not free yet is not overtaken, so that
//! small runs cannot starve a large one.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use gavel_core::{Caller, Kilobytes, TenantId};
use gavel_metrics::BusySlot;
use gavel_sandbox::{Sandbox, Slot};
use parking_lot::{Condvar, Mutex};

use crate::{Cancel, Fault, Hooks, SandboxError};

/// A waiter looks this often whether it was cancelled, or is no longer needed.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub(crate) struct Scheduler {
    sandbox: Sandbox,
    /// The memory that all runs share. A run with a higher limit runs alone.
    pub memory: Kilobytes,
    state: Mutex<State>,
    changed: Condvar,
    numbers: AtomicU64,
}

#[derive(Default)]
struct State {
    /// Started slots come first. The longest idle is at the front, since it has a sandbox ready.
    free: VecDeque<SlotPair>,
    /// The kilobytes that all turns hold, and the part of them that live runs hold.
    held: u64,
    held_live: u64,
    /// Each tenant's waiters are in the order in which they are served.
    waiting: VecDeque<Waiter>,
    served: HashMap<TenantId, Served>,
    /// The number of turns that have been given.
    turns: u64,
}

/// How far a tenant has been served.
#[derive(Clone, Copy, Default)]
struct Served {
    last_turn: u64,
    round: u64,
}

struct Waiter {
    number: u64,
    job: u64,
    tenant: TenantId,
    caller: Option<Caller>,
    round: u64,
    wanted: Demand,
}

#[derive(Clone, Copy)]
struct Demand {
    kilobytes: u64,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The next step of work that has begun.
    Step,
    /// One more slot for a job's cases, which any of its turns could run just as well.
    MoreCases,
    /// A live run brings a slot of its own, since it may wait for a person.
    Live,
}

impl Demand {
    fn is_live(self) -> bool {
        self.purpose == Purpose::Live
    }
}

/// Each slot is started when it is first needed.
#[derive(Default)]
struct SlotPair {
    program: Option<Slot>,
    /// Checkers and interactors run here, and so have a user id and namespaces of their own.
    jury: Option<Slot>,
}

/// One request's place in the scheduler.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub scheduler: &'a Scheduler,
    number: u64,
    tenant: TenantId,
    caller: Option<&'a Caller>,
    cancel: &'a Cancel,
    on_cpu_time: &'a (dyn Fn(Duration) + Sync),
}

/// The right to build or run, which goes back to the scheduler when it is dropped.
pub(crate) struct Turn<'a> {
    job: Job<'a>,
    /// This is `None` while the turn has been given up.
    held: Option<(Demand, Option<BusySlot>)>,
    slots: SlotPair,
}

impl Scheduler {
    pub(crate) fn new(sandbox: Sandbox, slots: usize, memory: Kilobytes) -> Self {
        let free = (0..slots.max(1)).map(|_| SlotPair::default()).collect();
        let state = Mutex::new(State { free, ..State::default() });
        Self { sandbox, memory, state, changed: Condvar::new(), numbers: AtomicU64::new(0) }
    }

    pub(crate) fn job<'a>(&'a self, hooks: &Hooks<'a>) -> Job<'a> {
        let number = self.numbers.fetch_add(1, Ordering::Relaxed);
        let Hooks { caller, cancel, on_cpu_time, .. } = *hooks;
        Job { scheduler: self, number, tenant: hooks.tenant(), caller, cancel, on_cpu_time }
    }

    fn demand(&self, memory: Kilobytes, purpose: Purpose) -> Demand {
        Demand { kilobytes: memory.min(self.memory).0, purpose }
    }
}

impl State {
    fn enqueue(&mut self, number: u64, job: Job, wanted: Demand) {
        let own = self.waiting.iter().rfind(|other| other.caller.as_ref() == job.caller);
        let (tenant, current) = (job.tenant, self.served(job.tenant).round);
        let round = own.map_or(current, |last| last.round.max(current)) + 1;
        let caller = job.caller.cloned();
        let waiter = Waiter { number, job: job.number, tenant, caller, round, wanted };
        self.waiting.insert(self.waiting.partition_point(|other| other.round <= round), waiter);
    }

    fn served(&self, tenant: TenantId) -> Served {
        self.served.get(&tenant).copied().unwrap_or_default()
    }

    fn count_turn(&mut self, tenant: TenantId, round: u64) {
        self.turns += 1;
        let round = self.served(tenant).round.max(round);
        self.served.insert(tenant, Served { last_turn: self.turns, round });
    }

    /// The waiter that may start now, if there is one.
    ///
    /// A live run can last for minutes. So a waiter for its memory lets all but live runs pass.
    fn next(&self, memory: u64) -> Option<&Waiter> {
        let last_turn = |it: &&Waiter| self.served(it.tenant).last_turn;
        let mut first = self.waiting.iter().min_by_key(last_turn)?;
        let is_not_kept_by_live = |it: &Waiter| self.held_live + it.wanted.kilobytes <= memory;
        if !is_not_kept_by_live(first) {
            let may_pass = |it: &&Waiter| !it.wanted.is_live() && is_not_kept_by_live(it);
            first = self.waiting.iter().filter(may_pass).min_by_key(last_turn)?;
        }
        let (kilobytes, is_live) = (first.wanted.kilobytes, first.wanted.is_live());
        (self.held + kilobytes <= memory && (is_live || !self.free.is_empty())).then_some(first)
    }
}

impl<'a> Job<'a> {
    /// Waits for a turn with this much memory.
    pub(crate) fn turn(self, memory: Kilobytes) -> Result<Turn<'a>, Fault> {
        self.wait_for(self.scheduler.demand(memory, Purpose::Step), || true)
    }

    /// Waits for one more turn for the job's cases, for as long as it `is_needed`.
    pub(crate) fn turn_while(
        self,
        memory: Kilobytes,
        is_needed: impl Fn() -> bool,
    ) -> Option<Turn<'a>> {
        self.wait_for(self.scheduler.demand(memory, Purpose::MoreCases), is_needed).ok()
    }

    /// Whether any work is waiting for a turn, apart from more of this job's cases.
    pub(crate) fn has_rivals(self) -> bool {
        let is_own = |it: &Waiter| it.job == self.number && it.wanted.purpose == Purpose::MoreCases;
        !self.scheduler.state.lock().waiting.iter().all(is_own)
    }

    /// Waits only for memory. The turn's slot is started for it alone.
    pub(crate) fn live_turn(self, memory: Kilobytes) -> Result<Turn<'a>, Fault> {
        self.wait_for(self.scheduler.demand(memory, Purpose::Live), || true)
    }

    fn wait_for(self, wanted: Demand, is_needed: impl Fn() -> bool) -> Result<Turn<'a>, Fault> {
        let Scheduler { state, changed, memory, numbers, .. } = self.scheduler;
        let (number, mut state) = (numbers.fetch_add(1, Ordering::Relaxed), state.lock());
        state.enqueue(number, self, wanted);
        let round = loop {
            if self.cancel.is_cancelled() || !is_needed() {
                break None;
            }
            match state.next(memory.0) {
                Some(next) if next.number == number => break Some(next.round),
                _ => _ = changed.wait_for(&mut state, LOOK_AGAIN),
            }
        };
        state.waiting.retain(|waiter| waiter.number != number);
        changed.notify_all();

        state.count_turn(self.tenant, round.ok_or(SandboxError::Cancelled)?);
        state.held += wanted.kilobytes;
        if wanted.is_live() {
            state.held_live += wanted.kilobytes;
            return Ok(Turn { job: self, held: Some((wanted, None)), slots: SlotPair::default() });
        }
        // Rare requests keep to the slots that have head starts, which would otherwise go unused.
        let is_ahead = |pair: &SlotPair| pair.program.as_ref().is_some_and(Slot::has_head_start);
        let first = state.free.iter().position(is_ahead).unwrap_or(0);
        let slots = state.free.remove(first).unwrap_or_default();
        Ok(Turn { job: self, held: Some((wanted, Some(BusySlot::count()))), slots })
    }
}

impl Turn<'_> {
    /// Whether other work is waiting, so that this turn must end with its run.
    pub(crate) fn is_wanted(&self) -> bool {
        self.job.has_rivals()
    }

    /// Ends the turn if other work is waiting. The next use of a slot then waits for a new one.
    pub(crate) fn give_way(&mut self) {
        if self.is_wanted() {
            self.release();
        }
    }

    /// The program's slot, for a step that may use this much memory.
    pub(crate) fn program(&mut self, memory: Kilobytes) -> Result<&mut Slot, Fault> {
        self.hold(memory)?;
        start(&mut self.slots.program, &self.job.scheduler.sandbox)
    }

    pub(crate) fn jury(&mut self, memory: Kilobytes) -> Result<&mut Slot, Fault> {
        self.hold(memory)?;
        start(&mut self.slots.jury, &self.job.scheduler.sandbox)
    }

    /// The program's slot and the interactor's, which may use this much memory together.
    pub(crate) fn both(&mut self, memory: Kilobytes) -> Result<(&mut Slot, &mut Slot), Fault> {
        self.hold(memory)?;
        let (SlotPair { program, jury }, sandbox) = (&mut self.slots, &self.job.scheduler.sandbox);
        Ok((start(program, sandbox)?, start(jury, sandbox)?))
    }

    /// Changes the memory that the turn holds. If that much is not free, the turn goes back to the
    /// queue, since two turns that each waited for the other's memory would wait for ever.
    fn hold(&mut self, memory: Kilobytes) -> Result<(), Fault> {
        let scheduler = self.job.scheduler;
        let wanted = scheduler.demand(memory, Purpose::Step);
        if let Some((own, _)) = &mut self.held {
            if own.kilobytes == wanted.kilobytes || own.is_live() {
                return Ok(());
            }
            let mut state = scheduler.state.lock();
            let held = state.held - own.kilobytes + wanted.kilobytes;
            if held <= scheduler.memory.0 {
                (state.held, *own) = (held, wanted);
                scheduler.changed.notify_all();
                return Ok(());
            }
        }
        self.release();
        *self = self.job.wait_for(wanted, || true)?;
        Ok(())
    }

    fn release(&mut self) {
        let Some((held, _)) = self.held.take() else { return };
        let (kilobytes, is_live) = (held.kilobytes, held.is_live());
        let used = self.slots.program.iter_mut().chain(&mut self.slots.jury);
        (self.job.on_cpu_time)(used.map(Slot::take_cpu_time).sum());
        // Slots that saw a panic are replaced, and a live run's slot ends with it.
        let slots = Some(std::mem::take(&mut self.slots));
        let slots = slots.filter(|_| !is_live && !std::thread::panicking()).unwrap_or_default();
        let mut state = self.job.scheduler.state.lock();
        state.held -= kilobytes;
        if is_live {
            state.held_live -= kilobytes;
        } else {
            let after_started = state.free.partition_point(|pair| pair.program.is_some());
            state.free.insert(after_started, slots);
        }
        self.job.scheduler.changed.notify_all();
    }
}

fn start<'a>(place: &'a mut Option<Slot>, sandbox: &Sandbox) -> Result<&'a mut Slot, Fault> {
    let slot = place.take().map_or_else(|| sandbox.slot(), Ok)?;
    Ok(place.insert(slot))
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_callers_buy_a_tenant_no_more_turns() {
        let mut state = State { free: [SlotPair::default()].into(), ..State::default() };
        let wanted = Demand { kilobytes: 1, purpose: Purpose::Step };
        for (number, tenant) in (0..).zip([1, 1, 1, 1, 2, 2].map(TenantId)) {
            let caller = Some(Caller::new(tenant, number.to_string()));
            state.waiting.push_back(Waiter {
                number,
                job: number,
                tenant,
                caller,
                round: 1,
                wanted,
            });
        }
        let mut served = Vec::new();
        while let Some(&Waiter { number, tenant, round, .. }) = state.next(1) {
            state.waiting.retain(|waiter| waiter.number != number);
            state.count_turn(tenant, round);
            served.push(number);
        }
        assert_eq!(served, [0, 4, 1, 5, 2, 3]);
    }
}
