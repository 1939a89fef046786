use std::path::PathBuf;
use std::time::Duration;

use gavel_core::{Kilobytes, Submission};
use gavel_languages::install::Target;

use crate::room;
use crate::signature::Secret;

#[derive(Clone, Debug)]
pub struct Config {
    /// The number of slots that the judge has.
    pub slots: usize,
    /// The number of live runs that go on beside those jobs.
    pub live_runs: usize,
    /// A job stays this long with a worker that has gone silent. Heartbeats, the sweep and the
    /// takeover of callbacks are timed by it too.
    pub lease: Duration,
    /// A dead worker's languages stay listed this long, and a job waits as long for an unlisted one.
    pub language_patience: Duration,
    /// Finished submissions are kept this long, or for ever if it is `None`, unless their tenant has
    /// a retention of its own.
    pub retention: Option<Duration>,
    /// These toolchains are installed at start-up, unless they are there.
    pub install: Vec<Target>,
    /// Whether a language that a job waits for is installed.
    pub install_on_first_use: bool,
    pub callbacks: CallbackConfig,
    /// The folder in which stored problems' data is cached. No sandbox may be able to read it.
    pub cache_dir: PathBuf,
    pub cache_size: Kilobytes,
}

#[derive(Clone, Debug)]
pub struct CallbackConfig {
    pub max_tries: u32,
    /// The time limit of one try, its redirects included.
    pub timeout: Duration,
    /// The key with which the default tenant's callbacks are signed, until it has one of its own.
    pub secret: Option<Secret>,
    /// This function makes the JSON body. The submission has its output loaded, but not its input.
    pub render: fn(&Submission) -> Vec<u8>,
}

impl Config {
    pub fn new(slots: usize, cache_dir: PathBuf, render: fn(&Submission) -> Vec<u8>) -> Self {
        let timeout = Duration::from_secs(5);
        Self {
            slots,
            live_runs: (2 * slots).max(4),
            lease: Duration::from_secs(15),
            language_patience: Duration::from_secs(60 * 60),
            retention: None,
            install: Vec::new(),
            install_on_first_use: false,
            callbacks: CallbackConfig { max_tries: 12, timeout, secret: None, render },
            cache_dir,
            cache_size: Kilobytes(4 * 1024 * 1024),
        }
    }

    /// The most jobs that the worker can hold at once.
    pub fn most_jobs(&self) -> usize {
        self.slots * room::JOBS_PER_SLOT + self.live_runs
    }

    /// Leases are renewed, and the sweep runs, once in this time.
    pub(crate) fn heartbeat_interval(&self) -> Duration {
        self.lease / 5
    }
}
