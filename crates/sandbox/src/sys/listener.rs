//! Installs a system call filter, and answers the calls that it passes on. See seccomp_unotify(2).

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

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
    pub fn give(
        &self,
        call: &PendingCall,
        descriptor: BorrowedFd<'_>,
        close_on_exec: bool,
    ) -> io::Result<()> {
        let answer = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: descriptor.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: the kernel reads one `seccomp_notif_addfd`, and changes no descriptor of ours.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &answer) })
            .map(drop)
    }

    /// Makes the call fail with `errno`. Does nothing if a signal has ended the call.
    pub fn refuse(&self, call: &PendingCall, errno: i32) {
        let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: -errno, flags: 0 };
        // SAFETY: the kernel reads one `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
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
