//! The state that requests and trials share: which toolchains work, and which are yet to be tried.

use std::collections::BTreeMap;
use std::time::Duration;

use gavel_core::{FrameworkOffer, InstalledLanguage, LanguageId};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::additions::Additions;
use super::record::{Record, Trial};
use crate::{Catalogue, LibrarySet};

pub type Listener = Box<dyn Fn() + Send + Sync>;

pub(super) struct SharedState {
    state: Mutex<State>,
    changed: Condvar,
    listeners: Mutex<Vec<Listener>>,
}

pub(super) struct State {
    pub catalogue: Catalogue,
    /// Each main id's records, in order of preference.
    pub records: BTreeMap<LanguageId, Vec<Record>>,
    pub library_sets: Vec<LibrarySet>,
    /// Later trials do not make a worker unready.
    pub first_trials_are_over: bool,
    /// The number of installs that must end before the worker is ready.
    pub preparations: usize,
}

impl State {
    pub(super) fn all(&self) -> impl Iterator<Item = &Record> {
        self.records.values().flatten()
    }

    pub(super) fn of(&self, id: LanguageId) -> &[Record] {
        self.records.get(&id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn record(&mut self, serial: u64) -> Option<&mut Record> {
        self.records.values_mut().flatten().find(|record| record.serial == serial)
    }

    /// The record for a request. An installation beats the host at the same version, since it may
    /// have extra packages.
    pub(super) fn choose(&self, id: LanguageId, version: Option<&str>) -> Option<&Record> {
        let mut listed = self.of(id).iter().filter(|record| record.is_listed());
        match version {
            None => listed.next(),
            Some(_) => listed
                .filter(|record| {
                    record.version() == version
                        || record.version().is_none() && record.trial != Trial::Over
                })
                .min_by_key(|record| record.installation.is_none()),
        }
    }

    /// A record that failed before, and may work by now. A command that runs once would end before
    /// its trial in the background.
    pub(super) fn awaiting_retrial(&self, id: LanguageId) -> Option<&Record> {
        self.of(id).iter().find(|record| !record.is_listed() && record.trial != Trial::Over)
    }

    pub(super) fn installed(&self) -> Vec<InstalledLanguage> {
        let installed = self.catalogue.iter().filter_map(|language| {
            let id = language.main_id();
            let mut listed = self.of(id).iter().filter(|record| record.is_listed());
            let first = listed.next()?;
            let mut installed = InstalledLanguage::new(language.id(), first.version());
            installed.add_versions(listed.filter_map(Record::version));
            installed.libraries.clone_from(&first.additions.libraries);
            let mut frameworks = Vec::new();
            for version in [None].into_iter().chain(installed.versions().map(Some)) {
                let names = self.choose(id, version).into_iter().flat_map(Record::framework_names);
                frameworks.extend(names.map(|name| FrameworkOffer::new(name, version)));
            }
            Some(InstalledLanguage { frameworks, ..installed })
        });
        installed.collect()
    }

    /// Looks on the disk for what the toolchains of the languages that `are_meant` can use.
    pub(super) fn find_additions(&mut self, are_meant: impl Fn(LanguageId) -> bool) {
        for (id, records) in self.records.iter_mut().filter(|(id, _)| are_meant(**id)) {
            let Some(language) = self.catalogue.get(*id) else { continue };
            for record in records {
                record.additions = Additions::of(record, language, &self.library_sets);
            }
        }
    }

    pub(super) fn are_trials_over(&self) -> bool {
        self.all().all(|record| record.trial == Trial::Over)
    }

    pub(super) fn is_ready(&self) -> bool {
        self.first_trials_are_over && self.preparations == 0
    }
}

impl SharedState {
    pub(super) fn new(catalogue: Catalogue) -> Self {
        let state = State {
            catalogue,
            records: BTreeMap::new(),
            library_sets: Vec::new(),
            first_trials_are_over: false,
            preparations: 0,
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), listeners: Mutex::default() }
    }

    pub(super) fn read(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Wakes all who wait, and tells the listeners if they would see a difference.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.read();
        let before = (state.installed(), state.is_ready());
        let result = change(&mut state);
        state.first_trials_are_over |= state.are_trials_over();
        let has_changed = before != (state.installed(), state.is_ready());
        drop(state);
        self.changed.notify_all();
        if has_changed {
            self.listeners.lock().iter().for_each(|listener| listener());
        }
        result
    }

    pub(super) fn wait_until(&self, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let mut state = self.read();
        self.changed.wait_while(&mut state, |state| !holds(state));
        state
    }

    pub(super) fn wait_at_most(&self, time: Duration, holds: impl Fn(&State) -> bool) {
        self.changed.wait_while_for(&mut self.read(), |state| !holds(state), time);
    }

    pub(super) fn listen(&self, listener: Listener) {
        self.listeners.lock().push(listener);
    }

    /// Begins the record's trial, which the caller must end, unless it has begun or is gone.
    pub(super) fn begin(&self, serial: u64) -> Option<Record> {
        let mut state = self.read();
        let record = state.record(serial).filter(|record| record.trial == Trial::Due)?;
        record.trial = Trial::Begun;
        Some(record.clone())
    }
}
