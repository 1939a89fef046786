//! `gavel doctor` reports what works on this host, what does not, and how to mend it.

mod additions;
mod finding;
mod host;
mod probes;
mod services;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use gavel_judge::{Fault, Judge, ToolchainReport};
use gavel_languages::install::{GET_MICROMAMBA, conda_program};
use serde::Serialize;

use self::finding::{Finding, Status};
use crate::settings::Settings;

#[derive(Serialize)]
struct Diagnosis {
    /// Whether Gavel could run.
    ok: bool,
    /// The sandbox level in force, or `None` if no sandbox could be made.
    sandbox: Option<&'static str>,
    checks: Vec<Finding>,
}

pub fn run(settings: &Settings, json: bool) -> Result<ExitCode> {
    let mut config = settings.judge.for_one_use();
    config.slots = 1;
    // A judge with no data folder tries every toolchain afresh, and writes nothing.
    config.data_dir = None;
    if !config.languages.is_empty() {
        config.languages.push(probes::BASH);
    }
    let judge = Judge::open(config);

    let mut checks = host::findings();
    match &judge {
        Ok(judge) => {
            checks.push(level(judge));
            let toolchains = judge.toolchains();
            checks.extend(probes::findings(judge)?);
            // Few hosts want every language, so only those that were asked for get a line each.
            let (absent, others): (Vec<_>, Vec<_>) = toolchains.iter().partition(|it| {
                it.working.is_none()
                    && it.failures.is_empty()
                    && settings.judge.languages.is_empty()
            });
            checks.extend(others.into_iter().map(toolchain));
            checks.extend(not_installed(&absent));
            checks.push(installer(settings));
            checks.extend(additions::findings(judge, &toolchains));
        }
        Err(Fault::Sandbox(error)) => {
            checks.push(Finding::of_error("sandbox", "level", Status::Failed, error))
        }
        Err(fault) => checks.push(Finding::new("sandbox", "level", Status::Failed, fault)),
    }
    checks.extend(services::findings(settings)?);

    let ok = checks.iter().all(|check| check.status != Status::Failed);
    let diagnosis = Diagnosis { ok, sandbox: judge.ok().map(|judge| judge.level().name()), checks };
    let text = if json { serde_json::to_string_pretty(&diagnosis)? } else { diagnosis.text() };
    writeln!(io::stdout(), "{text}")?;
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn level(judge: &Judge) -> Finding {
    let Some(reason) = judge.why_not_cgroup() else {
        return Finding::new("sandbox", "level", Status::Ok, judge.level());
    };
    let mut finding = Finding::of_error("sandbox", "level", Status::Warning, reason);
    finding.detail = format!("{}, not cgroup: {}", judge.level(), finding.detail);
    finding
}

fn not_installed(absent: &[&ToolchainReport]) -> Option<Finding> {
    let names = Vec::from_iter(absent.iter().filter_map(|it| it.language.slug())).join(", ");
    let finding = Finding::new("toolchains", "not installed", Status::Ok, &names);
    (!names.is_empty()).then(|| finding.with_remedy("`gavel languages install NAME` adds one"))
}

fn installer(settings: &Settings) -> Finding {
    let finding = |status, detail: String| Finding::new("toolchains", "installing", status, detail);
    let finder = settings.judge.finder();
    let is_needed = settings.worker.install_on_first_use || !settings.worker.install.is_empty();
    match (finder.installations().and(finder.library_sets()), conda_program(&finder)) {
        (Err(error), _) => finding(Status::Warning, error.to_string())
            .with_remedy("mend the file, or delete its folder and install the languages again"),
        (Ok(_), Some(program)) => finding(Status::Ok, format!("with {}", program.display())),
        (Ok(_), None) => {
            let needs =
                if is_needed { "the INSTALL_ settings" } else { "`gavel languages install`" };
            finding(Status::Warning, format!("there is no micromamba for {needs}"))
                .with_remedy(GET_MICROMAMBA)
        }
    }
}

/// A language that does not work is left out, and Gavel runs without it.
fn toolchain(report: &ToolchainReport) -> Finding {
    let ToolchainReport { language, prefix, working, failures } = report;
    let name = language.slug().map_or_else(|| language.name(None), str::to_owned);
    let finding = |status, detail: String| Finding::new("toolchains", &name, status, detail);
    match working {
        Some(toolchain) => {
            let version = language.name(toolchain.version.as_deref());
            finding(Status::Ok, format!("{version} at {}", toolchain.program.display()))
        }
        None if failures.is_empty() => {
            finding(Status::Warning, "not found".to_owned()).with_remedy(language.install_hint())
        }
        None if prefix.is_some() => finding(Status::Warning, failures.join("; "))
            .with_remedy(format!("`gavel languages install {name}@VERSION` makes it anew")),
        None => finding(Status::Warning, failures.join("; ")).with_remedy(language.install_hint()),
    }
}

impl Diagnosis {
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for section in self.checks.chunk_by(|one, next| one.section == next.section) {
            lines.push(section[0].section.to_owned());
            lines.extend(section.iter().map(Finding::to_string));
        }
        lines.push(match self.sandbox {
            Some(level) if self.ok => format!("\nGavel can run here, at the {level} level."),
            _ => "\nGavel cannot run here until the failures above are mended.".to_owned(),
        });
        lines.join("\n")
    }
}
