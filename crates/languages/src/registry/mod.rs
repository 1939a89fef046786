//! Which toolchain each language runs on.
//!
//! A language has one of the host's toolchains, any number that Gavel installed, or both. Each is
//! listed as soon as it is seen. A background thread then proves new ones with a hello world,
//! falling back to the next candidate and withdrawing those that fail. A request never runs on an
//! unproven toolchain: it runs the trial itself, or waits for the one that has begun. Another
//! thread watches for toolchains that come, go or change.

mod additions;
mod findings;
mod installs;
mod record;
mod state;
mod survey;
mod trials;
mod watch;

use std::io::{self, PipeWriter};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use gavel_core::{InstalledLanguage, LanguageId};
use parking_lot::Mutex;

pub use self::additions::{AdditionReport, Held};
use self::findings::Findings;
pub use self::installs::{Installs, Preparation};
pub use self::record::ToolchainReport;
use self::record::{Availability, Record};
pub use self::state::Listener;
use self::state::{SharedState, State};
use self::watch::Watch;
use crate::{Catalogue, Finder, FoundFramework, Language, LibrarySet, Toolchain};

/// How long a start waits to learn new toolchains' versions. The rest are announced as they come.
const VERSION_WAIT: Duration = Duration::from_millis(500);

/// Runs a toolchain's hello world, and gives the reason if that fails.
pub type Prove<'a> = &'a dyn Fn(&Language, &Toolchain) -> Result<(), String>;

/// The part of the registry's work that needs a sandbox.
pub trait TrialRunner: Send + Sync {
    /// Runs the hello world in a slot that no request waits for.
    fn prove(&self, language: &Language, toolchain: &Toolchain) -> Result<(), String>;
    /// Compiles the libraries if they need that, and runs the hello world beside them.
    fn prove_libraries(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        set: &LibrarySet,
    ) -> Result<(), String>;
    /// Runs the framework's check.
    fn prove_framework(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        found: &FoundFramework,
    ) -> Result<(), String>;
    /// Makes the toolchain's warm-up, and returns when it is done.
    fn warm_up(&self, language: &Language, toolchain: &Toolchain);
    /// Queues the toolchain's warm-ups for the background thread.
    fn warm_up_later(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        libraries: Option<LibrarySet>,
    );
    /// Counts, for the metrics, whether a saved finding spared a trial.
    fn count_lookup(&self, was_found: bool);
    /// Ends the trials that are under way, and makes later ones fail.
    fn stop(&self);
    fn is_stopped(&self) -> bool;
}

/// Tracks the toolchains until it is dropped.
pub struct Registry {
    tracker: Arc<Tracker>,
    stops_watch: Option<PipeWriter>,
    threads: Vec<JoinHandle<()>>,
}

/// What the registry shares with its threads and with [`Installs`].
struct Tracker {
    /// The only languages to look for, or all if it is empty.
    chosen: Vec<LanguageId>,
    finder: Finder,
    findings: Mutex<Findings>,
    state: SharedState,
    runner: Arc<dyn TrialRunner>,
}

impl Registry {
    /// Looks for the `chosen` languages, or for all if none is, and starts the threads.
    pub fn open(
        catalogue: Catalogue,
        chosen: Vec<LanguageId>,
        finder: Finder,
        findings_file: Option<PathBuf>,
        runner: Arc<dyn TrialRunner>,
    ) -> io::Result<Self> {
        let (findings, state) =
            (Mutex::new(Findings::new(findings_file)), SharedState::new(catalogue));
        let tracker = Arc::new(Tracker { chosen, finder, findings, state, runner });
        let (mut watch, stops_watch) = Watch::new().inspect_err(cannot_watch).ok().unzip();
        watch.iter_mut().for_each(|watch| tracker.update_watch(watch));
        tracker.survey(|_| true);

        let mut registry = Self { tracker, stops_watch, threads: Vec::new() };
        registry.spawn("toolchain trials", Tracker::run_trials)?;
        if let Some(watch) = watch {
            registry.spawn("toolchain watch", |tracker| tracker.follow(watch))?;
        }
        let all_known = |state: &State| !state.all().any(Record::needs_version);
        registry.tracker.state.wait_at_most(VERSION_WAIT, all_known);
        Ok(registry)
    }

