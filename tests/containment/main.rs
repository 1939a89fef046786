//! Misbehaving programs against each sandbox level, aimed only at what these tests set up.
//!
//! Every probe also runs with no sandbox, where it must get through: that shows it can fail.
//! What a level cannot hold is read from `docs/security.md`, and must get through there too.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod allowances;
mod arena;
mod build_stage;
mod calls;
mod doctor;
mod gaps;
mod head_starts;
mod host;
mod leaks;
mod leftovers;
mod live;
mod loopback;
mod memory;
mod network;
mod ordinary;
mod paths;
mod peers;
mod private_folders;
mod reach;
mod time;

use gavel_tests as support;

/// Makes a test of `check` for each way of running Gavel, and on request for each way of starting
/// a program ahead.
macro_rules! at_every_site {
    ($check:ident, and_ahead) => {
        $crate::at_every_site!($check, and_ahead, cgroup_as_root: CgroupAsRoot, rootless_as_user: RootlessAsUser, landlock_as_root: LandlockAsRoot);
    };
    ($check:ident, and_ahead, $($name:ident: $site:ident),+) => {
        $crate::at_every_site!($check, $($name: $site),+, forked_as_root: ForkedAsRoot, forked_as_user: ForkedAsUser, waiting_as_root: WaitingAsRoot, waiting_as_user: WaitingAsUser);
    };
    ($check:ident) => {
        $crate::at_every_site!($check, cgroup_as_root: CgroupAsRoot, rootless_as_user: RootlessAsUser, landlock_as_root: LandlockAsRoot);
    };
    ($check:ident, $($name:ident: $site:ident),+) => {
        mod $check {
            $(
                #[tokio::test]
                #[ignore = "needs root and a C compiler"]
                async fn $name() {
                    super::$check($crate::arena::Site::$site).await;
                }
            )+
        }
    };
}
pub(crate) use at_every_site;
