//! `gavel languages`: lists, installs and removes toolchains.

mod list;
mod progress;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use gavel_judge::Judge;
use gavel_languages::install::{InstallError, Installed, Installer, Observer, Spec};

use self::progress::Progress;
use crate::settings::Settings;

const EXAMPLES: &str = "\
Examples:
  gavel languages                                what is installed, and what could be
  gavel languages install go python@3.12         into the data folder, with no root
  gavel languages install --default go@latest    beside the host's Go, for its id to run
  gavel languages install python@3.12+requests   with a package from conda-forge
  gavel languages install --all
  gavel languages remove python@3.12";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Install toolchains from conda-forge, or with apt those that only Debian has
    #[command(after_help = EXAMPLES)]
    Install(Install),
    /// Remove toolchains that were installed from conda-forge
    #[command(after_help = EXAMPLES)]
    Remove {
        #[arg(value_name = "NAME[@VERSION]", required = true)]
        names: Vec<String>,
    },
}

#[derive(Args)]
struct Install {
    /// Each may end in +PACKAGE for extra packages, where the language takes them
    #[arg(value_name = "NAME[@VERSION]", required_unless_present = "all")]
    names: Vec<String>,
    /// Also every language that is missing and has a package
    #[arg(long)]
    all: bool,
    /// Have the language's ids run this version from now on
    #[arg(long, conflicts_with = "all")]
    default: bool,
    /// Skip the hello world, where no sandbox can be made; workers still hold their own
    #[arg(long)]
    no_check: bool,
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<ExitCode> {
    let catalogue = &settings.catalogue;
    let parse = |names: &[String]| {
        names.iter().map(|name| Spec::parse(catalogue, name)).collect::<Result<Vec<_>, _>>()
    };
    let all_went_well = match &arguments.action {
        None => list::print(catalogue, &settings.judge.finder(), arguments.json).map(|()| true),
        Some(Action::Remove { names }) => remove(&parse(names)?, settings),
        Some(Action::Install(options)) => {
            let others = catalogue.runnable().filter(|it| it.install().is_some());
            let mut specs = parse(&options.names)?;
            specs.extend(others.filter(|_| options.all).map(Spec::new));
            install(&specs, options, settings)
        }
    };
    Ok(if all_went_well? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn install(specs: &[Spec], options: &Install, settings: &Settings) -> Result<bool> {
    let progress = Progress::start()?;
    let work = |installer: &Installer| {
        each(specs, &progress, |spec| {
            installer.install(spec, options.default).map(|installed| describe(spec, &installed))
        })
    };
    if options.no_check {
        let finder = settings.judge.finder();
        return Ok(work(&Installer::open(&finder, &finder, &progress)?)?);
    }
    let mut config = settings.judge.clone();
    config.languages = specs.iter().map(|spec| spec.language.id()).collect();
    let judge = Judge::open(config)
        .context("no sandbox can be made to try toolchains in; --no-check installs without one")?;
    Ok(judge.installs().with_installer(&progress, work)?)
}

fn remove(specs: &[Spec], settings: &Settings) -> Result<bool> {
    let (progress, finder) = (Progress::start()?, settings.judge.finder());
    let installer = Installer::open(&finder, &finder, &progress)?;
    Ok(each(specs, &progress, |spec| match installer.remove(spec)? {
        Some(removed) => Ok(format!("removed {}", spec.language.name(removed.version.as_deref()))),
        None => Err(InstallError::Failed(format!(
            "it is not among the toolchains installed in {}; the host's own are for its package \
             manager to remove",
            settings.data_dir.display()
        ))),
    })?)
}

/// Applies `change` to each spec, even after a failure, and returns whether all succeeded.
fn each(
    specs: &[Spec],
    progress: &Progress,
    change: impl Fn(&Spec) -> Result<String, InstallError>,
) -> Result<bool, InstallError> {
    let mut failed = Vec::new();
    for spec in specs {
        progress.begin(spec);
        let changed = if progress.is_stopped() { Err(InstallError::Stopped) } else { change(spec) };
        match changed {
            Ok(report) => progress.succeed(&report),
            Err(InstallError::Stopped) => return Err(InstallError::Stopped),
            Err(error) => {
                progress.fail(&format!("{spec}: {error}"));
                failed.push(spec.to_string());
            }
        }
    }
    if specs.len() > 1 && !failed.is_empty() {
        progress.fail(&format!("{} of {} failed: {}", failed.len(), specs.len(), failed.join(" ")));
    }
    Ok(failed.is_empty())
}

fn describe(spec: &Spec, Installed { toolchain, is_new, is_default }: &Installed) -> String {
    let (slug, id) = (spec.slug(), spec.language.main_id());
    let name = spec.language.name(toolchain.version.as_deref());
    let report = match (is_new, &toolchain.prefix) {
        (true, _) => format!("installed {name}"),
        (false, Some(_)) => format!("{name} is already installed"),
        (false, None) => format!("{name} is already on this host"),
    };
    let has_versions = spec.language.install().is_some_and(|sources| sources.conda.is_some());
    match (is_default, &toolchain.version) {
        (false, Some(version)) => format!(
            "{report}; requests reach it as {slug}@{version}, and --default would have id {id} run it"
        ),
        _ if has_versions && toolchain.prefix.is_none() && spec.to_string() == slug => {
            format!("{report}; {slug}@latest would install the newest beside it")
        }
        _ => format!("{report}; id {id} runs it"),
    }
}
