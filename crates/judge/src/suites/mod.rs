//! Runs a suite of unit tests through its framework's runner, and rules on the runner's report.
//!
//! A test passes only if the report says so, and the suite only if the report is complete. Nothing
//! that the run prints counts, and neither does a clean exit.

mod report;
mod results;

use std::io::{self, BufReader, Write};
use std::thread;

use gavel_core::{
    Artifact, CaseRun, Ending, Kilobytes, Limits, Outcome, Request, Step, TestCase, Token, Verdict,
    build_log,
};
use gavel_sandbox::{Command, Input};

use self::report::{End, SuiteReport};
use crate::build::Build;
use crate::calls::start_with_pipes;
use crate::interaction::join;
use crate::program::PreparedProgram;
use crate::scheduler::Job;
use crate::{Fault, Hooks, artifacts};

/// A runner's build exits with this when the fault is in the suite's own files.
const BROKEN_SUITE: Ending = Ending::Exited(3);

pub(crate) fn judge(
    request: &Request,
    Build { program, step: build }: Build<PreparedProgram>,
    job: Job,
    hooks: &Hooks,
) -> Result<Outcome, Fault> {
    let Some(program) = program else {
        return Ok(match build.as_ref().filter(|build| build.ending == BROKEN_SUITE) {
            Some(build) => results::broken(request, &String::from_utf8_lossy(&build_log(build))),
            None => results::not_compiled(request, build),
        });
    };
    let (report, run, artifacts) = run(request, &program, job, hooks)?;
    let outcome = match &report.end {
        Some(End::Broken(cause)) => results::broken(request, cause),
        Some(End::Unloadable(cause)) => {
            let stdout = format!("{cause}\n").into();
            let step = Step { ending: Ending::Exited(1), stdout, ..Step::default() };
            results::not_compiled(request, Some(step))
        }
        Some(End::Complete) | None => {
            Outcome { build, artifacts, ..results::of_run(request, &report, run) }
        }
    };
    let cases = outcome.tests.iter().flat_map(|tests| &tests.cases).enumerate();
    cases.take_while(|(_, it)| it.run.is_some()).for_each(|(index, it)| (hooks.on_case)(index, it));
    Ok(outcome)
}

fn run(
    request: &Request,
    program: &PreparedProgram,
    job: Job,
    hooks: &Hooks,
) -> Result<(SuiteReport, CaseRun, Vec<Artifact>), Fault> {
    let extra = program.tools.runner.as_ref().map_or(0, |(runner, _)| runner.extra_memory.0);
    let Limits { memory, wall_time, total_time, .. } = request.limits;
    let limits = Limits {
        memory: Kilobytes(memory.0.saturating_add(extra)),
        wall_time: total_time.map_or(wall_time, |total| total.min(wall_time)),
        ..request.limits
    };
    let mut turn = job.turn(program.memory(&limits))?;
    let slot = turn.program(program.memory(&limits))?;
    let command = program.run_command(request, &TestCase::default(), &limits, slot, hooks)?;
    // Code that holds its own tests may be planned as a single run, with input and output files.
    let input = request.plan.single_run().and_then(|run| run.input.as_deref());
    let placed = command.files.clone();
    let command = Command { stdin: Input::Bytes(input.unwrap_or_default()), ..command };

    // Unlike a harness's pipes, these are not for other users to open by name: whoever could read
    // the report would learn the key.
    let (key, no_pipe) = (Token::random().to_string(), Fault::cannot_start("a pipe"));
    let (their_key, mut offer) = io::pipe().map_err(no_pipe)?;
    offer.write_all(format!("{key}\n").as_bytes()).map_err(no_pipe)?;
    drop(offer);
    let (records, their_records) = io::pipe().map_err(no_pipe)?;
    let (report, ran) = thread::scope(|scope| {
        let pipes = (their_key, their_records);
        let runner = start_with_pipes(scope, &command, pipes, slot, hooks.cancel, || ())?;
        let report = SuiteReport::read(BufReader::new(records), &key);
        join(runner).map(|ran| (report, ran))
    })?;
    let artifacts = artifacts::find(request, &placed, ran.kept.as_ref())?.artifacts;
    let mut run = program.conclude(request, &command, limits.wall_time, ran)?.run;
    if run.verdict == Verdict::Accepted && report.end.is_none() {
        run.verdict = Verdict::RuntimeError;
        run.message = Some("The program exited before the tests were over".to_owned());
    }
    Ok((report, run, artifacts))
}
