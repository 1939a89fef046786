//! Reads a run's processes from `/proc`. They come and go, so one that is missing is no error.

use std::fs;
use std::time::Duration;

use crate::error::{Result, Step};

/// A tick is the same on every supported architecture. Asking would need a file that an init cannot
/// read.
const TICK_MILLISECONDS: u64 = 10;

pub struct Process {
    pub pid: i32,
    threads: Vec<i32>,
}

/// Resident bytes by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Heap, stack, swapped pages and page tables. Pages shared after a fork count in each.
    pub private: u64,
    /// Shared mappings, and mapped files of a tmpfs.
    pub shared: u64,
    /// Programs and libraries.
    pub files: u64,
}

/// Fails where a look could miss a process, so that no limit would hold.
pub fn check_all_are_visible() -> Result<()> {
    fs::read("/proc/thread-self/children").step("list children in /proc")?;
    // With `hidepid`, a program could hide just as the first process is hidden from this one.
    fs::read("/proc/1/stat").step("see other users' processes in /proc").map(drop)
}

/// Every descendant of this process, parents before their children.
pub fn descendants() -> Vec<Process> {
    let mut found = vec![Process::read(rustix::process::getpid().as_raw_pid())];
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        for child in parent.children() {
            // An orphan is met twice if it changes parents during the walk.
            if found.iter().all(|known| known.pid != child) {
                found.push(Process::read(child));
            }
        }
        next += 1;
    }
    found.split_off(1)
}

/// What a process has used, with the children it has waited for.
pub fn cpu_time(pid: i32) -> Duration {
    let ticks = read_stat(pid).map_or(0, |stat| stat_fields(&stat, 14).take(4).sum());
    Duration::from_millis(ticks * TICK_MILLISECONDS)
}

/// When a process started, in ticks. This tells it from an earlier one with the same id.
pub fn start_time(pid: i32) -> Option<u64> {
    stat_fields(&read_stat(pid)?, 22).next()
}

fn read_stat(pid: i32) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?).into_owned())
}

impl Process {
    fn read(pid: i32) -> Self {
        let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        Self {
            pid,
            threads: tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect(),
        }
    }

    /// The file `name` of each thread. A process names itself, so the text may not be UTF-8.
    fn of_threads(&self, name: &str) -> impl Iterator<Item = String> {
        let read = move |thread| fs::read(format!("/proc/{}/task/{thread}/{name}", self.pid)).ok();
        self.threads
            .iter()
            .filter_map(read)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    fn children(&self) -> Vec<i32> {
        let lists: Vec<_> = self.of_threads("children").collect();
        lists
            .iter()
            .flat_map(|list| list.split_whitespace())
            .filter_map(|pid| pid.parse().ok())
            .collect()
    }

    /// Reads any live thread's figures: once the first thread has exited, the process's own file
    /// shows none.
    pub fn memory(&self) -> Memory {
        // Threads may hand over to new ones faster than one listing can catch.
        const LISTINGS: usize = 8;
        let of = |process: &Self| process.of_threads("status").find_map(|status| memory(&status));
        let listed_again = std::iter::repeat_with(|| Self::read(self.pid)).take(LISTINGS);
        let mut with_other_threads = listed_again.take_while(|process| process.threads.len() > 1);
        of(self).or_else(|| with_other_threads.find_map(|process| of(&process))).unwrap_or_default()
    }

    /// Its private and shared memory with each page divided among those who map it. This is slow,
    /// and gives `None` where the process is closed to inspection.
    pub fn proportional_memory(&self) -> Option<Memory> {
        self.of_threads("smaps_rollup").find_map(|text| {
            let private = bytes(&text, "Pss_Anon:")? + bytes(&text, "SwapPss:")?;
            let tables = self.of_threads("status").find_map(|status| bytes(&status, "VmPTE:"))?;
            Some(Memory {
                private: private + tables,
                shared: bytes(&text, "Pss_Shmem:")?,
                files: 0,
            })
        })
    }

    /// For each thread, its time on a core and its time waiting for one.
    pub fn scheduling(&self) -> impl Iterator<Item = (Duration, Duration)> {
        self.of_threads("schedstat").filter_map(|text| schedstat_times(&text))
    }
}

/// The time of a process's first thread on a core, and its time waiting for one.
pub fn scheduling(pid: i32) -> Option<(Duration, Duration)> {
    schedstat_times(&fs::read_to_string(format!("/proc/{pid}/schedstat")).ok()?)
}

fn schedstat_times(text: &str) -> Option<(Duration, Duration)> {
    let mut times = text.split(' ').map(|word| word.parse().ok().map(Duration::from_nanos));
    Some((times.next()??, times.next()??))
}

/// The numbers from field `first` on, as proc_pid_stat(5) counts them.
fn stat_fields(stat: &str, first: usize) -> impl Iterator<Item = u64> {
    // The second field is the name in brackets, which may hold anything.
    let fields = stat.rsplit_once(')').map_or("", |(_, fields)| fields);
    fields.split_whitespace().skip(first - 3).map_while(|field| field.parse().ok())
}

fn memory(status: &str) -> Option<Memory> {
    let field = |label| bytes(status, label);
    Some(Memory {
        private: field("RssAnon:")? + field("VmSwap:")? + field("VmPTE:")?,
        shared: field("RssShmem:")?,
        files: field("RssFile:")?,
    })
}

fn bytes(text: &str, label: &str) -> Option<u64> {
    let kilobytes = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(kilobytes.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_cannot_forge_its_time_through_its_name() {
        let stat = "2 (a) R 0 0 0 0) R 1 2 2 0 -1 0 9 9 9 9 100 20 3 4 20 0 1";
        assert_eq!(stat_fields(stat, 14).take(4).sum::<u64>(), 127);
    }

    #[test]
    fn memory_is_read_by_kind_and_a_dead_thread_has_none() {
        let status = "Name:\tRssAnon: 0 kB\nRssAnon:\t 8 kB\nRssFile:\t 4 kB\nRssShmem:\t 2 kB\nVmPTE:\t 1 kB\nVmSwap:\t 0 kB\n";
        assert_eq!(memory(status), Some(Memory { private: 9216, shared: 2048, files: 4096 }));
        assert_eq!(memory("Name:\tmain\nState:\tZ (zombie)\n"), None);
    }
}
