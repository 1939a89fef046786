//! One run of a built program, in a fresh sandbox.

use std::ffi::OsString;
use std::path::Path;

use gavel_core::{Kilobytes, Options, Outcome, Usage};
use gavel_sandbox::{Exit, Slot};

use crate::program::{Program, execute};
use crate::verdict::Ending;
use crate::{Cancel, Fault, arguments};

/// What differs between runs of one build.
pub(crate) struct Case<'a> {
    pub stdin: &'a [u8],
    pub arguments: Option<&'a str>,
    /// When absent, any output is accepted.
    pub expected_output: Option<&'a [u8]>,
}

impl Program<'_> {
    pub(crate) fn run(
        &self,
        case: &Case,
        options: &Options,
        slot: &mut Slot,
        cancel: &Cancel,
    ) -> Result<Outcome, Fault> {
        let step = &self.tools.recipe.run;
        let limits = options.limits.resolved(&options.ceilings);
        let mut variables = self.variables(slot, &limits);
        let words = arguments::expand("command_line_arguments", case.arguments, &self.files)?;
        variables.set_words("arguments", words);

        let template = step.bare_script_command.as_ref().filter(|_| self.is_bare_script);
        let mut command =
            self.command(template.unwrap_or(&step.command), &variables, &limits, slot);
        command.stdin = case.stdin;
        command.stderr_to_stdout = options.stderr_to_stdout;
        command.network = options.network;
        if limits.per_process_memory && !step.reserves_address_space {
            // Each process has the limit to itself, and the server's maximum bounds their sum.
            command.limits.address_space = Some(limits.memory.bytes());
            command.limits.memory = limits.memory.max(options.ceilings.memory).bytes();
        }
        let report = execute(&command, slot, cancel)?;
        gavel_metrics::ran(self.tools.language.id(), report.wall_time);

        let ending = match report.exit {
            Exit::NotStarted(_) if self.lacks(command.argv.first())? => Ending::NothingToRun,
            _ => Ending::of(&report, limits.cpu_time, step, options.stderr_to_stdout),
        };
        let by_process = limits.per_process_time && limits.per_process_memory;
        let memory = if by_process { report.largest_process } else { report.memory };
        let usage = Usage {
            cpu_time: report.cpu_time,
            wall_time: report.wall_time,
            memory: Kilobytes::from_bytes(memory),
        };
        let judged = ending.judge(&report.stdout, case.expected_output);
        let stderr = match ending {
            Ending::NothingToRun => "The build made no program under the expected name.\n".into(),
            _ => report.stderr.into(),
        };
        Ok(Outcome { stdout: report.stdout.into(), stderr, usage: Some(usage), ..judged })
    }

    /// Whether `program` should be one of the build's products, and is not.
    fn lacks(&self, program: Option<&OsString>) -> Result<bool, Fault> {
        let Some(Ok(name)) = program.map(|program| Path::new(program).strip_prefix(".")) else {
            return Ok(false);
        };
        Ok(self.files.entries()?.iter().all(|entry| entry.path != name))
    }
}
