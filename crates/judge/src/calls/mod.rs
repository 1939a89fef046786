//! Calls a function through its language's harness, and rules on what comes back.
//!
//! Only a case's arguments enter the sandbox. The value is compared here, or by a checker program.

mod protocol;
mod shared;

use std::io::{PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;
use std::thread::{self, Scope, ScopedJoinHandle};

use bytes::Bytes;
use gavel_core::{CallValues, CaseResult, Ending, Function, Limits, TestCase, Verdict, abridged};
use gavel_sandbox::{Cancel, Command, Report, Slot};

use self::protocol::{Channel, Reply};
use crate::case_runner::CaseRunner;
use crate::execute::execute;
use crate::interaction::{join, spawn};
use crate::ruling::{JudgedRun, Messages, Ruling};
use crate::scheduler::Turn;
use crate::{Fault, Hooks};

const MAX_QUOTED_CHARACTERS: usize = 120;

/// One case's call, which is yet to be ruled on.
struct Call<'a> {
    case: &'a TestCase,
    input: Bytes,
    reply: Option<Reply>,
    judged: JudgedRun,
}

impl CaseRunner<'_> {
    fn function(&self) -> Result<&Function, Fault> {
        let function = self.request.tests.function.as_ref();
        function.ok_or_else(|| Fault::invalid("a case with arguments", "needs a function"))
    }

    /// Calls the function once, in a process of its own.
    pub(crate) fn call(
        &self,
        case: &TestCase,
        limits: &Limits,
        turn: &mut Turn,
        hooks: &Hooks,
    ) -> Result<JudgedRun, Fault> {
        let slot = turn.program(self.memory())?;
        let command = self.program.run_command(self.request, case, limits, slot, hooks)?;
        let input = hooks.bytes(&case.input)?;
        let (mut channel, pipes) = Channel::open(self.function()?)?;
        let (reply, report) = thread::scope(|scope| {
            let harness = start_with_pipes(scope, &command, pipes, slot, hooks.cancel, || ())?;
            let reply = channel.call(&input);
            drop(channel);
            join(harness).map(|report| (reply, report))
        })?;
        let judged = self.program.conclude(self.request, &command, limits.wall_time, report)?;
        let call = Call { case, input, reply, judged };
        self.rule(call, hooks, |value| self.check(case, value, turn, hooks))
    }

    fn rule(
        &self,
        Call { case, input, reply, mut judged }: Call,
        hooks: &Hooks,
        check: impl FnOnce(&[u8]) -> Result<Ruling, Fault>,
    ) -> Result<JudgedRun, Fault> {
        let mut expected = Vec::new();
        if let Some(answer) = &case.answer {
            let shown = CaseResult::MAX_OUTPUT_BYTES as u64 + 1;
            hooks.reader(answer)?.take(shown).read_to_end(&mut expected).map_err(Fault::Data)?;
        }
        judged.run.call =
            CallValues { arguments: input, expected: expected.into(), returned: Bytes::new() };
        let (function, run) = (self.function()?, &mut judged.run);
        let has_exited = run.step.ending == Ending::Exited(0) && run.verdict == Verdict::Accepted;
        let failure = match reply {
            // A harness stops at such a value, and may die of the pipe that is no longer read.
            Some(Reply::Unfit(reason)) if !matches!(run.step.ending, Ending::Exceeded(_)) => {
                let message = Some(format!("The returned value {reason}"));
                return Ok(judged.ruled(Ruling::Rejected(Messages::for_all(message))));
            }
            Some(Reply::Returned(value)) if has_exited => {
                let ruling = check(&value)?;
                run.call.returned = value;
                return Ok(judged.ruled(ruling));
            }
            Some(Reply::NotCalled(reason)) if has_exited => {
                format!("Cannot call {}: {reason}", written_out(function, &run.call.arguments))
            }
            None if has_exited => {
                format!("The program exited before {} returned a value", function.signature.name)
            }
            _ => return Ok(judged),
        };
        (run.verdict, run.message) = (Verdict::RuntimeError, Some(failure));
        Ok(judged)
    }
}

/// Runs a harness or a runner on a thread of its own, which calls `on_end` however the run ends.
pub(crate) fn start_with_pipes<'scope>(
    scope: &'scope Scope<'scope, '_>,
    command: &'scope Command,
    (requests, replies): (PipeReader, PipeWriter),
    slot: &'scope mut Slot,
    cancel: &'scope Cancel,
    on_end: impl FnOnce() + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, Result<Report, Fault>>, Fault> {
    spawn(scope, "harness", move || {
        let side_pipes = Some([requests.as_fd(), replies.as_fd()]);
        let report = execute(&Command { side_pipes, ..command.clone() }, slot, cancel);
        on_end();
        report
    })
}

/// The call as a person would write it, such as `add(1,2)`. A class's calls are too many for that.
fn written_out(function: &Function, input: &[u8]) -> String {
    let name = &function.signature.name;
    if function.is_class() {
        return name.clone();
    }
    let arguments =
        String::from_utf8_lossy(input.get(1..input.len().max(2) - 1).unwrap_or_default());
    format!("{name}({})", abridged(&arguments, MAX_QUOTED_CHARACTERS))
}
