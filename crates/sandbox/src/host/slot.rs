//! One run at a time, each in a sandbox that was prepared during the run before.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::Host;
use super::head_starts::{HeadStarts, KeptStart, Plan};
use super::ids::LockedIds;
use super::process::{HelperProcess, STEP_TIMEOUT, start_self};
use super::streams::Streams;
use crate::bundle::{memory_file, seal};
use crate::cgroup::{RunCgroup, SlotCgroups};
use crate::channel::{Attached, Channel};
use crate::error::{Error, Result, Step};
use crate::inside::{PRIVATE_FOLDERS, SLOT_NAME, SYSTEM_PATHS, is_system_path};
use crate::protocol::{Finished, Order, Prepare, Ready, Setup, Start};
use crate::{
    Began, Bundle, Cancel, Command, Input, Level, Limit, Method, OutputPipe, Report, network,
};

#[derive(Debug)]
pub struct Slot {
    // The fields are dropped in this order: sandboxes, then the process that made them, then its
    // ids.
    next: Option<Prepared>,
    head_starts: Option<HeadStarts>,
    last: Option<RunCgroup>,
    process: Option<HelperProcess>,
    cgroups: Option<Arc<SlotCgroups>>,
    ids: Option<LockedIds>,
    /// What the process was started with, and which file each of those paths was then.
    toolchains: BTreeSet<PathBuf>,
    mounted: HashMap<PathBuf, Option<(u64, u64)>>,
    scratch: PathBuf,
    cpu_time: Duration,
    host: Arc<Host>,
}

#[derive(Debug)]
pub(super) struct Prepared {
    init: Arc<Channel>,
    cgroup: Option<RunCgroup>,
    /// The standard input of a runtime that has started, which is filled when its job comes.
    stdin: Option<File>,
}

