//! The command lines of the three programs.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint};
use clap_complete::Shell;

use crate::commands::{doctor, import, judge, languages, manual, mcp, run, serve, tenants};
use crate::settings::{Settings, WorkingFolder};
use crate::{environment, logging, terminal};

/// Runs strangers' code in a sandbox and judges it
#[derive(Parser)]
#[command(
    name = "gavel",
    version,
    after_help = "Examples:\n  gavel serve\n  gavel run hello.py\n  gavel doctor"
)]
struct Gavel {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the API and run submissions, in one process (the default)
    #[command(after_help = "Example:\n  gavel serve --listen 127.0.0.1:8080")]
    Serve,
    /// Run a file in the sandbox, on this terminal's input and output
    ///
    /// It reads a settings file only from --config.
    Run(run::Arguments),
    /// Judge files against a folder of tests or a problem package, with no server
    ///
    /// It reads a settings file only from --config.
    #[command(
        after_help = "Examples:\n  gavel judge tests/ solution.cpp\n  gavel judge package.zip"
    )]
    Judge(judge::Arguments),
    /// Serve the tools run_code and run_tests to an AI agent, over MCP on standard input and output
    ///
    /// It reads a settings file only from --config.
    #[command(
        after_help = "Examples:\n  gavel mcp\n  gavel mcp --server https://judge.example.org"
    )]
    Mcp(mcp::Arguments),
    /// List the languages, or install and remove their toolchains
    Languages(languages::Arguments),
    /// Make, show and delete tenants, in the store that the settings name
    #[command(
        subcommand,
        after_help = "Examples:\n  gavel tenants set physics --max-unfinished 500\n  gavel tenants show physics"
    )]
    Tenants(tenants::TenantsCommand),
    /// Make, list and revoke tenants' API keys, in the store that the settings name
    #[command(subcommand, after_help = "Example:\n  gavel keys create physics --role manage")]
    Keys(tenants::KeysCommand),
    /// Check the host, the sandbox, the toolchains and the services, and say how to mend them
    #[command(after_help = "Example:\n  gavel doctor --sandbox rootless")]
    Doctor {
        /// Print the findings as JSON
        #[arg(long)]
        json: bool,
    },
    /// Copy the submissions of a Judge0 database; it is only read, and this may be run again
    #[command(after_help = "Example:\n  gavel import-judge0 postgres://judge0@localhost/judge0")]
    ImportJudge0 {
        /// Such as postgres://judge0@host/judge0; the password may be in PGPASSWORD
        url: String,
    },
    /// Print the script that completes gavel's arguments in a shell
    #[command(
        after_help = "Example:\n  gavel completions bash > ~/.local/share/bash-completion/completions/gavel"
    )]
    Completions { shell: Shell },
    /// Write the three programs' man pages and completions, for a package
    #[command(hide = true, after_help = "Example:\n  gavel write-manuals /usr/local/share")]
    WriteManuals { share: PathBuf },
}

impl Command {
    fn working_folder(&self) -> WorkingFolder {
        match self {
            // These start among a stranger's files: a solution, a package or an agent's project.
            Self::Run(_) | Self::Judge(_) | Self::Mcp(_) => WorkingFolder::Untrusted,
            Self::Serve
            | Self::Languages(_)
            | Self::Tenants(_)
            | Self::Keys(_)
            | Self::Doctor { .. }
            | Self::ImportJudge0 { .. }
            | Self::Completions { .. }
            | Self::WriteManuals { .. } => WorkingFolder::Trusted,
        }
    }
}

/// Serves Gavel's API, on PostgreSQL and Redis; gavel-worker runs the submissions
#[derive(Parser)]
#[command(
    name = "gavel-server",
    version,
    after_help = "Example:\n  gavel-server --config /etc/gavel/judge0.conf"
)]
struct Server {
    #[command(flatten)]
    options: Options,
}

