use std::path::PathBuf;

use gavel_core::{InstalledLanguage, LanguageId, Outcome, Request};
use gavel_languages::Catalogue;
use gavel_sandbox::Sandbox;

use crate::program::Program;
use crate::slots::Slots;
use crate::toolchains::Toolchains;
use crate::{Cancel, Fault, Level, SandboxConfig, SandboxError, ToolchainReport};

#[derive(Clone, Debug)]
pub struct Config {
    /// How many requests are judged at once. Further calls wait.
    pub slots: usize,
    /// Where findings about toolchains are kept between starts. Without one, all are tried anew.
    pub data_dir: Option<PathBuf>,
    /// The only languages to look for, or all if empty.
    pub languages: Vec<LanguageId>,
    pub sandbox: SandboxConfig,
}

impl Default for Config {
    /// A slot for each core that this process may use.
    fn default() -> Self {
        let slots = std::thread::available_parallelism().map_or(1, usize::from);
        Self { slots, data_dir: None, languages: Vec::new(), sandbox: SandboxConfig::default() }
    }
}

/// Judges requests, from any number of threads.
pub struct Judge {
    catalogue: Catalogue,
    sandbox: Sandbox,
    slots: Slots,
    toolchains: Toolchains,
}

impl Judge {
    /// Opens the sandbox and finds this host's toolchains, which are then tried in the background.
    ///
    /// [`init`](crate::init) must have been called first in `main`.
    pub fn open(config: Config) -> Result<Self, Fault> {
        let catalogue = Catalogue::builtin()?;
        let sandbox = Sandbox::open(config.sandbox.clone())?;
        if let Some(reason) = sandbox.why_not_cgroup() {
            tracing::info!("the sandbox level is {}, not cgroup: {reason}", sandbox.level());
        }
        let toolchains = Toolchains::find(&catalogue, &sandbox, &config)?;
        Ok(Self {
            catalogue,
            slots: Slots::new(sandbox.clone(), config.slots),
            sandbox,
            toolchains,
        })
    }

    /// Builds the request's program and runs it. Blocks until a slot is free.
    pub fn judge(&self, request: &Request, cancel: &Cancel) -> Result<Outcome, Fault> {
        let language = (self.catalogue.get(request.language))
            .ok_or_else(|| Fault::NotInstalled(format!("language {}", request.language)))?;
        let tools = self.toolchains.tools_for(language, &self.slots)?;
        let program = Program::of_request(&tools, request);
        match program
            .and_then(|program| self.slots.with(|slot| program.judge(request, slot, cancel)))
        {
            Err(Fault::InvalidRequest(reason)) => Ok(Outcome::internal_error(reason)),
            judged => judged,
        }
    }

    pub fn level(&self) -> Level {
        self.sandbox.level()
    }

    /// Why the strongest level was passed over, when the choice was left to the sandbox.
    pub fn why_not_cgroup(&self) -> Option<&SandboxError> {
        self.sandbox.why_not_cgroup()
    }

    /// What can be judged now, in the order of ids. A language that fails its trial is withdrawn.
    pub fn languages(&self) -> Vec<InstalledLanguage> {
        self.toolchains.installed()
    }

    /// Whether the background trials are over.
    pub fn is_warm(&self) -> bool {
        self.toolchains.are_settled()
    }

    /// Has `listener` called, on another thread, when [`Self::languages`] or [`Self::is_warm`]
    /// changes.
    pub fn on_change(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.toolchains.listen(Box::new(listener));
    }

    /// Waits for the trials, then reports on every language that was looked for.
    pub fn toolchains(&self) -> Vec<ToolchainReport> {
        self.toolchains.reports()
    }
}
