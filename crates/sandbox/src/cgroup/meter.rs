//! A run's cgroup as seen from inside, through the descriptors that the caller opened.

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use super::{CgroupFiles, Version};
use crate::channel::Attached;
use crate::error::{Error, Result, Step};

impl CgroupFiles {
    pub fn receive(self, attached: &mut Attached) -> Result<(JoinFiles, Meter)> {
        let mut next = || attached.take().map(File::from);
        let join_files =
            JoinFiles((0..self.join_file_count).map(|_| next()).collect::<Result<_>>()?);
        let (cpu, oom, usage, statistics) = (next()?, next()?, next()?, next()?);
        let peak = self.has_peak.then(next).transpose()?;
        Ok((join_files, Meter { version: self.version, cpu, oom, usage, statistics, peak }))
    }
}

pub struct JoinFiles(Vec<File>);

impl JoinFiles {
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.0.iter().map(AsFd::as_fd)
    }

    /// The kernel checks the rights of whoever opened the files: on v2 since 5.16, and in older
    /// kernels with the fix for CVE-2021-4197.
    pub fn join(self) -> Result<()> {
        self.0
            .into_iter()
            .try_for_each(|mut file| file.write_all(b"0").step("join the run's cgroup"))
    }
}

pub struct Meter {
    version: Version,
    cpu: File,
    oom: File,
    usage: File,
    statistics: File,
    peak: Option<File>,
}

impl Meter {
    pub fn cpu_time(&self) -> Result<Duration> {
        Ok(match self.version {
            Version::V1 => Duration::from_nanos(number(&self.cpu, "")?),
            Version::V2 => Duration::from_micros(number(&self.cpu, "usage_usec ")?),
        })
    }

    pub fn peak_memory(&self) -> Result<Option<u64>> {
        self.peak.as_ref().map(|peak| number(peak, "")).transpose()
    }

    /// What the run holds now, in the kernel too, without the file caches that can be dropped.
    pub fn held_memory(&self) -> Result<u64> {
        let files = match self.version {
            Version::V1 => "cache ",
            Version::V2 => "file ",
        };
        // The lists of file pages would not do, since `MADV_FREE` moves a program's own pages there.
        let cached = || -> Result<u64> {
            let [of_files, shared] = numbers(&self.statistics, [files, "shmem "])?;
            Ok(of_files.saturating_sub(shared))
        };
        // The caches may grow or shrink between the readings, which must not count against the run.
        let (before, usage) = (cached()?, number(&self.usage, "")?);
        Ok(usage.saturating_sub(before.max(cached()?)))
    }

    /// Whether the run was killed for passing `limit`. A kill because the host ran short is
    /// counted in the same file, and is an error: it is not the program's doing.
    pub fn out_of_memory(&self, limit: u64) -> Result<bool> {
        // The kernel charges in batches, so a peak can stop a little short of the limit.
        const SLACK: u64 = 2 << 20;
        if number(&self.oom, "oom_kill ")? == 0 {
            return Ok(false);
        }
        let reached_its_limit = match self.version {
            Version::V1 => self.peak_memory()?.is_none_or(|peak| peak + SLACK >= limit),
            Version::V2 => number(&self.oom, "oom ")? > 0,
        };
        reached_its_limit
            .then_some(true)
            .ok_or_else(|| Error::fault("the host ran out of memory and killed the program"))
    }
}

/// The number after `label` on the line that starts with it.
fn number(file: &File, label: &str) -> Result<u64> {
    numbers(file, [label]).map(|[number]| number)
}

/// The [`number`] for each label, all from one reading of the file.
fn numbers<const N: usize>(file: &File, labels: [&str; N]) -> Result<[u64; N]> {
    let mut buffer = [0; 4096];
    let length = file.read_at(&mut buffer, 0).step("read the run's cgroup")?;
    let text = String::from_utf8_lossy(&buffer[..length]);
    let mut numbers = [0; N];
    for (number, label) in numbers.iter_mut().zip(labels) {
        let found = text.lines().find_map(|line| line.strip_prefix(label)?.parse().ok());
        *number = found.ok_or_else(|| {
            Error::fault(format!("the run's cgroup reports no {label:?} in {text:?}"))
        })?;
    }
    Ok(numbers)
}
