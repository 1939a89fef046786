//! The init: one run from beginning to end.
//!
//! It is outside the run's cgroup and its filter, and no signal of the program's reaches it.
//! By the time it touches the box it has no more access to files than the program.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use rustix::process::{self, Signal};

use super::identity::{self, KillScope};
use super::live_endpoint::LiveEndpoint;
use super::loopback::Loopback;
use super::program::Program;
use super::root::Root;
use super::scratch::Scratch;
use super::slot::{Isolation, SlotState};
use super::supervise::{Supervisor, UsageSource};
use super::watchdog::Watchdog;
use super::{landlock, trace};
use crate::channel::{Attached, Channel};
use crate::error::{Error, Result, Step};
use crate::protocol::{Finished, Prepare, Ready, Start};
use crate::{Bundle, Exit, Limit, Limits, SIDE_PIPES, sys};

/// Scratch space beyond the memory limit, so that filling it is judged as memory use.
const SPARE_SCRATCH_BYTES: u64 = 64 << 20;

pub fn serve(
    slot: &SlotState,
    prepare: &Prepare,
    mut attached: Attached,
    caller: &Channel,
) -> Result<()> {
    let (join_files, meter) =
        prepare.cgroup.map(|cgroup| cgroup.receive(&mut attached)).transpose()?.unzip();
    let (kill_scope, root, mut scratch) = isolate(slot, prepare.network)?;
    sys::discard_dead_children(false).step("restore SIGCHLD")?;
    let child_signals = sys::child_signals().step("watch for dead children")?;
    make_room_for_side_pipes(child_signals.as_fd());
    let (mut program, output) = Program::prepare(slot, join_files, prepare.network)?;
    let is_traced = meter.is_none() && trace::begin(&slot.isolation, program.pid())?;
    let _pinned = landlock::pin_proc_files(&slot.setup, program.pid());

    let namespaces = if prepare.network { network_namespaces()? } else { Vec::new() };
    let ready: Vec<BorrowedFd<'_>> = output.iter().chain(&namespaces).map(AsFd::as_fd).collect();
    caller.send_reply(Ready, &ready)?;
    drop((output, namespaces));

    let Some((start, mut attached)) = caller.receive::<Start>()? else {
        kill_scope.kill_all();
        return sys::reap(program.pid()).step("wait for the unused program process").map(drop);
    };
    let stdin = attached.take()?;
    let stdout = start.has_stdout.then(|| attached.take()).transpose()?;
    let side_pipes = SIDE_PIPES.into_iter().filter(|_| start.has_side_pipes);
    let side_pipes = side_pipes.map(|number| renumber(attached.take()?, number));
    let side_pipes = side_pipes.collect::<Result<Vec<_>>>()?;
    let channel = start.is_live.then(|| attached.take()).transpose()?;
    let bundles: Vec<_> = attached.rest().map(Bundle::from_descriptor).collect();
    if let Some(root) = root {
        let placed: u64 = bundles.iter().map(space_needed).sum::<Result<_>>()?;
        root.finish(
            &start.toolchain,
            start.limits.memory.saturating_add(placed + SPARE_SCRATCH_BYTES),
        )?;
        identity::keep_only_inspection()?;
    }
    scratch.place(&bundles, start.limits.file_size)?;

    let usage = match meter {
        Some(meter) => UsageSource::cgroup(meter)?,
        None => UsageSource::Watchdog(Watchdog::new(&scratch, is_traced)?),
    };
    let supervisor = Supervisor {
        limits: start.limits,
        cores: slot.cores,
        main: program.pid(),
        usage,
        kill_scope,
        child_signals,
        caller,
        live: channel.map(|channel| LiveEndpoint::new(channel.into(), start.sample_every)),
        loopback: program.listener.take().map(|it| Loopback::new(slot.single_threaded, it)),
        scratch: &scratch,
    };
    let mut exec_failure = None;
    let mut finished = supervisor.run(|| {
        program.start(&start, stdin, stdout, side_pipes).map(|errno| exec_failure = errno)
    })?;
    finished.exit = exec_failure.map_or(finished.exit, Exit::NotStarted);
    let kept = check_files(&mut finished, &scratch, &start.limits, start.keep_box)?;
    let kept = kept.or_else(|| scratch.collect(start.collect.as_ref()?));
    caller.send_reply(finished, kept.as_ref().map(Bundle::descriptor).as_slice())
}

