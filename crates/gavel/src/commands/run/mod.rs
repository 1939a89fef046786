//! `gavel run` runs one file, locally or on a server, on this process's standard streams.

mod local;
mod remote;
mod result;
mod streams;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueHint, value_parser};
use url::Url;

pub use self::result::OWN_FAILURE;
use self::result::RunResult;
use self::streams::Output;
use crate::commands::judge::{language_for, seconds};
use crate::settings::Settings;
use crate::signals::Signals;

/// The time allowed for a stopped run to end and for the judge to remove its cgroups.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

const EXAMPLES: &str = "\
Examples:
  gavel run hello.py
  gavel run sum.cpp --expect 1.ans --time-limit 2 < 1.in
  gavel run echo.go --server https://judge.example.org -- one two

Exit code: the program's own, or 121 wrong answer, 122 compile error, 123 memory or output limit,
124 time limit, 125 Gavel failed, 126 cannot be executed, 128+N signal N.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The program's source
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGUMENT")]
    words: Vec<String>,
    /// The file's language [default: by its ending]
    #[arg(short, long, value_name = "NAME")]
    language: Option<String>,
    /// Compare the output with this file, ignoring white space at the ends of lines
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    expect: Option<PathBuf>,
    /// CPU time [default: CPU_TIME_LIMIT]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Time in all, waiting for input included [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wall_time_limit: Option<Duration>,
    /// Memory [default: MEMORY_LIMIT]
    #[arg(long, value_name = "MEGABYTES", value_parser = value_parser!(u64).range(2..=1 << 20))]
    memory_limit: Option<u64>,
    /// Options for the compiler, split as by a shell
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    compiler_options: Option<String>,
    /// Print one JSON object at the end, with the output in it
    #[arg(long)]
    json: bool,
    /// Leave out the verdict when it is accepted
    #[arg(short, long)]
    quiet: bool,
    /// Run it on this Gavel server, not here; its API key is taken from AUTHN_TOKEN
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    server: Option<Url>,
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<ExitCode> {
    let source = read(&arguments.file)?;
    let expected = arguments.expect.as_deref().map(read).transpose()?;
    if let (Some(_), Some(expected)) = (&arguments.server, &expected) {
        remote::check_comparable(expected)?;
    }
    let name = arguments.file.display().to_string();
    let language =
        language_for(&name, &source, arguments.language.as_deref(), &settings.catalogue)?;
    let output = Arc::new(Output::new(arguments.json, expected.is_some()));

    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.context("cannot start threads")?;
    let result = runtime.block_on(async {
        let mut signals = Signals::catch().context("cannot catch signals")?;
        let running = async {
            match &arguments.server {
                Some(url) => remote::run(url, language, source, arguments, settings, &output).await,
                None => local::run(language, source, arguments, settings, &output).await,
            }
        };
        // Dropping a run stops it.
        tokio::select! {
            biased;
            error = output.failure() => Err(error.into()),
            () = signals.next() => Ok(RunResult::interrupted()),
            result = running => result,
        }
    });
    runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);

    let result = result?.compared(&output, expected.as_deref())?;
    result.report(&output, arguments)?;
    Ok(result.code().into())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
