//! Copies a bundle into a folder and a folder into a bundle, following no link.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{Bundle, BundleBuilder, BundleEntry, EntryKind};
use crate::error::{Result, Step};
use crate::tree::{self, WalkEntry};

const FILE_MODE: Mode = Mode::from_raw_mode(0o644);
const EXECUTABLE_MODE: Mode = Mode::from_raw_mode(0o755);

impl Bundle {
    /// Unpacks the bundle into a new folder that anyone can read, and waits until that is on the
    /// disk.
    pub fn extract(&self, folder: &Path) -> Result<()> {
        let step = format_args!("fill {}", folder.display());
        std::fs::create_dir(folder).step(step)?;
        let top = tree::open_folder(folder).step(step)?;
        self.unpack(top.as_fd())?;
        // This restores the rights that the caller's umask took away.
        let settle = |file: OwnedFd, mode| fs::fchmod(&file, mode).and_then(|()| fs::fsync(&file));
        for entry in self.entries()?.iter().filter(|entry| entry.kind != EntryKind::Link) {
            let mode = if entry.kind == EntryKind::File { FILE_MODE } else { EXECUTABLE_MODE };
            let file = tree::open_beneath(&top, &entry.path, OFlags::RDONLY, Mode::empty());
            file.and_then(|file| settle(file, mode)).step(step)?;
        }
        settle(top, EXECUTABLE_MODE).step(step)
    }

    pub(crate) fn unpack(&self, top: BorrowedFd<'_>) -> Result<()> {
        self.entries()?.iter().try_for_each(|entry| {
            self.place(entry, top).step(format_args!("put {:?} into the box", entry.path))
        })
    }

