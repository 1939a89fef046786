//! The warm-ups that wait for the background thread, which lives only while there are some.

use std::collections::{HashSet, VecDeque};

use gavel_languages::{Language, Toolchain};
use parking_lot::{Condvar, Mutex};

use super::cache::CacheKey;
use super::task::{Subject, Task};
use crate::libraries::Libraries;

/// This bounds the queue and each set of names, since callers can send any number of options.
const MAX_NAMES: usize = 256;

pub(super) struct Pending {
    pub language: Language,
    pub toolchain: Toolchain,
    pub options: Vec<String>,
    pub subject: Subject,
    pub libraries: Option<Libraries>,
    name: CacheKey,
}

impl Pending {
    fn is_plain(&self) -> bool {
        self.options.is_empty()
    }
}

#[derive(Default)]
pub(super) struct WarmUpQueue {
    state: Mutex<State>,
    fell_idle: Condvar,
    listeners: Mutex<Vec<Box<dyn Fn() + Send + Sync>>>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Pending>,
    is_working: bool,
    is_on_plain: bool,
    seen: HashSet<CacheKey>,
    failed: HashSet<CacheKey>,
}

impl WarmUpQueue {
    /// Whether `name` was passed to this function before.
    pub(super) fn has_seen(&self, name: &CacheKey) -> bool {
        !remember(&mut self.state.lock().seen, name.clone())
    }

    /// Returns whether the caller must start the thread. Warm-ups with no options go first.
    pub(super) fn push(&self, task: &Task) -> bool {
        let mut state = self.state.lock();
        if (state.waiting.len() >= MAX_NAMES && !task.options.is_empty())
            || state.failed.contains(&task.name)
            || state.waiting.iter().any(|pending| pending.name == task.name)
        {
            return false;
        }
        let pending = Pending {
            language: task.tools.language.clone(),
            toolchain: task.tools.toolchain.clone(),
            options: task.options.clone(),
            subject: task.subject,
            libraries: task.tools.libraries.clone(),
            name: task.name.clone(),
        };
        let place = state.waiting.partition_point(|other| other.is_plain() || !pending.is_plain());
        state.waiting.insert(place, pending);
        !std::mem::replace(&mut state.is_working, true)
    }

    /// The next warm-up to make. The thread must end when there is none.
    pub(super) fn next(&self) -> Option<Pending> {
        let mut state = self.state.lock();
        let pending = state.waiting.pop_front();
        let is_plain = pending.as_ref().is_some_and(Pending::is_plain);
        (state.is_working, state.is_on_plain) = (pending.is_some(), is_plain);
        drop(state);
        self.fell_idle.notify_all();
        if !is_plain {
            self.listeners.lock().iter().for_each(|listener| listener());
        }
        pending
    }

    /// The warm-up is not tried again until the set of failures fills up.
    pub(super) fn give_up(&self, pending: Pending) {
        let mut state = self.state.lock();
        state.waiting.retain(|other| other.name != pending.name);
        remember(&mut state.failed, pending.name);
    }

    pub(super) fn has_plain_work(&self) -> bool {
        let state = self.state.lock();
        state.is_on_plain || state.waiting.front().is_some_and(Pending::is_plain)
    }

    pub(super) fn wait_until_idle(&self) {
        self.fell_idle.wait_while(&mut self.state.lock(), |state| state.is_working);
    }

    pub(super) fn listen(&self, listener: Box<dyn Fn() + Send + Sync>) {
        self.listeners.lock().push(listener);
    }
}

/// Returns whether the name is new. A set that is full starts afresh.
fn remember(names: &mut HashSet<CacheKey>, name: CacheKey) -> bool {
    if names.len() >= MAX_NAMES {
        names.clear();
    }
    names.insert(name)
}
