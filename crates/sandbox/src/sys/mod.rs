//! Every `unsafe` block of Gavel's processes: the system calls that `rustix` and `std` do not make
//! safe.

mod children;
mod listener;
mod name_services;
mod shared_memory_child;

use std::convert::Infallible;
use std::ffi::{CStr, CString};
use std::io;
use std::marker::PhantomData;
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use rustix::mount::MountAttrFlags;
use rustix::process::Pid;
use rustix::thread::UnshareFlags;

pub use self::children::{
    ANY_CHILD, ChildEvent, Ptrace, Reaped, Usage, peek_at_children, process_cpu_time, ptrace, reap,
};
pub use self::listener::{Listener, PendingCall, install_seccomp, install_seccomp_with_listener};
pub use self::name_services::use_built_in_name_services;
pub use self::shared_memory_child::SharedMemoryChild;

fn check<T: Into<i64> + Copy>(result: T) -> io::Result<T> {
    if result.into() == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Has glibc give the free pages in the middle of its heaps back to the system.
pub fn trim_heaps() {
    #[cfg(target_env = "gnu")]
    // SAFETY: The call takes the allocator's own locks, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Proof that this process has one thread, so that a copy of it inherits no held lock.
/// Whoever holds one starts no thread.
#[derive(Clone, Copy)]
pub struct SingleThreaded(PhantomData<*const ()>);

impl SingleThreaded {
    /// A fresh process calls this first. It also closes every inherited descriptor above standard
    /// error and undoes inherited signal settings.
    pub fn at_start() -> io::Result<Self> {
        if std::fs::read_dir("/proc/self/task")?.count() != 1 {
            return Err(io::Error::other("a thread was started before `enter_if_slot`"));
        }
        // SAFETY: `main` has only just begun on the only thread, so no value owns a descriptor.
        check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) })?;
        for signal in 1..=libc::SIGRTMAX() {
            // This fails, harmlessly, for signals that cannot be caught or that libc reserves.
            let _ = set_disposition(signal, libc::SIG_DFL);
        }
        unblock_signals()?;
        Ok(Self(PhantomData))
    }

    /// Copies this process into new `namespaces`. Gives the child's id in the parent only.
    pub fn fork(self, namespaces: UnshareFlags) -> io::Result<Option<Pid>> {
        let sharing = UnshareFlags::FILES | UnshareFlags::FS | UnshareFlags::SYSVSEM;
        let flags = libc::c_ulong::from((namespaces - sharing).bits() | libc::SIGCHLD as u32);
        // SAFETY: with no stack and nothing shared, `clone` is `fork`, and there is no other
        // thread whose locks the child could find held.
        let pid = check(unsafe {
            libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize)
        })?;
        Ok(Pid::from_raw(pid as i32))
    }

    pub fn unshare(self, namespaces: UnshareFlags) -> io::Result<()> {
        // SAFETY: unsharing is unsound only when it parts the descriptor tables of threads.
        Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
    }
}

/// Ends the process without running the handlers and destructors that a fork inherited.
pub fn exit(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

fn set_disposition(signal: i32, disposition: libc::sighandler_t) -> io::Result<()> {
    // SAFETY: callers pass only `SIG_DFL` or `SIG_IGN`, so no code becomes a handler.
    let previous = unsafe { libc::signal(signal, disposition) };
    if previous == libc::SIG_ERR { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Whether the kernel removes dead children by itself, rather than keeping them for `wait`.
pub fn discard_dead_children(discard: bool) -> io::Result<()> {
    set_disposition(libc::SIGCHLD, if discard { libc::SIG_IGN } else { libc::SIG_DFL })
}

/// Blocks exactly the signals in `set`, the kernel's 64-bit form: bit `n - 1` is signal `n`.
fn set_blocked(set: u64) -> io::Result<()> {
    let no_old = ptr::null_mut::<u64>();
    // SAFETY: the kernel reads the eight bytes of `set` and writes nothing.
    check(unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &set, no_old, 8usize)
    })
    .map(drop)
}

pub fn unblock_signals() -> io::Result<()> {
    set_blocked(0)
}

/// Blocks `SIGCHLD` and gives a descriptor that is readable while one is pending.
pub fn child_signals() -> io::Result<OwnedFd> {
    let set = 1u64 << (libc::SIGCHLD - 1);
    set_blocked(set)?;
    let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
    // SAFETY: the kernel reads the eight bytes of `set`.
    let signals = check(unsafe { libc::syscall(libc::SYS_signalfd4, -1, &set, 8usize, flags) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(signals as i32) })
}

/// Sends `SIGKILL` to every other process that this one has the right to signal.
pub fn kill_all_within_reach() {
    // SAFETY: `kill` touches no memory. It fails only when there is nothing to kill.
    unsafe { libc::kill(-1, libc::SIGKILL) };
}

/// Does nothing for group 1 and below, which `kill` reads as the caller's own group, or everyone.
pub fn signal_group(group: i32, signal: i32) {
    if group > 1 {
        // SAFETY: `kill` touches no memory. It fails if the group is gone or the signal unknown.
        unsafe { libc::kill(-group, signal) };
    }
}

/// Sets `attributes` on a mount, and if `recursive` on every mount below it.
pub fn restrict_mount(
    mount: impl AsFd,
    attributes: MountAttrFlags,
    recursive: bool,
) -> io::Result<()> {
    // `struct mount_attr`: attributes to set, attributes to clear, propagation, user namespace.
    let change: [u64; 4] = [attributes.bits().into(), 0, 0, 0];
    let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
    let (mount, size) = (mount.as_fd().as_raw_fd(), size_of_val(&change));
    // SAFETY: the kernel reads the empty string and the `size` bytes of `change`.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, &change, size)
    })
    .map(drop)
}

