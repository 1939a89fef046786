//! Brings the registry in line with what is on the disk.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;

use gavel_core::LanguageId;
use gavel_languages::install::Installation;
use gavel_languages::{Catalogue, Language};

use super::entry::{Entry, Standing, Trial};
use super::findings::Findings;
use super::registry::lock;
use super::trials::Trials;

/// How many programs are asked for their versions at once.
const ASKERS: usize = 4;

impl Trials {
    /// One id of each language that is looked for.
    pub(super) fn languages<'a>(&self, catalogue: &'a Catalogue) -> Vec<&'a Language> {
        let main_ids = catalogue.iter().filter(|it| it.can_run() && it.id() == it.main_id());
        main_ids.filter(|language| self.is_chosen(language, catalogue)).collect()
    }

    pub(super) fn is_chosen(&self, language: &Language, catalogue: &Catalogue) -> bool {
        let mut chosen = self.chosen.iter().filter_map(|id| catalogue.get(*id));
        self.chosen.is_empty() || chosen.any(|it| it.main_id() == language.main_id())
    }

    /// Keeps every proven toolchain that is unchanged. Starts no process.
    ///
    /// Where `host_changed` says so of a language, the host's failed toolchains get another trial.
    pub(super) fn survey(&self, host_changed: impl Fn(LanguageId) -> bool) {
        // Also keeps surveys from overtaking each other.
        let mut findings = lock(&self.findings);
        findings.read();
        let (catalogue, old) = {
            let state = self.registry.read();
            (state.catalogue.clone(), state.entries.clone())
        };
        let installations = self.finder.installations().unwrap_or_else(|error| {
            tracing::error!("{error}");
            old.values().flatten().filter_map(|entry| entry.installation.clone()).collect()
        });
        let mut entries = BTreeMap::new();
        for language in self.languages(&catalogue) {
            let entry = |place: Option<&Installation>| {
                let prefix = place.map(|it| it.prefix.as_path());
                let old =
                    old.get(&language.id()).into_iter().flatten().find(|it| it.prefix() == prefix);
                let old = old.filter(|it| it.language.revision() == language.revision());
                match old {
                    Some(old) if self.stays(old, host_changed(language.id())) => old.clone(),
                    _ => self.new_entry(language, place, old, &findings),
                }
            };
            let places = Installation::places(&installations, language);
            entries.insert(language.id(), places.into_iter().map(entry).collect::<Vec<_>>());
        }
        self.registry.change(|state| {
            // A trial may have moved on since the copy was made.
            for entry in entries.values_mut().flatten() {
                if let Some(current) = state.entry(entry.serial) {
                    entry.clone_from(current);
                }
            }
            state.entries = entries;
        });
    }

    fn stays(&self, entry: &Entry, host_changed: bool) -> bool {
        match &entry.standing {
            Standing::Proven(toolchain) => {
                self.finder.still_holds(toolchain)
                    && (entry.installation.is_some() || self.finder.may_have(&entry.language))
            }
            _ => entry.installation.is_some() || !host_changed,
        }
    }

    fn new_entry(
        &self,
        language: &Language,
        place: Option<&Installation>,
        old: Option<&Entry>,
        findings: &Findings,
    ) -> Entry {
        if place.is_none() && !self.finder.may_have(language) {
            return Entry::new(language, place, Standing::Missing, Trial::Over);
        }
        let standing = match findings.recall(language, place.map(|it| it.prefix.as_path())) {
            Some(Some(toolchain)) if self.finder.still_holds(toolchain) => {
                Standing::Proven(toolchain.clone())
            }
            Some(None) => Standing::Missing,
            // apt may be halfway through it, so it is not listed before its trial.
            _ if old.is_some_and(|old| !old.is_listed()) => Standing::Missing,
            _ => Standing::Seen,
        };
        Entry::new(language, place, standing, Trial::Due)
    }

    /// Asks the host's new programs a few at a time, since each may take a moment to answer.
    pub(super) fn ask_versions(&self) {
        let unasked: Vec<_> =
            self.registry.read().all().filter(|it| is_unasked(it)).cloned().collect();
        let askers = unasked.len().min(ASKERS);
        let unasked = Mutex::new(unasked.into_iter());
        let next = || lock(&unasked).next().filter(|_| !self.stop.is_cancelled());
        let ask = || {
            while let Some(Entry { serial, language, .. }) = next() {
                let found = self.finder.candidates(&language, None, None).next();
                self.registry.change(|state| {
                    if let Some(entry) = state.entry(serial).filter(|entry| is_unasked(entry)) {
                        entry.standing = found.map_or(Standing::Missing, Standing::Untried);
                    }
                });
            }
        };
        thread::scope(|scope| {
            // With fewer threads it only takes longer.
            (1..askers).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, ask)));
            ask();
        });
    }
}

pub(super) fn is_unasked(entry: &Entry) -> bool {
    entry.standing == Standing::Seen && entry.trial == Trial::Due && entry.installation.is_none()
}
