//! Installs Debian's packages, for the languages that conda-forge lacks.

use std::fs::File;
use std::path::Path;

use super::manager::PackageManager;
use super::{Observer, Package, Packages};
use crate::error::{InstallError, Result};

const APT: &str = "/usr/bin/apt-get";
const NETWORK_SIGNS: [&str; 3] = ["Failed to fetch", "Temporary failure", "Could not connect"];

pub(super) fn install(sources: &Packages, lock: &File, observer: &dyn Observer) -> Result<()> {
    let packages: Vec<_> = sources.debian.iter().map(Package::as_str).collect();
    if !Path::new(APT).exists() {
        return Err(InstallError::Failed(format!(
            "only Debian packages it, and this host has no apt: install your system's \
             equivalent of {}",
            packages.join(", ")
        )));
    }
    if !rustix::process::geteuid().is_root() {
        let command = sources.apt_command().unwrap_or_default();
        return Err(InstallError::Failed(format!("only Debian packages it, so run: {command}")));
    }
    let apt = |arguments: &[&str]| {
        let mut manager =
            PackageManager { may_be_killed: false, ..PackageManager::new(APT.as_ref(), lock)? };
        manager.command.args(["--yes", "-o", "DPkg::Lock::Timeout=600"]).args(arguments);
        let path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
        manager.command.env("DEBIAN_FRONTEND", "noninteractive").env("PATH", path).env("LANG", "C");
        manager.run(observer, |line| observer.detail(line))
    };
    observer.step(&format!("installing {} with apt", packages.join(", ")));
    let install =
        [&["install", "--no-install-recommends", "--no-remove", "--"], &packages[..]].concat();
    // The lists may be stale or missing. One source that cannot be updated need not matter.
    if apt(&install)?.is_none() {
        return Ok(());
    }
    let unreachable = apt(&["update", "--error-on=any"])?;
    let Some(failure) = apt(&install)? else { return Ok(()) };
    let mut failures = [&failure].into_iter().chain(&unreachable);
    Err(match failures.find_map(|it| it.line_with(&NETWORK_SIGNS)) {
        Some(cause) => InstallError::Network(format!(
            "cannot reach apt's sources ({cause}). Check the network and try again; behind a \
             proxy set http_proxy"
        )),
        None => InstallError::Failed(format!("apt failed:\n{}", failure.text())),
    })
}
