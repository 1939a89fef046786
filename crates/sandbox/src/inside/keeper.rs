//! The keeper: starts one template, checks it, and then forks the inits of the runs that are copies
//! of it, as the slot does for cold runs.
//!
//! It is process 1 of a pid namespace that holds the template, and those of the runs beneath it. So
//! a template can put a copy into a run, and nothing of either outlives the keeper. A template is
//! trusted as its toolchain is. It has a root like a run's, is given nothing of any submission's,
//! and no run can see it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::process::{self, Signal};
use rustix::thread::UnshareFlags;

use super::copy::{self, wire};
use super::root::{self, Root, SlotNamespaces};
use super::scratch::Scratch;
use super::slot::{Isolation, SlotState};
use super::{HEAD_START_TIME, identity, init, is_system_path, program, rlimits};
use crate::channel::{Attached, Channel};
use crate::error::{Error, Result, Step};
use crate::protocol::{Order, Start};
use crate::{Bundle, sys};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fork.so"));
const LIBRARY_PATH: &str = "/tmp/.fork.so";
/// The library takes each of these off the front of its variable again. A copy would not inherit
/// the kernel's half of glibc's restartable sequences, so glibc is told to do without them.
const PREFIXES: [(&str, &str); 2] =
    [("LD_PRELOAD=", LIBRARY_PATH), ("GLIBC_TUNABLES=", "glibc.pthread.rseq=0")];
const SCRATCH_BYTES: u64 = 16 << 20;
const MAX_QUOTED_BYTES: u64 = 1024;

/// What an init needs to have the template copied.
pub struct Template {
    pub socket: OwnedFd,
    /// The file that the template runs.
    pub program: OwnedFd,
    /// The file `ns_last_pid`, which not every kernel has.
    pub last_pid: Option<File>,
}

pub fn serve(slot: &SlotState, start: &Start, attached: Attached, caller: Channel) {
    let template = match Template::start(slot, start, attached, &caller) {
        Ok(template) => template,
        Err(error) => return caller.send_error(error),
    };
    let _ = caller.send_reply((), &[]);
    // After any trouble with the channel the keeper ends, which the caller then notices.
    while let Ok(Some((order, mut attached))) = caller.receive::<Order>() {
        let (Order::Prepare(prepare), Ok(run)) = (&order, attached.take()) else { return };
        let run = Channel::from(run);
        match slot.fork_for(&order) {
            Ok(None) => {
                drop(caller);
                return init::serve(slot, prepare, attached, &run, Some(template));
            }
            Ok(Some(_)) => {}
            Err(error) => run.send_error(error),
        }
    }
}

impl Template {
    fn start(
        slot: &SlotState,
        start: &Start,
        attached: Attached,
        caller: &Channel,
    ) -> Result<Self> {
        let Isolation::Namespaces(namespaces) = &slot.isolation else {
            return Err(Error::fault("a template needs namespaces"));
        };
        process::setsid().step("start a session")?;
        process::set_parent_process_death_signal(Some(Signal::KILL))
            .step("tie the keeper to the slot")?;
        let (socket, theirs) = copy::socket_pair(HEAD_START_TIME)?;
        let (output, output_end) = io::pipe().step("make a pipe")?;
        let forked = slot.single_threaded.fork(UnshareFlags::empty()).step("start a template")?;
        let Some(pid) = forked else {
            let Err(error) = become_template(slot, namespaces, start, attached, theirs, output_end);
            caller.send_error(error);
            sys::exit(127);
        };
        drop((theirs, output_end, attached));

        let ready = copy::receive_reply(&socket);
        // A cold start would have printed this for the program.
        let mut printed = Vec::new();
        rustix::io::ioctl_fionbio(&output, true).step("read the template's output")?;
        let _ = output.take(MAX_QUOTED_BYTES).read_to_end(&mut printed);
        if !printed.is_empty() {
            let printed = String::from_utf8_lossy(&printed);
            return Err(Error::fault(format!("the template printed {printed:?}")));
        }
        ready.step("get the template ready")?;

        let own_proc = root::new_proc()?;
        let proc = PathBuf::from(format!("/proc/self/fd/{}", own_proc.as_raw_fd()));
        let folder = proc.join(pid.as_raw_pid().to_string());
        check_nothing_is_shared(&folder, &start.toolchain)?;
        let program = rustix::fs::open(folder.join("exe"), OFlags::PATH, Mode::empty());
        let last_pid = File::options().write(true).open(proc.join("sys/kernel/ns_last_pid")).ok();
        Ok(Self { socket, program: program.step("find the template's program")?, last_pid })
    }
}

