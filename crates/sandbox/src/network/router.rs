//! The router process: holds the namespace between one run and `pasta`, and ends `pasta` with it.

use std::io::{BufRead, BufReader, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::fs::{self, FileType, Mode};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::{UnshareFlags, move_into_link_name_space};
use serde::{Deserialize, Serialize};

use super::netlink::Netlink;
use super::rules::Rule;
use super::{ROUTER_ADDRESS, RUN_ADDRESS};
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::inside::become_user;
use crate::protocol::{Ids, RESOLVER};
use crate::sys::{self, SingleThreaded};

const VETH: &str = "eth0";
const TAP: &str = "tap0";
pub const TUN_DEVICE: &str = "/dev/net/tun";

/// The caller sends this to the router, with the run's user and network namespaces.
#[derive(Serialize, Deserialize)]
pub struct RouterSetup {
    pub ids: Option<Ids>,
    pub pasta: PathBuf,
    pub rules: Vec<Rule>,
}

/// Stays in the host's network, where `pasta` must start, and forks to enter the run's.
pub fn serve(single_threaded: SingleThreaded, caller: Channel) -> Result<()> {
    let Some((setup, mut attached)) = caller.receive::<RouterSetup>()? else { return Ok(()) };
    let (user, run) = (attached.take()?, attached.take()?);
    if let Some(ids) = setup.ids {
        lend_tun_device(single_threaded)?;
        become_user(ids.program, false)?;
    }

    let (inner, outer) = Channel::pair()?;
    let Some(holder) = single_threaded.fork(UnshareFlags::empty()).step("start the router")? else {
        drop(inner);
        if let Err(error) = hold_namespace(single_threaded, &setup.rules, &user, &run, &outer) {
            outer.send_error(error);
        }
        sys::exit(0);
    };
    drop(outer);
    inner.reply::<()>()?;
    let pasta = Pasta::start(&setup.pasta, holder.as_raw_pid())?;
    inner.send(&(), &[])?;
    inner.reply::<()>()?;

    caller.send_reply((), &[])?;
    caller.receive::<()>()?;
    drop((pasta, inner));
    sys::reap(sys::ANY_CHILD).step("wait for the router").map(drop)
}

/// Hosts without udev keep the device to root. `pasta` is not root, so it gets a node of its own.
fn lend_tun_device(single_threaded: SingleThreaded) -> Result<()> {
    let device = fs::stat(TUN_DEVICE).step(format_args!("find {TUN_DEVICE}"))?;
    let open_to_all = Mode::ROTH | Mode::WOTH;
    if Mode::from_raw_mode(device.st_mode).contains(open_to_all) {
        return Ok(());
    }
    let step = format_args!("open {TUN_DEVICE} to pasta");
    single_threaded.unshare(UnshareFlags::NEWNS).step(step)?;
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount::mount_change("/", private).step(step)?;
    mount::mount("tmpfs", "/dev/net", "tmpfs", MountFlags::NOSUID, c"mode=755,size=4k")
        .step(step)?;
    fs::mknodat(fs::CWD, TUN_DEVICE, FileType::CharacterDevice, Mode::empty(), device.st_rdev)
        .step(step)?;
    fs::chmod(TUN_DEVICE, open_to_all).step(step)
}

fn hold_namespace(
    single_threaded: SingleThreaded,
    rules: &[Rule],
    user: &OwnedFd,
    run: &OwnedFd,
    outer: &Channel,
) -> Result<()> {
    let enter = |namespace: BorrowedFd<'_>| {
        move_into_link_name_space(namespace, None).step("enter the run's namespaces")
    };
    enter(user.as_fd())?;
    enter(run.as_fd())?;
    let run_side = Netlink::open()?;
    single_threaded.unshare(UnshareFlags::NEWNET).step("make the router's namespace")?;
    let router_side = Netlink::open()?;

    router_side.add_veth(VETH, run.as_fd())?;
    // The run has the rules too, so that a closed address fails at once and not by time-out.
    for (side, address, peer) in
        [(&run_side, RUN_ADDRESS, ROUTER_ADDRESS), (&router_side, ROUTER_ADDRESS, RUN_ADDRESS)]
    {
        side.add_address(VETH, address, 30)?;
        side.bring_up(VETH)?;
        let to_peer = Rule { to: peer.into(), port: None, allow: true };
        [&to_peer]
            .into_iter()
            .chain(rules)
            .zip(1..)
            .try_for_each(|(rule, priority)| side.add_rule(priority, rule))?;
    }
    run_side.bring_up("lo")?;
    run_side.add_default_route(VETH, ROUTER_ADDRESS)?;
    // Checking a reply's source against the rules would drop the resolver's answers.
    for (setting, value) in
        [("conf/all/rp_filter", "0"), ("conf/default/rp_filter", "0"), ("ip_forward", "1")]
    {
        std::fs::write(Path::new("/proc/sys/net/ipv4").join(setting), value)
            .step(format_args!("set {setting}"))?;
    }

    // `pasta` finds the namespaces through this process's folder in /proc.
    set_dumpable_behavior(DumpableBehavior::Dumpable).step("show the router's namespace")?;
    outer.send_reply((), &[])?;
    outer.receive::<()>()?;
    router_side.bring_up(TAP)?;
    router_side.add_default_route(TAP, RESOLVER)?;
    outer.send_reply((), &[])?;
    outer.receive::<()>().map(drop)
}

struct Pasta(Child);

impl Pasta {
    /// Returns once it has made its device in the namespace of the process `holder`.
    fn start(program: &Path, holder: i32) -> Result<Self> {
        let mut command = Command::new(program);
        command.args([
            "--foreground",
            "--quiet",
            "--stderr",
            "--pid",
            "/dev/stdout",
            "--ipv4-only",
            "--no-dhcp",
        ]);
        // Nothing is forwarded to or from the host's loopback.
        command.args(["--no-map-gw", "-t", "none", "-u", "none", "-T", "none", "-U", "none"]);
        command.args([
            "--ns-ifname",
            TAP,
            "--address",
            &RUN_ADDRESS.to_string(),
            "--netmask",
            "16",
        ]);
        command.args(["--gateway", &RESOLVER.to_string(), "--dns-forward", &RESOLVER.to_string()]);
        command
            .arg(holder.to_string())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut pasta = Self(command.spawn().step(format_args!("start {}", program.display()))?);

        // It writes its process id when it is ready.
        let mut pid = String::new();
        let _ = pasta.0.stdout.as_mut().map(|stdout| BufReader::new(stdout).read_line(&mut pid));
        if pid.is_empty() {
            let mut complaint = String::new();
            let _ = pasta
                .0
                .stderr
                .as_mut()
                .map(|stderr| stderr.take(1024).read_to_string(&mut complaint));
            return Err(Error::fault(format!("pasta did not start: {}", complaint.trim())));
        }
        Ok(pasta)
    }
}

impl Drop for Pasta {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
