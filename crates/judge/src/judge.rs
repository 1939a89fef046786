use std::path::PathBuf;
use std::sync::Arc;

use gavel_core::{
    InstalledLanguage, JuryProgram, Kilobytes, LanguageId, Options, Outcome, Request, TestResults,
};
use gavel_languages::Catalogue;
use gavel_sandbox::Sandbox;

use crate::build::{Build, Builds};
use crate::contest::Contest;
use crate::jury::{self, Workshop};
use crate::program::Program;
use crate::slots::Slots;
use crate::toolchains::Toolchains;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{
    Cancel, Fault, Hooks, Installs, Level, SandboxConfig, SandboxError, ToolchainReport, cases,
    systemd_scope, verdict,
};

#[derive(Clone, Debug)]
pub struct Config {
    /// How many programs run at once. Further requests wait, and take turns case by case.
    pub slots: usize,
    /// Where warm-ups and findings about toolchains are kept between starts.
    pub data_dir: Option<PathBuf>,
    /// The data folder that holds installed toolchains. It is only read, unless one is installed.
    pub installed_in: Option<PathBuf>,
    /// The only languages to look for, or all if empty.
    pub languages: Vec<LanguageId>,
    /// Without one, the built-in languages.
    pub catalogue: Option<Catalogue>,
    pub sandbox: SandboxConfig,
    /// Whether to make warm-ups, such as precompiled headers, in the background. That pays only in
    /// a process that lives long. Those already in `data_dir` are used either way.
    pub warm_up: bool,
    /// The memory for submissions' builds, so that the same one is not made again.
    pub build_cache: Kilobytes,
}

impl Default for Config {
    /// A slot for each core that this process may use.
    fn default() -> Self {
        let slots = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            slots,
            data_dir: None,
            installed_in: None,
            languages: Vec::new(),
            catalogue: None,
            sandbox: SandboxConfig::default(),
            warm_up: false,
            build_cache: Kilobytes(128 * 1024),
        }
    }
}

/// Judges requests, from any number of threads.
pub struct Judge {
    sandbox: Sandbox,
    slots: Slots,
    toolchains: Toolchains,
    builds: Builds,
    warm_ups: Arc<WarmUps>,
}

impl Judge {
    /// Opens the sandbox and finds this host's toolchains, which are then tried in the background.
    ///
    /// [`init`](crate::init) must have been called first in `main`.
    pub fn open(config: Config) -> Result<Self, Fault> {
        let catalogue = config.catalogue.clone().map_or_else(Catalogue::builtin, Ok)?;
        let sandbox = Sandbox::open(config.sandbox.clone(), systemd_scope::enter)?;
        if let Some(reason) = sandbox.why_not_cgroup() {
            tracing::info!("the sandbox level is {}, not cgroup: {reason}", sandbox.level());
        }
        config.data_dir.iter().for_each(|folder| sandbox.let_runs_pass(folder));
        let warm_ups = WarmUps::new(&sandbox, config.data_dir.as_deref(), config.warm_up);
        let toolchains = Toolchains::find(catalogue, &sandbox, &config, &warm_ups)?;
        Ok(Self {
            slots: Slots::new(sandbox.clone(), config.slots),
            sandbox,
            toolchains,
            builds: Builds::new(config.build_cache.bytes()),
            warm_ups,
        })
    }

    /// Builds the request's program and judges it. Blocks until a slot is free.
    pub fn judge(&self, request: &Request, cancel: &Cancel) -> Result<Outcome, Fault> {
        self.judge_with(request, &Hooks::new(cancel))
    }

    /// The same, for a request that names stored data or a caller that wants each case's result.
    pub fn judge_with(&self, request: &Request, hooks: &Hooks) -> Result<Outcome, Fault> {
        let catalogue = self.toolchains.catalogue();
        let tools = self.tools(&catalogue, request.language, &request.options, hooks.cancel);
        match tools.and_then(|tools| self.build_and_judge(&catalogue, request, &tools, hooks)) {
            Err(Fault::InvalidRequest(reason)) => Ok(Outcome::internal_error(reason)),
            judged => judged,
        }
    }

