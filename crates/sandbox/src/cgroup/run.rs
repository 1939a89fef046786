//! One run's cgroups.
//!
//! On v1, the hierarchies other than memory's only count processes and time. An empty cgroup there
//! holds nothing of its last run, so its slot uses it again: making one costs as much as a small
//! run.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{CgroupFiles, Cgroups, Layout, Version, open, open_if_present, remove, v1, v2, write};
use crate::Limits;
use crate::error::{Result, Step};

#[derive(Debug)]
pub struct SlotCgroups {
    all: Arc<Cgroups>,
    /// The names of empty cgroups in the counting hierarchies.
    spare_counters: Mutex<Vec<u64>>,
}

impl SlotCgroups {
    pub fn new(all: &Arc<Cgroups>) -> Arc<Self> {
        Arc::new(Self { all: Arc::clone(all), spare_counters: Mutex::default() })
    }

    pub fn create_run(self: &Arc<Self>) -> Result<RunCgroup> {
        let number = self.all.runs.fetch_add(1, Ordering::Relaxed);
        let counters = self.spare_counters().pop().unwrap_or(number);
        let mut run = RunCgroup { owner: self.clone(), folders: Vec::new(), counters };
        for (index, locked) in self.all.own_folders.iter().enumerate() {
            let name = if index == self.all.layout.memory { number } else { counters };
            let folder = locked.path().join(name.to_string());
            if name == number {
                fs::create_dir(&folder)
                    .step(format_args!("make the cgroup {}", folder.display()))?;
            }
            run.folders.push(folder);
        }
        Ok(run)
    }

    fn spare_counters(&self) -> MutexGuard<'_, Vec<u64>> {
        self.spare_counters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for SlotCgroups {
    fn drop(&mut self) {
        for name in self.spare_counters().iter().map(u64::to_string) {
            self.all.own_folders.iter().for_each(|locked| _ = remove(&locked.path().join(&name)));
        }
    }
}

#[derive(Debug)]
pub struct RunCgroup {
    owner: Arc<SlotCgroups>,
    folders: Vec<PathBuf>,
    counters: u64,
}

impl RunCgroup {
    pub fn open_files(&self) -> Result<(CgroupFiles, Vec<OwnedFd>)> {
        let Layout { version, memory, cpu_time, .. } = self.owner.all.layout;
        // Joining by thread spares v1 a wait of about 10 ms for the kernel's global lock.
        let ([join, cpu, oom, usage], peaks): (_, &[&str]) = match version {
            Version::V1 => (
                ["tasks", "cpuacct.usage", "memory.oom_control", "memory.usage_in_bytes"],
                &["memory.memsw.max_usage_in_bytes", "memory.max_usage_in_bytes"],
            ),
            Version::V2 => {
                (["cgroup.procs", "cpu.stat", "memory.events", "memory.current"], &["memory.peak"])
            }
        };
        let mut files = Vec::new();
        for folder in &self.folders {
            files.push(open(folder, join, true)?);
        }
        files.push(open(&self.folders[cpu_time], cpu, false)?);
        for name in [oom, usage, "memory.stat"] {
            files.push(open(&self.folders[memory], name, false)?);
        }
        let peak = |name: &&str| open_if_present(&self.folders[memory], name, false).transpose();
        let peak = peaks.iter().find_map(peak).transpose()?;
        let has_peak = peak.is_some();
        files.extend(peak);
        let cgroup_files = CgroupFiles { version, join_file_count: self.folders.len(), has_peak };
        Ok((cgroup_files, files.into_iter().map(OwnedFd::from).collect()))
    }

    pub fn limit(&self, limits: &Limits) -> Result<()> {
        let Layout { version, memory, pids, .. } = self.owner.all.layout;
        // The kernel refuses a number above its largest process id.
        write(&self.folders[pids], "pids.max", limits.processes.min(1 << 22))?;
        match version {
            Version::V1 => v1::limit_memory(&self.folders[memory], limits.memory),
            Version::V2 => {
                // Swap can be turned on at any time, so each run asks.
                let host_has_swap = rustix::system::sysinfo().totalswap > 0;
                v2::limit_memory(&self.folders[memory], limits.memory, host_has_swap)
            }
        }
    }
}

impl Drop for RunCgroup {
    fn drop(&mut self) {
        let Layout { memory, pids, .. } = self.owner.all.layout;
        // A dead process counts until it is collected, though its cgroups can be removed by then.
        let is_empty =
            || fs::read(self.folders[pids].join("pids.current")).is_ok_and(|it| it == b"0\n");
        let has_counters = self.folders.len() == self.owner.all.own_folders.len() && pids != memory;
        if has_counters && remove(&self.folders[memory]) && is_empty() {
            self.owner.spare_counters().push(self.counters);
        } else {
            self.folders.iter().for_each(|folder| _ = remove(folder));
        }
    }
}
