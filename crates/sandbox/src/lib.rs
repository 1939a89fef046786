//! Runs one command under limits and says what happened.
//!
//! Four kinds of process take part, each trusted less than the one before:
//!
//! | Process | Lives for | Does | Code |
//! | --- | --- | --- | --- |
//! | the caller | | makes cgroups, collects output | `host`, `cgroup` |
//! | slot | many runs | holds the slot's user id, namespaces and read-only mounts | `inside::slot` |
//! | init | one run | builds the root, places files, keeps the limits, kills and reports | `inside::init` |
//! | program | one run | gives up every right, then becomes the command | `inside::program` |
//!
//! Where a command has a [`HeadStart`], the program process has started its runtime already, or is
//! a copy of a template. `inside::keeper` holds a template, and stands in for the slot.
//!
//! An init and its program process are prepared before their command arrives, and are used
//! once. The caller never opens a path inside a sandbox: files go in and out as [`Bundle`]s.

mod bundle;
mod cancel;
mod cgroup;
mod channel;
mod command;
mod config;
mod error;
mod head_start;
mod host;
mod inside;
mod live;
mod locked_folder;
mod network;
mod protocol;
mod report;
mod seccomp;
#[allow(unsafe_code)]
mod sys;
mod tree;

use std::sync::atomic::{AtomicBool, Ordering};

pub use bundle::{Bundle, BundleBuilder, BundleEntry, EntryKind};
pub use cancel::Cancel;
pub use cgroup::EnterDelegatedCgroup;
pub use command::{Collect, Command, ExcessStderr, Input, Limits, OutputPipe, SIDE_PIPES};
pub use config::{Config, Level, NetworkPolicy};
pub use error::Error;
pub use head_start::{Began, HeadStart, Method};
pub use host::{Features, Sandbox, Slot};
pub use live::{Event, Live, Remote, Sample, UNBUFFERING_LIBRARY};
pub use report::{Exit, Limit, Report};
pub use sys::{trim_heaps, use_built_in_name_services};

static HOOK_WAS_CALLED: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`, before any thread starts.
///
/// The sandbox's own processes are fresh starts of the calling program, so that they hold none
/// of its memory. In those this function takes over and never returns.
pub fn enter_if_slot() {
    match std::env::args_os().next() {
        Some(name) if name == inside::SLOT_NAME => inside::slot_main(),
        Some(name) if name == network::ROUTER_NAME => network::router_main(),
        _ => HOOK_WAS_CALLED.store(true, Ordering::Relaxed),
    }
}
