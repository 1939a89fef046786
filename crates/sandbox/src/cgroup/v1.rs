//! cgroup v1 and hybrid hosts: a hierarchy for each controller, or for a few together.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cgroups_rs::fs::cgroup::get_cgroups_relative_paths;
use cgroups_rs::fs::hierarchies::{Mountinfo, mountinfo_self};

use super::{Layout, Version, write, write_if_present};
use crate::error::{Error, Result, Step};

pub(super) fn layout() -> Result<Layout> {
    let own = get_cgroups_relative_paths().step("read /proc/self/cgroup")?;
    layout_of(&mountinfo_self(), &own)
}

fn layout_of(mounts: &[Mountinfo], own: &HashMap<String, String>) -> Result<Layout> {
    let mut parents: Vec<PathBuf> = Vec::new();
    let mut place = |controller: &str| {
        let folder = mounts
            .iter()
            .filter(|mount| mount.super_opts.iter().any(|option| option == controller))
            .find_map(|mount| {
                // In a container the mount's root may be the process's own cgroup.
                let below = Path::new(own.get(controller)?).strip_prefix(&mount.mount_root).ok()?;
                Some(mount.mount_point.join(below))
            })
            .ok_or_else(|| Error::fault(format!("no {controller} cgroup is mounted")))?;
        Ok(parents.iter().position(|known| *known == folder).unwrap_or_else(|| {
            parents.push(folder);
            parents.len() - 1
        }))
    };
    let (memory, pids, cpu_time) = (place("memory")?, place("pids")?, place("cpuacct")?);
    // Where there is one, it gives runs equal shares of the cores, however many threads they have.
    let _ = place("cpu");
    Ok(Layout { version: Version::V1, parents, memory, pids, cpu_time })
}

pub(super) fn limit_memory(folder: &Path, bytes: u64) -> Result<()> {
    write(folder, "memory.limit_in_bytes", bytes)?;
    if !write_if_present(folder, "memory.memsw.limit_in_bytes", bytes)? {
        // At 0 the kernel swaps nothing to keep a cgroup within its limit, and kills instead.
        write(folder, "memory.swappiness", 0)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mount(controllers: &str, root: &str) -> Mountinfo {
        Mountinfo {
            mount_root: root.into(),
            mount_point: Path::new("/cg").join(controllers),
            fs_type: ("cgroup".into(), None),
            super_opts: controllers.split(',').map(String::from).collect(),
        }
    }

    fn own(path: &str) -> HashMap<String, String> {
        ["memory", "pids", "cpu", "cpuacct"].map(|name| (name.into(), path.into())).into()
    }

    #[test]
    fn controllers_mounted_together_share_a_folder_beneath_the_own_cgroup() {
        let mounts = [mount("memory", "/"), mount("pids", "/docker/1"), mount("cpu,cpuacct", "/")];
        let layout = layout_of(&mounts, &own("/docker/1")).unwrap();
        let expected = ["/cg/memory/docker/1", "/cg/pids", "/cg/cpu,cpuacct/docker/1"];
        assert_eq!(layout.parents, expected.map(PathBuf::from));
    }

    #[test]
    fn a_missing_controller_is_named() {
        let error = layout_of(&[mount("memory", "/")], &own("/")).unwrap_err();
        assert_eq!(error.to_string(), "no pids cgroup is mounted");
    }
}
