//! One run of a built program, in a fresh sandbox.

use std::cell::Cell;
use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::Path;

use gavel_core::{Data, ExcessStderr, Kilobytes, Options, Outcome, TestCase, Usage};
use gavel_sandbox::{Bundle, Exit, Input, OutputPipe, Slot};

use crate::program::{Program, execute};
use crate::unbuffered::unbuffer;
use crate::verdict::Ending;
use crate::{Fault, Hooks, arguments, artifacts, wrappers};

/// Where a run reads and writes.
#[derive(Clone, Copy)]
pub(crate) enum Streams<'a> {
    /// It is given the case's input, and its output is collected.
    OfCase,
    Pipes {
        input: BorrowedFd<'a>,
        output: &'a OutputPipe,
        /// The run sets this to how often the program stopped to wait.
        waits: &'a Cell<u64>,
    },
}

impl Program<'_> {
    /// A clean run comes back accepted: its output is yet to be checked.
    pub(crate) fn run(
        &self,
        case: &TestCase,
        streams: Streams,
        options: &Options,
        slot: &mut Slot,
        hooks: &Hooks,
    ) -> Result<Outcome, Fault> {
        let step = &self.tools.recipe.run;
        let limits = options.limits.resolved(&options.ceilings);
        let mut variables = self.variables(slot, &limits);
        let words = case.arguments.as_deref().or(options.arguments.as_deref());
        let words = arguments::expand("command_line_arguments", words, &self.files)?;
        variables.set_words("arguments", words);
        let runtime_options = self.tools.recipe.run_options(options.effective_convention());
        variables.set_words("options", runtime_options);

        let stored_input;
        let mut command = self.command(self.run_template(), &variables, &limits, slot);
        wrappers::add(&mut command, self.tools, slot, &limits)?;
        (command.stdin, command.stdout) = match (streams, &case.input) {
            (Streams::Pipes { input, output, .. }, _) => (Input::Pipe(input), Some(output)),
            (Streams::OfCase, Data::Inline(bytes)) => (Input::Bytes(bytes), None),
            (Streams::OfCase, Data::Stored(blob)) => {
                stored_input = hooks.file(*blob)?;
                (Input::File(&stored_input), None)
            }
        };
        if options.assertions && !command.argv.is_empty() {
            command.argv.splice(1..1, step.assertions.iter().map(Into::into));
        }
        command.files.extend(files_of(case, hooks)?);
        command.collect = artifacts::wanted(options, &self.files)?;
        command.stderr_to_stdout = options.stderr_to_stdout && command.stdout.is_none();
        command.excess_stderr = match limits.excess_stderr {
            ExcessStderr::EndsRun => gavel_sandbox::ExcessStderr::EndsRun,
            ExcessStderr::IsDiscarded => gavel_sandbox::ExcessStderr::IsDiscarded,
        };
        command.network = options.network;
        command.limits.file_size = command.limits.file_size.max(step.file_size_at_least.bytes());
        command.keep_order = options.detailed;
        if options.unbuffered {
            unbuffer(&mut command, self.tools, slot, &limits)?;
        }
        command.limits.memory = command.limits.memory.saturating_add(step.extra_memory.bytes());
        command.limits.processes = limits.processes.saturating_add(self.tools.extra_threads());
        if limits.per_process_memory && !step.reserves_address_space {
            // Each process has the limit to itself, and the server's maximum bounds their sum.
            command.limits.address_space = Some(limits.memory.bytes());
            command.limits.memory = limits.memory.max(options.ceilings.memory).bytes();
        }
        let report = match hooks.console {
            Some(console) => console.execute(&command, options, slot, hooks.cancel)?,
            None => execute(&command, slot, hooks.cancel)?,
        };
        if let Streams::Pipes { waits, .. } = streams {
            waits.set(report.waits);
        }
        gavel_metrics::ran(self.tools.language.id(), report.wall_time);

        let ending = match report.exit {
            Exit::NotStarted(_) if self.lacks(command.argv.first())? => Ending::NothingToRun,
            _ => Ending::of(&report, limits.cpu_time, step, command.stderr_to_stdout),
        };
        let by_process = limits.per_process_time && limits.per_process_memory;
        let memory = if by_process { report.largest_process } else { report.memory };
        let usage = Usage {
            cpu_time: report.cpu_time,
            wall_time: report.wall_time,
            memory: Kilobytes::from_bytes(memory),
        };
        let mut outcome = ending.outcome();
        if command.collect.is_some() {
            artifacts::attach(&mut outcome, options, report.kept.as_ref())?;
        }
        let stderr = match ending {
            Ending::NothingToRun => "The build made no program under the expected name.\n".into(),
            _ => report.stderr.into(),
        };
        Ok(Outcome {
            stdout: report.stdout.into(),
            stderr,
            turns: report.turns,
            usage: Some(usage),
            ..outcome
        })
    }

    /// Whether `program` should be one of the build's products, and is not.
    fn lacks(&self, program: Option<&OsString>) -> Result<bool, Fault> {
        let Some(Ok(name)) = program.map(|program| Path::new(program).strip_prefix(".")) else {
            return Ok(false);
        };
        Ok(self.files.entries()?.iter().all(|entry| entry.path != name))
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
