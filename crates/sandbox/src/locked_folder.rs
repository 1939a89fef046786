//! Folders that belong to a process for as long as it lives, however it ends.
//!
//! The owner holds a lock on its folder. A folder that can be locked is a dead process's.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, Step};
use crate::tree;

const PREFIX: &str = "gavel-runs-";

#[derive(Debug)]
pub struct LockedFolder {
    path: PathBuf,
    _lock: File,
}

impl LockedFolder {
    /// Makes a folder in `parent` that others can pass through but not list.
    pub fn create(parent: &Path) -> Result<Self> {
        for _ in 0..8 {
            let path =
                parent.join(format!("{PREFIX}{}-{:08x}", std::process::id(), fastrand::u32(..)));
            DirBuilder::new()
                .mode(0o700)
                .create(&path)
                .step(format_args!("make {}", path.display()))?;
            // Until it is locked, another process that starts may take it for stale and remove it.
            if let Some(locked) = Self::lock(path) {
                fs::set_permissions(&locked.path, fs::Permissions::from_mode(0o711))
                    .step(format_args!("set the mode of {}", locked.path.display()))?;
                return Ok(locked);
            }
        }
        Err(Error::fault(format!("cannot lock a folder in {}", parent.display())))
    }

    /// Takes over the folders in `parent` that dead processes of this user left.
    pub fn abandoned(parent: &Path) -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()))
            .filter_map(|entry| Self::lock(entry.path()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn lock(path: PathBuf) -> Option<Self> {
        let lock = File::from(tree::open_folder(&path).ok()?);
        let ours = lock.metadata().ok()?.uid() == rustix::process::geteuid().as_raw();
        (ours && lock.try_lock().is_ok() && path.exists()).then_some(Self { path, _lock: lock })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_abandoned_only_once_its_owner_lets_go() {
        let parent = tempfile::tempdir().unwrap();
        fs::create_dir(parent.path().join("somebody-elses")).unwrap();
        let locked = LockedFolder::create(parent.path()).unwrap();
        let path = locked.path().to_owned();
        assert_eq!(LockedFolder::abandoned(parent.path()).count(), 0);

        drop(locked);
        let found: Vec<_> =
            LockedFolder::abandoned(parent.path()).map(|locked| locked.path).collect();
        assert_eq!(found, [path]);
    }
}
