//! What a server's processes hold and use, from `/proc`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::client::Server;

pub struct Processes {
    /// The processes that were named.
    main: Vec<PathBuf>,
    /// The named processes and their descendants.
    all: Vec<PathBuf>,
}

/// The nanoseconds that each thread has run.
pub struct CpuTimes(HashMap<PathBuf, u64>);

impl Processes {
    pub fn of(server: &Server) -> Result<Self> {
        Self::named(server, &server.pids)
    }

    /// The processes of the server, and those of its database and its queue.
    pub fn with_services(server: &Server) -> Result<Self> {
        Self::named(server, &[&server.pids[..], &server.service_pids].concat())
    }

    fn named(server: &Server, pids: &[u32]) -> Result<Self> {
        let main: Vec<_> = pids.iter().map(|pid| folder(&pid.to_string())).collect();
        ensure!(!server.pids.is_empty(), "this row needs a --pid for {}", server.name);
        ensure!(main.iter().all(|it| it.exists()), "a process of {} is gone", server.name);
        let parent_of = |it: &Path| folder(&field(&it.join("status"), "PPid").to_string());
        let numbered = entries(Path::new("/proc")).filter(|entry| !entry.is_symlink());
        let parents: Vec<_> = numbered.map(|process| (parent_of(&process), process)).collect();
        let (mut all, mut unvisited) = (Vec::new(), main.clone());
        while let Some(process) = unvisited.pop() {
            let children = parents.iter().filter(|(parent, _)| *parent == process);
            unvisited.extend(children.map(|(_, child)| child.clone()));
            all.push(process);
        }
        Ok(Self { main, all })
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The resident memory of the named processes, in megabytes.
    pub fn resident(&self) -> f64 {
        megabytes(&self.main, "status", "VmRSS")
    }

    /// The memory of all the processes in megabytes, with a page that several share counted once.
    pub fn proportional(&self) -> f64 {
        megabytes(&self.all, "smaps_rollup", "Pss")
    }

    pub fn descriptors(&self) -> usize {
        self.main.iter().flat_map(|process| entries(&process.join("fd"))).count()
    }

    /// The bytes that the kernel has to write to a disk for all the processes, and for the children
    /// that they have waited for. It counts a whole page each time that a clean one is changed.
    pub fn bytes_written(&self) -> Result<u64> {
        for counts in self.main.iter().map(|process| process.join("io")) {
            fs::read(&counts).with_context(|| format!("cannot read {}", counts.display()))?;
        }
        Ok(self.all.iter().map(|process| field(&process.join("io"), "write_bytes")).sum())
    }

    pub fn cpu_times(&self) -> CpuTimes {
        let threads = self.all.iter().flat_map(|process| entries(&process.join("task")));
        let time = |thread: PathBuf| {
            let statistics = fs::read_to_string(thread.join("schedstat")).ok()?;
            Some((thread, statistics.split(' ').next()?.parse().ok()?))
        };
        CpuTimes(threads.filter_map(time).collect())
    }
}

impl CpuTimes {
    pub fn since(&self, earlier: &Self) -> Duration {
        let used =
            |(thread, now): (_, &u64)| now.saturating_sub(*earlier.0.get(thread).unwrap_or(&0));
        Duration::from_nanos(self.0.iter().map(used).sum())
    }
}

fn folder(pid: &str) -> PathBuf {
    Path::new("/proc").join(pid)
}

/// Lists a folder of `/proc`. A process may end at any moment, and then has no entries.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn field(file: &Path, name: &str) -> u64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value.and_then(|value| value.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}

fn megabytes(processes: &[PathBuf], file: &str, name: &str) -> f64 {
    processes.iter().map(|process| field(&process.join(file), name)).sum::<u64>() as f64 / 1024.0
}
