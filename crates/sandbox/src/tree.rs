//! Walks and removes folder trees that a program shaped: by descriptor, following no link.

use std::ffi::{CStr, CString, OsStr};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;
use rustix::path::Arg;

pub const MAX_DEPTH: usize = 64;
pub const MAX_ENTRIES: usize = 32_768;

/// Opens `path`, which must lie beneath `folder` with no link or mount on the way.
pub fn open_beneath(
    folder: impl AsFd,
    path: impl Arg,
    flags: OFlags,
    mode: Mode,
) -> rustix::io::Result<OwnedFd> {
    let confined = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    fs::openat2(folder, path, flags | OFlags::CLOEXEC, mode, confined)
}

pub fn open_folder(path: &Path) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    fs::open(path, flags, Mode::empty())
}

/// Opens an entry for reading, even if the program took away its own right to.
pub fn open_entry(
    folder: BorrowedFd<'_>,
    name: &CStr,
    flags: OFlags,
) -> rustix::io::Result<OwnedFd> {
    let handle = open_beneath(folder, name, flags | OFlags::PATH, Mode::empty())?;
    let mode = Mode::from_raw_mode(fs::fstat(&handle)?.st_mode);
    let needed =
        if flags.contains(OFlags::DIRECTORY) { Mode::RUSR | Mode::XUSR } else { Mode::RUSR };
    if !mode.contains(needed) {
        // The mode is changed through the descriptor, so that a link put in its place meanwhile is
        // not followed.
        let itself = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&handle));
        fs::chmod(itself, mode | needed)?;
    }
    open_beneath(folder, name, flags | OFlags::NONBLOCK, Mode::empty())
}

pub struct WalkEntry<'a> {
    pub folder: BorrowedFd<'a>,
    pub name: &'a CStr,
    /// The path is relative to the top of the walk.
    pub path: &'a Path,
    pub stat: Stat,
}

impl WalkEntry<'_> {
    pub fn file_type(&self) -> FileType {
        FileType::from_raw_mode(self.stat.st_mode)
    }
}

/// The error for a tree past [`MAX_DEPTH`], [`MAX_ENTRIES`] or a caller's own limit.
pub fn too_large() -> io::Error {
    io::ErrorKind::FileTooLarge.into()
}

pub fn is_too_large(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::FileTooLarge
}

/// Visits everything beneath `top`, each folder before its content.
pub fn walk(
    top: BorrowedFd<'_>,
    visit: &mut dyn FnMut(&WalkEntry<'_>) -> io::Result<()>,
) -> io::Result<()> {
    // The program may have locked itself out.
    fs::fchmod(top, Mode::RWXU)?;
    Walk { visit, path: PathBuf::new(), entries: 0 }.enter(top, c".", 0)
}

struct Walk<'a> {
    visit: &'a mut dyn FnMut(&WalkEntry<'_>) -> io::Result<()>,
    path: PathBuf,
    entries: usize,
}

impl Walk<'_> {
    fn enter(&mut self, parent: BorrowedFd<'_>, name: &CStr, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(too_large());
        }
        let folder = match open_entry(parent, name, OFlags::DIRECTORY) {
            // A program that still runs has changed the folder, or it is a toolchain's mount.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::XDEV) => return Ok(()),
            opened => opened?,
        };
        for name in names(&folder, MAX_ENTRIES + 1)? {
            self.entries += 1;
            if self.entries > MAX_ENTRIES {
                return Err(too_large());
            }
            let stat = match fs::statat(&folder, &name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => continue,
                stat => stat?,
            };
            self.path.push(OsStr::from_bytes(name.to_bytes()));
            let found = WalkEntry { folder: folder.as_fd(), name: &name, path: &self.path, stat };
            (self.visit)(&found)?;
            if found.file_type() == FileType::Directory {
                self.enter(folder.as_fd(), &name, depth + 1)?;
            }
            self.path.pop();
        }
        Ok(())
    }
}

/// Up to `most` of the names in a folder, sorted.
fn names(folder: &OwnedFd, most: usize) -> io::Result<Vec<CString>> {
    let mut names = Vec::new();
    for entry in Dir::read_from(folder)? {
        let name = entry?.file_name().to_owned();
        if name != c"." && name != c".." {
            names.push(name);
        }
        if names.len() == most {
            break;
        }
    }
    names.sort();
    Ok(names)
}

/// Removes a folder in which nothing runs any more. One that is not there is no error.
///
/// Nested folders are moved to the top rather than entered, so any depth takes two descriptors.
pub fn remove(path: &Path) -> io::Result<()> {
    let top = match open_folder(path) {
        Err(Errno::NOENT) => return Ok(()),
        opened => opened?,
    };
    loop {
        let batch = names(&top, MAX_ENTRIES)?;
        if batch.is_empty() {
            return std::fs::remove_dir(path);
        }
        for name in batch {
            if !remove_leaf(&top, &name)? {
                let folder = open_entry(top.as_fd(), &name, OFlags::DIRECTORY)?;
                for inner in names(&folder, MAX_ENTRIES)? {
                    if !remove_leaf(&folder, &inner)? {
                        fs::renameat(&folder, &inner, &top, format!("{:x}", fastrand::u128(..)))?;
                    }
                }
            }
        }
    }
}

/// Removes anything but a folder with content, and says whether it did.
fn remove_leaf(folder: &OwnedFd, name: &CStr) -> io::Result<bool> {
    let removed = match fs::unlinkat(folder, name, AtFlags::empty()) {
        Err(Errno::ISDIR) => fs::unlinkat(folder, name, AtFlags::REMOVEDIR),
        other => other,
    };
    match removed {
        Ok(()) => Ok(true),
        Err(Errno::NOTEMPTY) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn nest(top: &Path, depth: usize) {
        let mut folder = open_folder(top).unwrap();
        for _ in 0..depth {
            fs::mkdirat(&folder, "d", Mode::RWXU).unwrap();
            folder = open_beneath(&folder, "d", OFlags::DIRECTORY, Mode::empty()).unwrap();
        }
    }

    fn paths_in(top: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        walk(open_folder(top)?.as_fd(), &mut |found| {
            paths.push(found.path.to_owned());
            Ok(())
        })?;
        Ok(paths)
    }

    #[test]
    fn links_are_listed_and_removed_but_never_followed() {
        let (outside, top) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        std::fs::write(outside.path().join("precious"), "").unwrap();
        nest(top.path(), 1);
        symlink(outside.path(), top.path().join("d/link")).unwrap();

        assert_eq!(paths_in(top.path()).unwrap(), [Path::new("d"), Path::new("d/link")]);
        remove(top.path()).unwrap();
        assert!(!top.path().exists());
        assert!(outside.path().join("precious").exists());
    }

    #[test]
    fn a_tree_too_deep_to_walk_can_still_be_removed() {
        let top = tempfile::tempdir().unwrap();
        nest(top.path(), 5000);

        assert!(is_too_large(&paths_in(top.path()).unwrap_err()));
        remove(top.path()).unwrap();
        assert!(!top.path().exists());
    }
}
