//! `gavel languages`: lists, installs and removes toolchains, libraries and test frameworks.

mod list;
mod progress;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use gavel_judge::{Fault, Judge};
use gavel_languages::Language;
use gavel_languages::install::{
    InstallError, Installed, InstalledFramework, Installer, Observer, Spec, Target,
};

use self::progress::Progress;
use crate::settings::Settings;

const EXAMPLES: &str = "\
Examples:
  gavel languages                                what is installed, and what could be
  gavel languages install go python@3.12         into the data folder, with no root
  gavel languages install --default go@latest    beside the host's Go, for its id to run
  gavel languages install python@3.12+requests   with a package from conda-forge
  gavel languages install rust+rand js+lodash    with libraries from their own registries
  gavel languages install pytest junit jest      the frameworks for unit tests
  gavel languages install --all
  gavel languages remove python@3.12 rust+rand";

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
    /// Install toolchains from conda-forge, or with apt those that only Debian has, and libraries and
    /// test frameworks
    #[command(after_help = EXAMPLES)]
    Install(Install),
    /// Remove toolchains that were installed from conda-forge, libraries and test frameworks
    #[command(after_help = EXAMPLES)]
    Remove {
        #[arg(value_name = "NAME[@VERSION]", required = true)]
        names: Vec<String>,
    },
}

#[derive(Args)]
struct Install {
    /// Each may end in +PACKAGE for libraries, where the language takes them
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
        names.iter().map(|name| Target::parse(catalogue, name)).collect::<Result<Vec<_>, _>>()
    };
    let all_went_well = match &arguments.action {
        None => list::print(catalogue, &settings.judge.finder(), arguments.json).map(|()| true),
        Some(Action::Remove { names }) => remove(&parse(names)?, settings),
        Some(Action::Install(options)) => {
            let others = catalogue.runnable().filter(|it| options.all && it.install().is_some());
            let mut targets = parse(&options.names)?.concat();
            targets.extend(others.map(Spec::new).map(Target::Toolchain));
            // A framework goes to the toolchains that there are, so those come first.
            targets.sort_by_key(|target| matches!(target, Target::Framework(_)));
            install(&targets, options, settings)
        }
    };
    Ok(if all_went_well? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn install(targets: &[Target], options: &Install, settings: &Settings) -> Result<bool> {
    let progress = Progress::start()?;
    let work = |installer: &Installer| {
        each(targets, Target::to_string, &progress, |target| match target {
            Target::Toolchain(spec) => {
                Ok(describe(spec, &installer.install(spec, options.default)?))
            }
            Target::Framework(spec) => {
                let installed = installer.install_framework(spec)?;
                let reports = installed.iter().map(|it| describe_framework(&spec.language, it));
                Ok(Vec::from_iter(reports).join("; "))
            }
        })
    };
    if options.no_check {
        let finder = settings.judge.finder();
        return Ok(work(&Installer::open(&finder, &finder, &progress)?)?);
    }
    let languages = targets.iter().map(Target::language);
    let judge = judge_for(languages, settings)
        .context("no sandbox can be made to try toolchains in; --no-check installs without one")?;
    Ok(judge.installs().with_installer(&progress, work)?)
}

fn judge_for<'a>(
    languages: impl Iterator<Item = &'a Language>,
    settings: &Settings,
) -> Result<Judge, Fault> {
    let languages = languages.map(Language::id).collect();
    Judge::open(gavel_judge::Config { languages, ..settings.judge.clone() })
}

/// Each name has all the targets that it stands for, and is removed if any of them was installed.
fn remove(names: &[Vec<Target>], settings: &Settings) -> Result<bool> {
    let progress = Progress::start()?;
    let name = |targets: &Vec<Target>| targets.first().map(Target::to_string).unwrap_or_default();
    let work = |installer: &Installer| {
        each(names, name, &progress, |targets| {
            let removed = targets.iter().filter_map(|it| remove_one(installer, it).transpose());
            match removed.collect::<Result<Vec<_>, _>>()?.join(" and ") {
                removed if removed.is_empty() => Err(InstallError::Failed(format!(
                    "it is not among the toolchains and frameworks installed in {}; the host's own \
                     are for its package manager to remove",
                    settings.data_dir.display()
                ))),
                removed => Ok(format!("removed {removed}")),
            }
        })
    };
    // The libraries that remain are fetched again, and so are tried again if there is a sandbox.
    let has_libraries =
        |it: &Target| matches!(it, Target::Toolchain(spec) if !spec.libraries().is_empty());
    let languages = names.iter().flatten().map(Target::language);
    if names.iter().flatten().any(has_libraries)
        && let Ok(judge) = judge_for(languages, settings)
    {
        return Ok(judge.installs().with_installer(&progress, work)?);
    }
    let finder = settings.judge.finder();
    Ok(work(&Installer::open(&finder, &finder, &progress)?)?)
}

/// Says what was removed, if anything was.
fn remove_one(installer: &Installer, target: &Target) -> Result<Option<String>, InstallError> {
    match target {
        Target::Toolchain(spec) if spec.libraries().is_empty() => {
            Ok(installer.remove(spec)?.map(|it| spec.language.name(it.version.as_deref())))
        }
        Target::Toolchain(spec) => {
            installer.remove_libraries(spec).map(|()| Some(spec.libraries().join(", ")))
        }
        Target::Framework(spec) => {
            Ok(installer.remove_framework(&spec.name)?.then(|| "the framework".to_owned()))
        }
    }
}

/// Applies `change` to each item, even after a failure, and returns whether all succeeded.
fn each<T>(
    items: &[T],
    name: impl Fn(&T) -> String,
    progress: &Progress,
    change: impl Fn(&T) -> Result<String, InstallError>,
) -> Result<bool, InstallError> {
    let mut failed = Vec::new();
    for item in items {
        let name = name(item);
        progress.begin(&name);
        let changed = if progress.is_stopped() { Err(InstallError::Stopped) } else { change(item) };
        match changed {
            Ok(report) => progress.succeed(&report),
            Err(InstallError::Stopped) => return Err(InstallError::Stopped),
            Err(error) => {
                progress.fail(&format!("{name}: {error}"));
                failed.push(name);
            }
        }
    }
    if items.len() > 1 && !failed.is_empty() {
        progress.fail(&format!("{} of {} failed: {}", failed.len(), items.len(), failed.join(" ")));
    }
    Ok(failed.is_empty())
}

fn describe_framework(language: &Language, installed: &InstalledFramework) -> String {
    let name = language.name(installed.toolchain.version.as_deref());
    match (installed.is_new, &installed.found.set) {
        (true, _) => format!("installed the framework for {name}"),
        (false, Some(_)) => format!("the framework is already installed for {name}"),
        (false, None) => format!("this host already has the framework for {name}"),
    }
}

fn describe(spec: &Spec, installed: &Installed) -> String {
    let toolchain = describe_toolchain(spec, installed);
    let Some((set, are_new)) = &installed.libraries else { return toolchain };
    let all = Vec::from_iter(set.fetched.iter().map(ToString::to_string)).join(", ");
    let libraries = format!("the libraries are {} {all}", if *are_new { "now" } else { "still" });
    if installed.is_new { format!("{toolchain}; {libraries}") } else { libraries }
}

fn describe_toolchain(spec: &Spec, installed: &Installed) -> String {
    let Installed { toolchain, is_new, is_default, .. } = installed;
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
