//! The caller's side: chooses a level, and hands out slots.

mod arrival_order;
mod features;
mod head_starts;
mod ids;
mod process;
mod slot;
mod streams;

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub use self::features::Features;
use self::ids::LockedIds;
pub(crate) use self::process::start_self;
pub use self::slot::Slot;
use crate::cgroup::{Cgroups, EnterDelegatedCgroup};
use crate::error::{Error, Result};
use crate::inside::is_system_path;
use crate::locked_folder::LockedFolder;
use crate::{Cancel, Command, Config, Exit, Level, Limits, network, tree};

const TRIAL_LIMITS: Limits = Limits {
    cpu_time: Duration::from_secs(10),
    main_process_time_only: false,
    open_files: None,
    wall_time: Duration::from_secs(30),
    memory: 64 << 20,
    address_space: None,
    stack: 1 << 20,
    processes: 1,
    file_size: 0,
    output: 1024,
};

/// A way to isolate runs that is known to work on this host. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Sandbox(Arc<Host>);

#[derive(Debug)]
struct Host {
    level: Level,
    config: Config,
    features: Features,
    cgroups: Option<Arc<Cgroups>>,
    /// Holds the slots' private folders where there is no mount namespace.
    scratch: Option<LockedFolder>,
    why_not_cgroup: Option<Error>,
    places: head_starts::Places,
}

impl Sandbox {
    /// Checks the host and runs one trial command. Clears what dead workers left behind.
    ///
    /// On cgroup v2 this may move the process to another cgroup, so call it before starting any
    /// child process. `delegate` is called only if the present cgroup cannot be used.
    pub fn open(config: Config, delegate: EnterDelegatedCgroup) -> Result<Self> {
        if !crate::HOOK_WAS_CALLED.load(Ordering::Relaxed) {
            return Err(Error::fault("`main` must begin by calling the sandbox's hook"));
        }
        match config.level {
            Some(level) => Self::open_at(level, config, delegate, None),
            None => Self::open_at(Level::Cgroup, config.clone(), delegate, None)
                .or_else(|why_not| Self::open_at(Level::Rootless, config, delegate, Some(why_not))),
        }
    }

    pub fn level(&self) -> Level {
        self.0.level
    }

    /// Why the strongest level was passed over, when the choice was left to the sandbox.
    pub fn why_not_cgroup(&self) -> Option<&Error> {
        self.0.why_not_cgroup.as_ref()
    }

    /// Makes a place for one run at a time. Its processes start with its first run.
    pub fn slot(&self) -> Result<Slot> {
        let ids = self.0.features.can_switch_user.then(LockedIds::take).transpose()?;
        Ok(Slot::new(self.0.clone(), ids))
    }

    /// Lets runs reach toolchains beneath `folder`, where they must pass through it under their own
    /// user ids. Others can then open what they can name in it, if its own mode allows.
    pub fn let_runs_pass(&self, folder: &Path) {
        // Within the system's folders, only its mode keeps runs out of it.
        let is_in_view = folder
            .ancestors()
            .find_map(|it| it.canonicalize().ok())
            .is_none_or(|it| is_system_path(&it));
        if self.0.features.can_switch_user && self.0.level != Level::Cgroup && !is_in_view {
            let _ = fs::create_dir_all(folder).and_then(|()| folder.metadata()).and_then(|it| {
                fs::set_permissions(folder, Permissions::from_mode(it.permissions().mode() | 0o001))
            });
        }
    }

    /// Fails unless `folder` can be a part of a [`Command::toolchain`].
    pub fn can_show(&self, folder: &Path) -> Result<()> {
        let enter =
            ["/bin/sh", "-c", "cd \"$0\""].map(OsStr::new).into_iter().chain([folder.as_ref()]);
        let entered = self.trial(enter, vec![folder.to_owned()]);
        entered
            .map_err(|cause| Error::fault(format!("runs cannot see {}: {cause}", folder.display())))
    }

    fn open_at(
        level: Level,
        config: Config,
        delegate: EnterDelegatedCgroup,
        why_not_cgroup: Option<Error>,
    ) -> Result<Self> {
        let features = Features::detect();
        features.check(level)?;
        if config.network.is_some() {
            network::check(level)?;
        }
        let cgroups = (level == Level::Cgroup).then(|| Cgroups::open(delegate)).transpose();
        let cgroups = cgroups.map_err(|error| error.with_remedy(features.cgroup_remedy()))?;
        let scratch = (level == Level::Landlock).then(lock_scratch).transpose()?;
        let places = head_starts::Places::new(config.most_head_starts);
        let host = Host { level, config, features, cgroups, scratch, why_not_cgroup, places };
        let sandbox = Self(Arc::new(host));
        sandbox
            .trial(["/bin/true"], Vec::new())
            .map_err(|error| error.with_remedy(sandbox.0.features.trial_remedy(level)))?;
        if level == Level::Landlock {
            sandbox.clear_abandoned_scratch();
        }
        Ok(sandbox)
    }

    /// With no pid namespace, programs live on if their init and slot were killed too. A slot
    /// that starts under their user id, which names their folder, ends them.
    fn clear_abandoned_scratch(&self) {
        for stale in LockedFolder::abandoned(&std::env::temp_dir()) {
            let folders = fs::read_dir(stale.path()).into_iter().flatten().flatten();
            let ids = folders.filter_map(|folder| {
                LockedIds::take_over(folder.file_name().to_str()?.parse().ok()?)
            });
            ids.for_each(|ids| drop(Slot::new(self.0.clone(), Some(ids)).start_process()));
            let _ = tree::remove(stale.path());
        }
    }

    fn trial(
        &self,
        argv: impl IntoIterator<Item = impl Into<OsString>>,
        toolchain: Vec<PathBuf>,
    ) -> Result<()> {
        let command = Command { toolchain, ..Command::new(argv, TRIAL_LIMITS) };
        let report = self.slot()?.run(&command, &Cancel::new())?;
        match (report.exit, report.exceeded) {
            (Exit::Code(0), None) => Ok(()),
            ended => Err(Error::fault(format!("a trial run ended with {ended:?}"))),
        }
    }
}

fn lock_scratch() -> Result<LockedFolder> {
    let locked = LockedFolder::create(&std::env::temp_dir());
    locked.map_err(|error| error.with_remedy("Set TMPDIR to a writable folder."))
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Some(scratch) = &self.scratch {
            let _ = tree::remove(scratch.path());
        }
    }
}