    fn place(&self, entry: &BundleEntry, top: BorrowedFd<'_>) -> io::Result<()> {
        let (Some(parent), Some(name)) = (entry.path.parent(), entry.path.file_name()) else {
            return Err(io::ErrorKind::InvalidFilename.into());
        };
        let folder = make_folders(top, parent)?;
        match fs::unlinkat(&folder, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT | Errno::ISDIR) => {}
            Err(error) => return Err(error.into()),
        }
        let write = |mode| {
            let new = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
            let file = tree::open_beneath(&folder, name, new, mode)?;
            copy(self.descriptor(), entry.offset, entry.size, file.as_fd())
        };
        match entry.kind {
            EntryKind::File => write(FILE_MODE),
            EntryKind::Executable => write(EXECUTABLE_MODE),
            EntryKind::Folder => make_folder(&folder, name).map(drop),
            EntryKind::Link => {
                Ok(fs::symlinkat(self.bytes_at(entry.offset, entry.size)?, &folder, name)?)
            }
        }
    }

    /// Folders as one bundle, without their pipes, sockets and devices. The paths of each begin
    /// with the prefix beside it. `None` if they are larger than `most` bytes or than a walk
    /// allows.
    pub(crate) fn pack(folders: &[(&str, BorrowedFd<'_>)], most: u64) -> Result<Option<Self>> {
        let mut builder = Self::builder()?;
        let mut room = most;
        let packed = folders.iter().try_for_each(|&(prefix, folder)| {
            tree::walk(folder, &mut |found| {
                let path = Path::new(prefix).join(found.path);
                // Lengths count rather than blocks, since holes and hard links are written out in
                // full.
                let size =
                    if found.file_type() == FileType::Directory { 0 } else { found.stat.st_size };
                let size = size as u64 + path.as_os_str().len() as u64;
                room = room.checked_sub(size).ok_or_else(tree::too_large)?;
                builder.take(&WalkEntry { path: &path, ..*found })
            })
        });
        if packed.as_ref().is_err_and(tree::is_too_large) {
            return Ok(None);
        }
        packed.step("read the box")?;
        builder.finish().map(Some)
    }
}

impl BundleBuilder {
    fn take(&mut self, found: &WalkEntry<'_>) -> io::Result<()> {
        match found.file_type() {
            FileType::Directory => self.append(EntryKind::Folder, found.path, &[]),
            FileType::Symlink => {
                let target = fs::readlinkat(found.folder, found.name, [])?;
                self.append(EntryKind::Link, found.path, target.as_bytes())
            }
            FileType::RegularFile => {
                let executable = Mode::from_raw_mode(found.stat.st_mode).contains(Mode::XUSR);
                let kind = if executable { EntryKind::Executable } else { EntryKind::File };
                let file = match tree::open_entry(found.folder, found.name, OFlags::RDONLY) {
                    // The file is a toolchain's, mounted from the host.
                    Err(Errno::XDEV) => return Ok(()),
                    opened => opened?,
                };
                let size = found.stat.st_size as u64;
                self.begin(kind, found.path, size)?;
                copy(file.as_fd(), 0, size, self.0.as_fd())
            }
            _ => Ok(()),
        }
    }
}

fn make_folders(top: BorrowedFd<'_>, path: &Path) -> io::Result<OwnedFd> {
    path.iter().try_fold(top.try_clone_to_owned()?, |folder, name| make_folder(&folder, name))
}

fn make_folder(parent: &OwnedFd, name: &OsStr) -> io::Result<OwnedFd> {
    match fs::mkdirat(parent, name, EXECUTABLE_MODE) {
        Ok(()) | Err(Errno::EXIST) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(tree::open_beneath(parent, name, OFlags::DIRECTORY, Mode::empty())?)
}

fn copy(from: BorrowedFd<'_>, mut offset: u64, size: u64, to: BorrowedFd<'_>) -> io::Result<()> {
    let end = offset + size;
    while offset < end {
        let left = (end - offset) as usize;
        if fs::sendfile(to, from, Some(&mut offset), left)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn pack(folder: &Path, most: u64) -> Option<Bundle> {
        Bundle::pack(&[("", tree::open_folder(folder).unwrap().as_fd())], most).unwrap()
    }

    fn unpack(bundle: &Bundle, folder: &Path) -> Result<()> {
        bundle.unpack(tree::open_folder(folder).unwrap().as_fd())
    }

    fn one_file(path: &str) -> Bundle {
        let mut builder = Bundle::builder().unwrap();
        builder.file(path, b"new", false).unwrap();
        builder.finish().unwrap()
    }

    #[test]
    fn a_box_keeps_files_folders_and_links_but_not_pipes() {
        let (from, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        unpack(&one_file("a/b"), from.path()).unwrap();
        symlink("a/b", from.path().join("link")).unwrap();
        fs::mkfifoat(fs::CWD, from.path().join("pipe"), FILE_MODE).unwrap();

        unpack(&pack(from.path(), 100).unwrap(), to.path()).unwrap();
        assert_eq!(std::fs::read(to.path().join("a/b")).unwrap(), b"new");
        assert_eq!(std::fs::read_link(to.path().join("link")).unwrap(), Path::new("a/b"));
        assert!(!to.path().join("pipe").exists());
    }

    #[test]
    fn a_file_full_of_holes_counts_at_its_length() {
        let from = tempfile::tempdir().unwrap();
        std::fs::File::create(from.path().join("holes")).unwrap().set_len(1 << 30).unwrap();
        assert!(pack(from.path(), 1 << 20).is_none());
    }

    #[test]
    fn nothing_is_written_through_a_link() {
        let (outside, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let precious = outside.path().join("precious");
        std::fs::write(&precious, "old").unwrap();
        symlink(outside.path(), to.path().join("folder")).unwrap();
        symlink(&precious, to.path().join("file")).unwrap();

        assert!(unpack(&one_file("folder/precious"), to.path()).is_err());
        unpack(&one_file("file"), to.path()).unwrap();
        assert_eq!(std::fs::read(&precious).unwrap(), b"old");
    }
}
