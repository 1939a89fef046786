use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// A compiler or interpreter that was found on this host.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Toolchain {
    /// The real program, never a shim.
    pub program: PathBuf,
    pub version: Option<String>,
    /// What a sandbox must show, beyond the system's folders, for the program to work.
    pub folders: Vec<PathBuf>,
    /// The folder that it was installed into, if Gavel installed it.
    #[serde(default)]
    pub prefix: Option<PathBuf>,
    pub(super) stamp: Stamp,
}

/// A stamp changes when its program is replaced.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp {
    size: u64,
    modified: SystemTime,
}

impl Stamp {
    pub(super) fn of(program: &Path) -> Option<Self> {
        let metadata = fs::metadata(program).ok()?;
        Some(Self { size: metadata.len(), modified: metadata.modified().ok()? })
    }
}

impl Toolchain {
    /// The folder that holds the program and its companions.
    pub fn bin(&self) -> &Path {
        self.program.parent().unwrap_or(&self.program)
    }

    /// Keeps an installed toolchain on the disk for as long as the file is open.
    pub fn hold(&self) -> io::Result<Option<File>> {
        let Some(prefix) = &self.prefix else { return Ok(None) };
        let folder = File::open(prefix)?;
        folder.try_lock_shared()?;
        // The toolchain may have been deleted between the opening and the locking.
        self.program.metadata().map(|_| Some(folder))
    }

    /// The prefix that it was installed into, or else the folder around [`Self::bin`].
    pub fn home(&self) -> &Path {
        self.prefix.as_deref().or(self.bin().parent()).unwrap_or(self.bin())
    }

    /// Whether the host still has this toolchain as it was found.
    pub(super) fn is_unchanged(&self) -> bool {
        Stamp::of(&self.program).as_ref() == Some(&self.stamp)
            && self.folders.iter().all(|folder| folder.exists())
    }
}
