//! The slot's mount namespace: read-only copies of everything that its runs may be shown.
//!
//! No program ever sees it. Each init copies from it into a root of its own.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::CWD;
use rustix::mount::{
    self, MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags,
    UnmountFlags,
};

use super::{DEVICES, SYSTEM_PATHS, private_folders, secrets_in_view};
use crate::error::{Error, Result, Step};
use crate::protocol::Setup;
use crate::{sys, tree};

/// An empty folder on which a root is built.
pub const NEW_ROOT: &str = "/new";

pub const PROC_FLAGS: MountFlags =
    MountFlags::NOSUID.union(MountFlags::NODEV).union(MountFlags::NOEXEC);

const LINKS: [(&str, &str); 4] = [
    ("dev/fd", "/proc/self/fd"),
    ("dev/stdin", "/proc/self/fd/0"),
    ("dev/stdout", "/proc/self/fd/1"),
    ("dev/stderr", "/proc/self/fd/2"),
];

pub struct SlotMounts {
    /// The parts of every root.
    pub system: Vec<RootPart>,
    /// A toolchain that could not be mounted fails only the runs that ask for it.
    toolchains: Vec<(PathBuf, Result<RootPart>)>,
}

pub struct RootPart {
    /// Its place on the host and in a run.
    pub path: PathBuf,
    pub source: Source,
}

pub enum Source {
    Link(PathBuf),
    /// Its place among the slot's mounts.
    Mount(PathBuf),
}

impl SlotMounts {
    /// Replaces this process's root. It must be in a mount namespace of its own.
    pub fn build(setup: &Setup) -> Result<Self> {
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        mount::mount_change("/", private).step("make mounts private")?;
        cover_secrets(setup)?;
        // A user namespace may mount /proc only while an uncovered one is in sight. Root can
        // mount one over a container's covered one; anyone else must make do with the host's.
        let _ = mount::mount("proc", "/proc", "proc", PROC_FLAGS, None);

        let mut detached = DetachedMounts::default();
        let data = MountAttrFlags::MOUNT_ATTR_NODEV;
        // Toolchains are copied first, since one may lie in a private folder.
        let toolchains =
            setup.toolchains.iter().map(|path| (path.clone(), detached.add(path, data))).collect();
        cover_private_folders(&setup.toolchains)?;
        let mut system = Vec::new();
        for path in SYSTEM_PATHS.map(Path::new).into_iter().filter(|path| path.exists()) {
            system.push(match fs::read_link(path) {
                Ok(target) => RootPart { path: path.to_owned(), source: Source::Link(target) },
                Err(_) => detached.add(path, data)?,
            });
        }
        for device in DEVICES {
            let copy = read_only_copy(Path::new(device), MountAttrFlags::MOUNT_ATTR_NOEXEC)?;
            detached.0.push((copy, PathBuf::from(device)));
        }
        system.push(RootPart { path: "/dev".into(), source: Source::Mount("/dev".into()) });
        detached.0.push((copy_mount(Path::new("/proc"))?, PathBuf::from("/proc")));

        // Any folder will do to build on, now that the copies are made.
        mount::mount("tmpfs", "/usr", "tmpfs", MountFlags::NOSUID, c"mode=755,size=1m")
            .step("mount the slot's root")?;
        rustix::process::chdir("/usr").step("enter the slot's root")?;
        for folder in [NEW_ROOT, "/dev/shm", "/dev/mqueue"] {
            fs::create_dir_all(relative(Path::new(folder))).step("fill the slot's root")?;
        }
        for (name, target) in LINKS {
            symlink(target, name).step(format_args!("link /{name}"))?;
        }
        for (copy, place) in &detached.0 {
            attach(copy, relative(place))?;
        }
        pivot_here()?;
        make_read_only("/")?;
        Ok(Self { system, toolchains })
    }

    /// Where a toolchain stands among the slot's mounts.
    pub fn toolchain(&self, path: &Path) -> Result<&Path> {
        match self.toolchains.iter().find(|(known, _)| known == path) {
            Some((_, Ok(RootPart { source: Source::Mount(place), .. }))) => Ok(place),
            Some((_, Err(error))) => Err(error.clone()),
            _ => Err(Error::fault(format!("{} is not mounted in the slot", path.display()))),
        }
    }
}

