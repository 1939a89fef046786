//! Shares the limit on open files between connections and the work that they ask for.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::settings::Settings;

/// For the database, Redis, uploads, logs and the metrics' connections.
const FOR_SERVICES: usize = 192;
/// Each thread that serves connections has an event loop of its own.
const FOR_EACH_CORE: usize = 8;
/// For a worker's 512 callbacks at once, its 128 cached builds, and its warm-ups and installs.
const FOR_A_WORKER: usize = 768;
/// For the pipes, channels and cgroups of a run, of its checker, and of the run that is prepared next.
const FOR_EACH_RUN: usize = 64;

/// Each waiting request holds a connection, and the usual soft limit is 1,024. Programs in
/// sandboxes have a limit of their own.
pub fn raise_limit() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// What is left for connections. Under a limit that is too low for both, they get a quarter.
pub fn for_connections(works: bool, settings: &Settings) -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u32::MAX.into()) as usize;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut reserved = FOR_SERVICES + FOR_EACH_CORE * cores;
    if works && settings.judge.slots > 0 {
        reserved +=
            FOR_A_WORKER + FOR_EACH_RUN * (settings.judge.slots + settings.worker.live_runs);
    }
    limit.saturating_sub(reserved).max(limit / 4)
}
