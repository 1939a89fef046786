//! Builds a request's checker, interactor and grader, and decides what they may use.

use std::time::Duration;

use gavel_core::{
    BuildLimits, BuildOptions, JuryProgram, Kilobytes, Limits, Remark, Request, Streams, build_log,
};

use super::validator::Validator;
use crate::build::{BuildSpec, Builds, Role};
use crate::program::PreparedProgram;
use crate::ruling::message;
use crate::scheduler::Job;
use crate::tools::Tools;
use crate::{Fault, Hooks, terms};

/// The size of each file or stream that a validator writes, unless the program may write more.
const OUTPUT_SIZE: Kilobytes = Kilobytes(8 * 1024);

pub(crate) struct ValidatorBuilder<'a> {
    pub builds: &'a Builds,
    pub job: Job<'a>,
    pub request: &'a Request,
    pub hooks: &'a Hooks<'a>,
}

/// A request's checker, interactor and grader, in that order, as far as it has them.
pub(crate) type Jury<T> = [Option<T>; 3];

impl ValidatorBuilder<'_> {
    /// The inner error says why a program does not compile.
    pub(crate) fn build_all<'a>(
        &self,
        wanted: &'a Jury<(&JuryProgram, Tools)>,
    ) -> Result<Result<Jury<Validator<'a>>, Remark>, Fault> {
        let mut jury = Jury::default();
        let roles = ["checker", "interactor", "grader"];
        for ((place, role), wanted) in jury.iter_mut().zip(roles).zip(wanted) {
            let Some((program, tools)) = wanted else { continue };
            match self.build(role, program, tools)? {
                Ok(validator) => *place = Some(validator),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(jury))
    }

    fn build<'a>(
        &self,
        role: &'static str,
        program: &JuryProgram,
        tools: &'a Tools,
    ) -> Result<Result<Validator<'a>, Remark>, Fault> {
        let Self { builds, job, request, hooks } = self;
        let build = builds.validator(program, tools, hooks, || {
            // The usual libraries for checkers are slow to compile, and the build is cached.
            let minute = Duration::from_secs(60);
            let limits = request.jury_limits.at_least(minute, 2 * minute, Kilobytes(1 << 20));
            let spec = BuildSpec {
                options: &build_options(program),
                limits: BuildLimits::within(limits),
                streams: Streams::Merged,
                role: Role::Jury,
            };
            let prepared = PreparedProgram::of_jury(tools, program, hooks)?;
            prepared.build(&spec, *job, &mut None, hooks.cancel)
        })?;
        let Some(built) = build.program else {
            let detail = build.step.and_then(|step| message(&build_log(&step)));
            return Ok(Err(Remark { text: format!("The {role} does not compile"), detail }));
        };
        Ok(Ok(Validator {
            role,
            feedback: Vec::new(),
            protocol: program.protocol,
            program: built,
            limits: limits(request, job.scheduler.memory),
            // The sandbox allows as much again on a busy host.
            program_time: request.limits.wall_time.saturating_mul(2),
        }))
    }
}

pub(crate) fn build_options(program: &JuryProgram) -> BuildOptions {
    let arguments = program.build_arguments.clone();
    BuildOptions { arguments, optimize: true, ..BuildOptions::default() }
}

/// The limits of a checker or an interactor, which are never less than the judged program's
/// unless the problem states them. Its memory is at most the worker's.
fn limits(request: &Request, most: Kilobytes) -> Limits {
    let Request { limits: own, jury_limits: jury, tests, .. } = request;
    let Limits { cpu_time, wall_time, memory, processes, .. } =
        jury.at_least(own.cpu_time, own.wall_time, own.memory);
    let (stack, kill_cpu_time) = (jury.stack.max(own.stack), Duration::ZERO);
    let limits =
        Limits { cpu_time, kill_cpu_time, wall_time, memory, stack, processes, ..Limits::DEFAULT };
    let usual = limits.with_output_size(OUTPUT_SIZE.max(own.file_size));
    let limits = terms::stated(tests.terms.validation, usual);
    Limits { memory: limits.memory.min(most), ..limits }
}
