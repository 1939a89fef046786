//! One run at a time, each in a sandbox that was prepared during the run before.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Host;
use super::ids::LockedIds;
use super::process::{HelperProcess, STEP_TIMEOUT, start_self};
use super::streams::Streams;
use crate::bundle::{sealed_copy, sealed_file};
use crate::cgroup::{RunCgroup, SlotCgroups};
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::inside::{PRIVATE_FOLDERS, SLOT_NAME, SYSTEM_PATHS, is_system_path};
use crate::protocol::{Finished, Prepare, Ready, Setup, Start};
use crate::{Bundle, Cancel, Command, Input, Level, Limit, OutputPipe, Report, network};

#[derive(Debug)]
pub struct Slot {
    // The fields are dropped in this order: sandboxes, then the process that made them, then its
    // ids.
    next: Option<Prepared>,
    last: Option<RunCgroup>,
    process: Option<HelperProcess>,
    cgroups: Option<Arc<SlotCgroups>>,
    ids: Option<LockedIds>,
    /// What the process was started with, and which file each of those paths was then.
    toolchains: BTreeSet<PathBuf>,
    mounted: HashMap<PathBuf, Option<(u64, u64)>>,
    scratch: PathBuf,
    host: Arc<Host>,
}

#[derive(Debug)]
struct Prepared {
    init: Arc<Channel>,
    cgroup: Option<RunCgroup>,
}

impl Slot {
    pub(super) fn new(host: Arc<Host>, ids: Option<LockedIds>) -> Self {
        let scratch = match (&host.scratch, &ids) {
            (Some(folder), Some(locked)) => folder.path().join(locked.ids.program.to_string()),
            _ => PathBuf::from("/"),
        };
        Self {
            next: None,
            last: None,
            process: None,
            cgroups: host.cgroups.as_ref().map(SlotCgroups::new),
            ids,
            toolchains: BTreeSet::new(),
            mounted: HashMap::new(),
            scratch,
            host,
        }
    }

    /// The working folder as a run sees it: `/box`, except at the `landlock` level.
    pub fn box_dir(&self) -> PathBuf {
        self.scratch.join("box")
    }

    /// The temporary folder as a run sees it: `/tmp`, except at the `landlock` level.
    pub fn tmp_dir(&self) -> PathBuf {
        self.scratch.join("tmp")
    }

    /// Runs `command` in a fresh sandbox and waits for its end.
    pub fn run(&mut self, command: &Command<'_>, cancel: &Cancel) -> Result<Report> {
        if cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let report = self.try_run(command, cancel);
        if matches!(report, Err(Error::Fault(_))) {
            // Whatever went wrong, the next run starts from nothing, and nothing of this one lives
            // on.
            self.stop_process();
        }
        report
    }

    fn try_run(&mut self, command: &Command<'_>, cancel: &Cancel) -> Result<Report> {
        let start = start_message(command);
        self.refresh_mounts(&start.toolchain);
        let Prepared { init, cgroup } = match self.next.take() {
            Some(prepared) if !command.network => prepared,
            unused => {
                self.next = unused;
                self.prepare(command.network)?
            }
        };
        // The slot keeps the cgroup, so that on any error it is removed only after its processes.
        let previous = std::mem::replace(&mut self.last, cgroup);

        let (Ready, mut attached) = init.reply()?;
        let mut streams = Streams::new([attached.take()?, attached.take()?], command)?;
        let ids = self.ids.as_ref().map(|locked| locked.ids);
        let policy = self.host.config.network.as_ref().filter(|_| command.network);
        let _router = policy.map(|policy| network::connect(policy, ids, attached)).transpose()?;
        self.last.iter().try_for_each(|cgroup| cgroup.limit(&command.limits))?;
        let stdin = descriptor(command.stdin).step("hold standard input")?;
        let stdout = command.stdout.map(OutputPipe::take).transpose()?;
        let files: Vec<_> = [stdin.as_fd()]
            .into_iter()
            .chain(stdout.as_ref().map(AsFd::as_fd))
            .chain(command.side_pipes.into_iter().flatten())
            .chain(command.live.map(|live| live.remote.far.as_fd()))
            .chain(command.files.iter().map(Bundle::descriptor))
            .collect();
        init.send(&start, &files)?;
        cancel.watch(&init);

        // While the program runs, this thread is free to look ahead and tidy up.
        drop((stdin, stdout));
        if self.next.is_none() {
            self.next = self.prepare(false).ok();
        }
        drop(previous);

        streams.collect_until_report(
            &init,
            command.limits.wall_time.saturating_mul(2).saturating_add(STEP_TIMEOUT),
        )?;
        let (finished, mut attached) = init.reply::<Finished>()?;
        if cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let exceeded = finished
            .exceeded
            .filter(|&limit| limit == Limit::Memory)
            .or(streams.overflow())
            .or(finished.exceeded);
        let wanted = exceeded.is_none() || command.collect.is_some();
        let ([stdout, stderr], turns) = streams.into_output();
        Ok(Report {
            exit: finished.exit,
            exceeded,
            cpu_time: finished.cpu_time,
            wall_time: finished.wall_time,
            held_up: finished.held_up,
            memory: finished.memory,
            largest_process: finished.largest_process,
            waits: finished.waits,
            stdout,
            stderr,
            turns,
            kept: attached.take().ok().filter(|_| wanted).map(Bundle::from_descriptor),
        })
    }

