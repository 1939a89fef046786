//! One build, in a sandbox of its own, from which only the working folder comes back.

use std::time::Duration;

use gavel_core::{BuildLimits, BuildOptions, FilePath, Kilobytes, Limits, Request, Step, Streams};
use gavel_languages::Minimums;
use gavel_sandbox::{Report, Slot};

use crate::execute::execute;
use crate::head_start::Stage;
use crate::program::{Layout, PreparedProgram};
use crate::scheduler::{Job, Turn};
use crate::tools::Tools;
use crate::{Cancel, Fault, arguments, ending, wrappers};

/// The most that a build may add to the working folder.
const PRODUCTS_SIZE: Kilobytes = Kilobytes(128 * 1024);

/// All that decides a build, apart from the files and the toolchain.
#[derive(Hash)]
pub(crate) struct BuildSpec<'a> {
    pub options: &'a BuildOptions,
    pub limits: BuildLimits,
    pub streams: Streams,
    pub role: Role,
}

/// Whose slot a build runs in.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Role {
    Program,
    Jury,
}

impl<'a> BuildSpec<'a> {
    pub(crate) fn of(request: &'a Request) -> Self {
        let streams = match request.run.streams {
            Streams::Interleaved => Streams::Interleaved,
            Streams::Separate | Streams::Merged => Streams::Merged,
        };
        let (options, limits) = (&request.program.build, request.build_limits);
        Self { options, limits, streams, role: Role::Program }
    }
}

#[derive(Clone)]
pub(crate) struct Build<P> {
    /// The program is absent when the build failed.
    pub program: Option<P>,
    /// The step is absent when there was nothing to build.
    pub step: Option<Step>,
}

impl<'a> PreparedProgram<'a> {
    /// Builds in a turn of `job`, which is left in `turn` so that a run can go on in it.
    pub(crate) fn build<'j>(
        self,
        spec: &BuildSpec,
        job: Job<'j>,
        turn: &mut Option<Turn<'j>>,
        cancel: &Cancel,
    ) -> Result<Build<Self>, Fault> {
        let (Some(recipe), Some(source)) = (self.tools.build(), &self.layout.source) else {
            return Ok(Build { program: Some(self), step: None });
        };
        let mut limits = limits(spec.limits, recipe.at_least);
        let is_lowered = limits.memory > job.scheduler.memory;
        limits.memory = limits.memory.min(job.scheduler.memory);
        let turn = turn.insert(job.turn(limits.memory)?);
        let slot = match spec.role {
            Role::Program => turn.program(limits.memory)?,
            Role::Jury => turn.jury(limits.memory)?,
        };
        let mut report = self.compile(source, spec, &limits, slot, cancel)?;
        if self.may_blame_warm_up(&report) {
            let tools = &Tools { warm: None, ..self.tools.clone() };
            let cold = PreparedProgram { tools, ..self.clone() };
            report = cold.compile(source, spec, &limits, slot, cancel)?;
        }
        if is_lowered && report.exceeded == Some(gavel_sandbox::Limit::Memory) {
            return Err(Fault::TooLittleMemory(limits.memory));
        }
        if let Some(libraries) = self.tools.libraries.as_ref().filter(|_| report.kept.is_none()) {
            libraries.blame(&report)?;
        }
        gavel_metrics::built(self.tools.language.id(), report.wall_time);
        let layout = report.kept.take().map(|files| Layout { files, ..self.layout });
        let program = layout.map(|layout| Self { tools: self.tools, layout });
        Ok(Build { program, step: Some(ending::step(report)) })
    }

    fn compile(
        &self,
        source: &FilePath,
        BuildSpec { options, streams, .. }: &BuildSpec,
        limits: &Limits,
        slot: &mut Slot,
        cancel: &Cancel,
    ) -> Result<Report, Fault> {
        let Tools { recipe, toolchain, .. } = self.tools;
        let files = &self.layout.files;
        let sent = arguments::expand("the compiler's command line", &options.arguments, files)?;
        let sources = [source].into_iter().chain(&options.more_sources);
        let mut variables = self.variables(slot, limits);
        let version = toolchain.version.as_deref();
        let ecosystem = self.tools.ecosystem();
        let mut words = recipe.build_options(options, version, sent);
        words.extend(ecosystem.iter().flat_map(|it| variables.command(&it.build_options)));
        variables.set_words("options", words);
        let sources = sources.map(ToString::to_string).chain(self.layout.other_sources.clone());
        variables.set_words("source", sources.collect());

        let mut template = recipe.build_command(options.convention);
        if let Some(changes) = self.tools.build_changes() {
            changes.apply(&mut variables);
            template = changes.command.as_deref().unwrap_or(template);
        }
        let mut command = self.command(template, &variables, limits, slot);
        let wrapper = ecosystem.iter().flat_map(|it| variables.command(&it.build_wrapper));
        command.argv.splice(..0, wrapper.map(Into::into));
        wrappers::add(&mut command, self.tools, slot, limits)?;
        self.start_ahead(Stage::Build, &mut command, &variables, limits);
        command.stderr_to_stdout = *streams == Streams::Merged;
        command.keep_order = *streams == Streams::Interleaved;
        command.keep_box = Some(files.size()? + PRODUCTS_SIZE.bytes());
        execute(&command, slot, cancel)
    }

    /// Whether to build again without the warm-up, which must not change which programs compile.
    fn may_blame_warm_up(&self, report: &Report) -> bool {
        let warm = self.tools.recipe.warm.as_ref().filter(|_| self.tools.warm.is_some());
        let signs = warm.and_then(|warm| warm.retry_cold.as_ref());
        report.kept.is_none()
            && signs.is_some_and(|signs| signs.is_in(&report.stdout) || signs.is_in(&report.stderr))
    }
}

fn limits(requested: BuildLimits, needed: Minimums) -> Limits {
    let [cpu_time, wall_time] = [needed.cpu_seconds, needed.wall_seconds].map(Duration::from_secs);
    let limits = match requested {
        BuildLimits::AtLeast(limits) => limits.at_least(cpu_time, wall_time, needed.memory),
        BuildLimits::Exactly(limits) => limits,
    };
    Limits { processes: limits.processes.max(needed.processes), ..limits }
}
