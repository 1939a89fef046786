//! The init: one run from beginning to end.
//!
//! It is outside the run's cgroup and its filter, and no signal of the program's can hold it up.
//! By the time it touches the box it has no more access to files than the program.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use rustix::process::{self, Signal};

use super::copy::TemplateCopy;
use super::gate::{Gate, Watched};
use super::identity::{self, KillScope};
use super::keeper::Template;
use super::live_endpoint::LiveEndpoint;
use super::loopback::Loopback;
use super::program::{OutputPipes, Program};
use super::root::Root;
use super::scratch::Scratch;
use super::slot::{Isolation, SlotState};
use super::supervise::{Supervisor, UsageSource};
use super::watchdog::Watchdog;
use super::{landlock, trace};
use crate::channel::{Attached, Channel};
use crate::error::{Error, Result, Step};
use crate::head_start::LATE_FILES_BYTES;
use crate::protocol::{Finished, Prepare, Ready, Start};
use crate::{Bundle, Exit, Limit, Limits, SIDE_PIPES, sys};

/// Scratch space beyond the memory limit, so that filling it is judged as memory use.
const SPARE_SCRATCH_BYTES: u64 = 64 << 20;

/// The run's first process, confined and not yet given its job.
enum FirstProcess<'a> {
    Cold(Program<'a>),
    Copy(TemplateCopy<'a>),
    Waiting(Gate),
}

/// With a `template`, the program is a copy of it.
pub fn serve(
    slot: &SlotState,
    prepare: &Prepare,
    attached: Attached,
    caller: &Channel,
    template: Option<Template>,
) {
    if let Err(error) = run(slot, prepare, attached, caller, template) {
        caller.send_error(error);
    }
}

fn run(
    slot: &SlotState,
    prepare: &Prepare,
    mut attached: Attached,
    caller: &Channel,
    template: Option<Template>,
) -> Result<()> {
    let (join_files, meter) =
        prepare.cgroup.map(|cgroup| cgroup.receive(&mut attached)).transpose()?.unzip();
    let (kill_scope, root, mut scratch) = isolate(slot, prepare.network)?;
    sys::discard_dead_children(false).step("restore SIGCHLD")?;
    let child_signals = sys::child_signals().step("watch for dead children")?;
    make_room_for_side_pipes(child_signals.as_fd());
    let (pipes, output) = OutputPipes::new()?;
    let (main, first, listener) = match template {
        Some(template) => TemplateCopy::prepare(slot, template, join_files, pipes)
            .map(|(copy, listener)| (copy.pid, FirstProcess::Copy(copy), listener))?,
        None => Program::prepare(slot, join_files, prepare.network, pipes)
            .map(|(program, listener)| (program.pid(), FirstProcess::Cold(program), listener))?,
    };
    let is_traced = meter.is_none() && trace::begin(&slot.isolation, main)?;
    let _pinned = landlock::pin_proc_files(&slot.setup, main);
    let mut loopback = listener.map(|it| Loopback::new(slot.single_threaded, it));
    let mut watched =
        Watched { main, child_signals: child_signals.as_fd(), caller, loopback: loopback.as_mut() };
    let first = match (first, prepare.runtime.as_ref().zip(root.as_ref())) {
        (FirstProcess::Cold(program), Some((runtime, root))) => FirstProcess::Waiting(
            start_runtime(program, runtime, attached, root, &mut scratch, &mut watched)?,
        ),
        (first, _) => first,
    };
    let is_waiting = matches!(first, FirstProcess::Waiting(_));

    let namespaces = if prepare.network { network_namespaces()? } else { Vec::new() };
    let ready: Vec<BorrowedFd<'_>> = output.iter().chain(&namespaces).map(AsFd::as_fd).collect();
    caller.send_reply(Ready, &ready)?;
    drop((output, namespaces));

    if !matches!(first, FirstProcess::Cold(_)) {
        // A process that is killed meanwhile must not be taken for a program that crashed.
        watched.wait_for_caller()?;
    }
    let Some((start, mut attached)) = caller.receive::<Start>()? else {
        kill_scope.kill_all();
        // A traced process stays until each of its threads has been collected.
        while sys::reap(sys::ANY_CHILD).step("wait for the unused program process")?.is_some() {}
        return Ok(());
    };
    let stdin = attached.take()?;
    let stdout = start.has_stdout.then(|| attached.take()).transpose()?;
    let side_pipes = SIDE_PIPES.into_iter().filter(|_| start.has_side_pipes);
    let side_pipes = side_pipes.map(|number| renumber(attached.take()?, number));
    let side_pipes = side_pipes.collect::<Result<Vec<_>>>()?;
    let channel = start.is_live.then(|| attached.take()).transpose()?;
    let bundles: Vec<_> = attached.rest().map(Bundle::from_descriptor).collect();
    if let Some(root) = root.filter(|_| !is_waiting) {
        finish_root(&root, &start, bundles.iter().map(Bundle::space_needed).sum::<Result<_>>()?)?;
    }
    scratch.place(&bundles, start.limits.file_size)?;

    let usage = match meter {
        Some(meter) => UsageSource::cgroup(meter)?,
        None => UsageSource::Watchdog(Watchdog::new(&scratch, is_traced)?),
    };
    let supervisor = Supervisor {
        limits: start.limits,
        cores: slot.cores,
        main,
        usage,
        kill_scope,
        child_signals,
        caller,
        live: channel.map(|channel| LiveEndpoint::new(channel.into(), start.sample_every)),
        loopback,
        scratch: &scratch,
    };
    let mut exec_failure = None;
    let mut finished = supervisor.run(is_waiting, || {
        match first {
            FirstProcess::Cold(it) => exec_failure = it.start(&start, stdin, stdout, side_pipes)?,
            FirstProcess::Copy(it) => it.start(&start, stdin, stdout, side_pipes)?,
            FirstProcess::Waiting(gate) => drop(gate),
        }
        Ok(())
    })?;
    finished.exit = exec_failure.map_or(finished.exit, Exit::NotStarted);
    let kept = check_files(&mut finished, &scratch, &start.limits, start.keep_box)?;
    let kept = kept.or_else(|| scratch.collect(start.collect.as_ref()?));
    caller.send_reply(finished, kept.as_ref().map(Bundle::descriptor).as_slice())
}

/// Starts a runtime on its language's own files, and returns once it waits for its job.
fn start_runtime(
    program: Program<'_>,
    runtime: &Start,
    mut attached: Attached,
    root: &Root<'_>,
    scratch: &mut Scratch,
    watched: &mut Watched<'_>,
) -> Result<Gate> {
    let (stdin, files) = (attached.take()?, Bundle::from_descriptor(attached.take()?));
    finish_root(root, runtime, LATE_FILES_BYTES)?;
    scratch.place(&[files], runtime.limits.file_size)?;
    let gate = Gate::new()?;
    if let Some(errno) = program.start(runtime, stdin, None, Vec::new())? {
        return Err(std::io::Error::from_raw_os_error(errno)).step("start the runtime");
    }
    gate.wait_until_reached(watched).map(|()| gate)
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
pub fn renumber(pipe: OwnedFd, number: i32) -> Result<OwnedFd> {
    let moved = rustix::io::fcntl_dupfd_cloexec(pipe, number).step("number a side pipe")?;
    let is_there = moved.as_raw_fd() == number;
    is_there.then_some(moved).ok_or_else(|| Error::fault("a side pipe's number is taken"))
}

/// Leaves the root with room for `placed` bytes of files, and this process with no right over it.
fn finish_root(root: &Root<'_>, start: &Start, placed: u64) -> Result<()> {
    root.finish(
        &start.toolchain,
        start.limits.memory.saturating_add(placed + SPARE_SCRATCH_BYTES),
    )?;
    identity::keep_only_inspection()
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