/// Detached copies of mounts, each with its place in the slot's root.
#[derive(Default)]
struct DetachedMounts(Vec<(OwnedFd, PathBuf)>);

impl DetachedMounts {
    fn add(&mut self, path: &Path, restriction: MountAttrFlags) -> Result<RootPart> {
        let copy = read_only_copy(path, restriction)?;
        let place = PathBuf::from(format!("/{}", self.0.len()));
        self.0.push((copy, place.clone()));
        Ok(RootPart { path: path.to_owned(), source: Source::Mount(place) })
    }
}

fn read_only_copy(path: &Path, restriction: MountAttrFlags) -> Result<OwnedFd> {
    let copy = copy_mount(path)?;
    let always = MountAttrFlags::MOUNT_ATTR_RDONLY | MountAttrFlags::MOUNT_ATTR_NOSUID;
    sys::restrict_mount(&copy, always | restriction, true)
        .step(format_args!("make {} read-only", path.display()))?;
    Ok(copy)
}

/// Changes the mount at `path`, and none beneath it.
pub fn make_read_only(path: &str) -> Result<()> {
    let step = format_args!("make {path} read-only");
    let mount = tree::open_folder(Path::new(path)).step(step)?;
    sys::restrict_mount(mount, MountAttrFlags::MOUNT_ATTR_RDONLY, false).step(step)
}

fn cover_secrets(setup: &Setup) -> Result<()> {
    // A secret that lies within another is gone once that is covered.
    for secret in secrets_in_view(setup).filter(|secret| secret.exists()) {
        let covered = if secret.is_dir() {
            mount::mount("tmpfs", secret, "tmpfs", MountFlags::RDONLY, c"mode=000")
        } else {
            mount::mount_bind("/dev/null", secret)
        };
        covered.step(format_args!("hide {}", secret.display()))?;
    }
    Ok(())
}

/// Each cover is empty but for the places where the toolchains beneath it can be mounted.
fn cover_private_folders(toolchains: &[PathBuf]) -> Result<()> {
    for folder in private_folders() {
        let step = format_args!("hide {}", folder.display());
        let beneath = toolchains.iter().filter(|path| path.starts_with(folder));
        let places: Vec<_> = beneath.map(|path| (path, path.is_dir())).collect();
        mount::mount("tmpfs", folder, "tmpfs", MountFlags::empty(), c"mode=755").step(step)?;
        for (place, is_folder) in places {
            make_mount_point(place, is_folder).step(step)?;
        }
    }
    Ok(())
}

/// A detached copy of the mounts at and below `path`.
pub fn copy_mount(path: &Path) -> Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    mount::open_tree(CWD, path, flags).step(format_args!("copy the mount of {}", path.display()))
}

/// Mounts a detached copy at `place`, making that and the folders above it as needed.
pub fn attach(copy: &OwnedFd, place: &Path) -> Result<()> {
    let step = format_args!("mount {}", place.display());
    let kind = rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(copy).step(step)?.st_mode);
    make_mount_point(place, kind.is_dir()).step(step)?;
    mount::move_mount(copy, "", CWD, place, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH).step(step)
}

fn make_mount_point(place: &Path, is_folder: bool) -> io::Result<()> {
    if is_folder {
        return fs::create_dir_all(place);
    }
    place.parent().map_or(Ok(()), fs::create_dir_all)?;
    // One that is there already may be on a read-only mount.
    if place.exists() { Ok(()) } else { File::create(place).map(drop) }
}

/// Makes the working folder the root, and lets go of the old one.
pub fn pivot_here() -> Result<()> {
    rustix::process::pivot_root(".", ".").step("change the root")?;
    mount::unmount(".", UnmountFlags::DETACH).step("detach the old root")?;
    rustix::process::chdir("/").step("enter the new root")
}

/// `path` as seen from a folder that is about to become the root.
pub fn relative(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}
