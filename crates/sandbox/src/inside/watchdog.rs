//! Measures a run that has no cgroup, by looking at its processes and files again and again.

use std::time::Duration;

use super::cpu_ledger::CpuLedger;
use super::processes::{self, Memory, Process};
use super::scratch::Scratch;
use crate::error::Result;

/// A program can touch about 20 MB per core in this time.
pub const INTERVAL: Duration = Duration::from_millis(10);

pub struct Watchdog<'a> {
    scratch: &'a Scratch,
    pub cpu: CpuLedger,
    /// Whether the init traces the run, so that the ledger misses no process.
    is_traced: bool,
    /// What the files put there before the run take.
    placed_bytes: u64,
    last_total: u64,
    peak: u64,
    /// The most that one process had of programs and libraries in memory, once any was seen.
    most_file_pages: Option<u64>,
    /// Whether the run has kept its files from being counted.
    out_of_count: bool,
}

impl<'a> Watchdog<'a> {
    pub fn new(scratch: &'a Scratch, is_traced: bool) -> Result<Self> {
        processes::check_all_are_visible()?;
        let placed_bytes = scratch.bytes_used()?.unwrap_or(0);
        Ok(Self {
            scratch,
            cpu: CpuLedger::default(),
            is_traced,
            placed_bytes,
            last_total: 0,
            peak: 0,
            most_file_pages: None,
            out_of_count: false,
        })
    }

    /// Updates the memory figures and gives the run's CPU time. `collected` is the time of the
    /// processes that the init has waited for.
    pub fn look(&mut self, collected: Duration, memory_limit: u64) -> Result<Duration> {
        let processes = processes::descendants();
        processes.iter().for_each(|process| self.cpu.record(process.pid));
        let mut cpu_time = self.cpu.total();
        if !self.is_traced {
            // The ledger misses what a process used after the last look, which a parent's wait
            // adds.
            let alive = processes.iter().map(|process| processes::cpu_time(process.pid));
            cpu_time = cpu_time.max(collected + alive.sum::<Duration>());
        }
        let used = self.scratch.bytes_used()?;
        self.out_of_count |= used.is_none();
        let files = used.unwrap_or(0).saturating_sub(self.placed_bytes);

        let each: Vec<Memory> = processes.iter().map(Process::memory).collect();
        self.most_file_pages =
            self.most_file_pages.max(each.iter().map(|memory| memory.files).max());
        let largest = each.iter().map(|memory| total(&[*memory], files)).max().unwrap_or(files);
        let mut sum = total(&each, files);
        if each.len() > 1 && sum > memory_limit {
            // Each process is read afresh, since a child that has ended meanwhile no longer holds
            // anything.
            let exact = |process: &Process| {
                process.proportional_memory().unwrap_or_else(|| process.memory())
            };
            sum = total(&processes.iter().map(exact).collect::<Vec<_>>(), files);
        }
        // Between `vfork` and `execve` a child shows its parent's memory, so a sum counts only
        // once it has been seen twice.
        self.peak = self.peak.max(largest).max(sum.min(self.last_total));
        self.last_total = sum;
        Ok(cpu_time)
    }

    /// Counts the files left, and a peak that fell between two looks. Every process must be dead.
    pub fn finish(&mut self, largest_resident: u64, memory_limit: u64) -> Result<()> {
        // Libraries that were loaded after the last look must not decide a verdict.
        const UNSEEN_FILE_PAGES: u64 = 8 << 20;
        self.look(Duration::ZERO, memory_limit)?;
        let estimate = largest_resident.saturating_sub(self.most_file_pages.unwrap_or(0));
        let certain = estimate > memory_limit.saturating_add(UNSEEN_FILE_PAGES);
        self.peak = self.peak.max(if certain { estimate } else { estimate.min(memory_limit) });
        Ok(())
    }

    pub fn peak_memory(&self) -> u64 {
        self.peak
    }

    pub fn out_of_memory(&self, limit: u64) -> bool {
        self.peak > limit || self.out_of_count
    }
}

/// A mapped scratch file shows both as shared memory and as a file, and is counted once.
pub fn total(processes: &[Memory], file_bytes: u64) -> u64 {
    let private: u64 = processes.iter().map(|memory| memory.private).sum();
    let shared: u64 = processes.iter().map(|memory| memory.shared).sum();
    private + shared.max(file_bytes)
}
