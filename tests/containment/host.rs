//! What the host shows of a Gavel: its processes, cgroups and scratch folders.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};

/// A word that is in no other process's command line.
pub fn marker() -> String {
    format!("marker{:016x}", fastrand::u64(..))
}

fn processes() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn read(pid: u32, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default())
        .into_owned()
}

pub fn processes_marked(marker: &str) -> Vec<u32> {
    processes().filter(|&pid| read(pid, "cmdline").contains(marker)).collect()
}

/// The process and all beneath it.
pub fn family(pid: u32) -> Vec<u32> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> = tasks
        .map(|task| fs::read_to_string(task.path().join("children")).unwrap_or_default())
        .collect();
    let children = lists.iter().flat_map(|list| list.split_whitespace());
    [pid].into_iter().chain(children.flat_map(|child| family(child.parse().unwrap()))).collect()
}

/// False for a dead process too, which is for the host's init to collect.
pub fn is_alive(pid: u32) -> bool {
    !read(pid, "cmdline").is_empty()
}

pub fn stop(pid: u32) {
    send(pid, Signal::STOP);
}

pub fn kill(pid: u32) {
    send(pid, Signal::KILL);
}

fn send(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

pub fn descriptors(pid: u32) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count)
}

pub fn mounts(pid: u32) -> usize {
    read(pid, "mountinfo").lines().count()
}

/// The cgroups and scratch folders of the Gavel with this process id, and all in them.
pub fn folders_of(pid: u32) -> Vec<PathBuf> {
    let (mut found, name) = (Vec::new(), format!("gavel-runs-{pid}-"));
    collect(Path::new("/sys/fs/cgroup"), &name, usize::MAX, &mut found);
    collect(Path::new("/tmp"), &name, 1, &mut found);
    found
}

fn collect(folder: &Path, name: &str, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            continue;
        }
        if path.to_string_lossy().contains(name) {
            collect(&path, name, usize::MAX, found);
            found.push(path);
        } else if depth > 1 {
            collect(&path, name, depth - 1, found);
        }
    }
}
