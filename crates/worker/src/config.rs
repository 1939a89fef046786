use std::path::PathBuf;
use std::time::Duration;

use gavel_core::{Kilobytes, Submission};
use gavel_languages::install::Spec;

use crate::Secret;

#[derive(Clone, Debug)]
pub struct Config {
    /// How many jobs run at once. The judge must have as many slots.
    pub slots: usize,
    /// How many live runs go on beside those.
    pub live_runs: usize,
    /// How long a job stays with a worker that has gone silent. Heartbeats, the sweep and the
    /// takeover of callbacks are timed by it too.
    pub lease: Duration,
    /// How long a dead worker's languages stay listed, and a job waits for an unlisted one.
    pub language_patience: Duration,
    /// How long finished submissions are kept. `None` is for ever.
    pub retention: Option<Duration>,
    /// Toolchains to install at start-up, unless they are there.
    pub install: Vec<Spec>,
    /// Whether a language that a job waits for is installed.
    pub install_on_first_use: bool,
    pub callbacks: CallbackConfig,
    /// Where stored problems' data is cached. No sandbox may be able to read it.
    pub cache_dir: PathBuf,
    pub cache_size: Kilobytes,
}

#[derive(Clone, Debug)]
pub struct CallbackConfig {
    pub max_tries: u32,
    /// For one try, its redirects included.
    pub timeout: Duration,
    /// Signs each callback.
    pub secret: Option<Secret>,
    /// Makes the JSON body. The submission has its output loaded, but not its input.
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

    /// How often leases are renewed and the sweep runs.
    pub(crate) fn beat(&self) -> Duration {
        self.lease / 5
    }
}
