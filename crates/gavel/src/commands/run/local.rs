//! Runs the file in this process's own sandbox.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gavel_core::{
    Kilobytes, Limits, Live, LiveEvent, Options, Request, Stage, join_words, split_words,
};
use gavel_judge::{Cancel, Console, Hooks, Judge};
use gavel_languages::Language;
use tokio::task::spawn_blocking;

use super::Arguments;
use super::result::RunResult;
use super::streams::{self, Output};
use crate::commands::judge::CancelOnDrop;
use crate::settings::Settings;

/// The default wall time is long enough for a person to answer a prompt.
const WALL_TIME: Duration = Duration::from_secs(300);

pub async fn run(
    language: &Language,
    source: Vec<u8>,
    arguments: &Arguments,
    settings: &Settings,
    output: &Arc<Output>,
) -> Result<RunResult> {
    let name = language.name(None);
    if let Some(options) = &arguments.compiler_options {
        ensure!(language.is_compiled(), "{name} takes no compiler options");
        split_words(options).context("cannot split --compiler-options")?;
    }
    let options = options(arguments, settings);
    let request = Request { options, ..Request::new(language.id(), source) };
    let languages = vec![language.id()];
    let config =
        gavel_judge::Config { warm_up: false, slots: 1, languages, ..settings.judge.clone() };
    let missing = format!("{name} is not installed; {}", language.install_hint());

    let (cancel, output) = (Cancel::new(), output.clone());
    let _stop = CancelOnDrop(cancel.clone());
    let judged = spawn_blocking(move || {
        let judge = Judge::open(config)?;
        ensure!(judge.languages().iter().any(|it| it.id == request.language), missing);
        let console = connect(output)?;
        let hooks = Hooks { console: Some(&console), ..Hooks::new(&cancel) };
        Ok(judge.judge_with(&request, &hooks)?.into())
    });
    judged.await?
}

fn connect(output: Arc<Output>) -> Result<Console> {
    let is_running = AtomicBool::new(false);
    let (console, mut input) = Console::new(move |event| match event {
        LiveEvent::Began(stage) => is_running.store(stage == Stage::Run, Ordering::Relaxed),
        LiveEvent::Output(stream, bytes) => {
            let stage = if is_running.load(Ordering::Relaxed) { Stage::Run } else { Stage::Build };
            output.write(stage, stream, &bytes);
        }
        _ => {}
    })?;
    streams::feed(move |chunk| input.write_all(chunk).is_ok()).context("cannot start threads")?;
    Ok(console)
}

/// The user is the operator here, so the flags may exceed the configured maxima.
fn options(arguments: &Arguments, settings: &Settings) -> Options {
    let defaults = &settings.api.defaults;
    let memory = arguments.memory_limit.map(|megabytes| Kilobytes(megabytes * 1024));
    let limits = Limits {
        cpu_time: arguments.time_limit.unwrap_or(defaults.limits.cpu_time),
        cpu_extra_time: Duration::ZERO,
        wall_time: arguments.wall_time_limit.unwrap_or(WALL_TIME),
        memory: memory.unwrap_or(defaults.limits.memory),
        ..defaults.limits
    };
    let mut ceilings = settings.api.maxima.ceilings;
    ceilings.memory = ceilings.memory.max(limits.memory);
    Options {
        limits: limits.with_whole_stack(),
        ceilings,
        compiler_options: arguments.compiler_options.clone(),
        arguments: Some(join_words(&arguments.words)),
        network: defaults.network,
        live: Some(Live::default()),
        unbuffered: true,
        optimize: true,
        detailed: true,
        ..Options::default()
    }
}
