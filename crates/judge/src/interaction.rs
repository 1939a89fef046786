//! A program and an interactor, each reading what the other writes, and the rule for who failed.
//!
//! The judge keeps its own copy of both read ends, so that neither side dies of `SIGPIPE`. It also
//! keeps a write end of the program's output, so that it decides when the interactor is shown the
//! end.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use gavel_core::{Ending, Limit, Limits, Request, TestCase};
use gavel_sandbox::{OutputPipe, Slot};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FlockOperation, flock};

use crate::jury::{InteractorRun, Validator};
use crate::pipe::pipe;
use crate::program::PreparedProgram;
use crate::ruling::{JudgedRun, Ruling};
use crate::run::Connection;
use crate::{Fault, Hooks};

/// How long an interactor has to reject the last output of a program that has not exited cleanly.
/// Without it, a program that crashes on being told "wrong" would race the interactor's exit.
const TIME_TO_REJECT: Duration = Duration::from_millis(250);
/// The longer wait for an interactor whose output is closed. It has most likely exited, and a busy
/// host may be slow to report that.
const TIME_TO_REPORT: Duration = Duration::from_secs(2);

/// For each query, at least one side stops to wait for the other. So an interactor was answering a
/// stream of queries if there were this many waits, and it worked less than [`PROMPT_REPLY`] for
/// each.
const MANY_WAITS: u32 = 100;
const PROMPT_REPLY: Duration = Duration::from_millis(5);
/// A program that is this far ahead of the interactor's reading was not waiting for a reply.
const FLOOD_BYTES: u64 = 64 << 10;

enum Event {
    /// The program has closed its output, or has ended in any way.
    OutputClosed,
    ProgramSucceeded,
    InteractorAccepted,
    /// The interactor has rejected the output, or has failed.
    InteractorRefused,
}

/// A program's run, with the signs of how it kept up with the interactor.
struct ProgramRun {
    judged: JudgedRun,
    waits: u64,
    /// How many bytes of its output were unread when it ended.
    backlog: u64,
}

/// Whose fault it is that a program ran out of time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Blame {
    Program,
    Interactor,
}

/// Runs both sides on one case, and also returns what a testlib interactor wrote for a checker.
pub(crate) fn run(
    request: &Request,
    program: &PreparedProgram,
    interactor: &Validator,
    case: &TestCase,
    limits: &Limits,
    (program_slot, interactor_slot): (&mut Slot, &mut Slot),
    hooks: &Hooks,
) -> Result<(JudgedRun, Vec<u8>), Fault> {
    let cannot_pipe = Fault::cannot_start("a pipe");
    let (program_input, interactor_output) = pipe().map_err(cannot_pipe)?;
    let (interactor_input, held_output) = pipe().map_err(cannot_pipe)?;
    let program_output = locked_write_end(&held_output).map_err(cannot_pipe)?;
    let (program_cancel, interactor_cancel) = (hooks.cancel.child(), hooks.cancel.child());
    let (sender, events) = mpsc::channel();
    let announce = |event| _ = sender.send(event);

    let run_interactor = || {
        let hooks = Hooks { cancel: &interactor_cancel, ..*hooks };
        let output = OutputPipe::new(interactor_output);
        let interaction =
            interactor.interact(case, interactor_input.as_fd(), &output, interactor_slot, &hooks);
        drop(output);
        let ruling = interaction.as_ref().map(|interaction| &interaction.ruling);
        if matches!(ruling, Ok(Ruling::Failed(_)) | Err(_)) {
            program_cancel.kill();
        }
        let has_accepted = matches!(ruling, Ok(Ruling::Accepted(..)));
        announce(if has_accepted { Event::InteractorAccepted } else { Event::InteractorRefused });
        drain(&interactor_input);
        interaction
    };
    let run_program = || {
        let hooks = Hooks { cancel: &program_cancel, ..*hooks };
        let output = OutputPipe::new(program_output);
        let waits = &Cell::new(0);
        let connection =
            Connection::Interactor { input: program_input.as_fd(), output: &output, waits };
        let run = program.run(request, case, limits, connection, program_slot, &hooks);
        drop(output);
        let backlog = unread_bytes(&interactor_input);
        match &run {
            Ok(run) if run.is_accepted() => announce(Event::ProgramSucceeded),
            Ok(_) => {}
            Err(_) => interactor_cancel.cancel(),
        }
        drain(&program_input);
        run.map(|judged| ProgramRun { judged, waits: waits.get(), backlog })
    };
    let watched_output = held_output.try_clone().map_err(cannot_pipe)?;
    let watch_output = || {
        let _ = rustix::io::retry_on_intr(|| flock(&watched_output, FlockOperation::LockExclusive));
        drop(watched_output);
        announce(Event::OutputClosed);
    };

    let (run, interaction, ruled_first) = thread::scope(|scope| {
        let interactor = spawn(scope, "interactor", run_interactor);
        let program = spawn(scope, "program", run_program);
        let watcher = spawn(scope, "output watch", watch_output);
        let has_started = interactor.is_ok() && program.is_ok() && watcher.is_ok();
        if !has_started {
            [&program_cancel, &interactor_cancel].into_iter().for_each(|run| run.cancel());
        }
        let rejected_first =
            has_started && rejects_first(&events, &interactor_input, &program_input);
        if rejected_first {
            program_cancel.kill();
        }
        drop(held_output);
        let (interactor, program, _) = (interactor?, program?, watcher?);
        Ok::<_, Fault>((join(program)?, join(interactor)?, rejected_first))
    })?;
    let blame = blame_for_timeout(&run, &interaction, limits);
    Ok((decide(run.judged, interaction.ruling, ruled_first, blame), interaction.notes))
}