/// Runs the submissions that gavel-server accepts, on the same PostgreSQL and Redis
#[derive(Parser)]
#[command(name = "gavel-worker", version, after_help = "Example:\n  gavel-worker --set COUNT=4")]
struct Worker {
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
#[command(next_help_heading = "Settings (these beat the environment, which beats the file)")]
struct Options {
    /// The settings file [default: ./judge0.conf if there is one, except for run, judge and mcp]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The addresses to serve, space-separated [default: 127.0.0.1:2358]
    #[arg(long, global = true, value_name = "ADDRESSES")]
    listen: Option<String>,
    /// The folder for the SQLite file, toolchains and caches [default: ~/.local/share/gavel]
    #[arg(long, global = true, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    data_dir: Option<String>,
    /// The sandbox level: auto, cgroup, rootless or landlock [default: auto]
    #[arg(long, global = true, value_name = "LEVEL")]
    sandbox: Option<String>,
    /// Any key of judge0.conf; may be repeated
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[arg(skip)]
    working_folder: WorkingFolder,
}

/// The `main` of `gavel`.
pub fn gavel() -> ExitCode {
    gavel_sandbox::use_built_in_name_services();
    gavel_judge::init();
    let Gavel { command, options } = Gavel::parse();
    let command = command.unwrap_or(Command::Serve);
    let options = Options { working_folder: command.working_folder(), ..options };
    match command {
        Command::Serve => run_service(options, serve::run::<true, true>),
        Command::Run(arguments) => {
            run_or(run::OWN_FAILURE.into(), options, |settings| run::run(&arguments, &settings))
        }
        Command::Judge(arguments) => run(options, |settings| judge::run(&arguments, &settings)),
        Command::Mcp(arguments) => run(options, |settings| mcp::run(arguments, &settings)),
        Command::Languages(arguments) => {
            run(options, |settings| languages::run(&arguments, &settings))
        }
        Command::Tenants(command) => run(options, |settings| command.run(&settings)),
        Command::Keys(command) => run(options, |settings| command.run(&settings)),
        Command::Doctor { json } => run(options, |settings| doctor::run(&settings, json)),
        Command::ImportJudge0 { url } => run(options, |settings| import::run(&url, &settings)),
        Command::Completions { shell } => done(manual::print_completions(shell, Gavel::command())),
        Command::WriteManuals { share } => {
            let programs = [Gavel::command(), Server::command(), Worker::command()];
            done(manual::write_all(&share, programs))
        }
    }
}

/// The `main` of `gavel-server`.
pub fn server() -> ExitCode {
    gavel_sandbox::use_built_in_name_services();
    run_service(Server::parse().options, serve::run::<true, false>)
}

/// The `main` of `gavel-worker`.
pub fn worker() -> ExitCode {
    gavel_sandbox::use_built_in_name_services();
    gavel_judge::init();
    run_service(Worker::parse().options, serve::run::<false, true>)
}

fn run_service(options: Options, serve: fn(Settings) -> Result<ExitCode>) -> ExitCode {
    crate::allocator::restart_tuned();
    run(options, serve)
}

fn run(options: Options, command: impl FnOnce(Settings) -> Result<ExitCode>) -> ExitCode {
    run_or(ExitCode::FAILURE, options, command)
}

/// Loads the settings and runs `command`. An error is printed once, and exits with `failure`.
fn run_or(
    failure: ExitCode,
    options: Options,
    command: impl FnOnce(Settings) -> Result<ExitCode>,
) -> ExitCode {
    let working_folder = options.working_folder;
    let settings = match options.settings() {
        Ok(settings) => settings,
        Err(error) => return fail(&error, failure),
    };
    let log = settings.log;
    logging::start(log);
    if let (WorkingFolder::Trusted, Some(file)) = (working_folder, &settings.file) {
        tracing::info!(target: logging::ALWAYS, "settings were read from {}", file.display());
    }
    settings.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    command(settings).unwrap_or_else(|error| match log.format {
        logging::Format::Json if !terminal::has_reader_left(&error) => {
            tracing::error!("{error:#}");
            failure
        }
        _ => fail(&error, failure),
    })
}

fn done(result: Result<()>) -> ExitCode {
    result.map_or_else(|error| fail(&error, ExitCode::FAILURE), |()| ExitCode::SUCCESS)
}

fn fail(error: &anyhow::Error, failure: ExitCode) -> ExitCode {
    if terminal::has_reader_left(error) {
        return terminal::READER_LEFT.into();
    }
    let _ = writeln!(io::stderr(), "error: {error:#}");
    failure
}

impl Options {
    fn settings(self) -> Result<Settings> {
        if self.working_folder == WorkingFolder::Untrusted {
            environment::exclude_working_folder()?;
        }
        let mut flags = Vec::new();
        for assignment in &self.set {
            // The message does not quote the argument, which may be a secret.
            let (key, value) = assignment.split_once('=').context("--set takes KEY=VALUE")?;
            flags.push((key.to_owned(), value.to_owned()));
        }
        let named =
            [("LISTEN", self.listen), ("DATA_DIR", self.data_dir), ("SANDBOX", self.sandbox)];
        flags.extend(named.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));

        Ok(Settings::load(self.config.as_deref(), &flags, self.working_folder)?)
    }
}