    fn spawn(
        &mut self,
        name: &str,
        work: impl FnOnce(&Tracker) + Send + 'static,
    ) -> io::Result<()> {
        let tracker = Arc::clone(&self.tracker);
        self.threads
            .push(thread::Builder::new().name(name.to_owned()).spawn(move || work(&tracker))?);
        Ok(())
    }

    /// The catalogue as its files last stood.
    pub fn catalogue(&self) -> Catalogue {
        self.tracker.state.read().catalogue.clone()
    }

    /// The toolchain for a request. A trial that is due runs now, rather than after slower ones.
    pub fn proven(&self, id: LanguageId, version: Option<&str>, prove: Prove) -> Option<Toolchain> {
        loop {
            let state = self.tracker.state.read();
            let serial = match state.choose(id, version).or_else(|| state.awaiting_retrial(id))? {
                Record { availability: Availability::Proven(it), .. } => return Some(it.clone()),
                record => record.serial,
            };
            drop(state);
            self.tracker.finish_trial(serial, prove);
        }
    }

    /// Every language's toolchain, for the scripts of a multi-file program.
    pub fn for_scripts<'a>(
        &self,
        catalogue: &'a Catalogue,
        prove: Prove,
    ) -> Vec<(&'a Language, Toolchain)> {
        let with_toolchain = |language: &'a Language| {
            let listed =
                self.tracker.state.read().choose(language.id(), None)?.availability.clone();
            // A toolchain in the system's folders is visible anyway, so it needs no trial.
            let in_system = listed.toolchain().filter(|it| it.folders.is_empty()).cloned();
            let toolchain = in_system.or_else(|| self.proven(language.id(), None, prove))?;
            // A toolchain that has been removed must not fail scripts that never call it.
            toolchain.folders.iter().all(|it| it.exists()).then_some((language, toolchain))
        };
        self.tracker.languages(catalogue).filter_map(with_toolchain).collect()
    }

    pub fn installed(&self) -> Vec<InstalledLanguage> {
        self.tracker.state.read().installed()
    }

    /// Whether the toolchain that a language's main id runs has passed its trial.
    pub fn is_proven(&self, id: LanguageId) -> bool {
        let state = self.tracker.state.read();
        state.choose(id, None).is_some_and(|it| matches!(it.availability, Availability::Proven(_)))
    }

    /// Whether the first trials and the installs of start-up are over.
    pub fn are_ready(&self) -> bool {
        self.tracker.state.read().is_ready()
    }

    /// Calls `listener` when [`Self::installed`] or [`Self::are_ready`] changes.
    pub fn listen(&self, listener: Listener) {
        self.tracker.state.listen(listener);
    }

    pub fn installs(&self) -> Installs {
        Installs(Arc::clone(&self.tracker))
    }

    /// Waits for the trials. The host's lack of a toolchain is left out where one was installed.
    pub fn reports(&self) -> Vec<ToolchainReport> {
        let state = self.tracker.state.wait_until(State::are_trials_over);
        let of_language = |records: &Vec<Record>| {
            let matters =
                |it: &&Record| records.len() == 1 || it.is_listed() || !it.failures.is_empty();
            records.iter().filter(matters).map(Record::report).collect::<Vec<_>>()
        };
        state.records.values().flat_map(of_language).collect()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stops_watch = None;
        self.tracker.state.change(|_| self.tracker.runner.stop());
        if self.threads.drain(..).filter_map(|thread| thread.join().err()).count() > 0 {
            tracing::error!("the toolchain trials panicked");
        }
    }
}

impl Tracker {
    fn update_watch(&self, watch: &mut Watch) {
        let catalogue = self.state.read().catalogue.clone();
        let paths = self.finder.paths_to_watch(self.languages(&catalogue));
        watch.set_paths(paths.into_iter().chain(catalogue.folder().map(PathBuf::from)));
    }

    fn follow(&self, mut watch: Watch) {
        while watch.wait().inspect_err(cannot_watch).unwrap_or(false) {
            self.update_watch(&mut watch);
            let mut catalogue = self.state.read().catalogue.clone();
            catalogue.refresh();
            self.state.change(|state| state.catalogue = catalogue);
            // A changed file may name other folders to search.
            self.update_watch(&mut watch);
            self.survey(|_| true);
        }
    }
}

fn cannot_watch(error: &io::Error) {
    tracing::warn!("a new toolchain will need a restart, since folders cannot be watched: {error}");
}
