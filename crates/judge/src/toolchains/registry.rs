//! What requests and the trials share: where each toolchain stands, and which are still to be tried.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gavel_core::{InstalledLanguage, LanguageId};
use gavel_languages::Catalogue;

use super::entry::{Entry, Trial};

pub(crate) type Listener = Box<dyn Fn() + Send + Sync>;

pub(super) struct Registry {
    state: Mutex<State>,
    changed: Condvar,
    listeners: Mutex<Vec<Listener>>,
}

pub(super) struct State {
    pub catalogue: Catalogue,
    /// By each language's main id, in the order in which its ids would take them.
    pub entries: BTreeMap<LanguageId, Vec<Entry>>,
    /// The first trials are over. Later ones do not make a worker unready.
    pub has_settled: bool,
    /// How many installs the worker must see to before it is ready.
    pub preparations: usize,
}

impl State {
    pub(super) fn all(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values().flatten()
    }

    pub(super) fn of(&self, id: LanguageId) -> &[Entry] {
        self.entries.get(&id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn entry(&mut self, serial: u64) -> Option<&mut Entry> {
        self.entries.values_mut().flatten().find(|entry| entry.serial == serial)
    }

    /// What runs a request. Of two with one version, the installed may have extra packages.
    pub(super) fn choose(&self, id: LanguageId, version: Option<&str>) -> Option<&Entry> {
        let mut listed = self.of(id).iter().filter(|entry| entry.is_listed());
        match version {
            None => listed.next(),
            Some(_) => listed
                .filter(|entry| {
                    entry.version() == version
                        || entry.version().is_none() && entry.trial != Trial::Over
                })
                .min_by_key(|entry| entry.installation.is_none()),
        }
    }

    pub(super) fn installed(&self) -> Vec<InstalledLanguage> {
        let installed = self.catalogue.iter().filter_map(|language| {
            let mut listed = self.of(language.main_id()).iter().filter(|entry| entry.is_listed());
            let mut installed = InstalledLanguage::new(language.id(), listed.next()?.version());
            installed.add_versions(listed.filter_map(Entry::version));
            Some(installed)
        });
        installed.collect()
    }

    pub(super) fn is_settled(&self) -> bool {
        self.all().all(|entry| entry.trial == Trial::Over)
    }

    pub(super) fn is_ready(&self) -> bool {
        self.has_settled && self.preparations == 0
    }
}

impl Registry {
    pub(super) fn new(catalogue: Catalogue) -> Self {
        let state =
            State { catalogue, entries: BTreeMap::new(), has_settled: false, preparations: 0 };
        Self { state: Mutex::new(state), changed: Condvar::new(), listeners: Mutex::default() }
    }

    pub(super) fn read(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Wakes all who wait, and tells the listeners if they would see a difference.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.read();
        let before = (state.installed(), state.is_ready());
        let result = change(&mut state);
        state.has_settled |= state.is_settled();
        let is_news = before != (state.installed(), state.is_ready());
        drop(state);
        self.changed.notify_all();
        if is_news {
            lock(&self.listeners).iter().for_each(|listener| listener());
        }
        result
    }

    pub(super) fn wait_until(&self, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let state = self.changed.wait_while(self.read(), |state| !holds(state));
        state.unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn wait_at_most(&self, time: Duration, holds: impl Fn(&State) -> bool) {
        drop(self.changed.wait_timeout_while(self.read(), time, |state| !holds(state)));
    }

    pub(super) fn listen(&self, listener: Listener) {
        lock(&self.listeners).push(listener);
    }

    /// Begins the entry's trial, unless it has begun or the entry is gone. The caller must end it.
    pub(super) fn begin(&self, serial: u64) -> Option<Entry> {
        let mut state = self.read();
        let entry = state.entry(serial).filter(|entry| entry.trial == Trial::Due)?;
        entry.trial = Trial::Begun;
        Some(entry.clone())
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
