//! What this host offers, and what to change where that is not enough.

use std::fs;
use std::path::Path;

use rustix::thread::{CapabilitySet, capabilities};

use crate::cgroup::{self, Version};
use crate::error::{Error, Result};
use crate::{Level, sys};

/// The first kernel that counts processes for each user namespace.
const OLDEST_KERNEL: (u32, u32) = (5, 14);
/// The first Landlock under which programs can move files between folders.
const OLDEST_LANDLOCK: u32 = 2;

const STOCK_CONTAINER: &str = "In a container, either set SANDBOX=landlock, which needs no added \
    rights, or start it with --cap-add SYS_ADMIN --security-opt apparmor=unconfined \
    --security-opt seccomp=unconfined.";

#[derive(Clone, Debug)]
pub struct Features {
    /// The kernel's release, such as `6.1.0-18-amd64`.
    pub kernel: String,
    pub cgroup_v2: bool,
    /// This is 0 where Landlock is missing or turned off.
    pub landlock_abi: u32,
    pub is_root: bool,
    /// Whether slots can have user ids of their own.
    pub can_switch_user: bool,
    /// The setting that forbids this user to make user namespaces, if one does.
    pub user_namespaces_disabled_by: Option<&'static str>,
    /// Ubuntu's rule that only programs with an AppArmor profile may use user namespaces.
    pub apparmor_restricts_user_namespaces: bool,
}

impl Features {
    pub fn detect() -> Self {
        let is_root = rustix::process::geteuid().is_root();
        let switching = CapabilitySet::SETUID | CapabilitySet::SETGID;
        let is = |name: &str, value| {
            let path = Path::new("/proc/sys").join(name.replace('.', "/"));
            fs::read_to_string(path).is_ok_and(|text| text.trim() == value)
        };
        Self {
            kernel: rustix::system::uname().release().to_string_lossy().into_owned(),
            cgroup_v2: cgroup::version() == Version::V2,
            landlock_abi: sys::landlock_abi(),
            is_root,
            can_switch_user: is_root
                && capabilities(None).is_ok_and(|sets| sets.effective.contains(switching)),
            user_namespaces_disabled_by: [
                ("user.max_user_namespaces", true),
                ("kernel.unprivileged_userns_clone", !is_root),
            ]
            .into_iter()
            .find_map(|(name, applies)| (applies && is(name, "0")).then_some(name)),
            apparmor_restricts_user_namespaces: is(
                "kernel.apparmor_restrict_unprivileged_userns",
                "1",
            ),
        }
    }

    /// Refuses a kernel too old for any level.
    pub fn check_kernel(&self) -> Result<()> {
        let mut numbers =
            self.kernel.split(|c: char| !c.is_ascii_digit()).map(|n| n.parse().unwrap_or(0));
        if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= OLDEST_KERNEL {
            return Ok(());
        }
        let (major, minor) = OLDEST_KERNEL;
        refuse(
            format!("Linux {} is too old", self.kernel),
            format!("Use Linux {major}.{minor} or later."),
        )
    }

    /// Refuses a host on which settings rule out user namespaces.
    pub fn check_user_namespaces(&self) -> Result<()> {
        match self.user_namespaces_disabled_by {
            Some(name) => {
                let value = if name.starts_with("user.") { 16384 } else { 1 };
                let remedy =
                    format!("Run `sudo sysctl -w {name}={value}`, and keep that in /etc/sysctl.d.");
                refuse(format!("user namespaces are turned off by {name}"), remedy)
            }
            None => Ok(()),
        }
    }

    pub fn check_landlock(&self) -> Result<()> {
        if self.landlock_abi >= OLDEST_LANDLOCK {
            return Ok(());
        }
        refuse(
            format!(
                "the kernel offers Landlock ABI {}, and {OLDEST_LANDLOCK} is needed",
                self.landlock_abi
            ),
            "Use Linux 5.19 or later with `landlock` in the kernel's `lsm=` list, and an up-to-date Docker.",
        )
    }

