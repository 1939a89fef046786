//! Outbound access for runs that ask for it.
//!
//! ```text
//! run's namespace ──veth──▶ router's namespace ──tap──▶ pasta ──sockets──▶ the host's network
//! ```
//!
//! Both namespaces are made for the run. `pasta` filters nothing, so routing rules do. Rules in
//! the run's own namespace would not be enough: a socket bound to a device sends past them, and
//! binding takes no privilege. What the router forwards is subject to its rules without exception.

mod netlink;
mod router;
mod rules;

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use self::router::{RouterSetup, TUN_DEVICE};
use crate::channel::Attached;
use crate::error::{Error, Result, Step};
use crate::host::start_self;
use crate::protocol::Ids;
use crate::{Level, NetworkPolicy, inside, sys};

pub const ROUTER_NAME: &str = "gavel-router";

const RUN_ADDRESS: Ipv4Addr = Ipv4Addr::new(169, 254, 77, 2);
const ROUTER_ADDRESS: Ipv4Addr = Ipv4Addr::new(169, 254, 77, 1);

pub fn router_main() -> ! {
    inside::serve_caller(router::serve)
}

/// What TLS clients and name look-ups read, where the host has it.
pub fn host_files<'a>() -> impl Iterator<Item = &'a Path> {
    let paths =
        ["/etc/ssl/certs", "/etc/pki/ca-trust/extracted", "/etc/services", "/etc/protocols"];
    paths.into_iter().map(Path::new).filter(|path| path.exists())
}

/// Refuses a host that cannot give runs a network.
pub fn check(level: Level) -> Result<()> {
    if !level.has_namespaces() {
        return Err(Error::Unusable {
            cause: format!("the {level} level cannot give programs a network"),
            remedy: "Set ALLOW_ENABLE_NETWORK=false, or use another SANDBOX.".to_owned(),
        });
    }
    if !Path::new(TUN_DEVICE).exists() {
        return Err(Error::Unusable {
            cause: format!("programs may ask for a network, but there is no {TUN_DEVICE}"),
            remedy: format!(
                "Run `modprobe tun`, give a container `--device {TUN_DEVICE}`, or set \
                 ALLOW_ENABLE_NETWORK=false."
            ),
        });
    }
    find_pasta().map(drop)
}

/// Connects the run whose user and network namespaces are attached, until the result is dropped.
pub fn connect(
    policy: &NetworkPolicy,
    ids: Option<Ids>,
    mut attached: Attached,
) -> Result<impl Sized + use<>> {
    let mut services = Vec::new();
    for (host, port) in &policy.services {
        // A service that cannot be found cannot be fenced off, so the run does not start.
        let found =
            (host.as_str(), *port).to_socket_addrs().step(format_args!("look up {host}"))?;
        services.extend(found.filter_map(|address| match address {
            SocketAddr::V4(address) => Some(address),
            SocketAddr::V6(_) => None,
        }));
    }
    let own = sys::own_addresses().step("list the host's addresses")?;
    let setup = RouterSetup {
        ids,
        pasta: find_pasta()?,
        rules: rules::rules(&policy.allowed, &services, &own),
    };
    let router = start_self(ROUTER_NAME)?;
    router.channel.send(&setup, &[attached.take()?.as_fd(), attached.take()?.as_fd()])?;
    router.channel.reply::<()>()?;
    Ok(router)
}

fn find_pasta() -> Result<PathBuf> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&search)
        .chain(["/usr/bin".into()])
        .map(|folder| folder.join("pasta"));
    candidates.find(|path| path.is_absolute() && path.is_file()).ok_or_else(|| Error::Unusable {
        cause: "programs may ask for a network, but `pasta` is not installed".to_owned(),
        remedy: "Install it (`apt install passt`), or set ALLOW_ENABLE_NETWORK=false.".to_owned(),
    })
}
