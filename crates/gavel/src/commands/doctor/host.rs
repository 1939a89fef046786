//! Checks the kernel's features. A missing one is only a warning, since the sandbox level in force
//! may not need it.

use gavel_judge::{HostFeatures, SandboxError};

use super::finding::{Finding, Status};

pub fn findings() -> Vec<Finding> {
    let host = HostFeatures::detect();
    let finding = |name, checked: Result<(), SandboxError>, detail: &str| match checked {
        Ok(()) => Finding::new("host", name, Status::Ok, detail),
        Err(error) => Finding::of_error("host", name, Status::Warning, &error),
    };
    let user = if host.can_switch_user {
        "root: each slot gets a user id of its own"
    } else {
        "every slot runs as this user"
    };
    let namespaces = if host.apparmor_restricts_user_namespaces {
        "AppArmor keeps them to root and to programs with a profile"
    } else {
        "no kernel setting forbids them"
    };
    vec![
        finding("kernel", host.check_kernel(), &format!("Linux {}", host.kernel)),
        finding("user", Ok(()), user),
        finding("cgroups", Ok(()), if host.cgroup_v2 { "v2" } else { "v1 or hybrid" }),
        finding("user namespaces", host.check_user_namespaces(), namespaces),
        finding("landlock", host.check_landlock(), &format!("ABI {}", host.landlock_abi)),
    ]
}
