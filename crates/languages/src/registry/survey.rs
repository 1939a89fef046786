//! Brings the registry in line with what is on the disk.

use std::collections::BTreeMap;
use std::thread;

use gavel_core::LanguageId;
use parking_lot::Mutex;

use super::Tracker;
use super::findings::Findings;
use super::record::{Availability, Record, Trial};
use crate::{Catalogue, Installation, Language};

/// How many programs are asked for their versions at once.
const VERSION_THREADS: usize = 4;

impl Tracker {
    /// One id of each language that is looked for.
    pub(super) fn languages<'a>(
        &self,
        catalogue: &'a Catalogue,
    ) -> impl Iterator<Item = &'a Language> {
        catalogue.runnable().filter(move |language| self.is_chosen(language, catalogue))
    }

    pub(super) fn is_chosen(&self, language: &Language, catalogue: &Catalogue) -> bool {
        let mut chosen = self.chosen.iter().filter_map(|id| catalogue.get(*id));
        self.chosen.is_empty() || chosen.any(|it| it.main_id() == language.main_id())
    }

    /// Keeps every proven toolchain that is unchanged. Starts no process.
    ///
    /// Where `host_changed` says so of a language, the host's failed toolchains get another trial.
    pub(super) fn survey(&self, host_changed: impl Fn(LanguageId) -> bool) {
        // This lock also keeps surveys from overtaking each other.
        let mut findings = self.findings.lock();
        findings.read();
        let (catalogue, old) = {
            let state = self.state.read();
            (state.catalogue.clone(), state.records.clone())
        };
        let installations = self.finder.installations().unwrap_or_else(|error| {
            tracing::error!("{error}");
            old.values().flatten().filter_map(|record| record.installation.clone()).collect()
        });
        let library_sets = self.finder.library_sets().inspect_err(|it| tracing::error!("{it}"));
        let mut records = BTreeMap::new();
        for language in self.languages(&catalogue) {
            let record = |place: Option<&Installation>| {
                let prefix = place.map(|it| it.prefix.as_path());
                let old =
                    old.get(&language.id()).into_iter().flatten().find(|it| it.prefix() == prefix);
                let old = old.filter(|it| it.language.revision() == language.revision());
                match old {
                    Some(old) if self.is_current(old, host_changed(language.id())) => old.clone(),
                    _ => self.new_record(language, place, old, &findings),
                }
            };
            let places = Installation::places(&installations, language);
            records.insert(language.id(), places.into_iter().map(record).collect::<Vec<_>>());
        }
        self.state.change(|state| {
            // A trial may have moved on since the copy was made.
            for record in records.values_mut().flatten() {
                if let Some(current) = state.record(record.serial) {
                    record.clone_from(current);
                }
            }
            state.records = records;
            if let Ok(sets) = library_sets {
                state.library_sets = sets;
            }
            state.find_additions(|_| true);
        });
    }

    fn is_current(&self, record: &Record, host_changed: bool) -> bool {
        match &record.availability {
            Availability::Proven(toolchain) => {
                self.finder.is_still_usable(toolchain)
                    && (record.installation.is_some() || self.finder.may_have(&record.language))
            }
            _ => record.installation.is_some() || !host_changed,
        }
    }

    fn new_record(
        &self,
        language: &Language,
        place: Option<&Installation>,
        old: Option<&Record>,
        findings: &Findings,
    ) -> Record {
        if place.is_none() && !self.finder.may_have(language) {
            return Record::new(language, place, Availability::Missing, Trial::Over);
        }
        let finding = findings.recall(language, place.map(|it| it.prefix.as_path()));
        self.runner.count_lookup(finding.is_some());
        let availability = match finding {
            Some(Some(toolchain)) if self.finder.is_still_usable(toolchain) => {
                Availability::Proven(toolchain.clone())
            }
            Some(None) => Availability::Missing,
            // apt may be halfway through it, so it is not listed before its trial.
            _ if old.is_some_and(|old| !old.is_listed()) => Availability::Missing,
            _ => Availability::Seen,
        };
        Record::new(language, place, availability, Trial::Due)
    }

    /// Asks the host's new programs a few at a time, since each may take a moment to answer.
    pub(super) fn ask_versions(&self) {
        let unasked: Vec<_> =
            self.state.read().all().filter(|it| it.needs_version()).cloned().collect();
        let threads = unasked.len().min(VERSION_THREADS);
        let unasked = Mutex::new(unasked.into_iter());
        let next = || unasked.lock().next().filter(|_| !self.runner.is_stopped());
        let ask = || {
            while let Some(Record { serial, language, .. }) = next() {
                let found = self.finder.candidates(&language, None, None).next();
                self.state.change(|state| {
                    if let Some(record) = state.record(serial).filter(|it| it.needs_version()) {
                        record.availability =
                            found.map_or(Availability::Missing, Availability::Untried);
                    }
                    state.find_additions(|id| id == language.id());
                });
            }
        };
        thread::scope(|scope| {
            // A thread that cannot start only makes the work take longer.
            (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, ask)));
            ask();
        });
    }
}
