//! The warm-ups that wait for the background thread, which lives only while there are some.

use std::collections::{HashSet, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use gavel_languages::{Language, Toolchain};

use super::shelf::Name;
use super::task::Task;

/// For the line and for each set of names: strangers can send any number of options.
const MAX_NAMES: usize = 256;

pub(super) struct Wish {
    pub language: Language,
    pub toolchain: Toolchain,
    pub options: Vec<String>,
    name: Name,
}

impl Wish {
    fn is_plain(&self) -> bool {
        self.options.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Line {
    state: Mutex<State>,
    fell_idle: Condvar,
    listeners: Mutex<Vec<Box<dyn Fn() + Send + Sync>>>,
}

#[derive(Default)]
struct State {
    wishes: VecDeque<Wish>,
    is_working: bool,
    is_on_plain: bool,
    seen: HashSet<Name>,
    failed: HashSet<Name>,
}

impl Line {
    /// Whether this was asked of `name` before.
    pub(super) fn has_seen(&self, name: &Name) -> bool {
        !remember(&mut lock(&self.state).seen, name.clone())
    }

    /// Says whether the caller must start the thread. Those with no options go first.
    pub(super) fn join(&self, task: &Task) -> bool {
        let mut state = lock(&self.state);
        if (state.wishes.len() >= MAX_NAMES && !task.options.is_empty())
            || state.failed.contains(&task.name)
            || state.wishes.iter().any(|wish| wish.name == task.name)
        {
            return false;
        }
        let wish = Wish {
            language: task.tools.language.clone(),
            toolchain: task.tools.toolchain.clone(),
            options: task.options.clone(),
            name: task.name.clone(),
        };
        let place = state.wishes.partition_point(|other| other.is_plain() || !wish.is_plain());
        state.wishes.insert(place, wish);
        !std::mem::replace(&mut state.is_working, true)
    }

    /// After `None` the thread must end.
    pub(super) fn next(&self) -> Option<Wish> {
        let mut state = lock(&self.state);
        let wish = state.wishes.pop_front();
        let is_plain = wish.as_ref().is_some_and(Wish::is_plain);
        (state.is_working, state.is_on_plain) = (wish.is_some(), is_plain);
        drop(state);
        self.fell_idle.notify_all();
        if !is_plain {
            lock(&self.listeners).iter().for_each(|listener| listener());
        }
        wish
    }

    /// It is not tried again for a long while.
    pub(super) fn give_up(&self, wish: Wish) {
        let mut state = lock(&self.state);
        state.wishes.retain(|other| other.name != wish.name);
        remember(&mut state.failed, wish.name);
    }

    pub(super) fn has_plain_work(&self) -> bool {
        let state = lock(&self.state);
        state.is_on_plain || state.wishes.front().is_some_and(Wish::is_plain)
    }

    pub(super) fn wait_until_idle(&self) {
        drop(self.fell_idle.wait_while(lock(&self.state), |state| state.is_working));
    }

    pub(super) fn listen(&self, listener: Box<dyn Fn() + Send + Sync>) {
        lock(&self.listeners).push(listener);
    }
}

/// Says whether it is new. A set that is full starts afresh.
fn remember(names: &mut HashSet<Name>, name: Name) -> bool {
    if names.len() >= MAX_NAMES {
        names.clear();
    }
    names.insert(name)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
