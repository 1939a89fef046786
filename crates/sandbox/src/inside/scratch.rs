//! The folders that a run can write to.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, FileType, Mode, OFlags, Stat};

use crate::error::{Result, Step};
use crate::{Bundle, Collect, tree};

/// Roughly what the kernel keeps for a file's name and inode.
const BYTES_PER_ENTRY: u64 = 1024;

pub struct Scratch {
    box_folder: OwnedFd,
    tmp_folder: OwnedFd,
    /// The folder around both, unless they are on a tmpfs of their own.
    private_folder: Option<OwnedFd>,
    /// The files that were put there, by inode and size.
    placed: Vec<(u64, i64)>,
}

impl Scratch {
    pub fn in_own_root() -> Result<Self> {
        Self::open(Path::new("/"), None)
    }

    pub fn in_private_folder(folder: &Path) -> Result<Self> {
        let step = format_args!("set up {}", folder.display());
        let private_folder = tree::open_folder(folder).step(step)?;
        for name in ["box", "tmp"] {
            fs::mkdirat(&private_folder, name, Mode::RWXU).step(step)?;
        }
        Self::open(folder, Some(private_folder))
    }

    fn open(parent: &Path, private_folder: Option<OwnedFd>) -> Result<Self> {
        let open = |name| {
            tree::open_folder(&parent.join(name)).step(format_args!("open the {name} folder"))
        };
        Ok(Self {
            box_folder: open("box")?,
            tmp_folder: open("tmp")?,
            private_folder,
            placed: Vec::new(),
        })
    }

    /// `file_size` is the limit that [`Self::has_file_at`] will be asked about.
    pub fn place(&mut self, bundles: &[Bundle], file_size: u64) -> Result<()> {
        for bundle in bundles {
            bundle.unpack(self.box_folder.as_fd())?;
            for entry in bundle.entries()?.iter().filter(|entry| entry.size == file_size) {
                let file =
                    tree::open_beneath(&self.box_folder, &entry.path, OFlags::PATH, Mode::empty());
                self.placed.extend(file.and_then(fs::fstat).ok().as_ref().map(identify));
            }
        }
        Ok(())
    }

    /// The memory or disk that its files take. `None` if there are too many to count, or the
    /// program keeps them from being counted.
    pub fn bytes_used(&self) -> Result<Option<u64>> {
        let Some(folder) = &self.private_folder else {
            let tmpfs = fs::fstatvfs(&self.box_folder).step("measure the scratch folders")?;
            let entries = tmpfs.f_files - tmpfs.f_ffree;
            return Ok(Some(
                (tmpfs.f_blocks - tmpfs.f_bfree) * tmpfs.f_frsize + entries * BYTES_PER_ENTRY,
            ));
        };
        let mut bytes = 0;
        let walked =
            walk(folder, &mut |stat| bytes += stat.st_blocks as u64 * 512 + BYTES_PER_ENTRY);
        match walked {
            Err(error)
                if tree::is_too_large(&error)
                    || error.kind() == io::ErrorKind::PermissionDenied =>
            {
                Ok(None)
            }
            walked => walked.step("measure the scratch folders").map(|()| Some(bytes)),
        }
    }

    /// Whether the program left a file of exactly this size, as a write past the limit does.
    pub fn has_file_at(&self, size: u64) -> bool {
        let mut found = false;
        for folder in [&self.box_folder, &self.tmp_folder] {
            // A tree too large to walk just goes unsearched.
            let _ = walk(folder, &mut |stat| {
                found |= FileType::from_raw_mode(stat.st_mode).is_file()
                    && stat.st_size as u64 == size
                    && !self.placed.contains(&identify(stat));
            });
        }
        found
    }

    /// The box, unless it holds more than `most` bytes.
    pub fn pack(&self, most: u64) -> Result<Option<Bundle>> {
        Bundle::pack(&[("", self.box_folder.as_fd())], most)
    }

    pub fn collect(&self, wanted: &Collect) -> Option<Bundle> {
        let packed = match wanted {
            Collect::Folder { path, most_bytes } => {
                let folder =
                    tree::open_beneath(&self.box_folder, path, OFlags::DIRECTORY, Mode::empty());
                Bundle::pack(&[("", folder.ok()?.as_fd())], *most_bytes)
            }
            Collect::BoxAndTmp { most_bytes } => {
                let folders = [("box", self.box_folder.as_fd()), ("tmp", self.tmp_folder.as_fd())];
                Bundle::pack(&folders, *most_bytes)
            }
        };
        packed.ok()?
    }
}

fn identify(stat: &Stat) -> (u64, i64) {
    (stat.st_ino, stat.st_size)
}

fn walk(folder: &OwnedFd, visit: &mut dyn FnMut(&Stat)) -> io::Result<()> {
    tree::walk(folder.as_fd(), &mut |found| {
        visit(&found.stat);
        Ok(())
    })
}
