//! The program process: gives up every right ahead of time, waits, then becomes the command.

use std::ffi::{CString, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use rustix::process::{self, Signal};
use rustix::stdio;
use rustix::thread::UnshareFlags;

use super::identity::{self, INNER_ID};
use super::slot::{Isolation, SlotState};
use super::{landlock, rlimits};
use crate::cgroup::JoinFiles;
use crate::error::{Error, Result, Step};
use crate::protocol::Start;
use crate::sys::{self, Exec, Listener, SharedMemoryChild};

/// The init's handle on the program process.
pub struct Program<'a> {
    slot: &'a SlotState,
    child: SharedMemoryChild,
    output: OutputPipes,
}

/// The write ends of a program's output and error pipes.
pub struct OutputPipes([io::PipeWriter; 2]);

impl OutputPipes {
    /// Also gives the read ends. The init makes them, so that they are the program's own and it can
    /// open /dev/stdout.
    pub fn new() -> Result<(Self, [OwnedFd; 2])> {
        let pipe = || io::pipe().step("make a pipe");
        let ((stdout, stdout_end), (stderr, stderr_end)) = (pipe()?, pipe()?);
        Ok((Self([stdout_end, stderr_end]), [stdout.into(), stderr.into()]))
    }

    /// The program's three standard streams.
    pub fn streams<'a>(
        &'a self,
        start: &Start,
        stdin: &'a OwnedFd,
        stdout: Option<&'a OwnedFd>,
    ) -> [BorrowedFd<'a>; 3] {
        let [own_stdout, own_stderr] = self.0.each_ref().map(AsFd::as_fd);
        let stdout = stdout.map_or(own_stdout, AsFd::as_fd);
        [stdin.as_fd(), stdout, if start.stderr_to_stdout { stdout } else { own_stderr }]
    }
}

impl<'a> Program<'a> {
    /// Returns once the process is confined. Its filter may have a listener, to which it passes on
    /// requests for internet sockets.
    pub fn prepare(
        slot: &'a SlotState,
        join_files: Option<JoinFiles>,
        network: bool,
        output: OutputPipes,
    ) -> Result<(Self, Option<Listener>)> {
        let mut child =
            SharedMemoryChild::start(slot.single_threaded).step("start the program process")?;
        let confined = child.call(|| give_up_rights(slot, join_files, network));
        let listener =
            confined.ok_or_else(|| Error::fault("the program process ended unexpectedly"))??;
        Ok((Self { slot, child, output }, listener))
    }

    pub fn pid(&self) -> i32 {
        self.child.pid()
    }

    /// Gives the error number if `execve` failed. The process has then ended.
    pub fn start(
        mut self,
        start: &Start,
        stdin: OwnedFd,
        stdout: Option<OwnedFd>,
        side_pipes: Vec<OwnedFd>,
    ) -> Result<Option<i32>> {
        let nowhere = stdio::stdout().try_clone_to_owned().step("set the init's streams aside")?;
        connect(self.output.streams(start, &stdin, stdout.as_ref()))?;
        let failure = self.child.call(|| become_command(self.slot, start, &side_pipes));
        // A stream must close when the program closes it.
        connect([nowhere.as_fd(); 3])?;
        self.child.call(|| sys::exit(127));
        failure.transpose()
    }
}

/// Sets the streams of both the init and the program process, which share their descriptors until
/// the command starts.
pub fn connect([stdin, stdout, stderr]: [BorrowedFd<'_>; 3]) -> Result<()> {
    let connected = stdio::dup2_stdin(stdin).and(stdio::dup2_stdout(stdout));
    connected.and(stdio::dup2_stderr(stderr)).step("connect the standard streams")
}

/// Returns only if the command could not be started, with the reason `execve` gave.
fn become_command(slot: &SlotState, start: &Start, side_pipes: &[OwnedFd]) -> Result<i32> {
    if !slot.setup.level.has_namespaces() {
        landlock::confine(&slot.setup, &start.toolchain)?;
    }
    let limit = || rlimits::apply_to_program(None, &slot.setup, &start.limits);
    exec(&start.argv, &start.env, side_pipes, limit)
}

/// Returns only with the reason that `execve` gave. Nothing is allocated after `last_step`.
pub fn exec(
    argv: &[OsString],
    env: &[OsString],
    kept: &[OwnedFd],
    last_step: impl FnOnce() -> Result<()>,
) -> Result<i32> {
    let (Some(argv), Some(env)) = (c_strings(argv), c_strings(env)) else {
        return Ok(libc::EINVAL);
    };
    let Some(path) = argv.first() else { return Ok(libc::ENOENT) };
    let exec = Exec::new(path, &argv, &env);
    last_step()?;
    let Err(error) = exec.run(kept);
    Ok(error.raw_os_error().unwrap_or(libc::EINVAL))
}

/// A copy of a template takes the same steps, in `preload/fork/confine.rs`.
fn give_up_rights(
    slot: &SlotState,
    join_files: Option<JoinFiles>,
    network: bool,
) -> Result<Option<Listener>> {
    sys::unblock_signals().step("unblock signals")?;
    process::setsid().step("start a session")?;
    if let Some(join_files) = join_files {
        join_files.join()?;
    }
    match slot.isolation {
        Isolation::Namespaces(..) => {
            slot.single_threaded
                .unshare(UnshareFlags::NEWCGROUP)
                .step("make a cgroup namespace")?;
            if slot.setup.nest_user_namespace {
                identity::enter_user_namespace(
                    slot.single_threaded,
                    INNER_ID,
                    UnshareFlags::empty(),
                )?;
            }
        }
        Isolation::UserIds(ids) => {
            identity::set_users(ids.program, ids.program)?;
            // A change of user resets this, and the memory is the init's too.
            identity::forbid_inspection()?;
        }
    }
    process::set_parent_process_death_signal(Some(Signal::KILL))
        .step("tie the program to the init")?;
    identity::drop_capabilities()?;
    process::chdir(slot.setup.scratch.join("box")).step("enter the box")?;
    if slot.setup.level.has_namespaces() {
        // These rules do not depend on the command.
        landlock::confine(&slot.setup, &[])?;
    }
    let installed = if slot.setup.level.has_namespaces() && !network {
        sys::install_seccomp_with_listener(slot.filter(network))
    } else {
        sys::install_seccomp(slot.filter(network)).map(|()| None)
    };
    installed.step("install the system call filter")
}

/// Gives `None` if a string holds a NUL.
fn c_strings(strings: &[OsString]) -> Option<Vec<CString>> {
    strings.iter().map(|string| CString::new(string.as_bytes()).ok()).collect()
}
