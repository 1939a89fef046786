//! The CPU time of every process that a run with no cgroup has had.

use std::collections::HashMap;
use std::time::Duration;

use super::processes;
use crate::sys;

#[derive(Default)]
pub struct CpuLedger {
    /// For each process id, when its latest holder started and what that has used by itself.
    last_seen: HashMap<i32, (u64, Duration)>,
    total: Duration,
}

impl CpuLedger {
    /// Adds what a process, alive or not yet collected, has used since it was last recorded.
    pub fn record(&mut self, pid: i32) {
        let Some(used) = sys::process_cpu_time(pid) else { return };
        let Some(started) = processes::start_time(pid) else { return };
        let counted = match self.last_seen.insert(pid, (started, used)) {
            Some((known_start, counted)) if known_start == started => counted,
            _ => Duration::ZERO,
        };
        self.total += used.saturating_sub(counted);
    }

    pub fn total(&self) -> Duration {
        self.total
    }
}
