//! The caller's side: chooses a level, and hands out slots.

mod features;
mod ids;
mod process;
mod slot;
mod streams;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub use self::features::Features;
pub(crate) use self::process::start_self;
pub use self::slot::Slot;
use crate::cgroup::Cgroups;
use crate::claim::Claim;
use crate::error::{Error, Result};
use crate::{Cancel, Command, Config, Exit, Level, Limits, network, tree};

/// A way to isolate runs that is known to work on this host. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Sandbox(Arc<Host>);

#[derive(Debug)]
struct Host {
    level: Level,
    config: Config,
    features: Features,
    cgroups: Option<Arc<Cgroups>>,
    /// Holds the slots' private folders where there is no mount namespace.
    scratch: Option<Claim>,
    why_not_cgroup: Option<Error>,
}

impl Sandbox {
    /// Checks the host and runs one trial command. Clears what dead workers left behind.
    ///
    /// On cgroup v2 this may move the process to another cgroup, so call it before starting any
    /// child process.
    pub fn open(config: Config) -> Result<Self> {
        if !crate::HOOK_WAS_CALLED.load(Ordering::Relaxed) {
            return Err(Error::fault("`main` must begin by calling the sandbox's hook"));
        }
        match config.level {
            Some(level) => Self::open_at(level, config, None),
            None => Self::open_at(Level::Cgroup, config.clone(), None)
                .or_else(|why_not| Self::open_at(Level::Rootless, config, Some(why_not))),
        }
    }

    pub fn level(&self) -> Level {
        self.0.level
    }

    /// Why the strongest level was passed over, when the choice was left to the sandbox.
    pub fn why_not_cgroup(&self) -> Option<&Error> {
        self.0.why_not_cgroup.as_ref()
    }

    /// A place for one run at a time. Its processes start with its first run.
    pub fn slot(&self) -> Result<Slot> {
        Slot::new(self.0.clone())
    }

    fn open_at(level: Level, config: Config, why_not_cgroup: Option<Error>) -> Result<Self> {
        let features = Features::detect();
        features.check(level)?;
        if config.network.is_some() {
            network::check(level)?;
        }
        let cgroups = (level == Level::Cgroup).then(Cgroups::open).transpose();
        let cgroups = cgroups.map_err(|error| error.with_remedy(features.cgroup_remedy()))?;
        let scratch = (level == Level::Landlock).then(claim_scratch).transpose()?;
        let sandbox =
            Self(Arc::new(Host { level, config, features, cgroups, scratch, why_not_cgroup }));
        sandbox
            .trial()
            .map_err(|error| error.with_remedy(sandbox.0.features.trial_remedy(level)))?;
        Ok(sandbox)
    }

    fn trial(&self) -> Result<()> {
        let limits = Limits {
            cpu_time: Duration::from_secs(10),
            main_process_time_only: false,
            wall_time: Duration::from_secs(30),
            memory: 64 << 20,
            address_space: None,
            stack: 1 << 20,
            processes: 1,
            file_size: 0,
            output: 1024,
        };
        let report = self.slot()?.run(&Command::new(["/bin/true"], limits), &Cancel::new())?;
        match (report.exit, report.exceeded) {
            (Exit::Code(0), None) => Ok(()),
            ending => Err(Error::fault(format!("a trial run of /bin/true ended with {ending:?}"))),
        }
    }
}

fn claim_scratch() -> Result<Claim> {
    let parent: PathBuf = std::env::temp_dir();
    for stale in Claim::abandoned(&parent) {
        let _ = tree::remove(stale.path());
    }
    Claim::create(&parent).map_err(|error| error.with_remedy("Set TMPDIR to a writable folder."))
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Some(scratch) = &self.scratch {
            let _ = tree::remove(scratch.path());
        }
    }
}
