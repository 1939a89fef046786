//! A run's root: one fresh tmpfs, read-only but for `/box`, `/tmp` and `/dev/shm`.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::mount::{self, FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};

use super::identity::INNER_ID;
use super::slot_mounts::{
    self, NEW_ROOT, PROC_FLAGS, SlotMounts, Source, make_read_only, relative,
};
use crate::error::{Result, Step};
use crate::sys::SingleThreaded;
use crate::{protocol, tree};

const FLAGS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

/// These tell of the host's secrets, keys or processes.
const HIDDEN_IN_PROC: [&str; 5] = ["cmdline", "bootconfig", "keys", "key-users", "sched_debug"];

/// The two mount namespaces that a slot keeps for its inits.
pub struct SlotNamespaces {
    mounts: SlotMounts,
    /// Where the slot process and each new init are.
    mounts_namespace: File,
    /// Holds one empty folder. A run's namespace is a copy of it, which is cheap however many
    /// toolchains the slot has, and leaves nothing beneath the run's root.
    bare_namespace: File,
}

impl SlotNamespaces {
    /// This process must be in the namespace of `mounts`, and is again afterwards.
    pub fn new(single_threaded: SingleThreaded, mounts: SlotMounts) -> Result<Self> {
        let mounts_namespace = open_mount_namespace()?;
        single_threaded.unshare(UnshareFlags::NEWNS).step("make a mount namespace")?;
        let bare_namespace = open_mount_namespace()?;
        enter_new_tmpfs(c"mode=755,size=4k")?;
        fs::create_dir(relative(Path::new(NEW_ROOT))).step("make a place for roots")?;
        slot_mounts::pivot_here()?;
        make_read_only("/")?;
        enter(&mounts_namespace)?;
        Ok(Self { mounts, mounts_namespace, bare_namespace })
    }
}

pub struct Root<'a>(&'a SlotNamespaces);

impl<'a> Root<'a> {
    /// Gives this process, the init of a fresh pid namespace, a mount namespace and root of its
    /// own.
    pub fn build(
        single_threaded: SingleThreaded,
        namespaces: &'a SlotNamespaces,
        network: bool,
    ) -> Result<Self> {
        let mut copies = Vec::new();
        for part in &namespaces.mounts.system {
            if let Source::Mount(place) = &part.source {
                copies.push((slot_mounts::copy_mount(place)?, relative(&part.path)));
            }
        }
        copies.push((new_proc()?, Path::new("proc")));
        enter(&namespaces.bare_namespace)?;
        single_threaded.unshare(UnshareFlags::NEWNS).step("make a mount namespace")?;
        let options = format!("mode=755,size=1m,nr_inodes={}", tree::MAX_ENTRIES);
        enter_new_tmpfs(&CString::new(options).step("name mount options")?)?;

        for folder in ["box", "tmp", "dev", "etc"] {
            fs::create_dir(folder).step(format_args!("make /{folder}"))?;
        }
        // These get mounts of their own, so that they stay writable when the root no longer is. The
        // folder that /dev will cover serves as /dev/shm.
        for (folder, place) in [("box", "box"), ("tmp", "tmp"), ("dev", "dev/shm")] {
            copies.push((slot_mounts::copy_mount(Path::new(folder))?, Path::new(place)));
        }
        copies.iter().try_for_each(|(copy, place)| slot_mounts::attach(copy, place))?;
        for part in &namespaces.mounts.system {
            if let Source::Link(target) = &part.source {
                symlink(target, relative(&part.path)).step("link a system folder")?;
            }
        }
        for (name, text) in made_up_etc(network) {
            fs::write(Path::new("etc").join(name), text).step(format_args!("write /etc/{name}"))?;
        }
        // Landlock can allow POSIX message queues only by a path. Not every kernel has them.
        let _ = mount::mount("mqueue", "dev/mqueue", "mqueue", PROC_FLAGS, None);
        hide_parts_of_proc()?;
        // Unlike `pivot_root`, this visits no other process and waits for no unmount.
        mount::mount_move(".", "/").step("raise the root")?;
        rustix::process::chroot(".").step("enter the root")?;
        Ok(Self(namespaces))
    }

    /// Adds what depends on the command, and makes the root read-only.
    pub fn finish(&self, toolchain: &[PathBuf], scratch_bytes: u64) -> Result<()> {
        if !toolchain.is_empty() {
            let own = open_mount_namespace()?;
            enter(&self.0.mounts_namespace)?;
            let copies: Result<Vec<_>> = toolchain
                .iter()
                .map(|path| slot_mounts::copy_mount(self.0.mounts.toolchain(path)?))
                .collect();
            enter(&own)?;
            copies?
                .iter()
                .zip(toolchain)
                .try_for_each(|(copy, path)| slot_mounts::attach(copy, path))?;
        }
        mount::mount_remount("/box", FLAGS, format!("size={scratch_bytes}"))
            .step("size the scratch folders")?;
        ["/", "/proc"].into_iter().try_for_each(make_read_only)
    }
}

fn enter_new_tmpfs(options: &CStr) -> Result<()> {
    mount::mount("tmpfs", NEW_ROOT, "tmpfs", FLAGS, options).step("mount a root")?;
    rustix::process::chdir(NEW_ROOT).step("enter a root")
}

fn open_mount_namespace() -> Result<File> {
    File::open("/proc/self/ns/mnt").step("open the mount namespace")
}

fn enter(namespace: &File) -> Result<()> {
    move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Mount))
        .step("switch mount namespaces")
}

/// The kernel allows this only in the slot's namespace, where an uncovered `/proc` is in sight.
pub fn new_proc() -> Result<OwnedFd> {
    let attributes = MountAttrFlags::MOUNT_ATTR_NOSUID
        | MountAttrFlags::MOUNT_ATTR_NODEV
        | MountAttrFlags::MOUNT_ATTR_NOEXEC;
    let step = "mount /proc";
    let context = mount::fsopen("proc", FsOpenFlags::FSOPEN_CLOEXEC).step(step)?;
    mount::fsconfig_create(&context).step(step)?;
    mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes).step(step)
}

fn hide_parts_of_proc() -> Result<()> {
    for name in HIDDEN_IN_PROC {
        match mount::mount_bind("dev/null", Path::new("proc").join(name)) {
            Err(rustix::io::Errno::NOENT) => {}
            hidden => hidden.step(format_args!("hide /proc/{name}"))?,
        }
    }
    Ok(())
}

fn made_up_etc(network: bool) -> impl Iterator<Item = (&'static str, String)> {
    let resolver = network.then(|| ("resolv.conf", format!("nameserver {}\n", protocol::RESOLVER)));
    [
        (
            "passwd",
            format!(
                "gavel:x:{INNER_ID}:{INNER_ID}::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"
            ),
        ),
        ("group", format!("gavel:x:{INNER_ID}:\nnogroup:x:65534:\n")),
        ("hosts", "127.0.0.1 localhost gavel\n::1 localhost\n".to_owned()),
    ]
    .into_iter()
    .chain(resolver)
}
