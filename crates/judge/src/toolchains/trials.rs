//! Tries each toolchain on a hello world.

use std::sync::Arc;

use gavel_core::{
    BuildLimits, Kilobytes, Limits, Outcome, Plan, Request, SingleRun, Verdict, shortened,
};
use gavel_languages::registry::TrialRunner;
use gavel_languages::{Language, Toolchain};
use gavel_metrics::Cache;
use gavel_sandbox::Sandbox;

use crate::build::{Build, BuildSpec};
use crate::case_runner::CaseRunner;
use crate::program::PreparedProgram;
use crate::scheduler::Scheduler;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{Cancel, Fault, Hooks};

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

    fn warm_up(&self, language: &Language, toolchain: &Toolchain) {
        let tools = Tools::new(language, toolchain.clone());
        if let Err(fault) = tools.and_then(|tools| self.warm_ups.make_now(&tools, &self.stop)) {
            tracing::warn!(language = language.slug(), "builds will be slower: {fault}");
        }
    }

    fn warm_up_later(&self, language: &Language, toolchain: &Toolchain) {
        Tools::new(language, toolchain.clone()).iter().for_each(|it| self.warm_ups.make_later(it));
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
        let attempt = || match self.run_hello(language, toolchain, scheduler) {
            Ok(outcome) if outcome.verdict == Verdict::Accepted => Ok(()),
            Ok(outcome) => Err(describe(&outcome)),
            Err(fault) => Err(fault.to_string()),
        };
        // The second try keeps a brief fault from withdrawing a language.
        attempt().or_else(|_| attempt())
    }

    fn run_hello(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        scheduler: &Scheduler,
    ) -> Result<Outcome, Fault> {
        let mut request = Request::new(language.id(), "");
        let answer = Some(GREETING.into());
        request.plan = Plan::Once(SingleRun { answer, ..SingleRun::default() });
        let patient = |limits: Limits| Limits {
            cpu_time: limits.cpu_time * TIME_FACTOR,
            wall_time: limits.wall_time * TIME_FACTOR,
            ..limits
        };
        request.limits = patient(request.limits);
        request.build_limits = BuildLimits::within(patient(Limits::DEFAULT_MAXIMA));
        let mut tools = Tools::new(language, toolchain.clone())?;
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
