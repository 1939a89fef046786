//! The queue of a single process. `redis/pop.lua` follows the same rule.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gavel_core::{Caller, Capabilities, Need, Ticket, Token};
use parking_lot::Mutex;

use crate::listeners::Listeners;

#[derive(Default)]
pub(crate) struct Local(Mutex<State>);

#[derive(Default)]
struct State {
    lines: HashMap<Vec<Need>, Line>,
    /// The counter that turns are numbered by.
    clock: u64,
    only_awaited: bool,
}

/// The jobs that have the same needs. No line is empty.
#[derive(Default)]
struct Line {
    /// The callers, in the order in which they are served.
    turns: BTreeMap<u64, Caller>,
    lanes: HashMap<Caller, Lane>,
}

/// One caller's jobs in a line, oldest first. No lane is empty.
struct Lane {
    turn: u64,
    jobs: BTreeSet<(i64, Token)>,
}

impl Local {
    pub fn push(&self, tickets: &[Ticket]) {
        let State { lines, clock, .. } = &mut *self.0.lock();
        for ticket in tickets {
            let Line { turns, lanes } = lines.entry(ticket.needs.clone()).or_default();
            let lane = lanes.entry(ticket.caller.clone()).or_insert_with(|| {
                *clock += 1;
                turns.insert(*clock, ticket.caller.clone());
                Lane { turn: *clock, jobs: BTreeSet::new() }
            });
            lane.jobs.insert((ticket.order, ticket.token));
        }
    }

    pub fn pop(&self, worker: Capabilities, listeners: &Listeners) -> Option<Token> {
        let mut state = self.0.lock();
        let only_awaited = state.only_awaited;
        std::iter::from_fn(|| state.pop(worker))
            .find(|&token| !only_awaited || listeners.is_watched(token))
    }

    pub fn serve_only_awaited(&self) {
        self.0.lock().only_awaited = true;
    }
}

impl State {
    fn pop(&mut self, worker: Capabilities) -> Option<Token> {
        let firsts = self.lines.iter().filter_map(|(needs, line)| {
            // Only a caller whose room is full can stand before one whom the worker can serve.
            let mut callers = line.turns.iter().take(worker.full.len() + 1);
            callers.find(|(_, caller)| worker.meet(needs, caller))
        });
        let caller = firsts.min_by_key(|(turn, _)| **turn)?.1.clone();

        let met = self.lines.iter_mut().filter(|(needs, _)| worker.meet(needs, &caller));
        let mut met = Vec::from_iter(met.map(|(_, line)| line));
        let lanes = met.iter_mut().filter_map(|line| line.lanes.get_mut(&caller));
        let (_, token) = lanes.min_by_key(|lane| lane.jobs.first().copied())?.jobs.pop_first()?;
        self.clock += 1;
        met.into_iter().for_each(|line| line.send_to_the_back(&caller, self.clock));
        self.lines.retain(|_, line| !line.turns.is_empty());
        Some(token)
    }
}

impl Line {
    fn send_to_the_back(&mut self, caller: &Caller, turn: u64) {
        let Some(lane) = self.lanes.get_mut(caller) else { return };
        self.turns.remove(&std::mem::replace(&mut lane.turn, turn));
        if lane.jobs.is_empty() {
            self.lanes.remove(caller);
        } else {
            self.turns.insert(turn, caller.clone());
        }
    }
}
