//! One run of a built program, in a fresh sandbox.

use std::cell::Cell;
use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::Duration;

use gavel_core::{
    CaseRun, Data, Ending, Kilobytes, Limit, Limits, MemoryScope, Request, Step, Streams, TestCase,
};
use gavel_sandbox::{Bundle, Command, Input, OutputPipe, Report, Slot};

use crate::execute::execute;
use crate::head_start::Stage;
use crate::program::PreparedProgram;
use crate::ruling::JudgedRun;
use crate::unbuffered::unbuffer;
use crate::{Fault, Hooks, arguments, artifacts, ending, wrappers};

/// Where a run reads and writes.
#[derive(Clone, Copy)]
pub(crate) enum Connection<'a> {
    /// The program is given the case's input, and its output is collected.
    Case,
    Interactor {
        input: BorrowedFd<'a>,
        output: &'a OutputPipe,
        /// The run sets this to how often the program stopped to wait.
        waits: &'a Cell<u64>,
    },
}

impl PreparedProgram<'_> {
    /// The memory that a run under `limits` may take, with the output that the judge collects.
    pub(crate) fn memory(&self, limits: &Limits) -> Kilobytes {
        let output = Kilobytes::from_bytes(limits.output_bytes);
        let parts = [limits.total_memory(), self.tools.recipe.run.extra_memory, output, output];
        Kilobytes(parts.iter().fold(0, |sum, part| part.0.saturating_add(sum)))
    }

    /// A clean run comes back accepted, though its output is yet to be checked.
    pub(crate) fn run(
        &self,
        request: &Request,
        case: &TestCase,
        limits: &Limits,
        connection: Connection,
        slot: &mut Slot,
        hooks: &Hooks,
    ) -> Result<JudgedRun, Fault> {
        let stored_input;
        let mut command = self.run_command(request, case, limits, slot, hooks)?;
        (command.stdin, command.stdout) = match (connection, &case.input) {
            (Connection::Interactor { input, output, .. }, _) => (Input::Pipe(input), Some(output)),
            (Connection::Case, Data::Inline(bytes)) => (Input::Bytes(bytes), None),
            (Connection::Case, Data::Stored(blob)) => {
                stored_input = hooks.file(*blob)?;
                (Input::File(&stored_input), None)
            }
        };
        command.stderr_to_stdout &= command.stdout.is_none();

        let report = match hooks.console {
            Some(console) => console.execute(&command, &request.plan, slot, hooks.cancel)?,
            None => execute(&command, slot, hooks.cancel)?,
        };
        if let Connection::Interactor { waits, .. } = connection {
            waits.set(report.waits);
        }
        let found = artifacts::find(request, &command.files, report.kept.as_ref())?;
        let mut judged = self.conclude(request, &command, limits.wall_time, report)?;
        judged.run.message = found.shortfall.filter(|_| judged.is_accepted());
        Ok(JudgedRun { artifacts: found.artifacts, ..judged })
    }

    /// Counts a run that had this wall limit, and says how it ended.
    pub(crate) fn conclude(
        &self,
        request: &Request,
        command: &Command,
        wall_limit: Duration,
        report: Report,
    ) -> Result<JudgedRun, Fault> {
        gavel_metrics::ran(self.tools.language.id(), report.wall_time);
        // As under the wall limit, waiting for a core is forgiven up to as much time again.
        let own_time = report.wall_time - report.held_up.min(report.wall_time / 2);
        let run = self.interpret(request, command, report)?;
        let is_timed_out = run.step.ending == Ending::Exceeded(Limit::WallTime);
        let wall_time = if is_timed_out { wall_limit } else { own_time };
        Ok(JudgedRun { wall_time, ..JudgedRun::new(run, Vec::new()) })
    }

    pub(crate) fn run_command(
        &self,
        request: &Request,
        case: &TestCase,
        limits: &Limits,
        slot: &Slot,
        hooks: &Hooks,
    ) -> Result<Command<'static>, Fault> {
        let Request { program, run: options, .. } = request;
        let (recipe, files) = (self.tools.recipe, &self.layout.files);
        let sent = case.arguments.as_ref().unwrap_or(&program.arguments);
        let mut variables = self.variables(slot, limits);
        variables.set_words("arguments", arguments::expand("the command line", sent, files)?);
        variables.set_words("options", recipe.run_options(program.build.convention));

        let mut template = self.run_template();
        if let Some(changes) = self.tools.run_changes() {
            changes.apply(&mut variables);
            template = changes.command.as_deref().unwrap_or(template);
        }
        let mut command = self.command(template, &variables, limits, slot);
        wrappers::add(&mut command, self.tools, slot, limits)?;
        if options.assertions && !command.argv.is_empty() {
            command.argv.splice(1..1, recipe.run.assertions.iter().map(Into::into));
        }
        if sent.is_empty() && case.files.is_empty() && hooks.console.is_none() {
            self.start_ahead(Stage::Run, &mut command, &variables, limits);
        }
        if options.unbuffered {
            unbuffer(&mut command, self.tools, slot, limits)?;
        }
        self.save_figures(request, &mut command, &variables)?;
        command.files.extend(files_of(case, hooks)?);
        command.collect = artifacts::wanted(request, case, files)?;
        command.stderr_to_stdout = options.streams == Streams::Merged;
        command.keep_order = options.streams == Streams::Interleaved;
        command.network = options.network;

        let granted = &mut command.limits;
        granted.file_size = granted.file_size.max(recipe.run.file_size_at_least.bytes());
        granted.memory = granted.memory.saturating_add(recipe.run.extra_memory.bytes());
        granted.processes = granted.processes.saturating_add(self.tools.extra_threads());
        if limits.memory_scope != MemoryScope::WholeRun && !recipe.run.reserves_address_space {
            granted.address_space = Some(limits.memory.bytes());
            granted.memory = limits.total_memory().bytes();
        }
        Ok(command)
    }

    fn interpret(
        &self,
        Request { limits, .. }: &Request,
        command: &Command,
        mut report: Report,
    ) -> Result<CaseRun, Fault> {
        let errors = if command.stderr_to_stdout { &report.stdout } else { &report.stderr };
        let (verdict, mut ending) =
            ending::of_run(&report, limits.cpu_time, &self.tools.recipe.run, errors);
        if matches!(ending, Ending::NotStarted(_)) && self.lacks(command.argv.first())? {
            ending = Ending::NothingToRun;
            report.stderr = "The build made no program under the expected name.\n".into();
        }
        if limits.main_process_time_only && limits.memory_scope != MemoryScope::WholeRun {
            report.memory = report.largest_process;
        }
        Ok(CaseRun::new(verdict, Step { ending, ..ending::step(report) }))
    }

    /// Whether `program` should be one of the build's products, and is not.
    fn lacks(&self, program: Option<&OsString>) -> Result<bool, Fault> {
        let Some(Ok(name)) = program.map(|program| Path::new(program).strip_prefix(".")) else {
            return Ok(false);
        };
        Ok(self.layout.files.entries()?.iter().all(|entry| entry.path != name))
    }
}

fn files_of(case: &TestCase, hooks: &Hooks) -> Result<Option<Bundle>, Fault> {
    if case.files.is_empty() {
        return Ok(None);
    }
    let mut bundle = Bundle::builder()?;
    for file in &case.files {
        hooks.add(&mut bundle, file.path.as_str(), &file.content, file.executable)?;
    }
    Ok(Some(bundle.finish()?))
}
