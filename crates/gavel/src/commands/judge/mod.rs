//! `gavel judge`: judges files against a problem, with no server.

mod report;
mod solution;
mod suite;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, ValueHint};
use gavel_core::{CaseResult, Kilobytes, Outcome, Plan, Problem, Solution, VerificationLimits};
use gavel_judge::{Cancel, Fault, Hooks, Judge, KnownOutcomes, Verifier};
use gavel_packages::{BlobFolder, Package, SkippedSolution, read_package};
use gavel_service::AvailableLanguages;
use indicatif::{ProgressBar, ProgressStyle};

use self::report::Report;
pub use self::solution::language_for;
use crate::settings::Settings;

/// Only the disk limits a problem that the user chose.
const MAX_PROBLEM_SIZE: Kilobytes = Kilobytes(64 << 20);

#[derive(Args)]
pub struct Arguments {
    /// A folder of .in files with .ans or .out files, an ICPC or Polygon package as a folder or a zip, a .json file, or unit tests
    #[arg(value_hint = ValueHint::AnyPath)]
    problem: PathBuf,
    /// The solutions; with none, the problem's own are checked against what it says of them
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The files' language [default: by their endings]
    #[arg(long, value_name = "NAME", requires = "files")]
    language: Option<String>,
    /// The problem is a file or a folder of unit tests for this framework, such as pytest
    #[arg(long, value_name = "NAME", requires = "files")]
    framework: Option<String>,
    /// The path that the tests expect a solution at [default: its place in their folder, or its name]
    #[arg(long, value_name = "PATH", requires = "framework")]
    solution_file: Option<String>,
    /// CPU time for each case [default: the problem's, derived from its solutions if it states none]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Skip the cases after the first that fails
    #[arg(long)]
    stop_on_failure: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub struct CancelOnDrop(pub Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().filter(|number| (0.001..=86_400.0).contains(number));
    number.map(Duration::from_secs_f64).ok_or("must be from 0.001 to 86400")
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<ExitCode> {
    let catalogue = &settings.catalogue;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let blobs = BlobFolder::new(scratch.path());
    let Package { mut problem, skipped } = match &arguments.framework {
        Some(name) if catalogue.runner(name).is_none() => {
            bail!(
                "--framework must be one of {}",
                Vec::from_iter(catalogue.runner_names()).join(", ")
            )
        }
        Some(_) => Package { problem: Problem::default(), skipped: Vec::new() },
        None => read(&arguments.problem, settings, &blobs)
            .map_err(|error| anyhow!("{} {error}", arguments.problem.display()))?,
    };
    problem.tests.reveal();
    problem.limits.cpu_time = arguments.time_limit.or(problem.limits.cpu_time);

    let of_file =
        |file: &PathBuf| solution::of_file(file, arguments.language.as_deref(), catalogue);
    let named = arguments.files.iter().map(of_file).collect::<Result<Vec<_>>>()?;
    if named.is_empty() && problem.solutions.is_empty() && skipped.is_empty() {
        bail!("{} has no submissions/ folder: name a file to judge", arguments.problem.display());
    }
    if !named.is_empty() {
        problem.solutions.retain(|solution| !solution.timed_cases.is_empty());
    }

    let mut config = settings.judge.for_one_use();
    config.slots = config.slots.max(1);
    config.sandbox.secrets.extend([arguments.problem.clone(), scratch.path().to_owned()]);
    let languages = named.iter().chain(&problem.solutions).map(|solution| solution.language);
    config.languages = languages.chain(problem.tests.programs().map(|it| it.language)).collect();
    let limits = settings.policy.verification_limits();
    let limits = VerificationLimits { maxima: limits.maxima.for_problem_jury(), ..limits };
    let judge =
        LocalJudge { judge: Judge::open(config)?, limits, blobs, cases: problem.tests.cases.len() };

    let listed = judge.showing("tests", |verifier| verifier.list_tests(&mut problem));
    if let Some(failure) = listed.context("cannot find the suite's tests")? {
        bail!("{}", report::printable(&failure.shown(true)));
    }
    let is_derived = problem.pending_timing().is_some();
    let known = judge.showing("time limit", |verifier| verifier.derive_time_limit(&mut problem));
    let known = known.context("cannot derive the time limit")?;
    let time_limit = problem.limits.over(limits.defaults).cpu_time;
    if !arguments.json {
        write!(io::stdout(), "{}", report::preface(&problem, is_derived.then_some(time_limit)))?;
    }

    let mut reports = Vec::new();
    let mut tell = |report: Report| {
        if !arguments.json {
            write!(io::stdout(), "{}", report.text())?;
        }
        reports.push(report);
        Ok(())
    };
    if named.is_empty() {
        judge.check_own(&problem, known, skipped, &mut tell)?;
    }
    for solution in &named {
        if let Some(framework) = &arguments.framework {
            let (file, wanted) = (Path::new(&solution.name), arguments.solution_file.as_deref());
            problem.tests.suite = Some(suite::read(framework, &arguments.problem, file, wanted)?);
        }
        tell(judge.judge_file(&problem, solution, arguments.stop_on_failure)?)?;
    }
    let passed = report::all_passed(&reports);
    match arguments.json {
        true => writeln!(io::stdout(), "{:#}", report::json(&reports, &problem, time_limit))?,
        false => write!(io::stdout(), "{}", report::summary(&reports))?,
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read(path: &Path, settings: &Settings, blobs: &BlobFolder) -> Result<Package, String> {
    let catalogue = &settings.catalogue;
    if !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
        return read_package(path, catalogue, blobs, MAX_PROBLEM_SIZE).map_err(|it| it.to_string());
    }
    let file = File::open(path).map_err(|cause| format!("cannot be read: {cause}"))?;
    let languages = AvailableLanguages::new(catalogue.clone(), None);
    let problem = gavel_api::read_problem_file(file, &settings.policy, &languages, blobs);
    let mut problem = problem.map_err(|cause| format!("is not a valid problem: {cause}"))?;
    for (case, number) in problem.tests.cases.iter_mut().zip(1_usize..) {
        case.name.get_or_insert_with(|| number.to_string());
    }
    Ok(Package { problem, skipped: Vec::new() })
}

struct LocalJudge {
    judge: Judge,
    limits: VerificationLimits,
    blobs: BlobFolder,
    cases: usize,
}

impl LocalJudge {
    /// Tells of each of the problem's own solutions whether it does what the problem says.
    fn check_own(
        &self,
        problem: &Problem,
        known: KnownOutcomes,
        skipped: Vec<SkippedSolution>,
        mut tell: impl FnMut(Report) -> Result<()>,
    ) -> Result<()> {
        for (solution, known) in problem.solutions.iter().zip(known) {
            let name = &solution.name;
            let judge = || self.showing(name, |verifier| verifier.try_solution(problem, solution));
            tell(match known.map_or_else(judge, Ok) {
                Err(fault @ Fault::NotInstalled(_)) => {
                    Report::skipped(name, Some(&solution.label), fault.to_string())
                }
                judged => {
                    Report::new(solution, judged.with_context(|| format!("cannot judge {name}"))?)
                }
            })?;
        }
        skipped.into_iter().try_for_each(|it| tell(Report::skipped(&it.name, None, it.reason)))
    }

    fn judge_file(
        &self,
        problem: &Problem,
        solution: &Solution,
        stop_on_failure: bool,
    ) -> Result<Report> {
        let judged: Result<Outcome, Fault> = self.showing(&solution.name, |verifier| {
            let mut request = verifier.request(problem, problem.limits, solution);
            request.plan = Plan::Cases { stop_on_failure };
            self.judge.judge_with(&request, verifier.hooks)
        });
        Ok(Report::new(
            solution,
            judged.with_context(|| format!("cannot judge {}", solution.name))?,
        ))
    }

    /// Does `work` behind a bar that shows its progress through the cases.
    fn showing<T>(&self, name: &str, work: impl FnOnce(&Verifier) -> T) -> T {
        let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}");
        let bar = ProgressBar::new(self.cases as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message(report::printable(name));
        bar.tick();
        let cancel = Cancel::new();
        let hooks = &Hooks {
            open: &|blob| self.blobs.open(blob),
            on_case: &|index, _: &CaseResult| bar.set_position(index as u64 + 1),
            ..Hooks::new(&cancel)
        };
        let done = work(&Verifier { judge: &self.judge, limits: self.limits, hooks });
        bar.finish_and_clear();
        done
    }
}
