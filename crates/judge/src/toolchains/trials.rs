//! Proving toolchains with a hello world.

use std::sync::{Arc, Mutex};

use gavel_core::{LanguageId, Outcome, Request, Verdict};
use gavel_languages::{Finder, Language, Toolchain};

use super::ToolchainReport;
use super::findings::Findings;
use super::registry::{Registry, Standing, lock};
use crate::build::Build;
use crate::contest::Contest;
use crate::program::Program;
use crate::slots::Slots;
use crate::tools::Tools;
use crate::warm::WarmUps;
use crate::{Cancel, Fault, Hooks, verdict};

const GREETING: &str = "hello, world";
/// Multiplies the default time limits, for slow hosts.
const PATIENCE: u32 = 6;
const MAX_QUOTED_CHARACTERS: usize = 400;

pub(super) struct Trials {
    pub finder: Finder,
    pub findings: Mutex<Findings>,
    pub registry: Registry,
    pub warm_ups: Arc<WarmUps>,
    pub stop: Cancel,
}

impl Trials {
    /// Works through the line, until it is empty or told to stop.
    pub(super) fn settle_all(&self, slots: &Slots) {
        while self.settle_one(slots, |_, _| true).is_some() {}
    }

    /// Holds the language's trial now if it needs one, so that no slower one delays it.
    pub(super) fn proven(&self, id: LanguageId, slots: &Slots) -> Option<Toolchain> {
        self.settle_one(slots, |other, standing| {
            other == id && matches!(standing, Standing::Untried(_))
        });
        self.registry.proven(id)
    }

    fn settle_one(
        &self,
        slots: &Slots,
        wanted: impl Fn(LanguageId, &Standing) -> bool,
    ) -> Option<()> {
        let (language, standing) = self.registry.take(wanted)?;
        let report = self.examine(language, &standing, slots)?;
        if report.working.is_none() && !report.failures.is_empty() {
            let language = report.language.slug();
            tracing::warn!(language, "withdrawn: none of its toolchains works in the sandbox");
        }
        lock(&self.findings).remember(&report);
        if let Some(Ok(tools)) = report.working.clone().map(|it| Tools::new(&report.language, it)) {
            self.warm_ups.want(&tools);
        }
        self.registry.record(report);
        Some(())
    }

    /// Finds the best candidate that works, unless told to stop.
    ///
    /// A proven language is searched for again, since a shim may lead elsewhere by now.
    fn examine(
        &self,
        language: Language,
        standing: &Standing,
        slots: &Slots,
    ) -> Option<ToolchainReport> {
        let (untried, proven) = match standing {
            Standing::Untried(toolchain) => (Some(toolchain), None),
            Standing::Proven(toolchain) => (None, Some(toolchain)),
            Standing::Missing => (None, None),
        };
        let others = self.finder.candidates(&language).filter(|other| Some(other) != untried);
        let (mut working, mut failures) = (None, Vec::new());
        for candidate in untried.cloned().into_iter().chain(others) {
            let tried = if Some(&candidate) == proven {
                Ok(())
            } else {
                self.prove(&language, &candidate, slots)
            };
            if self.stop.is_cancelled() {
                return None;
            }
            let Err(reason) = tried else {
                working = Some(candidate);
                break;
            };
            let failure =
                format!("{} failed its hello world: {reason}", candidate.program.display());
            tracing::warn!(language = language.slug(), "{failure}");
            failures.push(failure);
        }
        Some(ToolchainReport { language, working, failures })
    }

    fn prove(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        slots: &Slots,
    ) -> Result<(), String> {
        let attempt = || match self.greet(language, toolchain, slots) {
            Ok(outcome) if outcome.verdict == Verdict::Accepted => Ok(()),
            Ok(outcome) => Err(describe(&outcome)),
            Err(fault) => Err(fault.to_string()),
        };
        // A passing fault must not cost a language.
        attempt().or_else(|_| attempt())
    }

    fn greet(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        slots: &Slots,
    ) -> Result<Outcome, Fault> {
        let mut request = Request::new(language.id(), "");
        request.expected_output = Some(GREETING.into());
        request.options.limits.cpu_time *= PATIENCE;
        request.options.limits.wall_time *= PATIENCE;
        request.options.ceilings.cpu_time *= PATIENCE;
        request.options.ceilings.wall_time *= PATIENCE;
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
