//! Runs the file in this process's own sandbox.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gavel_core::{
    Argument, Kilobytes, Limits, Live, LiveEvent, Phase, Plan, Program, Request, split_arguments,
};
use gavel_judge::{Cancel, Console, Fault, Hooks, Judge};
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
    let mut request = request(Program::new(language.id(), source), arguments, settings);
    if let Some(options) = &arguments.compiler_options {
        ensure!(language.is_compiled(), "{name} takes no compiler options");
        request.program.build.arguments =
            split_arguments(options).context("cannot split --compiler-options")?;
    }
    let languages = vec![language.id()];
    let config = gavel_judge::Config { slots: 1, languages, ..settings.judge.for_one_use() };
    let missing = format!("{name} is not installed; {}", language.install_hint());

    let (cancel, output) = (Cancel::new(), output.clone());
    let _stop = CancelOnDrop(cancel.clone());
    let judged = spawn_blocking(move || {
        let judge = Judge::open(config)?;
        let console = connect(output)?;
        let hooks = Hooks { console: Some(&console), ..Hooks::new(&cancel) };
        match judge.judge_with(&request, &hooks) {
            Err(Fault::NotInstalled(_)) => bail!(missing),
            judged => Ok(judged?.into()),
        }
    });
    judged.await?
}

fn connect(output: Arc<Output>) -> Result<Console> {
    let is_running = AtomicBool::new(false);
    let (console, mut input) = Console::new(move |event| match event {
        LiveEvent::Began(phase) => is_running.store(phase == Phase::Run, Ordering::Relaxed),
        LiveEvent::Output(stream, bytes) => {
            let phase = if is_running.load(Ordering::Relaxed) { Phase::Run } else { Phase::Build };
            output.write(phase, stream, &bytes);
        }
        _ => {}
    })?;
    streams::feed(move |chunk| input.write_all(chunk).is_ok()).context("cannot start threads")?;
    Ok(console)
}

/// The user is the operator here, so the flags may exceed the configured maxima.
fn request(mut program: Program, arguments: &Arguments, settings: &Settings) -> Request {
    let (mut policy, defaults) = (settings.policy.clone(), settings.policy.default_limits());
    let memory = arguments.memory_limit.map_or(defaults.memory, |it| Kilobytes(it * 1024));
    policy.maxima.limits.memory = policy.maxima.limits.memory.max(memory);
    program.arguments = arguments.words.iter().map(Argument::literal).collect();
    program.build.optimize = true;
    let mut request = Request { plan: Plan::Live(Live::default()), ..policy.request(program) };
    let cpu_time = arguments.time_limit.unwrap_or(defaults.cpu_time);
    let wall_time = arguments.wall_time_limit.unwrap_or(WALL_TIME);
    request.limits = Limits { cpu_time, wall_time, memory, ..defaults }.with_whole_stack();
    request.run.unbuffered = true;
    request
}
