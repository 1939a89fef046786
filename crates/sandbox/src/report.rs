use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Began, Bundle};

/// What happened in a run. Every process of the run is dead by the time this exists.
#[derive(Clone, Debug)]
pub struct Report {
    pub began: Began,
    pub exit: Exit,
    /// The limit that the run broke. It may have exited by itself before it could be killed.
    pub exceeded: Option<Limit>,
    pub cpu_time: Duration,
    pub wall_time: Duration,
    /// The part of the wall time in which its main thread waited for a core that others had.
    pub held_up: Duration,
    /// The peak of the whole run, in bytes.
    pub memory: u64,
    /// The largest resident size of any one process, in bytes, shared libraries included.
    pub largest_process: u64,
    /// How often its threads gave up their core to wait for something, such as input.
    pub waits: u64,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The length of each turn that the two streams took, if
    /// [`Command::keep_order`](crate::Command::keep_order) asked. Standard output has the first,
    /// which may be empty.
    pub turns: Vec<usize>,
    /// The box, if [`Command::keep_box`](crate::Command::keep_box) asked for it and the program
    /// exited with 0 within its limits. Or the files that a [`Collect`](crate::Collect) names.
    pub kept: Option<Bundle>,
}

/// How the first process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// `execve` failed with this error number.
    NotStarted(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    CpuTime,
    WallTime,
    Memory,
    Stdout,
    Stderr,
    /// The program died of `SIGXFSZ`, or failed leaving a file it wrote at the size limit.
    FileSize,
}
