//! Installs a system call filter, and answers the calls that it passes on. See seccomp_unotify(2).

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{io, mem, ptr};

use super::check;
use crate::seccomp::Instruction;

pub fn install_seccomp(filter: &[Instruction]) -> io::Result<()> {
    set_filter(filter, 0).map(drop)
}

/// Gives `None` if Gavel itself runs under a filter with a listener, as some container runtimes
/// arrange, since a process can have only one. The calls that would be passed on then fail.
pub fn install_seccomp_with_listener(filter: &[Instruction]) -> io::Result<Option<Listener>> {
    let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // From Linux 5.19, this keeps a signal from interrupting a call that is being answered.
    let installed = match set_filter(filter, listen | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
    {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => set_filter(filter, listen),
        installed => installed,
    };
    match installed {
        // SAFETY: with this flag the result is a new descriptor, so nothing else owns it.
        Ok(listener) => Ok(Some(Listener(unsafe { OwnedFd::from_raw_fd(listener as i32) }))),
        Err(error) if error.raw_os_error() == Some(libc::EBUSY) => {
            install_seccomp(filter).map(|()| None)
        }
        Err(error) => Err(error),
    }
}

fn set_filter(filter: &[Instruction], flags: libc::c_ulong) -> io::Result<libc::c_long> {
    let program = libc::sock_fprog {
        len: filter.len().try_into().map_err(io::Error::other)?,
        filter: filter.as_ptr().cast_mut().cast(),
    };
    // SAFETY: `Instruction` has the layout of `sock_filter`; the kernel only reads `len` of them.
    check(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    })
}

/// A descriptor that is readable while a call waits for its answer.
pub struct Listener(OwnedFd);

/// A call whose thread waits for an answer.
pub struct PendingCall {
    id: u64,
    /// These are copies of the registers, so the program cannot change them any more.
    pub arguments: [u64; 6],
}

impl Listener {
    /// Blocks unless the listener is readable. Gives `None` if a signal has ended the call.
    pub fn receive(&self) -> io::Result<Option<PendingCall>> {
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut call = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: the kernel writes one `seccomp_notif`, whose size is part of the request.
        let received = check(unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)
        });
        match received {
            Ok(_) => Ok(Some(PendingCall { id: call.id, arguments: call.data.args })),
            Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Makes the call return a copy of `descriptor`. After an error the call is still unanswered.
    ///
    /// The kernel waits for the calling thread to take the descriptor, and a program can keep that
    /// thread off the cores. So this soon gives up with `EINTR`, and can then be tried again. That
    /// is not true of `SECCOMP_ADDFD_FLAG_SEND`, which is why the answer is a step of its own.
    pub fn give(
        &self,
        call: &PendingCall,
        descriptor: OwnedFd,
        close_on_exec: bool,
    ) -> io::Result<()> {
        let copy = libc::seccomp_notif_addfd {
            id: call.id,
            flags: 0,
            srcfd: descriptor.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        let number = soon_interrupted(|| {
            // SAFETY: the kernel reads one `seccomp_notif_addfd`, and changes no descriptor of ours.
            check(unsafe {
                libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &copy)
            })
        })?;
        // The program's own `close` must be the last one, or the socket would outlive it.
        drop(descriptor);
        self.answer(libc::seccomp_notif_resp {
            id: call.id,
            val: number.into(),
            error: 0,
            flags: 0,
        });
        Ok(())
    }

    /// Makes the call fail with `errno`. Does nothing if a signal has ended the call.
    pub fn refuse(&self, call: &PendingCall, errno: i32) {
        self.answer(libc::seccomp_notif_resp { id: call.id, val: 0, error: -errno, flags: 0 });
    }

    fn answer(&self, answer: libc::seccomp_notif_resp) {
        // SAFETY: the kernel reads one `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
    }
}

/// Makes a system call that `SIGALRM` interrupts after 5 ms. The process must have one thread.
fn soon_interrupted<T>(call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let handle = |handler| {
        // SAFETY: all zeroes is a valid `sigaction`. It has no `SA_RESTART`, which is the point.
        let mut action: libc::sigaction = unsafe { mem::zeroed() };
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_SIGINFO;
        // SAFETY: the handler is the default or `on_alarm`, which takes the arguments that this flag
        // promises and only makes system calls. The kernel only reads `action`.
        check(unsafe { libc::sigaction(libc::SIGALRM, &action, ptr::null_mut()) })
    };
    // The timer repeats, since it may first expire before the call has begun.
    let repeat_every = |microseconds| {
        let time = libc::timeval { tv_sec: 0, tv_usec: microseconds };
        let timer = libc::itimerval { it_interval: time, it_value: time };
        let no_old = ptr::null_mut::<libc::itimerval>();
        // SAFETY: the kernel reads one `itimerval`, and is given nowhere to write.
        check(unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &timer, no_old) })
    };
    handle(on_alarm as *const () as libc::sighandler_t)?;
    let result = repeat_every(5000).and_then(|_| call());
    repeat_every(0)?;
    // The first process of a namespace gets a signal from the others only while it has a handler.
    handle(libc::SIG_DFL)?;
    result
}

/// A stream of the program's own signals could keep the init in this handler, so one ends the run.
extern "C" fn on_alarm(_: libc::c_int, details: &libc::siginfo_t, _: *mut libc::c_void) {
    if details.si_code != libc::SI_KERNEL && rustix::process::getpid().is_init() {
        super::kill_all_within_reach();
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl From<OwnedFd> for Listener {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor)
    }
}
