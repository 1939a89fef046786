//! The slot process: sets the slot up once, then forks an init for each run.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, chown};

use rustix::fs::Mode;
use rustix::thread::UnshareFlags;

use super::identity::{self, INNER_ID, Reach};
use super::root::Site;
use super::stage::Stage;
use super::{init, landlock, leave_channel, rlimits};
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::protocol::{Ids, Prepare, Setup};
use crate::seccomp::{self, Instruction, Situation};
use crate::sys::{self, Alone};
use crate::tree;

/// What every run of a slot inherits.
pub struct Slot {
    pub alone: Alone,
    pub setup: Setup,
    pub walls: Walls,
    /// For runs without a network, and with one.
    filters: [Vec<Instruction>; 2],
    /// The most processes that can use CPU time at once.
    pub cores: u32,
}

pub enum Walls {
    Namespaces(Site),
    /// Only user ids, Landlock and seccomp. The slot process stays root, to clean up.
    UserIds(Ids),
}

pub fn serve(alone: Alone, caller: Channel) -> Result<()> {
    let Some((setup, _)) = caller.receive::<Setup>()? else { return Ok(()) };
    let slot = Slot::set_up(alone, setup)?;
    caller.send_reply((), &[])?;

    while let Some((prepare, mut attached)) = caller.receive::<Prepare>()? {
        let run = Channel::from(attached.take()?);
        match slot.fork_init(&prepare) {
            Ok(None) => {
                if let Err(error) = leave_channel(caller)
                    .and_then(|()| init::serve(&slot, &prepare, attached, &run))
                {
                    run.send_error(error);
                }
                sys::exit(0);
            }
            Ok(Some(_)) => drop((run, attached)),
            Err(error) => run.send_error(error),
        }
        if let Walls::UserIds(ids) = slot.walls {
            // Runs that share their ids must not overlap.
            sys::reap(sys::ANY_CHILD).step("wait for the init")?;
            slot.clear(ids)?;
        }
    }
    // Inits end when the caller hangs up on them. Waiting leaves no orphan to the host.
    sys::reap(sys::ANY_CHILD).step("wait for the last inits").map(drop)
}

impl Slot {
    fn set_up(alone: Alone, setup: Setup) -> Result<Self> {
        rustix::process::umask(Mode::from_raw_mode(0o022));
        identity::volunteer_for_oom_killer()?;
        rlimits::apply_to_slot();
        let cores = rustix::thread::sched_getaffinity(None).step("count cores")?.count();
        let (level, landlock_abi) = (setup.level, sys::landlock_abi());
        let filters = [false, true]
            .map(|network| seccomp::filter(Situation { level, landlock_abi, network }));
        let walls = match setup.ids {
            _ if setup.level.has_namespaces() => {
                Walls::Namespaces(Site::clear(alone, enter_namespaces(alone, &setup)?)?)
            }
            Some(ids) => Walls::UserIds(ids),
            None => return Err(Error::fault("the landlock level needs user ids")),
        };
        identity::forbid_inspection()?;
        let slot = Self { alone, setup, walls, filters, cores };
        match slot.walls {
            Walls::Namespaces(..) => sys::discard_dead_children(true).step("ignore SIGCHLD")?,
            Walls::UserIds(ids) => {
                landlock::check_secrets(&slot.setup)?;
                rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
                    .step("adopt orphans")?;
                slot.clear(ids)?;
            }
        }
        Ok(slot)
    }

    pub fn filter(&self, network: bool) -> &[Instruction] {
        &self.filters[usize::from(network)]
    }

    fn fork_init(&self, prepare: &Prepare) -> Result<Option<rustix::process::Pid>> {
        let namespaces = match self.walls {
            Walls::Namespaces(..) => {
                let mut fresh = UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
                fresh.set(UnshareFlags::NEWNET, prepare.network);
                fresh
            }
            Walls::UserIds(ids) => {
                let folder = &self.setup.scratch;
                let step = format_args!("make {}", folder.display());
                DirBuilder::new().mode(0o700).create(folder).step(step)?;
                chown(folder, Some(ids.program), Some(ids.program)).step(step)?;
                UnshareFlags::empty()
            }
        };
        self.alone.fork(namespaces).step("start the run's init")
    }

    /// Ends whatever an init that was itself killed left running, and removes the slot's folder.
    fn clear(&self, ids: Ids) -> Result<()> {
        if self.alone.fork(UnshareFlags::empty()).step("start a process to clean up")?.is_none() {
            sys::exit(Reach::as_guard(ids).map(|reach| reach.kill_all()).is_err().into());
        }
        while sys::reap(sys::ANY_CHILD).step("wait for leftover processes")?.is_some() {}
        tree::remove(&self.setup.scratch)
            .step(format_args!("remove {}", self.setup.scratch.display()))
    }
}

/// Leaves the host's files and the caller's user behind.
fn enter_namespaces(alone: Alone, setup: &Setup) -> Result<Stage> {
    // Root stays root until the toolchains are mounted, since they may lie in a private home. It
    // keeps its capabilities one step longer, for hosts that let only root make user namespaces.
    let privileged = identity::may_mount();
    let leave_root =
        || setup.ids.map_or(Ok(()), |ids| identity::become_user(ids.program, privileged));
    let stage = if privileged {
        alone.unshare(UnshareFlags::NEWNS).step("make a mount namespace")?;
        let stage = Stage::build(setup)?;
        leave_root()?;
        stage
    } else {
        leave_root()?;
        identity::enter_user_namespace(alone, INNER_ID, UnshareFlags::NEWNS)?;
        Stage::build(setup)?
    };
    // Crossing into a less privileged namespace also locks the mounts read-only.
    let own = UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWUTS;
    identity::enter_user_namespace(alone, INNER_ID, own)?;
    rustix::system::sethostname(b"gavel").step("set the host name")?;
    rustix::system::setdomainname(b"").step("set the domain name")?;
    Ok(stage)
}