fn become_template(
    slot: &SlotState,
    namespaces: &SlotNamespaces,
    start: &Start,
    mut attached: Attached,
    socket: OwnedFd,
    output: io::PipeWriter,
) -> Result<std::convert::Infallible> {
    let (stdin, files) = (attached.take()?, Bundle::from_descriptor(attached.take()?));
    let root = Root::build(slot.single_threaded, namespaces, false)?;
    root.finish(&start.toolchain, SCRATCH_BYTES)?;
    Scratch::in_own_root()?.place(&[files], u64::MAX)?;
    fs::write(LIBRARY_PATH, LIBRARY).step("place the template's library")?;
    process::chdir("/box").step("enter the box")?;

    sys::discard_dead_children(false).step("restore SIGCHLD")?;
    // A runtime sizes its threads' stacks, and the kernel its address space, by this limit.
    rlimits::limit_stack(None, &start.limits)?;
    identity::keep_only_entering_namespaces()?;
    program::connect([stdin.as_fd(), output.as_fd(), output.as_fd()])?;
    let socket = init::renumber(socket, wire::TEMPLATE_SOCKET)?;
    let errno = program::exec(&start.argv, &with_prefixes(&start.env), &[socket], || Ok(()))?;
    Err(io::Error::from_raw_os_error(errno)).step("start the template")
}

fn with_prefixes(env: &[OsString]) -> Vec<OsString> {
    let mut env = env.to_vec();
    for (name, prefix) in PREFIXES {
        let own =
            |it: &OsString| Some(format!("{name}{prefix}:{}", it.to_str()?.strip_prefix(name)?));
        match env.iter_mut().find_map(|assignment| Some((own(assignment)?, assignment))) {
            Some((extended, assignment)) => *assignment = extended.into(),
            None => env.push(format!("{name}{prefix}").into()),
        }
    }
    env
}

/// A fork keeps open files and shared memory in common, through which one run could reach another.
/// And it keeps only one thread, while the locks of the others stay locked.
fn check_nothing_is_shared(process: &Path, toolchain: &[PathBuf]) -> Result<()> {
    let count = |name| fs::read_dir(process.join(name)).map(Iterator::count);
    if count("task").step("count the template's threads")? != 1 {
        return Err(Error::fault("the template has started a thread"));
    }
    // It has its three streams and its socket.
    if count("fd").step("count the template's descriptors")? != 4 {
        return Err(Error::fault("the template has left a file open"));
    }
    let maps = fs::read(process.join("maps")).step("read the template's memory map")?;
    match String::from_utf8_lossy(&maps).lines().find(|line| could_be_written(line, toolchain)) {
        Some(line) => Err(Error::fault(format!("the template has shared memory: {line}"))),
        None => Ok(()),
    }
}

/// Whether a line of `/proc/PID/maps` is a shared mapping of anything but a read-only mount's file.
fn could_be_written(mapping: &str, toolchain: &[PathBuf]) -> bool {
    let is_private = mapping.split(' ').nth(1).is_some_and(|rights| rights.ends_with('p'));
    let is_read_only = mapping.find('/').map(|at| Path::new(&mapping[at..])).is_some_and(|path| {
        is_system_path(path) || toolchain.iter().any(|folder| path.starts_with(folder))
    });
    !is_private && !is_read_only
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_files_of_read_only_mounts_may_be_mapped_shared() {
        let is_refused = |rights: &str, name: &str| {
            let line = format!("7f00-7f10 {rights} 00000000 fe:00 12    {name}");
            could_be_written(&line, &["/opt/python".into()])
        };
        assert!(!is_refused("rw-p", "[heap]"));
        assert!(!is_refused("r--s", "/usr/lib/gconv/gconv-modules.cache"));
        assert!(!is_refused("r--s", "/opt/python/a b"));
        for name in ["/dev/zero (deleted)", "/memfd:/usr/a (deleted)", "/SYSV00", "/box/a", ""] {
            assert!(is_refused("r--s", name), "{name}");
        }
    }

    #[test]
    fn a_commands_own_preload_follows_the_library() {
        let env = with_prefixes(&["A=1".into(), "LD_PRELOAD=/box/a.so".into()]);
        let wanted =
            ["A=1", "LD_PRELOAD=/tmp/.fork.so:/box/a.so", "GLIBC_TUNABLES=glibc.pthread.rseq=0"];
        assert_eq!(env, wanted);
    }
}