fn decide(
    mut judged: JudgedRun,
    ruling: Ruling,
    ruled_first: bool,
    timeout: Option<Blame>,
) -> JudgedRun {
    let ruling = match ruling {
        _ if judged.is_accepted() => return judged.ruled(ruling),
        Ruling::Rejected(_) if ruled_first => ruling,
        _ if timeout == Some(Blame::Program) => return judged,
        Ruling::Failed(_) => ruling,
        _ if timeout == Some(Blame::Interactor) => {
            Ruling::failed("The interactor took most of the program's wall time")
        }
        _ => return judged,
    };
    // The program's own ending no longer matters, and may be the judge's kill.
    judged.run.step.ending = Ending::Overruled;
    judged.ruled(ruling)
}

/// Nobody is to blame if the program did not run out of time, or if both sides only waited.
fn blame_for_timeout(
    run: &ProgramRun,
    interactor: &InteractorRun,
    limits: &Limits,
) -> Option<Blame> {
    match run.judged.run.step.ending {
        Ending::Exceeded(Limit::CpuTime) => return Some(Blame::Program),
        Ending::Exceeded(Limit::WallTime) => {}
        _ => return None,
    }
    let waits = u32::try_from(run.waits + interactor.waits).unwrap_or(u32::MAX);
    let kept_asking = waits >= MANY_WAITS && interactor.cpu_time / waits < PROMPT_REPLY;
    if kept_asking || run.backlog >= FLOOD_BYTES {
        return Some(Blame::Program);
    }
    (interactor.cpu_time > limits.wall_time / 2).then_some(Blame::Interactor)
}

/// Waits until the interactor may be shown the end of the program's output. Says whether it has
/// ended before that without accepting.
fn rejects_first(
    events: &Receiver<Event>,
    interactor_input: &PipeReader,
    program_input: &PipeReader,
) -> bool {
    let mut event = events.recv().ok();
    if matches!(event, Some(Event::OutputClosed)) {
        event = loop {
            let has_read_all = unread_bytes(interactor_input) == 0;
            match events.recv_timeout(TIME_TO_REJECT) {
                Err(RecvTimeoutError::Timeout) if !has_read_all => {}
                Err(RecvTimeoutError::Timeout) if has_no_writer(program_input) => {
                    break events.recv_timeout(TIME_TO_REPORT).ok();
                }
                received => break received.ok(),
            }
        };
    }
    matches!(event, Some(Event::InteractorRefused))
}

fn unread_bytes(pipe: &PipeReader) -> u64 {
    rustix::io::ioctl_fionread(pipe).unwrap_or(0)
}

fn has_no_writer(pipe: &PipeReader) -> bool {
    let mut watched = [PollFd::new(pipe, PollFlags::HUP)];
    poll(&mut watched, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

/// Opens `pipe` for writing once more, and locks that end. The kernel lifts the lock when the last
/// copy of the end is closed. So waiting for the lock tells when a program has closed its output,
/// although the pipe is still open and no data has to pass through the judge.
fn locked_write_end(pipe: &PipeWriter) -> io::Result<File> {
    let end = File::options().write(true).open(format!("/proc/self/fd/{}", pipe.as_raw_fd()))?;
    flock(&end, FlockOperation::LockExclusive)?;
    Ok(end)
}

pub(crate) fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>, Fault> {
    let spawned = thread::Builder::new().name(name.to_owned()).spawn_scoped(scope, work);
    spawned.map_err(Fault::cannot_start("a thread"))
}

pub(crate) fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Reads in place of a side that has ended, so that the other never blocks on a full pipe.
fn drain(mut pipe: &PipeReader) {
    // The flag is shared with the dead reader, which may have set it.
    let _ = rustix::io::ioctl_fionbio(pipe, false);
    let _ = io::copy(&mut pipe, &mut io::sink());
}
