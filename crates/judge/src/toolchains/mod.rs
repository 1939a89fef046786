//! Which toolchain each language runs on.
//!
//! A language has one of the host's toolchains, any number that Gavel installed, or both. Each is
//! listed as soon as it is seen. A background thread then proves new ones with a hello world,
//! falling back to the next candidate and withdrawing those that fail. A request never runs on an
//! unproven toolchain: it holds the trial itself, or waits for the one that has begun. Another
//! thread watches for toolchains that come, go or change.

mod entry;
mod findings;
mod installs;
mod registry;
mod survey;
mod trials;

use std::io::PipeWriter;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use gavel_core::InstalledLanguage;
use gavel_languages::install::Shelf;
use gavel_languages::{Catalogue, Finder, Language, Toolchain, Watch};
use gavel_sandbox::Sandbox;

use self::entry::Entry;
use self::findings::Findings;
pub use self::installs::{Installs, Preparation};
use self::registry::{Listener, Registry, State};
use self::trials::Trials;
use crate::slots::Slots;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{Cancel, Config, Fault};

/// How long a start waits to learn new toolchains' versions. The rest are announced as they come.
const ASKING_TIME: Duration = Duration::from_millis(500);

/// What became of a language's toolchains in one place.
#[derive(Clone, Debug)]
pub struct ToolchainReport {
    pub language: Language,
    /// The place, unless it is the host.
    pub prefix: Option<PathBuf>,
    /// The toolchain in use, which has run a hello world.
    pub working: Option<Toolchain>,
    /// Why each toolchain that was found but is not used failed.
    pub failures: Vec<String>,
}

pub(crate) struct Toolchains {
    trials: Arc<Trials>,
    stops_watch: Option<PipeWriter>,
    threads: Vec<JoinHandle<()>>,
}

impl Config {
    /// Finds the toolchains that a judge with this configuration would try.
    pub fn finder(&self) -> Finder {
        let private = self.sandbox.secrets.iter().chain(&self.data_dir).cloned();
        Finder::new(private, self.installed_in.as_deref().map(Shelf::within))
    }
}

impl Toolchains {
    pub(crate) fn find(
        catalogue: Catalogue,
        sandbox: &Sandbox,
        config: &Config,
        warm_ups: &Arc<WarmUps>,
    ) -> Result<Self, Fault> {
        let trials = Arc::new(Trials {
            sandbox: sandbox.clone(),
            chosen: config.languages.clone(),
            finder: config.finder(),
            findings: Mutex::new(Findings::new(config.data_dir.as_deref(), sandbox.level())),
            registry: Registry::new(catalogue),
            warm_ups: Arc::clone(warm_ups),
            stop: Cancel::new(),
        });
        let watch = Watch::new().inspect_err(cannot_watch).ok();
        let (mut watch, stops_watch) = watch.unzip();
        watch.iter_mut().for_each(|watch| trials.aim(watch));
        trials.survey(|_| true);

        let mut toolchains = Self { trials, stops_watch, threads: Vec::new() };
        toolchains.start("toolchain trials", Trials::settle_all)?;
        if let Some(watch) = watch {
            toolchains.start("toolchain watch", |trials| trials.follow(watch))?;
        }
        let all_asked = |state: &State| !state.all().any(survey::is_unasked);
        toolchains.trials.registry.wait_at_most(ASKING_TIME, all_asked);
        Ok(toolchains)
    }

    fn start(
        &mut self,
        name: &str,
        work: impl FnOnce(&Trials) + Send + 'static,
    ) -> Result<(), Fault> {
        let trials = Arc::clone(&self.trials);
        let thread = thread::Builder::new().name(name.to_owned()).spawn(move || work(&trials));
        let cannot = |cause| Fault::CannotStart { program: "a thread".to_owned(), cause };
        self.threads.push(thread.map_err(cannot)?);
        Ok(())
    }

    /// As its files last stood.
    pub(crate) fn catalogue(&self) -> Catalogue {
        self.trials.registry.read().catalogue.clone()
    }

    /// Sees to the trials that `language` depends on, in one of `slots`.
    pub(crate) fn tools_for<'a>(
        &self,
        catalogue: &'a Catalogue,
        language: &'a Language,
        version: Option<&str>,
        slots: &Slots,
    ) -> Result<Tools<'a>, Fault> {
        let toolchain = self.trials.proven(language.main_id(), version, slots);
        let toolchain = toolchain.ok_or_else(|| Fault::not_installed(language, version))?;
        let mut tools = Tools::new(language, toolchain)?;
        if language.is_multi_file() {
            let others = self.trials.languages(catalogue).into_iter();
            tools.companions = others.filter_map(|other| self.companion(other, slots)).collect();
        }
        Ok(tools)
    }

    /// A toolchain in the system's folders is in view whether it works or not, so needs no trial.
    fn companion<'a>(&self, language: &'a Language, slots: &Slots) -> Option<Tools<'a>> {
        let listed = self.trials.registry.read().choose(language.id(), None)?.standing.clone();
        let in_system = listed.toolchain().filter(|it| it.folders.is_empty()).cloned();
        let toolchain = in_system.or_else(|| self.trials.proven(language.id(), None, slots))?;
        // One that has been removed must not fail scripts that never call it.
        Tools::new(language, toolchain)
            .ok()
            .filter(|tools| tools.toolchain.folders.iter().all(|it| it.exists()))
    }

    pub(crate) fn installed(&self) -> Vec<InstalledLanguage> {
        self.trials.registry.read().installed()
    }

    pub(crate) fn are_ready(&self) -> bool {
        self.trials.registry.read().is_ready()
    }

    pub(crate) fn listen(&self, listener: Listener) {
        self.trials.registry.listen(listener);
    }

    pub(crate) fn installs(&self) -> Installs {
        Installs(Arc::clone(&self.trials))
    }

    /// The host's lack of a toolchain is left out where one was installed.
    pub(crate) fn reports(&self) -> Vec<ToolchainReport> {
        let state = self.trials.registry.wait_until(State::is_settled);
        let of_language = |entries: &Vec<Entry>| {
            let tells =
                |it: &&Entry| entries.len() == 1 || it.is_listed() || !it.failures.is_empty();
            entries.iter().filter(tells).map(Entry::report).collect::<Vec<_>>()
        };
        state.entries.values().flat_map(of_language).collect()
    }
}

impl Drop for Toolchains {
    fn drop(&mut self) {
        self.stops_watch = None;
        self.trials.registry.change(|_| self.trials.stop.cancel());
        if self.threads.drain(..).filter_map(|thread| thread.join().err()).count() > 0 {
            tracing::error!("the toolchain trials panicked");
        }
    }
}

impl Trials {
    fn aim(&self, watch: &mut Watch) {
        let catalogue = self.registry.read().catalogue.clone();
        let paths = self.finder.paths_to_watch(self.languages(&catalogue).into_iter());
        watch.aim(paths.into_iter().chain(catalogue.folder().map(PathBuf::from)));
    }

    fn follow(&self, mut watch: Watch) {
        while watch.wait().inspect_err(cannot_watch).unwrap_or(false) {
            self.aim(&mut watch);
            let mut catalogue = self.registry.read().catalogue.clone();
            catalogue.refresh();
            self.registry.change(|state| state.catalogue = catalogue);
            // A changed file may name other folders to search.
            self.aim(&mut watch);
            self.survey(|_| true);
        }
    }
}

fn cannot_watch(error: &std::io::Error) {
    tracing::warn!("a new toolchain will need a restart, since folders cannot be watched: {error}");
}
