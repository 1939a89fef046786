use std::sync::Arc;

use gavel_core::{
    Amount, BuildOptions, Ending, InstalledLanguage, JuryProgram, Kilobytes, LanguageId, Outcome,
    Phase, Plan, Remark, Request, Step, Suite, TestCase, TestResults, Verdict,
};
use gavel_languages::{Catalogue, Language};
use gavel_sandbox::Sandbox;

use crate::build::{Build, BuildSpec, Builds};
use crate::case_runner::CaseRunner;
use crate::jury::{self, Jury, ValidatorBuilder};
use crate::program::PreparedProgram;
use crate::run::Connection;
use crate::scheduler::{Job, Scheduler};
use crate::toolchains::Toolchains;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{
    Cancel, Config, Console, Fault, Hooks, Installs, Level, SandboxError, ToolchainReport, cases,
    suites, syntax, systemd_scope, terms,
};

/// Judges requests, from any number of threads.
pub struct Judge {
    sandbox: Sandbox,
    scheduler: Scheduler,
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
        let sandbox = Sandbox::open(config.sandbox_within_memory(), systemd_scope::enter)?;
        if let Some(reason) = sandbox.why_not_cgroup() {
            tracing::info!("the sandbox level is {}, not cgroup: {reason}", sandbox.level());
        }
        config.data_dir.iter().for_each(|folder| sandbox.let_runs_pass(folder));
        let warm_ups = WarmUps::new(&sandbox, config.data_dir.as_deref(), config.warm_up);
        let toolchains = Toolchains::find(catalogue, &sandbox, &config, &warm_ups)?;
        let scheduler = Scheduler::new(sandbox.clone(), config.slots, config.memory);
        let builds = Builds::new(config.build_cache.bytes());
        Ok(Self { sandbox, scheduler, toolchains, builds, warm_ups })
    }

    /// Builds the request's program and judges it. Blocks until a slot is free.
    pub fn judge(&self, request: &Request, cancel: &Cancel) -> Result<Outcome, Fault> {
        self.judge_with(request, &Hooks::new(cancel))
    }

    /// Judges a request that names stored data, or whose caller wants each case's result.
    pub fn judge_with(&self, request: &Request, hooks: &Hooks) -> Result<Outcome, Fault> {
        let catalogue = self.toolchains.registry.catalogue();
        let language = catalogue.get(request.program.language);
        let under_terms = match language.map(|it| terms::apply(request, it)).transpose() {
            Ok(under_terms) => under_terms,
            Err(reason) => return Ok(refused(request, reason)),
        };
        let request = under_terms.as_deref().unwrap_or(request);
        let program = &request.program;
        let version = program.version.as_deref();
        let tools = self.tools(&catalogue, program.language, version, &program.build, hooks.cancel);
        let tools = tools.and_then(|mut tools| {
            if request.tests.function.is_some() {
                self.warm_ups.attach_harness(&mut tools, hooks.cancel)?;
            }
            if let Some(Suite { framework, .. }) = &request.tests.suite {
                self.toolchains.attach_framework(&mut tools, framework)?;
                let no_runner =
                    || Fault::NotInstalled(format!("this worker cannot run {framework}"));
                let runner = catalogue.runner(framework).ok_or_else(no_runner)?;
                self.warm_ups.attach_runner(&mut tools, framework, runner, hooks.cancel)?;
            }
            Ok(tools)
        });
        match tools.and_then(|tools| self.build_and_judge(&catalogue, request, &tools, hooks)) {
            Err(Fault::InvalidRequest(reason)) => Ok(Outcome::internal_error(reason)),
            judged => judged,
        }
    }

    fn build_and_judge(
        &self,
        catalogue: &Catalogue,
        request: &Request,
        tools: &Tools,
        hooks: &Hooks,
    ) -> Result<Outcome, Fault> {
        let wanted = self.jury_tools(catalogue, request, hooks.cancel)?;
        let job = self.scheduler.job(hooks);
        let builder = ValidatorBuilder { builds: &self.builds, job, request, hooks };
        let [checker, interactor, grader] = match builder.build_all(&wanted)? {
            Ok(jury) => jury,
            Err(failure) => {
                let message = Some(failure.shown(request.tests.programs().all(|it| !it.hidden)));
                return Ok(Outcome { message, ..never_ran(request, Verdict::JudgeError) });
            }
        };

        let program = PreparedProgram::of_request(tools, request, hooks)?;
        let (program, spec) = (program.with_head_starts(request)?, BuildSpec::of(request));
        if tools.recipe.build.is_some() && program.layout.source.is_some() {
            hooks.console.iter().for_each(|console| console.began(Phase::Build));
        }
        // No slot is held while another request's build is waited for.
        let mut turn = None;
        let Build { program, step: build } =
            self.builds.submission(program, &spec, hooks, |program| {
                program.build(&spec, job, &mut turn, hooks.cancel)
            })?;
        let language_version = tools.toolchain.version.clone();
        if request.tests.suite.is_some() {
            drop(turn);
            let outcome = suites::judge(request, Build { program, step: build }, job, hooks)?;
            return Ok(Outcome { language_version, ..outcome });
        }
        // Only a single run goes on in the build's turn. Cases queue for theirs one by one.
        let is_single_run = request.tests.cases.is_empty() || matches!(request.plan, Plan::Once(_));
        let turn = turn.filter(|_| is_single_run && hooks.console.is_none());
        if let Some((console, build)) = hooks.console.zip(build.as_ref()) {
            let verdict = if program.is_some() { Verdict::Accepted } else { Verdict::CompileError };
            console.ended(Phase::Build, verdict, build);
        }

        let runner = program.map(|program| CaseRunner { request, program, checker, interactor });
        let outcome = match (runner, hooks.console) {
            (None, _) => never_ran(request, Verdict::CompileError),
            (Some(runner), Some(console)) => run_live(&runner, job, console, hooks)?,
            (Some(runner), None) if is_single_run => {
                let mut turn = turn.map_or_else(|| job.turn(runner.memory()), Ok)?;
                runner.judge_single_run(&mut turn, hooks)?
            }
            (Some(runner), None) => {
                let outcome = cases::judge_all(&runner, grader.as_ref(), job, hooks)?;
                match syntax::find_error(&runner.program, request, &outcome, job, hooks.cancel)? {
                    None => outcome,
                    build => Outcome { build, ..never_ran(request, Verdict::CompileError) },
                }
            }
        };
        Ok(Outcome { build: build.or(outcome.build), language_version, ..outcome })
    }

    /// Builds the request's checker, interactor and grader, and says so if one does not compile.
    pub(crate) fn build_jury(
        &self,
        request: &Request,
        hooks: &Hooks,
    ) -> Result<Option<Remark>, Fault> {
        let catalogue = self.toolchains.registry.catalogue();
        let wanted = self.jury_tools(&catalogue, request, hooks.cancel)?;
        let job = self.scheduler.job(hooks);
        Ok(ValidatorBuilder { builds: &self.builds, job, request, hooks }.build_all(&wanted)?.err())
    }

    fn jury_tools<'a>(
        &self,
        catalogue: &'a Catalogue,
        Request { tests, .. }: &'a Request,
        cancel: &Cancel,
    ) -> Result<Jury<(&'a JuryProgram, Tools<'a>)>, Fault> {
        let with_tools = |program: &'a JuryProgram| {
            let options = jury::build_options(program);
            self.tools(catalogue, program.language, None, &options, cancel).map(|it| (program, it))
        };
        let [checker, interactor, grader] =
            [tests.checker.program(), tests.interactor.as_ref(), tests.grader()]
                .map(|program| program.map(with_tools).transpose());
        Ok([checker?, interactor?, grader?])
    }

    fn tools<'a>(
        &self,
        catalogue: &'a Catalogue,
        id: LanguageId,
        version: Option<&str>,
        options: &BuildOptions,
        cancel: &Cancel,
    ) -> Result<Tools<'a>, Fault> {
        let language = catalogue.get(id);
        let language = language
            .ok_or_else(|| Fault::NotInstalled(format!("this worker knows no language {id}")))?;
        let mut tools = self.toolchains.tools_for(catalogue, language, version, &self.scheduler)?;
        self.warm_ups.build_libraries(&mut tools, cancel)?;
        self.warm_ups.attach(&mut tools, options, cancel)?;
        Ok(tools)
    }

    /// The memory that runs share.
    pub fn memory(&self) -> Kilobytes {
        self.scheduler.memory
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
        self.toolchains.registry.installed()
    }

    /// Whether a language has run its hello world. One that is listed but has not may be withdrawn.
    pub fn is_proven(&self, language: &Language) -> bool {
        self.toolchains.registry.is_proven(language.main_id())
    }

    /// Whether the background trials and warm-ups are over.
    pub fn is_warm(&self) -> bool {
        self.toolchains.registry.are_ready() && self.warm_ups.are_done()
    }

    /// Calls `listener`, on another thread, when [`Self::languages`] or [`Self::is_warm`]
    /// changes.
    pub fn on_change(&self, listener: impl Fn() + Send + Sync + 'static) {
        let listener = Arc::new(listener);
        let shared = Arc::clone(&listener);
        self.toolchains.registry.listen(Box::new(move || shared()));
        self.warm_ups.listen(Box::new(move || listener()));
    }

    pub fn installs(&self) -> Installs {
        self.toolchains.registry.installs()
    }

    /// Waits for the trials, then reports on every language that was looked for.
    pub fn toolchains(&self) -> Vec<ToolchainReport> {
        self.toolchains.registry.reports()
    }
}

