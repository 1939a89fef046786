//! The queue of a single process. `redis/pop.lua` follows the same rule.

use std::collections::{BTreeSet, HashMap, VecDeque};

use gavel_core::{Caller, Capabilities, Need, Ticket, Token};
use parking_lot::Mutex;

use crate::listeners::Listeners;

#[derive(Default)]
pub(crate) struct Local(Mutex<State>);

#[derive(Default)]
struct State {
    /// The callers who have jobs waiting, in the order in which they are served.
    turns: VecDeque<Caller>,
    lanes: HashMap<Caller, Lanes>,
    only_awaited: bool,
}

/// One caller's jobs by what they need, oldest first. No lane is empty.
type Lanes = HashMap<Vec<Need>, BTreeSet<(i64, Token)>>;

impl Local {
    pub fn push(&self, tickets: &[Ticket]) {
        let State { turns, lanes, .. } = &mut *self.0.lock();
        for ticket in tickets {
            let lanes = lanes.entry(ticket.caller.clone()).or_insert_with(|| {
                turns.push_back(ticket.caller.clone());
                Lanes::new()
            });
            lanes.entry(ticket.needs.clone()).or_default().insert((ticket.order, ticket.token));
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
        let (position, needed) = self.turns.iter().enumerate().find_map(|(position, caller)| {
            let lanes = self.lanes.get(caller)?.iter();
            let runnable = lanes.filter(|(needed, _)| worker.meet(needed, caller));
            let (needed, _) = runnable.min_by_key(|(_, lane)| lane.first())?;
            Some((position, needed.clone()))
        })?;
        let caller = self.turns.remove(position)?;
        let lanes = self.lanes.get_mut(&caller)?;
        let (_, token) = lanes.get_mut(&needed)?.pop_first()?;
        lanes.retain(|_, lane| !lane.is_empty());
        if lanes.is_empty() {
            self.lanes.remove(&caller);
        } else {
            self.turns.push_back(caller);
        }
        Some(token)
    }
}
