//! The sandbox's own processes. Each has one thread, and each is a child of the one before.

mod copy;
mod cpu_ledger;
mod gate;
mod identity;
mod init;
mod keeper;
mod landlock;
mod live_endpoint;
mod loopback;
mod processes;
mod program;
mod rlimits;
mod root;
mod scratch;
mod slot;
mod slot_mounts;
mod supervise;
mod trace;
mod watchdog;

use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

pub use self::identity::become_user;
use crate::channel::Channel;
use crate::error::{Result, Step};
use crate::protocol::Setup;
use crate::sys::{self, SingleThreaded};

pub const SLOT_NAME: &str = "gavel-slot";

/// What every run sees of the host, read-only, where the host has it.
pub const SYSTEM_PATHS: [&str; 6] =
    ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];

/// Folders within those where hosts and images keep their own applications, settings and data. A
/// run sees nothing in them but its toolchain.
pub const PRIVATE_FOLDERS: [&str; 10] = [
    "/usr/app",
    "/usr/etc",
    "/usr/home",
    "/usr/src",
    "/usr/local/app",
    "/usr/local/etc",
    "/usr/local/src",
    "/usr/local/ssl/private",
    "/usr/local/var",
    "/usr/local/www",
];

/// How long a runtime may take to start ahead, and a template to make a copy.
const HEAD_START_TIME: Duration = Duration::from_secs(40);

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Whether every run sees `path`.
pub fn is_system_path(path: &Path) -> bool {
    let lies_in = |folder: &&str| path.starts_with(folder);
    SYSTEM_PATHS.iter().any(lies_in) && !PRIVATE_FOLDERS.iter().any(lies_in)
}

/// The private folders that this host has. One that is a link holds nothing itself.
fn private_folders() -> impl Iterator<Item = &'static Path> {
    let is_folder = |path: &&Path| path.symlink_metadata().is_ok_and(|file| file.is_dir());
    PRIVATE_FOLDERS.into_iter().map(Path::new).filter(is_folder)
}

/// The secrets that lie in a folder which runs see.
fn secrets_in_view(setup: &Setup) -> impl Iterator<Item = &Path> {
    let toolchains: Vec<_> =
        setup.toolchains.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let shown = move |secret: &&Path| {
        is_system_path(secret) || toolchains.iter().any(|path| secret.starts_with(path))
    };
    setup.secrets.iter().map(AsRef::as_ref).filter(shown)
}

pub fn slot_main() -> ! {
    serve_caller(slot::serve)
}

/// The `main` of a process that the caller started: standard input is its channel.
pub fn serve_caller(serve: fn(SingleThreaded, Channel) -> Result<()>) -> ! {
    let single_threaded = SingleThreaded::at_start().step("start a sandbox process");
    let stdin = rustix::stdio::stdin();
    if let Err(error) =
        single_threaded.and_then(|single_threaded| serve(single_threaded, own_channel()?))
    {
        stdin
            .try_clone_to_owned()
            .into_iter()
            .for_each(|socket| Channel::from(socket).send_error(error.clone()));
        sys::exit(1);
    }
    sys::exit(0)
}

fn own_channel() -> Result<Channel> {
    Ok(std::io::stdin().as_fd().try_clone_to_owned().step("take the caller's channel")?.into())
}

/// A fork of such a process calls this, so that the caller sees the channel close when its owner
/// ends.
fn leave_channel(channel: Channel) -> Result<()> {
    drop(channel);
    rustix::stdio::dup2_stdin(rustix::stdio::stdout()).step("close the slot's channel")
}
