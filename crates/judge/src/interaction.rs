//! A program and an interactor, each reading what the other writes, and the rule for who failed.
//!
//! The judge keeps its own copy of each pipe end. So neither side sees the end of its input before
//! the other's end is on record, and neither dies of `SIGPIPE`.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use gavel_core::{Options, Outcome, TestCase, Verdict};
use rustix::fs::Mode;

use crate::contest::{Contest, Judged};
use crate::jury::{Heard, Juror, Ruling};
use crate::run::Streams;
use crate::slots::Seat;
use crate::{Fault, Hooks};

const PIPE_BYTES: usize = 1 << 20;

/// How long an interactor has to reject the last words of a program that has failed. Without it,
/// a program that crashes on being told "wrong" would race the interactor's exit.
const LAST_WORD: Duration = Duration::from_millis(250);

/// Also gives what a testlib interactor wrote for a checker.
pub(crate) fn hold(
    contest: &Contest,
    interactor: &Juror,
    case: &TestCase,
    seat: &mut Seat,
    hooks: &Hooks,
) -> Result<(Judged, Vec<u8>), Fault> {
    let cannot = |what: &str, cause| Fault::CannotStart { program: what.to_owned(), cause };
    let pipe = || pipe().map_err(|cause| cannot("a pipe", cause));
    let ((questions, asking), (replies, replying)) = (pipe()?, pipe()?);
    let (program_slot, jury_slot) = seat.both()?;
    let (program_cancel, jury_cancel) = (hooks.cancel.child(), hooks.cancel.child());
    let (has_ruled, ruled) = mpsc::channel::<()>();

    let (run, heard, ruled_first) = thread::scope(|scope| {
        let spawn = |name: &str| thread::Builder::new().name(name.to_owned());
        let jury = spawn("interactor").spawn_scoped(scope, || {
            let hooks = Hooks { cancel: &jury_cancel, ..*hooks };
            let heard = interactor.talk(case, replies.as_fd(), asking.as_fd(), jury_slot, &hooks);
            drop(has_ruled);
            if !matches!(heard, Ok(Heard { ruling: Ruling::Accepted(..), .. })) {
                program_cancel.kill();
            }
            drop(asking);
            drain(&replies);
            heard
        });
        let jury = jury.map_err(|cause| cannot("a thread", cause))?;

        let streams = Streams::Pipes { input: questions.as_fd(), output: replying.as_fd() };
        let hooks = Hooks { cancel: &program_cancel, ..*hooks };
        let run =
            contest.program.run(case, streams, &contest.request.options, program_slot, &hooks);
        let draining = spawn("drain").spawn_scoped(scope, || drain(&questions));
        if run.is_err() || draining.is_err() {
            jury_cancel.cancel();
        }
        let has_failed = run.as_ref().is_ok_and(|run| run.verdict != Verdict::Accepted);
        let ruled_first = has_failed && rules_unaided(&ruled, &replies);
        drop(replying);

        let heard = jury.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        draining.map_err(|cause| cannot("a thread", cause))?;
        Ok::<_, Fault>((run?, heard?, ruled_first))
    })?;
    let Heard { ruling, notes, cpu_time } = heard;
    let kept_waiting = was_kept_waiting(&run, cpu_time, &contest.request.options);
    Ok((decide(run, ruling, ruled_first, kept_waiting), notes))
}

fn decide(run: Outcome, ruling: Ruling, ruled_first: bool, kept_waiting: bool) -> Judged {
    let ruling = match ruling {
        _ if run.verdict == Verdict::Accepted => return Judged::ruled(run, ruling),
        Ruling::Failed(_) => ruling,
        Ruling::Rejected(_) if ruled_first => ruling,
        _ if kept_waiting => {
            Ruling::Failed("The interactor took most of the program's wall time".to_owned())
        }
        _ => return Judged::failed(run),
    };
    // How the program ended after that is of no account, and may be the judge's own kill.
    Judged::ruled(Outcome { exit_code: None, exit_signal: None, ..run }, ruling)
}

/// Whether the program ran out of wall time alone, and the interactor computed for most of that.
fn was_kept_waiting(run: &Outcome, interactor_cpu_time: Duration, options: &Options) -> bool {
    let limits = options.limits.resolved(&options.ceilings);
    run.verdict == Verdict::TimeLimitExceeded
        && run.usage.is_some_and(|usage| usage.cpu_time < limits.cpu_time)
        && interactor_cpu_time > limits.wall_time / 2
}

/// Whether the interactor ends on what the program wrote, without being shown that it is gone.
fn rules_unaided(ruled: &Receiver<()>, replies: &PipeReader) -> bool {
    loop {
        let has_read_all = !rustix::io::ioctl_fionread(replies).is_ok_and(|unread| unread > 0);
        match ruled.recv_timeout(LAST_WORD) {
            Err(RecvTimeoutError::Timeout) if has_read_all => return false,
            Err(RecvTimeoutError::Timeout) => {}
            _ => return true,
        }
    }
}

pub(crate) fn pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    // Programs run as other users, and may open /dev/stdin by name.
    rustix::fs::fchmod(&reader, Mode::from_raw_mode(0o666))?;
    // A host may refuse, which only means that a writer waits sooner.
    let _ = rustix::pipe::fcntl_setpipe_size(&reader, PIPE_BYTES);
    Ok((reader, writer))
}

/// Reads in place of a side that has ended, so that the other never blocks on a full pipe.
fn drain(mut pipe: &PipeReader) {
    // The flag is shared with the dead reader, which may have set it.
    let _ = rustix::io::ioctl_fionbio(pipe, false);
    let _ = io::copy(&mut pipe, &mut io::sink());
}
