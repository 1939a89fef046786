//! What a copy does before the runtime gets it back. The steps are those of `give_up_rights` in
//! `src/inside/program.rs`, and must change when those do.

use core::ffi::{CStr, c_int, c_long};

use crate::libc::{self, Filter, Result, check};
use crate::socket::{self, Descriptors};
use crate::{Request, wire};

/// Returns only once this process is confined, has its job, and holds no other descriptor.
pub fn confine_and_wait(request: &Request) {
    let replies = request.replies;
    let confined = confine(request);
    let reply = [libc::getpid(), confined.err().unwrap_or(0)];
    let told = socket::reply(replies, reply, confined.unwrap_or(None));
    if confined.and(told).and_then(|()| take_job(replies)).is_err() {
        libc::_exit(127);
    }
}

/// Gives the filter's listener.
fn confine(request: &Request) -> Result<Option<c_int>> {
    check(libc::close(wire::TEMPLATE_SOCKET))?;
    check(libc::setsid())?;
    request.join_files.iter().try_for_each(|&file| libc::write(file, b"0"))?;
    check(libc::setns(request.mount_namespace, libc::CLONE_NEWNS))?;
    check(libc::setns(request.ipc_namespace, libc::CLONE_NEWIPC))?;
    check(libc::unshare(libc::CLONE_NEWCGROUP))?;
    if request.nests_user_namespace {
        check(libc::unshare(libc::CLONE_NEWUSER))?;
        write_file(c"/proc/self/setgroups", b"deny")?;
        write_file(c"/proc/self/gid_map", wire::ID_MAP)?;
        write_file(c"/proc/self/uid_map", wire::ID_MAP)?;
    }

    // Emptying the permitted and inheritable sets empties the ambient one too.
    const CAPABILITIES_VERSION_3: u32 = 0x2008_0522;
    // SAFETY: the kernel reads a header, and the two sets of three words that this version has.
    check(unsafe { libc::capset(&[CAPABILITIES_VERSION_3, 0], &[0; 6]) })?;
    // SAFETY: this option takes only numbers.
    check(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) })?;
    // SAFETY: the path ends in a NUL.
    check(unsafe { libc::chdir(c"/box".as_ptr()) })?;
    if let Some(rules) = request.landlock_rules {
        let rules = c_long::from(rules);
        // SAFETY: the call takes only numbers.
        check(unsafe { libc::syscall(libc::SYS_LANDLOCK_RESTRICT_SELF, rules, 0usize) })?;
    }
    install_filter(request.filter)
}

fn write_file(path: &CStr, value: &[u8]) -> Result<()> {
    // SAFETY: the path ends in a NUL.
    let file = check(unsafe { libc::open(path.as_ptr(), libc::O_WRONLY) })?;
    libc::write(file, value).and(check(libc::close(file))).map(drop)
}

/// Takes the same fallbacks as `install_seccomp_with_listener` in `src/sys/listener.rs`.
fn install_filter(words: &[u32]) -> Result<Option<c_int>> {
    let filter = Filter((words.len() / 2) as u16, words.as_ptr());
    let install = |flags: c_long| {
        // SAFETY: an instruction is two words, so the kernel reads no more than `words`.
        check(unsafe {
            libc::syscall(libc::SYS_SECCOMP, libc::SECCOMP_SET_MODE_FILTER, flags, &filter)
        })
    };
    let installed = match install(libc::SECCOMP_NEW_LISTENER | libc::SECCOMP_WAIT_KILLABLE_RECV) {
        Err(libc::EINVAL) => install(libc::SECCOMP_NEW_LISTENER),
        installed => installed,
    };
    match installed {
        Err(libc::EBUSY) => install(0).map(|_| None),
        installed => installed.map(Some),
    }
}

fn take_job(socket: c_int) -> Result<()> {
    close_range(3, socket - 1)?;
    close_range(socket + 1, c_int::MAX)?;
    let mut streams = Descriptors::NONE;
    socket::receive(socket, &mut [0], &mut streams)?;
    let [first, last] = wire::SIDE_PIPES;
    if streams.all().len() < 3 {
        return Err(libc::EINVAL);
    }
    for (&stream, number) in streams.all().iter().zip([0, 1, 2, first, last]) {
        check(libc::dup2(stream, number))?;
    }
    // A new descriptor takes the lowest free number, so this closes all that came with the job.
    close_range(3, first - 1)
}

fn close_range(first: c_int, last: c_int) -> Result<()> {
    if first > last {
        return Ok(());
    }
    let (first, last) = (c_long::from(first), c_long::from(last));
    // SAFETY: the keeper has seen that the runtime holds no descriptor above standard error.
    check(unsafe { libc::syscall(libc::SYS_CLOSE_RANGE, first, last, 0usize) }).map(drop)
}
