//! Proving toolchains with a hello world.

use std::sync::{Arc, Mutex};

use gavel_core::{LanguageId, Outcome, Request, Verdict};
use gavel_languages::{Finder, Language, Toolchain};
use gavel_sandbox::Sandbox;

use super::ToolchainReport;
use super::entry::{Entry, Standing, Trial};
use super::findings::Findings;
use super::registry::{Registry, State, lock};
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
    pub sandbox: Sandbox,
    /// The only languages to look for, or all if empty.
    pub chosen: Vec<LanguageId>,
    pub finder: Finder,
    pub findings: Mutex<Findings>,
    pub registry: Registry,
    pub warm_ups: Arc<WarmUps>,
    pub stop: Cancel,
}

impl Trials {
    /// Holds the trials that are or become due, one at a time, until told to stop.
    pub(super) fn settle_all(&self) {
        let next =
            |state: &State| state.all().find(|it| it.trial == Trial::Due).map(|it| it.serial);
        while !self.stop.is_cancelled() {
            self.ask_versions();
            let slots = self.own_slot();
            let due = || next(&self.registry.read()).filter(|_| !self.stop.is_cancelled());
            while let Some(serial) = due() {
                self.settle(serial, &slots);
            }
            drop(slots);
            drop(self.registry.wait_until(|it| next(it).is_some() || self.stop.is_cancelled()));
        }
    }

    /// One that no request waits for.
    pub(super) fn own_slot(&self) -> Slots {
        Slots::new(self.sandbox.clone(), 1)
    }

    /// Holds the toolchain's trial now if it needs one, so that no slower one delays it.
    pub(super) fn proven(
        &self,
        id: LanguageId,
        version: Option<&str>,
        slots: &Slots,
    ) -> Option<Toolchain> {
        loop {
            let serial = match self.registry.read().choose(id, version)? {
                Entry { standing: Standing::Proven(toolchain), .. } => {
                    return Some(toolchain.clone());
                }
                entry => entry.serial,
            };
            self.settle(serial, slots);
        }
    }

    /// Returns when the entry's trial is over, here or on another thread, or the entry is gone.
    pub(super) fn settle(&self, serial: u64, slots: &Slots) {
        let Some(entry) = self.registry.begin(serial) else {
            let is_on = |it: &Entry| it.serial == serial && it.trial == Trial::Begun;
            return drop(self.registry.wait_until(|state| !state.all().any(is_on)));
        };
        let report = self.examine(&entry, slots);
        let is_current = self.registry.read().entry(serial).is_some();
        if is_current && !self.stop.is_cancelled() {
            if report.working.is_none() && !report.failures.is_empty() {
                let language = report.language.slug();
                tracing::warn!(language, "withdrawn: its toolchain does not work in the sandbox");
            }
            lock(&self.findings).remember(&report);
            if let Some(Ok(tools)) =
                report.working.clone().map(|it| Tools::new(&report.language, it))
            {
                self.warm_ups.want(&tools);
            }
        }
        self.registry.change(|state| {
            if let Some(entry) = state.entry(serial) {
                entry.standing = report.working.map_or(Standing::Missing, Standing::Proven);
                (entry.trial, entry.failures) = (Trial::Over, report.failures);
            }
        });
    }

    /// Finds the best candidate that works, unless told to stop.
    ///
    /// A proven toolchain is searched for again, since a shim may lead elsewhere by now.
    fn examine(&self, entry: &Entry, slots: &Slots) -> ToolchainReport {
        let (language, prefix) = (&entry.language, entry.prefix());
        let (untried, proven) = match &entry.standing {
            Standing::Untried(toolchain) => (Some(toolchain), None),
            Standing::Proven(toolchain) => (None, Some(toolchain)),
            Standing::Seen | Standing::Missing => (None, None),
        };
        let others = self.finder.candidates(language, prefix, untried.or(proven));
        let mut report = ToolchainReport { working: None, failures: Vec::new(), ..entry.report() };
        for candidate in untried.cloned().into_iter().chain(others.filter(|it| Some(it) != untried))
        {
            let is_proven = Some(&candidate) == proven;
            let tried = if is_proven { Ok(()) } else { self.prove(language, &candidate, slots) };
            let Err(reason) = tried else {
                return ToolchainReport { working: Some(candidate), ..report };
            };
            if self.stop.is_cancelled() {
                break;
            }
            let failure =
                format!("{} failed its hello world: {reason}", candidate.program.display());
            tracing::warn!(language = language.slug(), "{failure}");
            report.failures.push(failure);
        }
        if let Some(prefix) = prefix.filter(|_| report.failures.is_empty()) {
            report.failures.push(format!("{} holds no toolchain that starts", prefix.display()));
        }
        report
    }

    pub(super) fn prove(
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
