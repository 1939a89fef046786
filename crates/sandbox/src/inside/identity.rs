//! User ids, user namespaces and capabilities.

use std::fs;

use rustix::process::{DumpableBehavior, Gid, Uid, getegid, geteuid, set_dumpable_behavior};
use rustix::thread::{self, CapabilitySet, CapabilitySets, UnshareFlags};

use crate::error::{Result, Step};
use crate::protocol::Ids;
use crate::sys::{self, SingleThreaded};

/// The user and group id that a program sees as its own, where it has a user namespace.
pub const INNER_ID: u32 = 60_000;

const NETWORK_RIGHTS: CapabilitySet = CapabilitySet::SYS_ADMIN.union(CapabilitySet::NET_ADMIN);

/// Becomes `id` for good. Root's capabilities go, unless they are to be kept.
pub fn become_user(id: u32, keep_capabilities: bool) -> Result<()> {
    let held = thread::capabilities(None).step("read capabilities")?;
    thread::set_keep_capabilities(keep_capabilities).step("set whether capabilities are kept")?;
    set_groups(id)?;
    set_users(id, id)?;
    if keep_capabilities {
        thread::set_capabilities(None, held).step("keep capabilities")
    } else {
        drop_capabilities()
    }
}

fn set_groups(id: u32) -> Result<()> {
    let group = Gid::from_raw(id);
    thread::set_thread_groups(&[]).step("leave supplementary groups")?;
    thread::set_thread_res_gid(group, group, group).step(format_args!("become group {id}"))
}

/// The `real` id is also the saved one. Signals are let through by those two, files by `effective`.
pub fn set_users(real: u32, effective: u32) -> Result<()> {
    let (real, user) = (Uid::from_raw(real), Uid::from_raw(effective));
    thread::set_thread_res_uid(real, user, real).step(format_args!("become user {effective}"))
}

/// Enters a new user namespace, in which this process's ids are `id` and no others exist, along
/// with `others` that it owns. Afterwards nothing may read this process's memory or descriptors.
pub fn enter_user_namespace(
    single_threaded: SingleThreaded,
    id: u32,
    others: UnshareFlags,
) -> Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    single_threaded.unshare(UnshareFlags::NEWUSER | others).step("make a user namespace")?;
    write_own_files(&[
        ("setgroups", "deny"),
        ("gid_map", &format!("{id} {group} 1")),
        ("uid_map", &format!("{id} {user} 1")),
    ])
}

/// If the whole host runs short of memory, the kernel is to kill the sandbox's processes, of which
/// programs are the largest, and spare the rest of Gavel. Children inherit this.
pub fn volunteer_for_oom_killer() -> Result<()> {
    write_own_files(&[("oom_score_adj", "1000")])
}

/// Writes to files in `/proc/self`, which a process owns only while it is dumpable.
fn write_own_files(files: &[(&str, &str)]) -> Result<()> {
    set_dumpable_behavior(DumpableBehavior::Dumpable).step("open /proc/self")?;
    for (name, text) in files {
        fs::write(format!("/proc/self/{name}"), text).step(format_args!("write {name}"))?;
    }
    forbid_inspection()
}

pub fn forbid_inspection() -> Result<()> {
    set_dumpable_behavior(DumpableBehavior::NotDumpable).step("forbid inspection")
}

pub fn may_mount() -> bool {
    thread::capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::SYS_ADMIN))
}

pub fn drop_capabilities() -> Result<()> {
    keep_only(CapabilitySet::empty(), CapabilitySet::empty())
}

/// Leaves an init what it needs to read its program's processes in `/proc`, and nothing over files.
/// The rights for [`with_network_rights`] stay within its reach, but not in force.
pub fn keep_only_inspection() -> Result<()> {
    keep_only(CapabilitySet::SYS_PTRACE, NETWORK_RIGHTS)
}

/// Calls `work` with the rights to make and set up a network namespace, and then gives them up for
/// good.
pub fn with_network_rights(work: impl FnOnce() -> Result<()>) -> Result<()> {
    keep_only(CapabilitySet::SYS_PTRACE | NETWORK_RIGHTS, CapabilitySet::empty())?;
    work().and(keep_only(CapabilitySet::SYS_PTRACE, CapabilitySet::empty()))
}

/// Leaves a template, across `execve`, only what its copies need to enter a run's namespaces.
pub fn keep_only_entering_namespaces() -> Result<()> {
    let needed = [CapabilitySet::SYS_ADMIN, CapabilitySet::SYS_CHROOT];
    let kept = needed[0] | needed[1];
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: kept };
    thread::set_capabilities(None, sets).step("drop capabilities")?;
    for capability in needed {
        thread::configure_capability_in_ambient_set(capability, true).step("keep a capability")?;
    }
    thread::set_no_new_privs(true).step("forbid new privileges")
}

fn keep_only(effective: CapabilitySet, in_reserve: CapabilitySet) -> Result<()> {
    let (permitted, inheritable) = (effective | in_reserve, CapabilitySet::empty());
    let sets = CapabilitySets { effective, permitted, inheritable };
    thread::set_capabilities(None, sets).step("drop capabilities")?;
    thread::set_no_new_privs(true).step("forbid new privileges")
}

/// Proof that every process this one can signal belongs to one slot's run.
pub struct KillScope(());

impl KillScope {
    /// Only the first process of a new pid namespace gets one this way.
    pub fn of_pid_namespace() -> Option<Self> {
        rustix::process::getpid().is_init().then_some(Self(()))
    }

    /// Makes root a process that can signal the slot's programs and use their files, but that
    /// they cannot signal.
    pub fn as_guard(ids: Ids) -> Result<Self> {
        set_groups(ids.program)?;
        set_users(ids.guard, ids.program)?;
        drop_capabilities()?;
        forbid_inspection()?;
        Ok(Self(()))
    }

    /// No fork escapes this: the kernel fails a fork by a process that has been sent `SIGKILL`.
    pub fn kill_all(&self) {
        sys::kill_all_within_reach();
    }
}