/// The kernel's Landlock version; 0 where it has none or it is turned off.
pub fn landlock_abi() -> u32 {
    const ASK_VERSION: u32 = 1;
    let no_rules = ptr::null::<u8>();
    // SAFETY: with this flag the kernel reads nothing and makes no descriptor.
    let abi =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, ASK_VERSION) };
    abi.try_into().unwrap_or(0)
}

/// An `execve` whose memory is allocated, so that limits set afterwards cannot stop it.
pub struct Exec<'a> {
    path: &'a CStr,
    argv: Vec<*const libc::c_char>,
    env: Vec<*const libc::c_char>,
}

impl<'a> Exec<'a> {
    pub fn new(path: &'a CStr, argv: &'a [CString], env: &'a [CString]) -> Self {
        let list =
            |strings: &[CString]| strings.iter().map(|s| s.as_ptr()).chain([ptr::null()]).collect();
        Self { path, argv: list(argv), env: list(env) }
    }

    /// Keeps only the three standard streams open, and the descriptors in `kept`.
    pub fn run(&self, kept: &[std::os::fd::OwnedFd]) -> io::Result<Infallible> {
        // SAFETY: this only marks descriptors; none is closed unless `execve` succeeds.
        check(unsafe {
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
        })?;
        kept.iter().try_for_each(|it| rustix::io::fcntl_setfd(it, rustix::io::FdFlags::empty()))?;
        // SAFETY: both lists end in null, and point to strings that are borrowed for `'a`.
        unsafe { libc::execve(self.path.as_ptr(), self.argv.as_ptr(), self.env.as_ptr()) };
        Err(io::Error::last_os_error())
    }
}

/// Brings up the device `lo` of the network namespace that `socket` belongs to.
pub fn bring_up_loopback(socket: BorrowedFd<'_>) -> io::Result<()> {
    // `struct ifreq`: the device's name in 16 bytes, and then its flags.
    let mut request = [0u8; size_of::<libc::ifreq>()];
    request[..2].copy_from_slice(b"lo");
    request[16..18].copy_from_slice(&(libc::IFF_UP as u16).to_ne_bytes());
    // SAFETY: the kernel reads one `ifreq`, and follows no pointer in it for this request.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as libc::Ioctl, &request) })
        .map(drop)
}

/// The IPv4 addresses of this network namespace's interfaces.
pub fn own_addresses() -> io::Result<Vec<Ipv4Addr>> {
    let mut list = ptr::null_mut();
    // SAFETY: `getifaddrs` writes one pointer.
    check(unsafe { libc::getifaddrs(&mut list) })?;
    let mut addresses = Vec::new();
    let mut next = list;
    // SAFETY: `next` is null or a node of the list, which is not yet freed.
    while let Some(interface) = unsafe { next.as_ref() } {
        // SAFETY: `ifa_addr` is null or points into the list.
        let family = unsafe { interface.ifa_addr.as_ref() }.map(|address| address.sa_family);
        if family == Some(libc::AF_INET as libc::sa_family_t) {
            // SAFETY: an address of this family is a `sockaddr_in`.
            let address =
                unsafe { interface.ifa_addr.cast::<libc::sockaddr_in>().read_unaligned() };
            addresses.push(Ipv4Addr::from(u32::from_be(address.sin_addr.s_addr)));
        }
        next = interface.ifa_next;
    }
    // SAFETY: the list came from `getifaddrs`, and no reference into it remains.
    unsafe { libc::freeifaddrs(list) };
    Ok(addresses)
}
