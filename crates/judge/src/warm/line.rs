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
    seen: HashSet<Name>,
    failed: HashSet<Name>,
}

impl Line {
    /// Whether this was asked of `name` before.
    pub(super) fn has_seen(&self, name: &Name) -> bool {
        let seen = &mut lock(&self.state).seen;
        if seen.len() >= MAX_NAMES {
            seen.clear();
        }
        !seen.insert(name.clone())
    }

    /// Says whether the caller must start the thread.
    pub(super) fn join(&self, task: &Task) -> bool {
        let mut state = lock(&self.state);
        let has_had_enough = state.wishes.len().max(state.failed.len()) >= MAX_NAMES;
        if (has_had_enough && !task.options.is_empty())
            || state.failed.contains(&task.name)
            || state.wishes.iter().any(|wish| wish.name == task.name)
        {
            return false;
        }
        state.wishes.push_back(Wish {
            language: task.tools.language.clone(),
            toolchain: task.tools.toolchain.clone(),
            options: task.options.clone(),
            name: task.name.clone(),
        });
        !std::mem::replace(&mut state.is_working, true)
    }

    /// After `None` the thread must end.
    pub(super) fn next(&self) -> Option<Wish> {
        let mut state = lock(&self.state);
        let wish = state.wishes.pop_front();
        if wish.is_none() {
            state.is_working = false;
            drop(state);
            self.fell_idle.notify_all();
            lock(&self.listeners).iter().for_each(|listener| listener());
        }
        wish
    }

    /// It is not tried again before the next start.
    pub(super) fn give_up(&self, wish: Wish) {
        let mut state = lock(&self.state);
        state.wishes.retain(|other| other.name != wish.name);
        state.failed.insert(wish.name);
    }

    pub(super) fn is_idle(&self) -> bool {
        !lock(&self.state).is_working
    }

    pub(super) fn wait_until_idle(&self) {
        drop(self.fell_idle.wait_while(lock(&self.state), |state| state.is_working));
    }

    pub(super) fn listen(&self, listener: Box<dyn Fn() + Send + Sync>) {
        lock(&self.listeners).push(listener);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
