//! The queue of a single process. `redis/pop.lua` follows the same rule.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use gavel_core::{Caller, Capabilities, Need, TenantId, Ticket, Token};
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

/// The jobs that have the same needs. Neither a line nor any part of one is empty.
type Line = Rotation<TenantId, Rotation<Caller, Lane>>;
/// One caller's jobs in a line, oldest first.
type Lane = BTreeSet<(i64, Token)>;

/// Members that take turns, each with what it has waiting.
struct Rotation<K, V> {
    /// The members, in the order in which they are served.
    turns: BTreeMap<u64, K>,
    members: HashMap<K, (u64, V)>,
}

impl Local {
    pub fn push(&self, tickets: &[Ticket]) {
        let State { lines, clock, .. } = &mut *self.0.lock();
        for Ticket { needs, caller, order, token, .. } in tickets {
            *clock += 1;
            let callers = lines.entry(needs.clone()).or_default().join(&caller.tenant, *clock);
            callers.join(caller, *clock).insert((*order, *token));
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
        // Only a tenant or a caller whose room is full can stand before one whom the worker can serve.
        let reach = worker.full.len() + 1;
        let first_caller = |needs: &[Need], line: &Line, tenant: &TenantId| {
            let mut callers = line.get(tenant)?.turns.iter().take(reach);
            let (turn, caller) = callers.find(|(_, caller)| worker.meet(needs, caller))?;
            Some((*turn, caller.clone()))
        };
        let tenants = self.lines.iter().filter_map(|(needs, line)| {
            line.turns.iter().take(reach).find(|(_, it)| first_caller(needs, line, it).is_some())
        });
        let tenant = *tenants.min()?.1;
        let callers = self.lines.iter().filter_map(|(needs, it)| first_caller(needs, it, &tenant));
        let (_, caller) = callers.min()?;

        let met = self.lines.iter_mut().filter(|(needs, _)| worker.meet(needs, &caller));
        let mut met = Vec::from_iter(met.map(|(_, line)| line));
        let lanes = met.iter_mut().filter_map(|line| line.get_mut(&tenant)?.get_mut(&caller));
        let (_, token) = lanes.min_by_key(|lane| lane.first().copied())?.pop_first()?;
        self.clock += 1;
        for line in met {
            if let Some(callers) = line.get_mut(&tenant) {
                callers.send_to_the_back(&caller, self.clock, Lane::is_empty);
            }
            line.send_to_the_back(&tenant, self.clock, Rotation::is_empty);
        }
        self.lines.retain(|_, line| !line.is_empty());
        Some(token)
    }
}

impl<K, V> Default for Rotation<K, V> {
    fn default() -> Self {
        Self { turns: BTreeMap::new(), members: HashMap::new() }
    }
}

impl<K: Clone + Eq + Hash, V: Default> Rotation<K, V> {
    /// What the member has waiting. A new member gets this `turn`.
    fn join(&mut self, member: &K, turn: u64) -> &mut V {
        let joined = self.members.entry(member.clone()).or_insert_with(|| {
            self.turns.insert(turn, member.clone());
            (turn, V::default())
        });
        &mut joined.1
    }

    fn get(&self, member: &K) -> Option<&V> {
        Some(&self.members.get(member)?.1)
    }

    fn get_mut(&mut self, member: &K) -> Option<&mut V> {
        Some(&mut self.members.get_mut(member)?.1)
    }

    fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// A member that has nothing left leaves instead.
    fn send_to_the_back(&mut self, member: &K, turn: u64, is_empty: fn(&V) -> bool) {
        let Some((own_turn, waiting)) = self.members.get_mut(member) else { return };
        self.turns.remove(&std::mem::replace(own_turn, turn));
        if is_empty(waiting) {
            self.members.remove(member);
        } else {
            self.turns.insert(turn, member.clone());
        }
    }
}
