//! Tries each toolchain on a hello world, and its libraries and frameworks too.

use std::collections::BTreeMap;
use std::sync::Arc;

use gavel_core::{
    BuildLimits, Ending, Kilobytes, Limits, Outcome, Plan, Request, SingleRun, Verdict, shortened,
};
use gavel_languages::registry::{Held, TrialRunner};
use gavel_languages::{FoundFramework, Language, LibrarySet, Toolchain};
use gavel_metrics::Cache;
use gavel_sandbox::Sandbox;

use crate::build::{Build, BuildSpec};
use crate::case_runner::CaseRunner;
use crate::execute::execute;
use crate::libraries::{Libraries, LibraryState};
use crate::program::PreparedProgram;
use crate::scheduler::Scheduler;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{Cancel, Fault, Hooks, ending};

const GREETING: &str = "hello, world";
/// A trial gets this multiple of the default time limits, for the sake of slow hosts.
const TIME_FACTOR: u32 = 6;
const MAX_QUOTED_CHARACTERS: usize = 400;

pub(super) struct Trials {
    pub sandbox: Sandbox,
    pub memory: Kilobytes,
    pub warm_ups: Arc<WarmUps>,
    pub stop: Cancel,
}

impl TrialRunner for Trials {
    fn prove(&self, language: &Language, toolchain: &Toolchain) -> Result<(), String> {
        self.prove_in(&Scheduler::new(self.sandbox.clone(), 1, self.memory), language, toolchain)
    }

    fn prove_libraries(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        set: &LibrarySet,
    ) -> Result<(), String> {
        let mut tools = Tools::new(language, toolchain.clone()).map_err(|it| it.to_string())?;
        let held = Held::libraries(set.clone()).map_err(|it| it.to_string())?;
        tools.libraries = Some(Libraries::new(held));
        self.warm_ups.build_libraries(&mut tools, &self.stop).map_err(|it| it.to_string())?;
        if let Some(Libraries { state: LibraryState::Broken(cause), .. }) = tools.libraries {
            return Err(cause);
        }
        self.greet(&Scheduler::new(self.sandbox.clone(), 1, self.memory), &tools)
    }

    fn prove_framework(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        found: &FoundFramework,
    ) -> Result<(), String> {
        let mut tools = Tools::new(language, toolchain.clone()).map_err(|it| it.to_string())?;
        tools.framework = Some(Held::framework(found.clone()).map_err(|it| it.to_string())?);
        self.check_framework(&tools, &found.name).unwrap_or_else(|fault| Err(fault.to_string()))
    }

    fn warm_up(&self, language: &Language, toolchain: &Toolchain) {
        let tools = Tools::new(language, toolchain.clone());
        if let Err(fault) = tools.and_then(|tools| self.warm_ups.make_now(&tools, &self.stop)) {
            tracing::warn!(language = language.slug(), "builds will be slower: {fault}");
        }
    }

    fn warm_up_later(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        libraries: Option<LibrarySet>,
    ) {
        let Ok(tools) = Tools::new(language, toolchain.clone()) else { return };
        let libraries = libraries.and_then(|set| Held::libraries(set).ok()).map(Libraries::new);
        self.warm_ups.make_later(&Tools { libraries, ..tools });
    }

    fn count_lookup(&self, was_found: bool) {
        gavel_metrics::cache_lookup(Cache::Toolchains, was_found);
    }

    fn stop(&self) {
        self.stop.cancel();
    }

    fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }
}

impl Trials {
    pub(super) fn prove_in(
        &self,
        scheduler: &Scheduler,
        language: &Language,
        toolchain: &Toolchain,
    ) -> Result<(), String> {
        let tools = Tools::new(language, toolchain.clone()).map_err(|it| it.to_string())?;
        self.greet(scheduler, &tools)
    }

    fn greet(&self, scheduler: &Scheduler, tools: &Tools) -> Result<(), String> {
        let attempt = || match self.run_hello(tools.clone(), scheduler) {
            Ok(outcome) if outcome.verdict == Verdict::Accepted => Ok(()),
            Ok(outcome) => Err(describe(&outcome)),
            Err(fault) => Err(fault.to_string()),
        };
        // The second try keeps a brief fault from withdrawing a language.
        attempt().or_else(|_| attempt())
    }

    fn check_framework(&self, tools: &Tools, name: &str) -> Result<Result<(), String>, Fault> {
        let check = tools.language.framework(name).map_or(&[][..], |it| &it.check);
        if check.is_empty() {
            return Ok(Ok(()));
        }
        let (mut slot, limits) = (self.sandbox.slot()?, patient(Limits::DEFAULT_MAXIMA));
        let program = PreparedProgram::of_texts(tools, &BTreeMap::new())?;
        let mut command =
            program.command(check, &program.variables(&slot, &limits), &limits, &slot);
        command.stderr_to_stdout = true;
        let step = ending::step(execute(&command, &mut slot, &self.stop)?);
        let said = String::from_utf8_lossy(&step.stdout);
        Ok(match step.ending {
            Ending::Exited(0) => Ok(()),
            ending => Err(format!("{ending} {:?}", shortened(said.trim(), MAX_QUOTED_CHARACTERS))),
        })
    }

    fn run_hello(&self, mut tools: Tools, scheduler: &Scheduler) -> Result<Outcome, Fault> {
        let mut request = Request::new(tools.language.id(), "");
        let answer = Some(GREETING.into());
        request.plan = Plan::Once(SingleRun { answer, ..SingleRun::default() });
        request.limits = patient(request.limits);
        request.build_limits = BuildLimits::within(patient(Limits::DEFAULT_MAXIMA));
        self.warm_ups.attach(&mut tools, &request.program.build, &self.stop)?;
        let hooks = Hooks::new(&self.stop);
        let (job, mut turn) = (scheduler.job(&hooks), None);
        let (hello, spec) = (PreparedProgram::hello(&tools)?, BuildSpec::of(&request));
        let Build { program, step } = hello.build(&spec, job, &mut turn, &self.stop)?;
        let outcome = match program {
            Some(program) => {
                let runner =
                    CaseRunner { request: &request, program, checker: None, interactor: None };
                let mut turn = turn.map_or_else(|| job.turn(runner.memory()), Ok)?;
                runner.judge_single_run(&mut turn, &hooks)?
            }
            None => Outcome::new(Verdict::CompileError),
        };
        Ok(Outcome { build: step, ..outcome })
    }
}

fn patient(limits: Limits) -> Limits {
    let (cpu_time, wall_time) = (limits.cpu_time * TIME_FACTOR, limits.wall_time * TIME_FACTOR);
    Limits { cpu_time, wall_time, ..limits }
}

/// The program is our own, so its output may be logged.
fn describe(outcome: &Outcome) -> String {
    let run = outcome.run.clone().unwrap_or_default();
    let output = [outcome.build_log(), run.stderr, run.stdout].concat();
    let output = String::from_utf8_lossy(&output);
    let quoted = shortened(output.trim(), MAX_QUOTED_CHARACTERS);
    match outcome.verdict {
        Verdict::CompileError | Verdict::WrongAnswer => format!("{} {quoted:?}", outcome.verdict),
        _ => format!("{} {quoted:?}", run.ending),
    }
}
