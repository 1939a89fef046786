//! The program process: gives up every right ahead of time, waits, then becomes the command.

use std::ffi::{CString, OsString};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use rustix::process::{self, Resource, Rlimit, Signal};
use rustix::stdio;
use rustix::thread::UnshareFlags;

use super::identity::{self, INNER_ID};
use super::landlock;
use super::slot::{Slot, Walls};
use crate::cgroup::Entrance;
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::protocol::Start;
use crate::sys::{self, Exec};
use crate::{Level, Limits};

const OPEN_FILES: u64 = 512;
/// Queued signals and timers take kernel memory.
const PENDING_SIGNALS: u64 = 1024;

/// The init's handle on it.
pub struct Program {
    pub pid: i32,
    channel: Channel,
    exec_errno: io::PipeReader,
}

impl Program {
    /// Returns once the process is confined, with the read ends of its output and error pipes.
    pub fn fork(
        slot: &Slot,
        entrance: Option<Entrance>,
        network: bool,
    ) -> Result<(Self, [OwnedFd; 2])> {
        // Made here, so that they are the program's own and it can open /dev/stdout.
        let pipe = || io::pipe().step("make a pipe");
        let ((stdout, stdout_end), (stderr, stderr_end)) = (pipe()?, pipe()?);
        let (exec_errno, mut exec_errno_end) = pipe()?;
        let (channel, init) = Channel::pair()?;

        let Some(pid) = slot.alone.fork(UnshareFlags::empty()).step("start the program process")?
        else {
            drop(channel);
            let streams = stdio::dup2_stdout(stdout_end).and(stdio::dup2_stderr(stderr_end));
            let confined = streams
                .step("connect the output pipes")
                .and_then(|()| give_up_rights(slot, entrance, network));
            match confined.and_then(|()| become_command(slot, &init)) {
                // With no allocation: the command's own limits are in force by now.
                Ok(errno) => drop(exec_errno_end.write(&errno.to_ne_bytes())),
                Err(error) => init.send_error(error),
            }
            sys::exit(127);
        };
        drop(init);
        channel.reply::<()>()?;
        Ok((Self { pid: pid.as_raw_pid(), channel, exec_errno }, [stdout.into(), stderr.into()]))
    }

    pub fn start(&self, start: &Start, stdin: OwnedFd, stdout: Option<OwnedFd>) -> Result<()> {
        let streams: Vec<_> = [&stdin].into_iter().chain(&stdout).map(AsFd::as_fd).collect();
        self.channel.send(start, &streams)
    }

    /// Once the process is dead: the error number if `execve` failed.
    pub fn exec_failure(mut self) -> Result<Option<i32>> {
        if let Ok(Some((Err(error), _))) = self.channel.receive::<Result<()>>() {
            return Err(error);
        }
        let mut errno = [0; 4];
        Ok(self.exec_errno.read_exact(&mut errno).ok().map(|()| i32::from_ne_bytes(errno)))
    }
}

/// Returns only if the command could not be started, with the reason `execve` gave.
fn become_command(slot: &Slot, init: &Channel) -> Result<i32> {
    init.send_reply((), &[])?;

    let (start, mut attached) = init.receive::<Start>()?.ok_or(Error::Cancelled)?;
    stdio::dup2_stdin(attached.take()?).step("connect standard input")?;
    if start.has_stdout {
        stdio::dup2_stdout(attached.take()?).step("connect standard output")?;
    }
    if start.stderr_to_stdout {
        stdio::dup2_stderr(stdio::stdout()).step("join the output streams")?;
    }
    process::chdir(slot.setup.scratch.join("box")).step("enter the box")?;
    landlock::confine(&slot.setup, &start.toolchain)?;

    let (Some(argv), Some(env)) = (c_strings(&start.argv), c_strings(&start.env)) else {
        return Ok(libc::EINVAL);
    };
    let Some(path) = argv.first() else { return Ok(libc::ENOENT) };
    let exec = Exec::new(path, &argv, &env);
    set_limits(slot, &start.limits)?;
    let Err(error) = exec.run();
    Ok(error.raw_os_error().unwrap_or(libc::EINVAL))
}

fn give_up_rights(slot: &Slot, entrance: Option<Entrance>, network: bool) -> Result<()> {
    sys::unblock_signals().step("unblock signals")?;
    process::setsid().step("start a session")?;
    if let Some(entrance) = entrance {
        entrance.join()?;
    }
    match slot.walls {
        Walls::Namespaces(..) => {
            slot.alone.unshare(UnshareFlags::NEWCGROUP).step("make a cgroup namespace")?;
            // With no cgroup, processes are counted by user, and the inits must not count.
            if slot.setup.level == Level::Rootless {
                identity::enter_user_namespace(slot.alone, INNER_ID, UnshareFlags::empty())?;
            }
        }
        Walls::UserIds(ids) => identity::set_users(ids.program, ids.program)?,
    }
    process::set_parent_process_death_signal(Some(Signal::KILL))
        .step("tie the program to the init")?;
    identity::drop_capabilities()?;
    sys::install_seccomp(slot.filter(network)).step("install the system call filter")
}

fn set_limits(slot: &Slot, limits: &Limits) -> Result<()> {
    let set = |resource: Resource, most: u64| {
        let limit = Rlimit { current: Some(most), maximum: Some(most) };
        process::setrlimit(resource, limit)
            .step(format_args!("set the {resource:?} limit to {most}"))
    };
    let at_most = |resource, most: u64| {
        set(resource, most.min(process::getrlimit(resource).maximum.unwrap_or(most)))
    };
    for resource in [Resource::Memlock, Resource::Nice, Resource::Rtprio] {
        set(resource, 0)?;
    }
    // Too small for a core file, and unlike 0 it also stops a dump to the host's crash handler.
    at_most(Resource::Core, 1)?;
    at_most(Resource::Sigpending, PENDING_SIGNALS)?;
    at_most(
        Resource::Nofile,
        limits.open_files.map_or(OPEN_FILES, |most| OPEN_FILES.min(most.into())),
    )?;
    // The count is by user, so it is the run's own only where nobody else is that user.
    if slot.setup.level != Level::Cgroup {
        at_most(Resource::Nproc, limits.processes.into())?;
    }
    set(Resource::Fsize, limits.file_size)?;
    set(Resource::Stack, limits.stack)?;
    limits.address_space.map_or(Ok(()), |bytes| set(Resource::As, bytes))
}

/// `None` if one holds a NUL.
fn c_strings(strings: &[OsString]) -> Option<Vec<CString>> {
    strings.iter().map(|string| CString::new(string.as_bytes()).ok()).collect()
}
