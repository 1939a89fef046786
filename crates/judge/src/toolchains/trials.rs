//! Proving toolchains with a hello world.

use std::sync::Arc;

use gavel_core::{Outcome, Request, Verdict};
use gavel_languages::registry::TrialRunner;
use gavel_languages::{Language, Toolchain};
use gavel_metrics::Cache;
use gavel_sandbox::Sandbox;

use crate::build::Build;
use crate::contest::Contest;
use crate::program::Program;
use crate::slots::Slots;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{Cancel, Fault, Hooks, verdict};

const GREETING: &str = "hello, world";
/// A trial gets this multiple of the default time limits, for the sake of slow hosts.
const TIME_FACTOR: u32 = 6;
const MAX_QUOTED_CHARACTERS: usize = 400;

pub(super) struct Trials {
    pub sandbox: Sandbox,
    pub warm_ups: Arc<WarmUps>,
    pub stop: Cancel,
}

impl TrialRunner for Trials {
    fn prove(&self, language: &Language, toolchain: &Toolchain) -> Result<(), String> {
        self.prove_in(&Slots::new(self.sandbox.clone(), 1), language, toolchain)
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
        slots: &Slots,
        language: &Language,
        toolchain: &Toolchain,
    ) -> Result<(), String> {
        let attempt = || match self.run_hello(language, toolchain, slots) {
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
        slots: &Slots,
    ) -> Result<Outcome, Fault> {
        let mut request = Request::new(language.id(), "");
        request.expected_output = Some(GREETING.into());
        request.options.limits.cpu_time *= TIME_FACTOR;
        request.options.limits.wall_time *= TIME_FACTOR;
        request.options.ceilings.cpu_time *= TIME_FACTOR;
        request.options.ceilings.wall_time *= TIME_FACTOR;
        let mut tools = Tools::new(language, toolchain.clone())?;
        self.warm_ups.equip(&mut tools, &request.options, &self.stop)?;
        let mut seat = slots.wait();
        let Build { program, output, .. } =
            Program::hello(&tools)?.build(&request.options, seat.program()?, &self.stop)?;
        let outcome = match program {
            Some(program) => {
                Contest { request: &request, program, checker: None, interactor: None }
                    .judge_alone(&mut seat, &Hooks::new(&self.stop))?
            }
            None => verdict::compile_error(),
        };
        Ok(Outcome { compile_output: output, ..outcome })
    }
}

/// The program is our own, so its output may be logged.
fn describe(outcome: &Outcome) -> String {
    let output = [&outcome.compile_output[..], &outcome.stderr, &outcome.stdout].concat();
    let words = String::from_utf8_lossy(&output);
    let words: String = words.trim().chars().take(MAX_QUOTED_CHARACTERS).collect();
    format!("{} {words:?}", outcome.message.as_deref().unwrap_or(outcome.verdict.name()))
}
