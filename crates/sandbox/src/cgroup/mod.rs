//! A fresh cgroup for each run, beneath one folder per hierarchy that this process owns.
//!
//! The caller makes them and opens their files; the processes inside get only descriptors.

mod meter;
mod run;
mod v1;
mod v2;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::meter::{JoinFiles, Meter};
pub use self::run::{RunCgroup, SlotCgroups};
use crate::error::{Error, Result, Step};
use crate::locked_folder::LockedFolder;

/// Moves this process into a cgroup that is delegated to it, such as a systemd scope. The error is
/// a clause that says why it could not.
pub type EnterDelegatedCgroup = fn() -> std::result::Result<(), String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    V1,
    V2,
}

/// Says which descriptors follow: `join_file_count` files to join by, CPU time, OOM count, then
/// peak.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CgroupFiles {
    version: Version,
    join_file_count: usize,
    /// On v2 before Linux 5.19 there is no peak to read.
    has_peak: bool,
}

/// Where this process may make cgroups. On v2 there is one parent, for every controller.
#[derive(Clone, Debug)]
struct Layout {
    version: Version,
    parents: Vec<PathBuf>,
    // These are indices into `parents`.
    memory: usize,
    pids: usize,
    cpu_time: usize,
}

impl Layout {
    /// The layout is found only once, since on v2 that may move this process to another cgroup.
    fn get(delegate: EnterDelegatedCgroup) -> Result<Self> {
        static FOUND: Mutex<Option<Layout>> = Mutex::new(None);
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        match &*found {
            Some(layout) => Ok(layout.clone()),
            None if version() == Version::V2 => Ok(found.insert(v2::layout(delegate)?).clone()),
            None => Ok(found.insert(v1::layout()?).clone()),
        }
    }
}

/// Hybrid hosts keep their controllers on v1.
pub fn version() -> Version {
    if cgroups_rs::fs::hierarchies::is_cgroup2_unified_mode() { Version::V2 } else { Version::V1 }
}

#[derive(Debug)]
pub struct Cgroups {
    layout: Layout,
    own_folders: Vec<LockedFolder>,
    runs: AtomicU64,
}

impl Cgroups {
    /// Makes this process's folders, and clears those that dead workers left.
    pub fn open(delegate: EnterDelegatedCgroup) -> Result<Arc<Self>> {
        let layout = Layout::get(delegate)?;
        let mut cgroups =
            Self { layout: layout.clone(), own_folders: Vec::new(), runs: AtomicU64::new(0) };
        for parent in &layout.parents {
            LockedFolder::abandoned(parent).for_each(|stale| remove_with_children(stale.path()));
            cgroups.own_folders.push(LockedFolder::create(parent)?);
        }
        if layout.version == Version::V2 {
            v2::enable_controllers(cgroups.own_folders[0].path())?;
        }
        Ok(Arc::new(cgroups))
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        self.own_folders.iter().for_each(|locked| remove_with_children(locked.path()));
    }
}

fn open(folder: &Path, name: &str, for_writing: bool) -> Result<File> {
    open_if_present(folder, name, for_writing)?.ok_or_else(|| missing(folder, name))
}

/// Opens a file that only some kernels have.
fn open_if_present(folder: &Path, name: &str, for_writing: bool) -> Result<Option<File>> {
    let path = folder.join(name);
    match File::options().read(!for_writing).write(for_writing).open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).step(format_args!("open {}", path.display())),
    }
}

fn write(folder: &Path, name: &str, value: impl ToString) -> Result<()> {
    write_if_present(folder, name, value)?.then_some(()).ok_or_else(|| missing(folder, name))
}

/// Says whether this kernel has the file.
fn write_if_present(folder: &Path, name: &str, value: impl ToString) -> Result<bool> {
    let Some(mut file) = open_if_present(folder, name, true)? else { return Ok(false) };
    let value = value.to_string();
    let written = file.write_all(value.as_bytes());
    written.step(format_args!("write {value:?} to {}/{name}", folder.display())).map(|()| true)
}

fn missing(folder: &Path, name: &str) -> Error {
    Error::fault(format!("cannot open {}/{name}: there is no such file", folder.display()))
}

fn remove_with_children(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.path().is_dir()).for_each(|child| _ = remove(&child.path()));
    remove(folder);
}

/// A cgroup is busy until its killed processes are gone. One that stays so is left for the
/// owner's end, or the next start, to clear. Says whether it was removed.
fn remove(folder: &Path) -> bool {
    for pause in [1, 4, 15, 80, 400, 1500] {
        match fs::remove_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                std::thread::sleep(Duration::from_millis(pause));
            }
            removed => return removed.is_ok(),
        }
    }
    false
}