/// The program gets a slot of its own, so that it delays nobody while it waits for a person.
fn run_live(
    runner: &CaseRunner,
    job: Job,
    console: &Console,
    hooks: &Hooks,
) -> Result<Outcome, Fault> {
    let CaseRunner { request, program, .. } = runner;
    let mut turn = job.live_turn(runner.memory())?;
    let (case, slot) = (TestCase::default(), turn.program(runner.memory())?);
    console.began(Phase::Run);
    let mut judged = program.run(request, &case, &request.limits, Connection::Case, slot, hooks)?;
    // The console has had all of the output already.
    let Step { ending, usage, .. } = judged.run.step;
    judged.run.step = Step { ending, usage, ..Step::default() };
    console.ended(Phase::Run, judged.run.verdict, &judged.run.step);
    Ok(judged.into_outcome())
}

/// The outcome of a request whose program never ran, which earns none of its points.
fn never_ran(request: &Request, verdict: Verdict) -> Outcome {
    let tests = match request.tests.cases.as_slice() {
        [] => request.tests.programs().next().map(|_| TestResults::of_one_run(Amount::ZERO)),
        _ => Some(TestResults::graded(&request.tests, Vec::new(), &mut |_, _| None).0),
    };
    Outcome { tests, ..Outcome::new(verdict) }
}

/// The outcome of a solution that its problem's terms rule out. It reads as a failed build.
fn refused(request: &Request, reason: String) -> Outcome {
    let build = Step { ending: Ending::Exited(1), stdout: reason.into(), ..Step::default() };
    Outcome { build: Some(build), ..never_ran(request, Verdict::CompileError) }
}

impl Drop for Judge {
    fn drop(&mut self) {
        self.warm_ups.stop();
    }
}