    pub(super) fn check(&self, level: Level) -> Result<()> {
        self.check_kernel()?;
        if self.is_root && !self.can_switch_user {
            return refuse(
                "programs would run as root, because this root may not switch user ids",
                "Give Gavel the capabilities SETUID and SETGID, or start it as an ordinary user.",
            );
        }
        if level.has_namespaces() {
            return self.check_user_namespaces();
        }
        if !self.can_switch_user {
            return refuse(
                "the landlock level needs a user id for each slot, which only root can give",
                "Start the container as root, which is Docker's default.",
            );
        }
        self.check_landlock()
    }

    pub(super) fn cgroup_remedy(&self) -> &'static str {
        match (self.cgroup_v2, self.is_root) {
            (_, true) => {
                "In a container, add --cap-add SYS_ADMIN --security-opt apparmor=unconfined, and run \
                `mount -o remount,bind,rw /sys/fs/cgroup` first, as Gavel's images do. Under systemd, \
                set Delegate=yes in the unit. SANDBOX=rootless needs no cgroup."
            }
            (true, false) => {
                "Start Gavel from a login session, with `systemd-run --user --scope -p \
                Delegate=yes gavel`, or from a unit with Delegate=yes. SANDBOX=rootless needs no cgroup."
            }
            (false, false) => {
                "Only root can use cgroup v1. Start Gavel as root, or boot with \
                systemd.unified_cgroup_hierarchy=1. SANDBOX=rootless needs no cgroup."
            }
        }
    }

    pub(super) fn trial_remedy(&self, level: Level) -> String {
        if !level.has_namespaces() {
            return "Keep Docker's default capabilities, and set TMPDIR to a folder that every user \
                can reach and that is not mounted noexec."
                .to_owned();
        }
        if !self.apparmor_restricts_user_namespaces {
            return format!(
                "Gavel needs user namespaces and an uncovered /proc. {STOCK_CONTAINER} Under systemd, \
                 turn off RestrictNamespaces, ProtectKernelTunables, ProtectKernelLogs, ProtectHostname \
                 and ProcSubset."
            );
        }
        let program = std::env::current_exe().unwrap_or_else(|_| "/usr/bin/gavel".into());
        format!(
            "AppArmor lets only programs with a profile use user namespaces. Save `abi <abi/4.0>, \
             profile gavel {program:?} flags=(unconfined) {{ userns, }}` as /etc/apparmor.d/gavel and run \
             `sudo apparmor_parser -r /etc/apparmor.d/gavel`. {STOCK_CONTAINER}"
        )
    }
}

fn refuse(cause: impl Into<String>, remedy: impl Into<String>) -> Result<()> {
    Err(Error::Unusable { cause: cause.into(), remedy: remedy.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn good_host() -> Features {
        Features {
            kernel: "6.1.0-18-amd64".into(),
            cgroup_v2: true,
            landlock_abi: 2,
            is_root: true,
            can_switch_user: true,
            user_namespaces_disabled_by: None,
            apparmor_restricts_user_namespaces: false,
        }
    }

    fn refused(features: &Features) -> Vec<Level> {
        Level::ALL.into_iter().filter(|&level| features.check(level).is_err()).collect()
    }

    #[test]
    fn each_lack_rules_out_the_levels_that_need_it() {
        let no_namespaces = Some("user.max_user_namespaces");
        assert_eq!(refused(&good_host()), []);
        assert_eq!(refused(&Features { kernel: "5.4.0".into(), ..good_host() }), Level::ALL);
        assert_eq!(refused(&Features { can_switch_user: false, ..good_host() }), Level::ALL);
        assert_eq!(refused(&Features { landlock_abi: 1, ..good_host() }), [Level::Landlock]);
        assert_eq!(
            refused(&Features { is_root: false, can_switch_user: false, ..good_host() }),
            [Level::Landlock]
        );
        assert_eq!(
            refused(&Features { user_namespaces_disabled_by: no_namespaces, ..good_host() }),
            [Level::Cgroup, Level::Rootless]
        );
    }

    #[test]
    fn ubuntus_rule_gets_a_profile_as_its_remedy() {
        let ubuntu = Features { apparmor_restricts_user_namespaces: true, ..good_host() };
        assert!(ubuntu.trial_remedy(Level::Rootless).contains("flags=(unconfined) { userns, }"));
        assert!(!good_host().trial_remedy(Level::Rootless).contains("apparmor_parser"));
    }
}