    fn build_and_judge<'a>(
        &self,
        catalogue: &Catalogue,
        request: &'a Request,
        tools: &Tools,
        hooks: &Hooks,
    ) -> Result<Outcome, Fault> {
        let Request { tests, options, .. } = request;
        let with_tools = |spec: &'a JuryProgram| {
            self.tools(catalogue, spec.language, &jury::build_options(spec), hooks.cancel)
                .map(|it| (spec, it))
        };
        let checker = tests.checker.program().map(with_tools).transpose()?;
        let interactor = tests.interactor.as_ref().map(with_tools).transpose()?;
        let none_ran = |outcome| {
            let results = TestResults::new(&tests.cases, Vec::new());
            Outcome { tests: (!tests.cases.is_empty()).then_some(results), ..outcome }
        };

        let workshop = Workshop { builds: &self.builds, slots: &self.slots, options, hooks };
        let jurors = [("checker", &checker), ("interactor", &interactor)].map(|(role, wanted)| {
            wanted.as_ref().map(|(spec, tools)| workshop.juror(role, spec, tools)).transpose()
        });
        let [checker, interactor] = jurors;
        let (checker, interactor) = match (checker?.transpose(), interactor?.transpose()) {
            (Ok(checker), Ok(interactor)) => (checker, interactor),
            (Err(cause), _) | (_, Err(cause)) => return Ok(none_ran(verdict::judge_error(&cause))),
        };

        let program = Program::of_request(tools, request, hooks)?;
        hooks.console.iter().for_each(|console| console.before_build(&program));
        // No seat is held while another request's build is waited for.
        let mut seat = None;
        let Build { program, output, outcome: build, .. } =
            self.builds.submission(program, options, hooks.cancel, |program| {
                program.build(options, seat.insert(self.slots.wait()).program()?, hooks.cancel)
            })?;
        if let Some(console) = hooks.console {
            drop(seat);
            return console.after_build(program, build.as_deref(), options, &self.sandbox, hooks);
        }
        let outcome = match program.map(|program| Contest { request, program, checker, interactor })
        {
            None => none_ran(verdict::compile_error()),
            Some(contest) if tests.cases.is_empty() => {
                contest.judge_alone(&mut seat.unwrap_or_else(|| self.slots.wait()), hooks)?
            }
            Some(contest) => {
                drop(seat);
                cases::judge_all(&contest, &self.slots, hooks)?
            }
        };
        let language_version = tools.toolchain.version.clone();
        Ok(Outcome { compile_output: output, build, language_version, ..outcome })
    }

    fn tools<'a>(
        &self,
        catalogue: &'a Catalogue,
        id: LanguageId,
        options: &Options,
        cancel: &Cancel,
    ) -> Result<Tools<'a>, Fault> {
        let language = catalogue.get(id);
        let language = language
            .ok_or_else(|| Fault::NotInstalled(format!("this worker knows no language {id}")))?;
        let mut tools = self.toolchains.tools_for(
            catalogue,
            language,
            options.version.as_deref(),
            &self.slots,
        )?;
        self.warm_ups.equip(&mut tools, options, cancel)?;
        Ok(tools)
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

    /// Whether the background trials and warm-ups are over.
    pub fn is_warm(&self) -> bool {
        self.toolchains.are_ready() && self.warm_ups.are_done()
    }

    /// Has `listener` called, on another thread, when [`Self::languages`] or [`Self::is_warm`]
    /// changes.
    pub fn on_change(&self, listener: impl Fn() + Send + Sync + 'static) {
        let listener = Arc::new(listener);
        let shared = Arc::clone(&listener);
        self.toolchains.listen(Box::new(move || shared()));
        self.warm_ups.listen(Box::new(move || listener()));
    }

    pub fn installs(&self) -> Installs {
        self.toolchains.installs()
    }

    /// Waits for the trials, then reports on every language that was looked for.
    pub fn toolchains(&self) -> Vec<ToolchainReport> {
        self.toolchains.reports()
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        self.warm_ups.stop();
    }
}