impl Slot {
    pub(super) fn new(host: Arc<Host>, ids: Option<LockedIds>) -> Self {
        let scratch = match (&host.scratch, &ids) {
            (Some(folder), Some(locked)) => folder.path().join(locked.ids.program.to_string()),
            _ => PathBuf::from("/"),
        };
        Self {
            next: None,
            head_starts: (host.config.head_starts.filter(|_| host.level.has_namespaces()))
                .map(HeadStarts::new),
            last: None,
            process: None,
            cgroups: host.cgroups.as_ref().map(SlotCgroups::new),
            ids,
            toolchains: BTreeSet::new(),
            mounted: HashMap::new(),
            scratch,
            cpu_time: Duration::ZERO,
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

    /// Whether the slot has a runtime that was started ahead, and has had the time to get ready.
    pub fn has_head_start(&self) -> bool {
        self.head_starts.as_ref().is_some_and(HeadStarts::are_ready)
    }

    /// The CPU time of the runs since the last call, including those that were cancelled.
    pub fn take_cpu_time(&mut self) -> Duration {
        std::mem::take(&mut self.cpu_time)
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
        let plan =
            self.head_starts.as_ref().and_then(|all| Some((all, Plan::of(command, &start)?)));
        let Some(mut kept) = plan.and_then(|(all, plan)| all.take(plan, &self.host.places)) else {
            return self.run_cold(command, &start, cancel, Began::Cold);
        };
        // Nothing of the command has been used up yet, so it can still start cold.
        let report = match (!kept.has_failed).then(|| self.ready_ahead(&mut kept)).transpose() {
            Ok(Some(ready)) => self.run_in(ready, command, &start, cancel, Some(&mut kept)),
            failed => self.run_cold(command, &start, cancel, Began::ColdAfterFailure(failed.err())),
        };
        if let Some(all) = &self.head_starts {
            all.put_back(kept);
        }
        report
    }

    fn run_cold(
        &mut self,
        command: &Command<'_>,
        start: &Start,
        cancel: &Cancel,
        began: Began,
    ) -> Result<Report> {
        let prepared = match self.next.take() {
            Some(prepared) if !command.network => prepared,
            unused => {
                self.next = unused;
                self.prepare(command.network, None)?
            }
        };
        let (Ready, attached) = prepared.init.reply()?;
        Ok(Report { began, ..self.run_in((prepared, attached), command, start, cancel, None)? })
    }

    /// Waits for a sandbox in which the runtime has started. One that was prepared earlier may have
    /// been killed since, so its failure only leads to a new start.
    fn ready_ahead(&mut self, kept: &mut KeptStart) -> Result<(Prepared, Attached)> {
        let wait_for = |prepared: Prepared| {
            let (Ready, attached) = prepared.init.reply()?;
            let has_ended = prepared.init.is_readable();
            if has_ended {
                Err(Error::fault("the runtime ended early"))
            } else {
                Ok((prepared, attached))
            }
        };
        kept.next.take().and_then(|prepared| wait_for(prepared).ok()).map(Ok).unwrap_or_else(|| {
            kept.keeper = None;
            let ready =
                self.start_keeper(kept).and_then(|()| wait_for(self.prepare(false, Some(kept))?));
            if ready.is_err() {
                (kept.keeper, kept.has_failed) = (None, true);
            }
            ready
        })
    }

    fn start_keeper(&mut self, kept: &mut KeptStart) -> Result<()> {
        if kept.plan.method() == Method::Fork {
            let (start, files) = kept.plan.start()?;
            let stdin = descriptor(Input::Bytes(&[]), None).step("hold standard input")?;
            let attached = [stdin.as_fd(), files.descriptor()];
            let keeper = order(&self.process()?.channel, &Order::Keep(start), attached)?;
            keeper.reply::<()>()?;
            kept.keeper = Some(keeper);
        }
        Ok(())
    }

    /// The next sandbox is prepared for the same kind of run: for `kept`, or else for a cold one.
    fn run_in(
        &mut self,
        (Prepared { init, cgroup, stdin }, mut attached): (Prepared, Attached),
        command: &Command<'_>,
        start: &Start,
        cancel: &Cancel,
        kept: Option<&mut KeptStart>,
    ) -> Result<Report> {
        // The slot keeps the cgroup, so that on any error it is removed only after its processes.
        let previous = std::mem::replace(&mut self.last, cgroup);
        let began = kept.as_ref().map_or(Began::Cold, |kept| Began::Ahead(kept.plan.method()));
        let mut streams = Streams::new([attached.take()?, attached.take()?], command)?;
        let ids = self.ids.as_ref().map(|locked| locked.ids);
        let policy = self.host.config.network.as_ref().filter(|_| command.network);
        let _router = policy.map(|policy| network::connect(policy, ids, attached)).transpose()?;
        self.last.iter().try_for_each(|cgroup| cgroup.limit(&command.limits))?;
        let stdin = descriptor(command.stdin, stdin).step("hold standard input")?;
        let stdout = command.stdout.map(OutputPipe::take).transpose()?;
        let files: Vec<_> = [stdin.as_fd()]
            .into_iter()
            .chain(stdout.as_ref().map(AsFd::as_fd))
            .chain(command.side_pipes.into_iter().flatten())
            .chain(command.live.map(|live| live.remote.far.as_fd()))
            .chain(command.files.iter().map(Bundle::descriptor))
            .collect();
        init.send(start, &files)?;
        cancel.watch(&init);

        // While the program runs, this thread is free to look ahead and tidy up.
        drop((stdin, stdout));
        match kept {
            Some(kept) => kept.next = self.prepare(false, Some(kept)).ok(),
            None if self.next.is_none() => self.next = self.prepare(false, None).ok(),
            None => {}
        }
        drop(previous);

        streams.collect_until_report(
            &init,
            command.limits.wall_time.saturating_mul(2).saturating_add(STEP_TIMEOUT),
        )?;
        let (finished, mut attached) = init.reply::<Finished>()?;
        self.cpu_time += finished.cpu_time;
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
            began,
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

    fn prepare(&mut self, network: bool, kept: Option<&KeptStart>) -> Result<Prepared> {
        if network && self.host.config.network.is_none() {
            return Err(Error::Unusable {
                cause: "this worker gives programs no network".to_owned(),
                remedy: "Set ALLOW_ENABLE_NETWORK=true for it.".to_owned(),
            });
        }
        let cgroups = self.cgroups.clone();
        let parent = match kept.and_then(|kept| kept.keeper.as_ref()) {
            Some(keeper) => keeper,
            None => &self.process()?.channel,
        };
        let cgroup = cgroups.as_ref().map(SlotCgroups::create_run).transpose()?;
        let (cgroup_files, files) = cgroup.as_ref().map(RunCgroup::open_files).transpose()?.unzip();
        let waiting = kept.map(|kept| &kept.plan).filter(|plan| plan.method() == Method::Wait);
        let (runtime, bundle) = waiting.map(Plan::start).transpose()?.unzip();
        let stdin = waiting.map(|_| memory_file()).transpose().step("make standard input")?;
        if let Some((cgroup, runtime)) = cgroup.as_ref().zip(runtime.as_ref()) {
            cgroup.limit(&runtime.limits)?;
        }
        let attached = (files.iter().flatten().map(AsFd::as_fd))
            .chain(stdin.iter().map(AsFd::as_fd))
            .chain(bundle.iter().map(Bundle::descriptor));
        let prepare = Order::Prepare(Prepare { cgroup: cgroup_files, network, runtime });
        Ok(Prepared { init: Arc::new(order(parent, &prepare, attached)?), cgroup, stdin })
    }

    fn process(&mut self) -> Result<&HelperProcess> {
        let process = match self.process.take() {
            Some(process) => process,
            None => self.start_process()?,
        };
        Ok(self.process.insert(process))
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
        self.head_starts.iter().for_each(HeadStarts::clear);
        self.process = None;
        self.last = None;
    }
}

/// Has the slot process or a keeper fork a process, and gives the channel to that.
fn order<'a>(
    parent: &Channel,
    order: &Order,
    attached: impl IntoIterator<Item = BorrowedFd<'a>>,
) -> Result<Channel> {
    let (own, theirs) = Channel::pair()?;
    own.set_timeout(STEP_TIMEOUT)?;
    let mut attached: Vec<BorrowedFd<'_>> = attached.into_iter().collect();
    attached.insert(0, theirs.as_fd());
    parent.send(order, &attached).map(|()| own)
}

/// Anything but a pipe becomes a file that can be read, sought and mapped, but not changed. That is
/// `empty`, if a runtime holds one already.
fn descriptor(input: Input<'_>, empty: Option<File>) -> io::Result<OwnedFd> {
    let fill = |write: &dyn Fn(&mut File) -> io::Result<()>| {
        let mut file = empty.map_or_else(memory_file, Ok)?;
        write(&mut file)?;
        file.rewind()?;
        seal(&file).map(|()| file.into())
    };
    match input {
        Input::Bytes(bytes) => fill(&|file| file.write_all(bytes)),
        // The kernel copies it, so that it does not pass through this process's memory.
        Input::File(original) => fill(&|file| io::copy(&mut &*original, file).map(drop)),
        Input::Pipe(pipe) => pipe.try_clone_to_owned(),
    }
}

pub(super) fn assignment((name, value): &(OsString, OsString)) -> OsString {
    [name.as_os_str(), value].join("=".as_ref())
}

pub(super) fn start_message(command: &Command<'_>) -> Start {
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
