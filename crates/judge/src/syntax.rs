//! Tells a script that does not parse from one that crashes.
//!
//! A hidden case's error message cannot be shown, since the program may have put the input in it.
//! A check of the source alone has seen no input, so its words can be.

use gavel_core::{BuildLimits, Convention, Ending, Outcome, Plan, Request, Step, Verdict};
use gavel_sandbox::Command;

use crate::execute::execute;
use crate::program::PreparedProgram;
use crate::scheduler::Job;
use crate::{Cancel, Fault, ending};

/// The failed check, if the program crashed on its cases because it does not parse.
///
/// The check comes last, so it costs a script that works nothing, and cannot reject one.
pub(crate) fn find_error(
    program: &PreparedProgram,
    request: &Request,
    outcome: &Outcome,
    job: Job,
    cancel: &Cancel,
) -> Result<Option<Step>, Fault> {
    let runs = outcome.tests.iter().flat_map(|tests| &tests.cases).filter_map(|it| it.run.as_ref());
    // An interactor rejects a program that says nothing, perhaps before its crash is seen.
    let is_suspect = runs
        .into_iter()
        .all(|run| run.verdict == Verdict::RuntimeError || run.step.ending == Ending::Overruled);
    let is_solution = matches!(request.plan, Plan::Problem { .. })
        || request.tests.cases.iter().any(|case| case.hidden)
        || (request.program.build.convention == Convention::Contest
            && request.tests.function.is_none());
    let check = program.tools.recipe.run.syntax_check.as_ref();
    let Some(template) = check.filter(|_| is_suspect && is_solution) else { return Ok(None) };

    let (BuildLimits::AtLeast(mut limits) | BuildLimits::Exactly(mut limits)) =
        request.build_limits;
    limits.memory = limits.memory.min(job.scheduler.memory);
    let mut turn = job.turn(limits.memory)?;
    let slot = turn.program(limits.memory)?;
    let mut variables = program.variables(slot, &limits);
    if let Some(source) = &program.layout.graded_source {
        variables.set("source", source.as_str());
    }
    let command = program.command(template, &variables, &limits, slot);
    let step = ending::step(execute(&Command { stderr_to_stdout: true, ..command }, slot, cancel)?);
    Ok(matches!(step.ending, Ending::Exited(1..)).then_some(step))
}