    /// The slot process makes its mounts before it gives up the right to, so a new toolchain needs
    /// a new process. So does a replaced file: its old mount, or the cover on a secret, is lost.
    fn refresh_mounts(&mut self, toolchain: &[PathBuf]) {
        let identify = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let secrets = self.host.config.secrets.iter().map(PathBuf::as_path);
        let always = SYSTEM_PATHS.iter().chain(&PRIVATE_FOLDERS).map(Path::new).chain(secrets);
        let is_unchanged = |path: &Path| self.mounted.get(path) == Some(&identify(path));
        if toolchain.iter().all(|path| self.toolchains.contains(path) && is_unchanged(path))
            && always.clone().all(is_unchanged)
        {
            return;
        }
        self.toolchains.retain(|path| path.exists());
        self.toolchains.extend(toolchain.iter().cloned());
        let all = always.chain(self.toolchains.iter().map(PathBuf::as_path));
        self.mounted = all.map(|path| (path.to_owned(), identify(path))).collect();
        self.stop_process();
    }

    fn prepare(&mut self, network: bool) -> Result<Prepared> {
        if network && self.host.config.network.is_none() {
            return Err(Error::Unusable {
                cause: "this worker gives programs no network".to_owned(),
                remedy: "Set ALLOW_ENABLE_NETWORK=true for it.".to_owned(),
            });
        }
        let process = match self.process.take() {
            Some(process) => process,
            None => self.start_process()?,
        };
        let process = self.process.insert(process);
        let cgroup = self.cgroups.as_ref().map(SlotCgroups::create_run).transpose()?;
        let (cgroup_files, files) = cgroup.as_ref().map(RunCgroup::open_files).transpose()?.unzip();
        let (init, theirs) = Channel::pair()?;
        init.set_timeout(STEP_TIMEOUT)?;
        let attached: Vec<BorrowedFd<'_>> =
            [theirs.as_fd()].into_iter().chain(files.iter().flatten().map(AsFd::as_fd)).collect();
        process.channel.send(&Prepare { cgroup: cgroup_files, network }, &attached)?;
        Ok(Prepared { init: Arc::new(init), cgroup })
    }

    pub(super) fn start_process(&self) -> Result<HelperProcess> {
        let Host { level, config, features, .. } = &*self.host;
        let process = start_self(SLOT_NAME)?;
        let setup = Setup {
            level: *level,
            ids: self.ids.as_ref().map(|locked| locked.ids),
            toolchains: self.toolchains.iter().cloned().collect(),
            secrets: config.secrets.iter().filter_map(|path| path.canonicalize().ok()).collect(),
            scratch: self.scratch.clone(),
            // AppArmor's rule exempts root's first user namespace but not one inside it, and a
            // cgroup counts processes by itself.
            nest_user_namespace: *level == Level::Rootless
                || (*level == Level::Cgroup && !features.apparmor_restricts_user_namespaces),
        };
        process.channel.send(&setup, &[])?;
        process.channel.reply::<()>()?;
        Ok(process)
    }

    fn stop_process(&mut self) {
        self.next = None;
        self.process = None;
        self.last = None;
    }
}

fn descriptor(input: Input<'_>) -> io::Result<OwnedFd> {
    match input {
        Input::Bytes(bytes) => sealed_file(bytes).map(OwnedFd::from),
        Input::File(file) => sealed_copy(file).map(OwnedFd::from),
        Input::Pipe(pipe) => pipe.try_clone_to_owned(),
    }
}

fn start_message(command: &Command<'_>) -> Start {
    let for_network = network::host_files().filter(|_| command.network);
    let mut toolchain: Vec<PathBuf> = command
        .toolchain
        .iter()
        .map(PathBuf::as_path)
        .chain(for_network)
        .filter(|path| !is_system_path(path))
        .map(Path::to_owned)
        .collect();
    toolchain.sort();
    toolchain.dedup_by(|inner, outer| inner.starts_with(outer));
    let assignment =
        |(name, value): &(OsString, OsString)| [name.as_os_str(), value].join("=".as_ref());
    Start {
        argv: command.argv.clone(),
        env: command.env.iter().map(assignment).collect(),
        toolchain,
        has_stdout: command.stdout.is_some(),
        has_side_pipes: command.side_pipes.is_some(),
        stderr_to_stdout: command.stderr_to_stdout,
        is_live: command.live.is_some(),
        sample_every: command.live.and_then(|live| live.sample_every),
        limits: command.limits,
        keep_box: command.keep_box,
        collect: command.collect.clone(),
    }
}
