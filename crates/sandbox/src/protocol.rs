//! What the caller, the slot, the init and the program process tell each other, in order.
//!
//! Every answer is a `Result`. Hanging up on an init ends its run.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::cgroup::CgroupFiles;
use crate::{Collect, Exit, Level, Limit, Limits};

/// `pasta` passes DNS queries for this address on to the host's resolver.
pub const RESOLVER: Ipv4Addr = Ipv4Addr::new(169, 254, 78, 1);

/// The host user ids of one slot. Each is also a group id.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ids {
    pub program: u32,
    /// Where there is no pid namespace, this id keeps the init out of the program's reach.
    pub guard: u32,
}

/// The caller sends this to the slot, once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub level: Level,
    /// These are absent when the caller has no right to other user ids.
    pub ids: Option<Ids>,
    /// Everything that a command may name in its `toolchain`.
    pub toolchains: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
    /// Holds the box and the temporary folder, as runs see them.
    pub scratch: PathBuf,
    /// Whether each program gets a user namespace of its own, which makes `RLIMIT_NPROC` exact.
    pub nest_user_namespace: bool,
}

/// What the caller asks of a slot, or of a keeper. The new process's end of a channel comes first
/// among the descriptors.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Forks the init of a run.
    Prepare(Prepare),
    /// Forks the keeper of a template, with its standard input and its files.
    Keep(Start),
}

/// The cgroup's files follow this.
#[derive(Debug, Serialize, Deserialize)]
pub struct Prepare {
    pub cgroup: Option<CgroupFiles>,
    pub network: bool,
    /// A runtime to start at once, which waits for its job. Its standard input and its files come last.
    pub runtime: Option<Start>,
}

/// The init sends this to the caller with the output and error pipes. For a run with a network, its
/// user and network namespaces follow.
#[derive(Debug, Serialize, Deserialize)]
pub struct Ready;

/// The caller sends this to the init with the program's streams, a live run's channel, and then the
/// bundles.
#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub argv: Vec<OsString>,
    pub env: Vec<OsString>,
    pub toolchain: Vec<PathBuf>,
    /// Whether a standard output follows standard input among the streams.
    pub has_stdout: bool,
    /// Whether the two side pipes follow those.
    pub has_side_pipes: bool,
    pub stderr_to_stdout: bool,
    pub is_live: bool,
    pub sample_every: Option<Duration>,
    pub limits: Limits,
    pub keep_box: Option<u64>,
    pub collect: Option<Collect>,
}

/// The init sends this to the caller, with a bundle if any files were kept.
#[derive(Debug, Serialize, Deserialize)]
pub struct Finished {
    pub exit: Exit,
    pub exceeded: Option<Limit>,
    pub cpu_time: Duration,
    pub wall_time: Duration,
    pub memory: u64,
    pub largest_process: u64,
    pub waits: u64,
    pub held_up: Duration,
}
