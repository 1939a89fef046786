//! cgroup v2: one hierarchy, in which a cgroup that holds processes can give its children no
//! controllers. Most of this file finds a cgroup that can.

use std::fs;
use std::path::{Path, PathBuf};

use cgroups_rs::fs::cgroup::get_cgroups_relative_paths;
use cgroups_rs::fs::hierarchies::UNIFIED_MOUNTPOINT;
use rustix::fs::Access;

use super::{EnterDelegatedCgroup, Layout, Version, write, write_if_present};
use crate::error::{Error, Result, Step};

const NEEDED: [&str; 2] = ["memory", "pids"];
/// Gives runs equal shares of the cores, however many threads they have.
const WANTED: &str = "cpu";
/// Where the processes of a cgroup go so that it can have children with controllers.
const LEAF: &str = "gavel-main";

pub(super) fn layout(delegate: EnterDelegatedCgroup) -> Result<Layout> {
    Ok(Layout {
        version: Version::V2,
        parents: vec![parent(delegate)?],
        memory: 0,
        pids: 0,
        cpu_time: 0,
    })
}

fn parent(delegate: EnterDelegatedCgroup) -> Result<PathBuf> {
    let own = own_cgroup()?;
    if let Some(above) = own.parent().filter(|_| own.ends_with(LEAF)) {
        return take_over(above);
    }
    if is_writable(&own) && is_ours(&own)? {
        return take_over(&own);
    }
    let not_delegated = match delegate() {
        Ok(()) => return take_over(&own_cgroup()?),
        Err(error) => error,
    };
    // With no systemd to ask, root puts the runs beside its cgroup and moves nobody.
    match own.parent().filter(|above| above.starts_with(UNIFIED_MOUNTPOINT)) {
        Some(above) if rustix::process::geteuid().is_root() && is_writable(above) => {
            enable_controllers(above).map(|()| above.to_owned())
        }
        _ => {
            let trouble = if is_writable(&own) {
                "is shared with other processes"
            } else {
                "is not writable"
            };
            Err(Error::fault(format!(
                "the cgroup {} {trouble}, and {not_delegated}",
                own.display()
            )))
        }
    }
}

fn own_cgroup() -> Result<PathBuf> {
    let paths = get_cgroups_relative_paths().step("read /proc/self/cgroup")?;
    let own = paths.get("").ok_or_else(|| Error::fault("this process is in no v2 cgroup"))?;
    Ok(Path::new(UNIFIED_MOUNTPOINT).join(own.trim_start_matches('/')))
}

/// Whether `cgroup` is the top of the host or of a container, was delegated by systemd, or holds
/// only this process.
fn is_ours(cgroup: &Path) -> Result<bool> {
    let marked = |name| rustix::fs::getxattr(cgroup, name, &mut [0u8; 1]).is_ok();
    Ok(cgroup == Path::new(UNIFIED_MOUNTPOINT)
        || marked("user.delegate")
        || marked("trusted.delegate")
        || words(cgroup, "cgroup.procs")? == [std::process::id().to_string()])
}

fn is_writable(cgroup: &Path) -> bool {
    rustix::fs::access(cgroup.join("cgroup.subtree_control"), Access::WRITE_OK).is_ok()
}

fn take_over(cgroup: &Path) -> Result<PathBuf> {
    check_controllers(cgroup)?;
    // Only the host's true root has no type, and only it may hold processes and children both.
    if cgroup.join("cgroup.type").exists() {
        let leaf = cgroup.join(LEAF);
        fs::create_dir_all(&leaf).step(format_args!("make the cgroup {}", leaf.display()))?;
        // The later rounds catch processes that forked meanwhile. One that has exited cannot be
        // moved.
        for _ in 0..3 {
            for process in words(cgroup, "cgroup.procs")? {
                let _ = write(&leaf, "cgroup.procs", process);
            }
        }
    }
    enable_controllers(cgroup)?;
    Ok(cgroup.to_owned())
}

fn check_controllers(cgroup: &Path) -> Result<()> {
    let available = words(cgroup, "cgroup.controllers")?;
    match NEEDED.iter().find(|name| !available.iter().any(|have| have == *name)) {
        Some(name) => {
            Err(Error::fault(format!("the cgroup {} has no {name} controller", cgroup.display())))
        }
        None => Ok(()),
    }
}

pub(super) fn enable_controllers(cgroup: &Path) -> Result<()> {
    check_controllers(cgroup)?;
    let enabled = words(cgroup, "cgroup.subtree_control")?;
    let enable = |name: &str| {
        if enabled.iter().any(|have| have == name) {
            return Ok(());
        }
        write(cgroup, "cgroup.subtree_control", format_args!("+{name}"))
    };
    let _ = enable(WANTED);
    NEEDED.into_iter().try_for_each(enable)
}

pub(super) fn limit_memory(folder: &Path, bytes: u64, host_has_swap: bool) -> Result<()> {
    write(folder, "memory.max", bytes)?;
    write(folder, "memory.oom.group", 1)?;
    // A cgroup that may swap is not killed at `memory.max`: its pages move to the swap instead.
    if write_if_present(folder, "memory.swap.max", 0)? || !host_has_swap {
        return Ok(());
    }
    Err(Error::Unusable {
        cause: "this host has swap but no memory.swap.max, so no memory limit would hold"
            .to_owned(),
        remedy:
            "Boot with swapaccount=1, or run `swapoff -a`. SANDBOX=rootless counts swap itself."
                .to_owned(),
    })
}

fn words(cgroup: &Path, name: &str) -> Result<Vec<String>> {
    let path = cgroup.join(name);
    let text = fs::read_to_string(&path).step(format_args!("read {}", path.display()))?;
    Ok(text.split_whitespace().map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swap_that_cannot_be_limited_is_refused() {
        let cgroup = tempfile::tempdir().unwrap();
        let add_file = |name| fs::write(cgroup.path().join(name), "").unwrap();
        ["memory.max", "memory.oom.group"].into_iter().for_each(add_file);
        assert_eq!(limit_memory(cgroup.path(), 1, false), Ok(()));
        assert!(matches!(limit_memory(cgroup.path(), 1, true), Err(Error::Unusable { .. })));

        add_file("memory.swap.max");
        assert_eq!(limit_memory(cgroup.path(), 1, true), Ok(()));
        assert_eq!(words(cgroup.path(), "memory.swap.max").unwrap(), ["0"]);
    }
}
