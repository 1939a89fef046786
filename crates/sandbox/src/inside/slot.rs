//! The slot process: sets the slot up once, then forks an init for each run.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, chown};

use rustix::fs::Mode;
use rustix::thread::UnshareFlags;

use super::identity::{self, INNER_ID, KillScope};
use super::root::SlotNamespaces;
use super::slot_mounts::SlotMounts;
use super::{init, keeper, landlock, leave_channel, rlimits};
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::protocol::{Ids, Order, Setup};
use crate::seccomp::{self, FilterContext, Instruction};
use crate::sys::{self, SingleThreaded};
use crate::tree;

/// What every run of a slot inherits.
pub struct SlotState {
    pub single_threaded: SingleThreaded,
    pub setup: Setup,
    pub isolation: Isolation,
    /// The filter for runs without a network, and the one for runs with it.
    filters: [Vec<Instruction>; 2],
    /// The most processes that can use CPU time at once.
    pub cores: u32,
}

pub enum Isolation {
    Namespaces(SlotNamespaces),
    /// Only user ids, Landlock and seccomp. The slot process stays root, to clean up.
    UserIds(Ids),
}

pub fn serve(single_threaded: SingleThreaded, caller: Channel) -> Result<()> {
    let Some((setup, _)) = caller.receive::<Setup>()? else { return Ok(()) };
    let slot = SlotState::set_up(single_threaded, setup)?;
    caller.send_reply((), &[])?;

    while let Some((order, mut attached)) = caller.receive::<Order>()? {
        let own = Channel::from(attached.take()?);
        match slot.fork_for(&order) {
            Ok(None) => {
                match (leave_channel(caller), order) {
                    (Err(error), _) => own.send_error(error),
                    (Ok(()), Order::Prepare(prepare)) => {
                        init::serve(&slot, &prepare, attached, &own, None);
                    }
                    (Ok(()), Order::Keep(start)) => keeper::serve(&slot, &start, attached, own),
                }
                sys::exit(0);
            }
            Ok(Some(_)) => drop((own, attached)),
            Err(error) => own.send_error(error),
        }
        if let Isolation::UserIds(ids) = slot.isolation {
            // Runs that share their ids must not overlap.
            sys::reap(sys::ANY_CHILD).step("wait for the init")?;
            slot.clear(ids)?;
        }
    }
    // Inits end when the caller hangs up on them. Waiting leaves no orphan to the host.
    sys::reap(sys::ANY_CHILD).step("wait for the last inits").map(drop)
}

impl SlotState {
    fn set_up(single_threaded: SingleThreaded, setup: Setup) -> Result<Self> {
        rustix::process::umask(Mode::from_raw_mode(0o022));
        identity::volunteer_for_oom_killer()?;
        rlimits::apply_to_slot();
        let cores = rustix::thread::sched_getaffinity(None).step("count cores")?.count();
        let (level, landlock_abi) = (setup.level, sys::landlock_abi());
        let filters = [false, true]
            .map(|network| seccomp::filter(FilterContext { level, landlock_abi, network }));
        let isolation = match setup.ids {
            _ if setup.level.has_namespaces() => {
                let mounts = enter_namespaces(single_threaded, &setup)?;
                Isolation::Namespaces(SlotNamespaces::new(single_threaded, mounts)?)
            }
            Some(ids) => Isolation::UserIds(ids),
            None => return Err(Error::fault("the landlock level needs user ids")),
        };
        identity::forbid_inspection()?;
        let slot = Self { single_threaded, setup, isolation, filters, cores };
        match slot.isolation {
            Isolation::Namespaces(..) => sys::discard_dead_children(true).step("ignore SIGCHLD")?,
            Isolation::UserIds(ids) => {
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

    /// Forks an init or a keeper.
    pub fn fork_for(&self, order: &Order) -> Result<Option<rustix::process::Pid>> {
        let namespaces = match self.isolation {
            Isolation::Namespaces(..) => {
                let mut fresh = UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
                fresh.set(UnshareFlags::NEWNET, matches!(order, Order::Prepare(it) if it.network));
                fresh
            }
            Isolation::UserIds(ids) => {
                let folder = &self.setup.scratch;
                let step = format_args!("make {}", folder.display());
                DirBuilder::new().mode(0o700).create(folder).step(step)?;
                chown(folder, Some(ids.program), Some(ids.program)).step(step)?;
                UnshareFlags::empty()
            }
        };
        self.single_threaded.fork(namespaces).step("start the run's init")
    }

    /// Ends whatever an init that was itself killed left running, and removes the slot's folder.
    fn clear(&self, ids: Ids) -> Result<()> {
        let cleaner = self.single_threaded.fork(UnshareFlags::empty());
        if cleaner.step("start a process to clean up")?.is_none() {
            sys::exit(KillScope::as_guard(ids).map(|scope| scope.kill_all()).is_err().into());
        }
        while sys::reap(sys::ANY_CHILD).step("wait for leftover processes")?.is_some() {}
        tree::remove(&self.setup.scratch)
            .step(format_args!("remove {}", self.setup.scratch.display()))
    }
}

/// Leaves the host's files and the caller's user behind.
fn enter_namespaces(single_threaded: SingleThreaded, setup: &Setup) -> Result<SlotMounts> {
    // Root stays root until the toolchains are mounted, since they may lie in a private home. It
    // keeps its capabilities one step longer, for hosts that let only root make user namespaces.
    let privileged = identity::may_mount();
    let leave_root =
        || setup.ids.map_or(Ok(()), |ids| identity::become_user(ids.program, privileged));
    let mounts = if privileged {
        single_threaded.unshare(UnshareFlags::NEWNS).step("make a mount namespace")?;
        let mounts = SlotMounts::build(setup)?;
        leave_root()?;
        mounts
    } else {
        leave_root()?;
        identity::enter_user_namespace(single_threaded, INNER_ID, UnshareFlags::NEWNS)?;
        SlotMounts::build(setup)?
    };
    // Crossing into a less privileged namespace also locks the mounts read-only.
    let own = UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWUTS;
    identity::enter_user_namespace(single_threaded, INNER_ID, own)?;
    rustix::system::sethostname(b"gavel").step("set the host name")?;
    rustix::system::setdomainname(b"").step("set the domain name")?;
    Ok(mounts)
}
