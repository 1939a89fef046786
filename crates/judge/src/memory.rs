//! Finds how much memory this process's runs may share.

use std::fs;
use std::path::Path;

use gavel_core::Kilobytes;
use gavel_languages::host_memory;

/// The least that is left for the worker itself, its caches and its warm-ups, unless that is over half.
const RESERVE: Kilobytes = Kilobytes(512 * 1024);

/// The memory of this process's cgroup or else of the host, less a reserve.
pub(crate) fn for_runs() -> Kilobytes {
    let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = lowest_limit(&own, Path::new("/sys/fs/cgroup"));
    without_reserve(limit.map_or(host_memory(), |limit| limit.min(host_memory())))
}

fn without_reserve(Kilobytes(all): Kilobytes) -> Kilobytes {
    Kilobytes(all - (all / 8).max(RESERVE.0).min(all / 2))
}

/// The lowest limit of the cgroups that `own` lists, and of those above them. In a container, the
/// root of the mount is the container's cgroup, whatever path the kernel gives for it.
fn lowest_limit(own: &str, mounts: &Path) -> Option<Kilobytes> {
    let hierarchies = own.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
        match controllers {
            "" => Some((mounts.to_owned(), path, "memory.max")),
            "memory" => Some((mounts.join("memory"), path, "memory.limit_in_bytes")),
            _ => None,
        }
    });
    let files = hierarchies.flat_map(|(root, path, file)| {
        Path::new(path).ancestors().map(move |cgroup| root.join(cgroup).join(file))
    });
    let limits = files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok());
    limits.min().map(Kilobytes::from_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_to_the_root_counts() {
        let mounts = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("pod/memory.max", "2147483648\n"),
            ("pod/worker/memory.max", "max\n"),
            ("other/memory.max", "1024\n"),
            ("memory/memory.limit_in_bytes", "1073741824\n"),
        ] {
            let path = mounts.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        let limit = |own| lowest_limit(own, mounts.path());
        assert_eq!(limit("0::/pod/worker\n"), Some(Kilobytes(2 << 20)));
        assert_eq!(limit("5:cpu:/other\n4:memory:/docker/1f\n0::/\n"), Some(Kilobytes(1 << 20)));
        assert_eq!(limit("0::/\n"), None);
    }

    #[test]
    fn a_reserve_is_left_for_the_worker() {
        let megabytes = |all: u64| without_reserve(Kilobytes(all << 10)).0 >> 10;
        assert_eq!([512, 2048, 16_384].map(megabytes), [256, 1536, 14_336]);
    }
}
