//! Clears a store of all that no listed toolchain needs. The caller holds its lock.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;

use crate::error::{Result, cannot};
use crate::find::{ToolchainStore, children, packages_in};

/// The folder of the cache in which the channel's index is kept.
const INDEX: &str = "cache";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Index {
    /// The next install of the same command will need the index.
    Keep,
    Delete,
}

/// The sweep spares a folder that a run is still using.
pub(super) fn sweep(store: &ToolchainStore, index: Index) -> Result<()> {
    let listed = store.installations()?;
    let sets = store.library_sets()?;
    let needed = listed.iter().map(|it| &it.prefix).chain(sets.iter().map(|it| &it.folder));
    let needed = HashSet::<_>::from_iter(needed);
    for path in store.folders() {
        if !needed.contains(&path)
            && let Ok(folder) = File::open(&path)
            && folder.try_lock().is_ok()
        {
            delete(&path)?;
        }
    }
    let used = listed.iter().flat_map(|it| packages_in(&it.prefix)).collect();
    let is_kept = |path: &Path| index == Index::Keep && path.ends_with(INDEX);
    children(&store.cache()).iter().filter(|it| !is_kept(it)).try_for_each(|it| trim(it, &used))
}

/// Keeps only the unpacked packages that are `used`. Being hard links, they take little room, and
/// the next toolchain that needs one shares it too.
fn trim(path: &Path, used: &HashSet<String>) -> Result<()> {
    if used.contains(&*path.file_name().unwrap_or_default().to_string_lossy()) {
        return Ok(());
    }
    if is_folder(path) && !path.join("info").exists() {
        children(path).iter().try_for_each(|child| trim(child, used))?;
        if !children(path).is_empty() {
            return Ok(());
        }
    }
    delete(path)
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

fn delete(path: &Path) -> Result<()> {
    let deleted = if is_folder(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    deleted.map_err(cannot("delete", path))
}
