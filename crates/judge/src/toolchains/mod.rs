//! The judge's side of the toolchain [`Registry`]: trials in a sandbox, and a request's tools.

mod trials;

use std::sync::Arc;

use gavel_languages::registry::Registry;
pub use gavel_languages::registry::{Installs, Preparation, ToolchainReport};
use gavel_languages::{Catalogue, Finder, Language, Toolchain, ToolchainStore};
use gavel_sandbox::Sandbox;

use self::trials::Trials;
use crate::libraries::Libraries;
use crate::scheduler::Scheduler;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{Cancel, Config, Fault};

pub(crate) struct Toolchains {
    pub registry: Registry,
    trials: Arc<Trials>,
}

impl Config {
    /// Finds the toolchains that a judge with this configuration would try.
    pub fn finder(&self) -> Finder {
        let private = self.sandbox.secrets.iter().chain(&self.data_dir).cloned();
        Finder::new(private, self.installed_in.as_deref().map(ToolchainStore::within))
    }
}

impl Toolchains {
    pub(crate) fn find(
        catalogue: Catalogue,
        sandbox: &Sandbox,
        config: &Config,
        warm_ups: &Arc<WarmUps>,
    ) -> Result<Self, Fault> {
        let (warm_ups, stop) = (Arc::clone(warm_ups), Cancel::new());
        let trials =
            Arc::new(Trials { sandbox: sandbox.clone(), memory: config.memory, warm_ups, stop });
        // A toolchain that works at one sandbox level may fail at another.
        let name = format!("toolchains-{}.json", sandbox.level());
        let findings = config.data_dir.as_ref().map(|folder| folder.join(name));
        let chosen = config.languages.clone();
        let registry = Registry::open(catalogue, chosen, config.finder(), findings, trials.clone())
            .map_err(Fault::cannot_start("a thread"))?;
        Ok(Self { registry, trials })
    }

    /// Runs, in a turn of `scheduler`, any trial that `language` still depends on.
    pub(crate) fn tools_for<'a>(
        &self,
        catalogue: &'a Catalogue,
        language: &'a Language,
        version: Option<&str>,
        scheduler: &Scheduler,
    ) -> Result<Tools<'a>, Fault> {
        let prove =
            |language: &Language, it: &Toolchain| self.trials.prove_in(scheduler, language, it);
        let toolchain = self.registry.proven(language.main_id(), version, &prove);
        let toolchain = toolchain.ok_or_else(|| Fault::not_installed(language, version))?;
        let mut tools = Tools::new(language, toolchain)?;
        tools.libraries = self.registry.libraries(language).map(Libraries::new);
        if language.is_multi_file() {
            let others = self.registry.for_scripts(catalogue, &prove).into_iter();
            tools.companions =
                others.filter_map(|(other, it)| Tools::new(other, it).ok()).collect();
        }
        Ok(tools)
    }

    /// Gives `tools` the test framework of this name.
    pub(crate) fn attach_framework(&self, tools: &mut Tools, name: &str) -> Result<(), Fault> {
        let (language, toolchain) = (tools.language, &tools.toolchain);
        let title = language.name(toolchain.version.as_deref());
        let unknown = || Fault::InvalidRequest(format!("{name:?} is not a framework of {title}"));
        let hint = language.framework(name).ok_or_else(unknown)?.install_hint();
        let missing =
            || Fault::NotInstalled(format!("{name} is not installed for {title}; {hint}"));
        let found = self.registry.framework(language.main_id(), toolchain, name);
        tools.framework = Some(found.ok_or_else(missing)?);
        Ok(())
    }
}
