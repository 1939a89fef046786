//! Decides which toolchain is tried when, and records how each trial ended.

use super::record::{Availability, Record, Trial};
use super::state::State;
use super::{Prove, ToolchainReport, Tracker};
use crate::LibrarySet;

impl Tracker {
    /// Runs the trials that are or become due, one at a time, until told to stop.
    pub(super) fn run_trials(&self) {
        let next =
            |state: &State| state.all().find(|it| it.trial == Trial::Due).map(|it| it.serial);
        while !self.runner.is_stopped() {
            self.ask_versions();
            let due = || next(&self.state.read()).filter(|_| !self.runner.is_stopped());
            while let Some(serial) = due() {
                self.finish_trial(serial, &|language, it| self.runner.prove(language, it));
            }
            drop(self.state.wait_until(|it| next(it).is_some() || self.runner.is_stopped()));
        }
    }

    /// Returns when the record's trial is over, here or on another thread, or the record is gone.
    pub(super) fn finish_trial(&self, serial: u64, prove: Prove) {
        let Some(record) = self.state.begin(serial) else {
            let is_on = |it: &Record| it.serial == serial && it.trial == Trial::Begun;
            return drop(self.state.wait_until(|state| !state.all().any(is_on)));
        };
        let report = self.examine(&record, prove);
        let is_current = self.state.read().record(serial).is_some();
        if is_current && !self.runner.is_stopped() {
            if report.working.is_none() && !report.failures.is_empty() {
                let language = report.language.slug();
                tracing::warn!(language, "withdrawn: its toolchain does not work in the sandbox");
            }
            self.findings.lock().remember(&report);
            let libraries =
                LibrarySet::of(&self.state.read().library_sets, &report.language).cloned();
            if let Some(toolchain) = &report.working {
                self.runner.warm_up_later(&report.language, toolchain, libraries);
            }
        }
        self.state.change(|state| {
            if let Some(record) = state.record(serial) {
                record.availability =
                    report.working.map_or(Availability::Missing, Availability::Proven);
                (record.trial, record.failures) = (Trial::Over, report.failures);
            }
            state.find_additions(|id| id == report.language.id());
        });
    }

    /// Finds the best candidate that works, unless told to stop.
    ///
    /// A proven toolchain is searched for again, since a shim may lead elsewhere by now.
    fn examine(&self, record: &Record, prove: Prove) -> ToolchainReport {
        let (language, prefix) = (&record.language, record.prefix());
        let (untried, proven) = match &record.availability {
            Availability::Untried(toolchain) => (Some(toolchain), None),
            Availability::Proven(toolchain) => (None, Some(toolchain)),
            Availability::Seen | Availability::Missing => (None, None),
        };
        let others = self.finder.candidates(language, prefix, untried.or(proven));
        let mut report = ToolchainReport { working: None, failures: Vec::new(), ..record.report() };
        for candidate in untried.cloned().into_iter().chain(others.filter(|it| Some(it) != untried))
        {
            let is_proven = Some(&candidate) == proven;
            let tried = if is_proven { Ok(()) } else { prove(language, &candidate) };
            let Err(reason) = tried else {
                return ToolchainReport { working: Some(candidate), ..report };
            };
            if self.runner.is_stopped() {
                break;
            }
            let failure =
                format!("{} failed its hello world: {reason}", candidate.program.display());
            tracing::warn!(language = language.slug(), "{failure}");
            report.failures.push(failure);
        }
        if let Some(prefix) = prefix.filter(|_| report.failures.is_empty()) {
            report.failures.push(format!("{} holds no toolchain that starts", prefix.display()));
        }
        report
    }
}
