//! Waiting for children, tracing them, and reading what they used.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use super::check;

pub const ANY_CHILD: i32 = -1;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub cpu_time: Duration,
    pub largest_resident_bytes: u64,
    /// Voluntary context switches.
    pub waits: u64,
}

pub struct Reaped {
    pub pid: i32,
    pub status: ExitStatus,
    /// The child's own use, and that of the children it waited for.
    pub usage: Usage,
}

/// Waits for the child `pid`, or for [`ANY_CHILD`], and collects it. `None` if there is no such
/// child.
pub fn reap(pid: i32) -> io::Result<Option<Reaped>> {
    let mut status = 0;
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: both pointers are to live values of the types that the kernel writes.
    let wait = || unsafe { libc::wait4(pid, &mut status, libc::__WALL, usage.as_mut_ptr()) };
    let Some(pid) = retry_wait(wait)? else { return Ok(None) };
    // SAFETY: `rusage` is plain integers, and all were initialised by `zeroed`.
    let usage = unsafe { usage.assume_init() };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let usage = Usage {
        cpu_time: duration(usage.ru_utime) + duration(usage.ru_stime),
        largest_resident_bytes: usage.ru_maxrss as u64 * 1024,
        waits: usage.ru_nvcsw as u64,
    };
    Ok(Some(Reaped { pid, status: ExitStatus::from_raw(status), usage }))
}

pub enum ChildEvent {
    /// A child or a traced thread is dead, and waits for [`reap`].
    Died(i32),
    TraceeStopped {
        thread: i32,
        status: i32,
    },
}

/// Finds an event and leaves it pending. `None` if there are no children or, unless `block`, no
/// event.
pub fn peek_at_children(block: bool) -> io::Result<Option<ChildEvent>> {
    let flags =
        libc::WEXITED | libc::WNOWAIT | libc::__WALL | if block { 0 } else { libc::WNOHANG };
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: the pointer is to a live value of the type that the kernel writes.
    retry_wait(|| unsafe { libc::waitid(libc::P_ALL, 0, info.as_mut_ptr(), flags) })?;
    // SAFETY: `siginfo_t` is plain data, and all of it was initialised by `zeroed`.
    let info = unsafe { info.assume_init() };
    // SAFETY: `waitid` fills in the fields of `SIGCHLD`, or leaves them zero.
    let pid = unsafe { info.si_pid() };
    // SAFETY: as above.
    let status = unsafe { info.si_status() };
    Ok(match info.si_code {
        _ if pid == 0 => None,
        libc::CLD_TRAPPED => Some(ChildEvent::TraceeStopped { thread: pid, status }),
        _ => Some(ChildEvent::Died(pid)),
    })
}

/// Repeats a wait that a signal interrupted. `None` if there is no child to wait for.
fn retry_wait(mut wait: impl FnMut() -> i32) -> io::Result<Option<i32>> {
    loop {
        match check(wait()) {
            Err(error) if error.raw_os_error() == Some(libc::ECHILD) => return Ok(None),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            waited => return waited.map(Some),
        }
    }
}

/// What the threads of a process have used, living and dead. `None` if no process has this id.
pub fn process_cpu_time(pid: i32) -> Option<Duration> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: the pointer is to a live clock id.
    let has_clock = unsafe { libc::clock_getcpuclockid(pid, &mut clock) } == 0;
    // SAFETY: the pointer is to a live `timespec`.
    let was_read = has_clock && unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    was_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

pub enum Ptrace {
    /// Traces a process without stopping it, and every thread and process that comes of it.
    SeizeWithDescendants,
    /// Resumes a thread, and delivers `signal` unless that is 0.
    Continue { signal: i32 },
    /// Leaves a thread stopped as it would be without a tracer.
    Listen,
}

pub fn ptrace(thread: i32, request: Ptrace) -> io::Result<()> {
    let descendants =
        libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    let (request, data) = match request {
        Ptrace::SeizeWithDescendants => (libc::PTRACE_SEIZE, descendants),
        Ptrace::Continue { signal } => (libc::PTRACE_CONT, signal),
        Ptrace::Listen => (libc::PTRACE_LISTEN, 0),
    };
    // SAFETY: these requests take `data` as a number, and touch no memory.
    check(unsafe { libc::ptrace(request, thread, 0usize, data as usize) }).map(drop)
}
