//! `gavel judge`: judges files against a problem, with no server.

mod expectation;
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
use gavel_core::{
    BuildLimits, BuildOptions, CaseResult, Kilobytes, Outcome, Plan, Problem, Program, Request,
    RunOptions,
};
use gavel_judge::{Cancel, Fault, Hooks, Judge};
use gavel_packages::{BlobFolder, Package, Sources, read_package};
use gavel_service::{AvailableLanguages, Policy};
use indicatif::{ProgressBar, ProgressStyle};

use self::report::Report;
use self::solution::Solution;
pub use self::solution::language_for;
use crate::settings::Settings;

/// Only the disk limits a problem that the user chose.
const MAX_PROBLEM_SIZE: Kilobytes = Kilobytes(64 << 20);

#[derive(Args)]
pub struct Arguments {
    /// A folder of .in files with .ans or .out files, an ICPC package as a folder or a zip, a .json file, or unit tests
    #[arg(value_hint = ValueHint::AnyPath)]
    problem: PathBuf,
    /// The solutions; with none, the package's own are checked against their folders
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
    /// CPU time for each case [default: the problem's, or else CPU_TIME_LIMIT]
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
    let Package { mut problem, submissions } = match &arguments.framework {
        Some(name) if catalogue.runner(name).is_none() => {
            bail!(
                "--framework must be one of {}",
                Vec::from_iter(catalogue.runner_names()).join(", ")
            )
        }
        Some(_) => Package { problem: Problem::default(), submissions: Vec::new() },
        None => read(&arguments.problem, settings, &blobs)
            .map_err(|error| anyhow!("{} {error}", arguments.problem.display()))?,
    };
    problem.tests.reveal();
    problem.limits.cpu_time = arguments.time_limit.or(problem.limits.cpu_time);

    let of_file =
        |file: &PathBuf| Solution::of_file(file, arguments.language.as_deref(), catalogue);
    let solutions: Vec<_> = match &arguments.files[..] {
        [] => submissions.into_iter().map(Solution::of_submission).collect(),
        files => files.iter().map(of_file).collect::<Result<_>>()?,
    };
    if solutions.is_empty() {
        bail!("{} has no submissions/ folder: name a file to judge", arguments.problem.display());
    }

    let mut config = settings.judge.for_one_use();
    config.slots = config.slots.max(1);
    config.sandbox.secrets.extend([arguments.problem.clone(), scratch.path().to_owned()]);
    let sources = solutions.iter().filter_map(|solution| solution.sources.as_ref().ok());
    let languages = sources.map(|sources| sources.language);
    config.languages = languages.chain(problem.tests.programs().map(|it| it.language)).collect();
    let (policy, stop_on_failure) = (&settings.policy, arguments.stop_on_failure);
    let mut judge =
        LocalJudge { judge: Judge::open(config)?, policy, problem, stop_on_failure, blobs };

    let mut reports = Vec::new();
    for solution in solutions {
        if let Some(framework) = &arguments.framework {
            let (file, wanted) = (Path::new(&solution.name), arguments.solution_file.as_deref());
            judge.problem.tests.suite =
                Some(suite::read(framework, &arguments.problem, file, wanted)?);
        }
        let report = judge.report(solution)?;
        if !arguments.json {
            write!(io::stdout(), "{}", report.text())?;
        }
        reports.push(report);
    }
    let passed = report::all_passed(&reports);
    match arguments.json {
        true => writeln!(io::stdout(), "{:#}", report::json(&reports))?,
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
    Ok(Package { problem, submissions: Vec::new() })
}

struct LocalJudge<'a> {
    judge: Judge,
    policy: &'a Policy,
    problem: Problem,
    stop_on_failure: bool,
    blobs: BlobFolder,
}

impl LocalJudge<'_> {
    fn request(&self, sources: Sources, stop_on_failure: bool) -> Request {
        let Sources { language, source, files, build_arguments: arguments } = sources;
        let build = BuildOptions { arguments, ..BuildOptions::for_contest() };
        let limits = self.problem.limits.over(self.policy.defaults.limits);
        let mut jury_limits = self.policy.maxima.limits.for_problem_jury();
        jury_limits.memory = jury_limits.memory.max(limits.memory);
        Request {
            plan: Plan::Cases { stop_on_failure },
            tests: self.problem.tests.clone(),
            run: RunOptions::default(),
            limits,
            build_limits: BuildLimits::within(jury_limits),
            jury_limits,
            ..self.policy.request(Program { source, files, build, ..Program::new(language, "") })
        }
    }

    fn report(&self, Solution { name, sources, expected }: Solution) -> Result<Report> {
        let sources = match sources {
            Ok(sources) => sources,
            Err(reason) => return Ok(Report { name, expected, outcome: Err(reason) }),
        };
        // The first failure mostly settles whether a solution is in the right folder.
        let mut request = self.request(sources, self.stop_on_failure || expected.is_some());
        let mut judged = self.judge(&name, &request);
        if let (Some(expected), Ok(outcome)) = (expected, &judged)
            && expected.needs_all_cases(outcome)
        {
            request.plan = Plan::Cases { stop_on_failure: false };
            judged = self.judge(&name, &request);
        }
        let outcome = match judged {
            Err(fault @ Fault::NotInstalled(_)) if expected.is_some() => Err(fault.to_string()),
            judged => Ok(judged.with_context(|| format!("cannot judge {name}"))?),
        };
        Ok(Report { name, expected, outcome })
    }

    fn judge(&self, name: &str, request: &Request) -> Result<Outcome, Fault> {
        let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}");
        let bar = ProgressBar::new(request.tests.cases.len() as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message(report::printable(name));
        bar.tick();
        let hooks = Hooks {
            caller: None,
            console: None,
            cancel: &Cancel::new(),
            open: &|blob| self.blobs.open(blob),
            on_case: &|_, _: &CaseResult| bar.inc(1),
        };
        let judged = self.judge.judge_with(request, &hooks);
        bar.finish_and_clear();
        judged
    }
}
