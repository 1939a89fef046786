//! Traces a run that has no cgroup, only so that no process ends unseen.
//!
//! The kernel removes a dead child at once if its parent ignores `SIGCHLD`, and its CPU time is
//! then added to nobody's. A traced process stays until its tracer has collected it. The init never
//! reads or changes a tracee, and resumes each one as if it were not traced.

use rustix::process::{DumpableBehavior, Uid, set_dumpable_behavior};
use rustix::thread::set_thread_res_uid;

use super::identity;
use super::slot::Isolation;
use crate::error::{Result, Step};
use crate::sys::{self, Ptrace};

/// Traces the program process, which must not have started its command, and all that it will start.
/// Says whether the host allows that.
pub fn begin(isolation: &Isolation, program: i32) -> Result<bool> {
    // A tracer needs the tracee's user id as its real one, and the tracee's memory must be
    // dumpable. That memory is still the init's too, but no stranger's code runs yet that could use
    // either.
    let set_real_user = |id| set_thread_res_uid(Uid::from_raw(id), None, None).step("change user");
    if let Isolation::UserIds(ids) = isolation {
        set_real_user(ids.program)?;
    }
    set_dumpable_behavior(DumpableBehavior::Dumpable).step("allow tracing")?;
    let is_traced = sys::ptrace(program, Ptrace::SeizeWithDescendants).is_ok();
    if let Isolation::UserIds(ids) = isolation {
        set_real_user(ids.guard)?;
    }
    identity::forbid_inspection()?;
    Ok(is_traced)
}

/// Lets a thread go on from a stop that `waitid` reported with `status`.
pub fn resume(thread: i32, status: i32) {
    let request = match (status >> 8, status & 0xff) {
        (0, signal) => Ptrace::Continue { signal },
        // It has made a thread or a process, is new itself, or was sent `SIGCONT`.
        (_, libc::SIGTRAP) => Ptrace::Continue { signal: 0 },
        // A stop signal has taken effect, and must last until `SIGCONT`.
        _ => Ptrace::Listen,
    };
    // This fails only if the thread was killed meanwhile.
    let _ = sys::ptrace(thread, request);
}
