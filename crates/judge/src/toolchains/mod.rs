//! Which toolchain each language runs on.
//!
//! At start, each language takes the toolchain that it had last time, or else the first one found.
//! A background thread then proves new ones with a hello world, falling back to the next candidate
//! and withdrawing the language when none works. A request never runs on an unproven toolchain: it
//! holds its language's trial itself, or waits for the one that has begun.

mod findings;
mod registry;
mod trials;

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use gavel_core::InstalledLanguage;
use gavel_languages::{Catalogue, Finder, Language, Toolchain};
use gavel_sandbox::Sandbox;

use self::findings::Findings;
use self::registry::{Listener, Registry, Standing};
use self::trials::Trials;
use crate::slots::Slots;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{Cancel, Config, Fault};

/// What became of one language's toolchains.
#[derive(Clone, Debug)]
pub struct ToolchainReport {
    pub language: Language,
    /// The toolchain in use, which has run a hello world.
    pub working: Option<Toolchain>,
    /// Why each toolchain that was found but is not used failed.
    pub failures: Vec<String>,
}

pub(crate) struct Toolchains {
    catalogue: Catalogue,
    /// One id of each language that is looked for.
    languages: Vec<Language>,
    trials: Arc<Trials>,
    background: Option<JoinHandle<()>>,
}

impl Toolchains {
    pub(crate) fn find(
        catalogue: &Catalogue,
        sandbox: &Sandbox,
        config: &Config,
        warm_ups: &Arc<WarmUps>,
    ) -> Result<Self, Fault> {
        let chosen = config.languages.iter().filter_map(|id| catalogue.get(*id));
        let chosen: Vec<_> = chosen.map(Language::main_id).collect();
        let languages: Vec<_> = (catalogue.iter())
            .filter(|language| language.can_run() && language.id() == language.main_id())
            .filter(|language| config.languages.is_empty() || chosen.contains(&language.id()))
            .cloned()
            .collect();
        let finder = Finder::new(config.sandbox.secrets.iter().chain(&config.data_dir).cloned());
        let findings = Findings::load(config.data_dir.as_deref(), sandbox.level());
        let registry = Registry::new(first_standings(&languages, &finder, &findings));
        let findings = Mutex::new(findings);
        let trials = Arc::new(Trials {
            finder,
            findings,
            registry,
            warm_ups: Arc::clone(warm_ups),
            stop: Cancel::new(),
        });
        // A slot of its own, which no request waits for.
        let (shared, slot) = (Arc::clone(&trials), Slots::new(sandbox.clone(), 1));
        let background = thread::Builder::new()
            .name("toolchain trials".to_owned())
            .spawn(move || shared.settle_all(&slot))
            .map_err(|cause| Fault::CannotStart { program: "a thread".to_owned(), cause })?;
        Ok(Self { catalogue: catalogue.clone(), languages, trials, background: Some(background) })
    }

    /// Sees to the trials that `language` depends on, in one of `slots`.
    pub(crate) fn tools_for<'a>(
        &'a self,
        language: &'a Language,
        slots: &Slots,
    ) -> Result<Tools<'a>, Fault> {
        let toolchain = self.trials.proven(language.main_id(), slots);
        let mut tools = Tools::new(
            language,
            toolchain.ok_or_else(|| Fault::NotInstalled(language.name(None)))?,
        )?;
        if language.is_multi_file() {
            tools.companions =
                self.languages.iter().filter_map(|other| self.companion(other, slots)).collect();
        }
        Ok(tools)
    }

    /// A toolchain in the system's folders is in view whether it works or not, so needs no trial.
    fn companion<'a>(&self, language: &'a Language, slots: &Slots) -> Option<Tools<'a>> {
        let in_system =
            self.trials.registry.listed(language.id()).filter(|it| it.folders.is_empty());
        let toolchain = in_system.or_else(|| self.trials.proven(language.id(), slots))?;
        // One that has been removed must not fail scripts that never call it.
        Tools::new(language, toolchain)
            .ok()
            .filter(|tools| tools.toolchain.folders.iter().all(|it| it.exists()))
    }

    pub(crate) fn installed(&self) -> Vec<InstalledLanguage> {
        let installed = |language: &Language| {
            let version = self.trials.registry.listed(language.main_id())?.version;
            Some(InstalledLanguage::new(language.id(), version.as_deref()))
        };
        self.catalogue.iter().filter_map(installed).collect()
    }

    pub(crate) fn are_settled(&self) -> bool {
        self.trials.registry.is_settled()
    }

    pub(crate) fn listen(&self, listener: Listener) {
        self.trials.registry.listen(listener);
    }

    pub(crate) fn reports(&self) -> Vec<ToolchainReport> {
        self.trials.registry.reports()
    }
}

impl Drop for Toolchains {
    fn drop(&mut self) {
        self.trials.stop.cancel();
        if self.background.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the toolchain trials panicked");
        }
    }
}

/// Asks the host's programs side by side, since each may take a moment to answer.
fn first_standings(
    languages: &[Language],
    finder: &Finder,
    findings: &Findings,
) -> Vec<(Language, Standing)> {
    let standing = |language: &Language| match findings.recall(language) {
        Some(Some(toolchain)) if finder.still_holds(toolchain) => {
            Standing::Proven(toolchain.clone())
        }
        Some(None) => Standing::Missing,
        _ => finder.candidates(language).next().map_or(Standing::Missing, Standing::Untried),
    };
    thread::scope(|scope| {
        let searches: Vec<_> =
            languages.iter().map(|language| scope.spawn(move || standing(language))).collect();
        let standings =
            searches.into_iter().map(|search| search.join().unwrap_or(Standing::Missing));
        languages.iter().cloned().zip(standings).collect()
    })
}