/// Gives this process the root and the user ids that the program will have.
fn isolate(slot: &SlotState, network: bool) -> Result<(KillScope, Option<Root<'_>>, Scratch)> {
    process::setsid().step("start a session")?;
    match &slot.isolation {
        Isolation::Namespaces(namespaces) => {
            // When the init of a pid namespace dies, the kernel kills all that is in it.
            process::set_parent_process_death_signal(Some(Signal::KILL))
                .step("tie the init to the slot")?;
            let kill_scope = KillScope::of_pid_namespace()
                .ok_or_else(|| Error::fault("the init is not process 1"))?;
            let root = Root::build(slot.single_threaded, namespaces, network)?;
            Ok((kill_scope, Some(root), Scratch::in_own_root()?))
        }
        Isolation::UserIds(ids) => {
            let kill_scope = KillScope::as_guard(*ids)?;
            process::set_child_subreaper(Some(process::getpid())).step("adopt orphans")?;
            Ok((kill_scope, None, Scratch::in_private_folder(&slot.setup.scratch)?))
        }
    }
}

/// Grows the table of descriptors before the program's process shares it. Growing a shared table
/// waits for an RCU grace period in the kernel, which takes about 10 ms.
fn make_room_for_side_pipes(any: BorrowedFd<'_>) {
    // If this fails, so does `renumber`, and only in the runs that have side pipes.
    drop(rustix::io::fcntl_dupfd_cloexec(any, SIDE_PIPES[1]));
}

/// Moves a descriptor to a number that must be free.
fn renumber(pipe: OwnedFd, number: i32) -> Result<OwnedFd> {
    let moved = rustix::io::fcntl_dupfd_cloexec(pipe, number).step("number a side pipe")?;
    let is_there = moved.as_raw_fd() == number;
    is_there.then_some(moved).ok_or_else(|| Error::fault("a side pipe's number is taken"))
}

/// A tmpfs gives each file whole pages.
fn space_needed(bundle: &Bundle) -> Result<u64> {
    const LARGEST_PAGE: u64 = 64 << 10;
    Ok(bundle.entries()?.iter().map(|entry| entry.size.next_multiple_of(LARGEST_PAGE)).sum())
}

fn network_namespaces() -> Result<Vec<OwnedFd>> {
    let open = |path| File::open(path).map(OwnedFd::from).step(format_args!("open {path}"));
    ["/proc/self/ns/user", "/proc/self/ns/net"].into_iter().map(open).collect()
}

/// Settles whether files broke a limit, and packs the box if it is wanted and the run went well.
fn check_files(
    finished: &mut Finished,
    scratch: &Scratch,
    limits: &Limits,
    keep_box: Option<u64>,
) -> Result<Option<Bundle>> {
    let mut kept = None;
    let too_large = match (finished.exceeded, finished.exit, keep_box) {
        (Some(_), ..) => return Ok(None),
        (None, Exit::Signal(libc::SIGXFSZ), _) => true,
        (None, Exit::Code(0), Some(most)) => {
            kept = scratch.pack(most)?;
            kept.is_none()
        }
        // Python, Node and the JVM ignore the signal, and fail on the error instead.
        (None, Exit::Code(1..), _) => limits.file_size > 0 && scratch.has_file_at(limits.file_size),
        _ => false,
    };
    finished.exceeded = too_large.then_some(Limit::FileSize);
    Ok(kept)
}
