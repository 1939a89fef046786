//! A run's root: one fresh tmpfs, read-only but for `/box`, `/tmp` and `/dev/shm`.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::mount::{self, MountAttrFlags, MountFlags};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::identity::INNER_ID;
use super::stage::{self, NEW_ROOT, PROC_FLAGS, Source, Stage, relative};
use crate::error::{Result, Step};
use crate::{network, sys, tree};

const WRITABLE: [&str; 3] = ["box", "tmp", "dev/shm"];
const FLAGS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

const LINKS: [(&str, &str); 4] = [
    ("dev/fd", "/proc/self/fd"),
    ("dev/stdin", "/proc/self/fd/0"),
    ("dev/stdout", "/proc/self/fd/1"),
    ("dev/stderr", "/proc/self/fd/2"),
];

/// These tell of the host's secrets, keys or processes.
const HIDDEN_IN_PROC: [&str; 5] = ["cmdline", "bootconfig", "keys", "key-users", "sched_debug"];

pub struct Root<'a> {
    stage: &'a Stage,
    stage_namespace: &'a File,
}

impl<'a> Root<'a> {
    /// Replaces this process's root. It must be the init of fresh mount and pid namespaces.
    pub fn build(stage: &'a Stage, stage_namespace: &'a File, network: bool) -> Result<Self> {
        let options = format!("mode=755,size=1m,nr_inodes={}", tree::MAX_ENTRIES);
        let options = std::ffi::CString::new(options).step("name mount options")?;
        mount::mount("tmpfs", NEW_ROOT, "tmpfs", FLAGS, options.as_c_str())
            .step("mount the run's root")?;
        rustix::process::chdir(NEW_ROOT).step("enter the run's root")?;

        for folder in ["etc", "dev", "dev/mqueue", "proc"].into_iter().chain(WRITABLE) {
            fs::create_dir(folder).step(format_args!("make /{folder}"))?;
        }
        for part in &stage.system {
            match &part.source {
                Source::Link(target) => {
                    symlink(target, relative(&part.path)).step("link a system folder")?
                }
                Source::Mount(place) => {
                    stage::attach(&stage::copy_mount(place)?, relative(&part.path))?
                }
            }
        }
        for (name, target) in LINKS {
            symlink(target, name).step(format_args!("link /{name}"))?;
        }
        for (name, text) in made_up_etc(network) {
            fs::write(Path::new("etc").join(name), text).step(format_args!("write /etc/{name}"))?;
        }
        // Mounts of their own, so that they stay writable when the root no longer is.
        for folder in WRITABLE {
            mount::mount_bind(folder, folder).step(format_args!("mount /{folder}"))?;
        }
        // Landlock can allow POSIX message queues only by a path. Not every kernel has them.
        let _ = mount::mount("mqueue", "dev/mqueue", "mqueue", PROC_FLAGS, None);
        mount_proc()?;
        stage::pivot_here()?;
        Ok(Self { stage, stage_namespace })
    }

    /// Adds what depends on the command, and makes the root read-only.
    pub fn finish(self, toolchain: &[PathBuf], scratch_bytes: u64) -> Result<()> {
        if !toolchain.is_empty() {
            let own = open_mount_namespace()?;
            enter(self.stage_namespace)?;
            let copies: Result<Vec<_>> = toolchain
                .iter()
                .map(|path| stage::copy_mount(self.stage.toolchain(path)?))
                .collect();
            enter(&own)?;
            copies?.iter().zip(toolchain).try_for_each(|(copy, path)| stage::attach(copy, path))?;
        }
        mount::mount_remount("/box", FLAGS, format!("size={scratch_bytes}"))
            .step("size the scratch folders")?;
        ["/", "/proc"].into_iter().try_for_each(|path| {
            let step = format_args!("make {path} read-only");
            let mount = tree::open_folder(Path::new(path)).step(step)?;
            sys::restrict_mount(mount, MountAttrFlags::MOUNT_ATTR_RDONLY, false).step(step)
        })
    }
}

pub fn open_mount_namespace() -> Result<File> {
    File::open("/proc/self/ns/mnt").step("open the mount namespace")
}

fn enter(namespace: &File) -> Result<()> {
    move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Mount))
        .step("switch mount namespaces")
}

fn mount_proc() -> Result<()> {
    mount::mount("proc", "proc", "proc", PROC_FLAGS, None).step("mount /proc")?;
    for name in HIDDEN_IN_PROC {
        match mount::mount_bind("dev/null", Path::new("proc").join(name)) {
            Err(rustix::io::Errno::NOENT) => {}
            hidden => hidden.step(format_args!("hide /proc/{name}"))?,
        }
    }
    Ok(())
}

fn made_up_etc(network: bool) -> impl Iterator<Item = (&'static str, String)> {
    let resolver = network.then(|| ("resolv.conf", format!("nameserver {}\n", network::RESOLVER)));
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
