use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// A folder that one worker has to itself, however many share its parent.
///
/// It starts empty: files are not synced, so after a crash they could hold anything.
pub(super) struct Folder {
    pub path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn claim(parent: &Path) -> io::Result<Self> {
        Self::first_free(parent).map_err(|cause| {
            io::Error::other(format!("cannot keep a cache in {}: {cause}", parent.display()))
        })
    }

    fn first_free(parent: &Path) -> io::Result<Self> {
        create(parent)?;
        let mut number = 0_u32;
        loop {
            let path = parent.join(number.to_string());
            let lock = File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(path.with_extension("lock"))?;
            match lock.try_lock() {
                Ok(()) => {
                    create(&path)?;
                    fs::remove_dir_all(&path)?;
                    return Ok(Self { path, _lock: lock });
                }
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Whatever stays is removed by the next worker to claim it.
        let _ = fs::remove_dir_all(&self.path);
    }
}

pub(super) fn create(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
