//! Stores warm-ups on disk as `LANGUAGE/DIGEST`. Workers may share them, and anyone may delete one.
//!
//! A folder appears whole or not at all. An empty file in its place says that none is needed.
//! The time of last change is the time of last use.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use gavel_sandbox::{Bundle, Sandbox};
use tempfile::TempDir;

use crate::fingerprint::Fingerprint;
use crate::{Cancel, Fault, SandboxError};

const MAX_PER_LANGUAGE: usize = 8;
/// A warm-up that was used this recently does not make way for other options, which bounds the work
/// that strangers can cause.
const PROTECTED_FOR: Duration = Duration::from_secs(3600);
const LOCK_PAUSE: Duration = Duration::from_millis(50);

/// A path within the cache.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct CacheKey(PathBuf);

impl CacheKey {
    pub(super) fn new(language: &str, digest: Fingerprint) -> Self {
        Self(Path::new(language).join(digest.short()))
    }

    pub(super) fn within(&self, root: &Path) -> PathBuf {
        root.join(&self.0)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Lookup {
    Folder(PathBuf),
    NotNeeded,
    Missing,
}

impl Lookup {
    pub(super) fn folder(self) -> Option<PathBuf> {
        if let Self::Folder(folder) = self { Some(folder) } else { None }
    }
}

pub(super) struct WarmUpCache {
    root: PathBuf,
    _temporary: Option<TempDir>,
}

impl WarmUpCache {
    /// The cache is in the data folder if runs can be shown that, and else in a temporary one.
    pub(super) fn open(data_dir: Option<&Path>, sandbox: &Sandbox) -> Result<Self, Fault> {
        if let Some(root) = data_dir.map(|folder| folder.join("warm")) {
            let root = std::path::absolute(&root).unwrap_or(root);
            match create_public(&root)
                .map_err(storage_fault)
                .and_then(|()| Ok(sandbox.can_show(&root)?))
            {
                Ok(()) => return Ok(Self { root, _temporary: None }),
                Err(fault) => tracing::warn!("warm-ups are made anew at each start: {fault}"),
            }
        }
        let temporary = TempDir::with_prefix("gavel-warm-").map_err(storage_fault)?;
        create_public(temporary.path()).map_err(storage_fault)?;
        Ok(Self { root: temporary.path().to_owned(), _temporary: Some(temporary) })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn find(&self, name: &CacheKey) -> Lookup {
        let path = self.root.join(&name.0);
        let Ok(entry) = path.metadata() else { return Lookup::Missing };
        if idle_time(&entry) > PROTECTED_FOR / 60 {
            // A read-only cache is still of use.
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        if entry.is_dir() { Lookup::Folder(path) } else { Lookup::NotNeeded }
    }

    /// Calls `make`, unless another worker stores `name` first or there is no room for it.
    pub(super) fn fill(
        &self,
        name: &CacheKey,
        always_evict: bool,
        cancel: &Cancel,
        make: impl FnOnce() -> Result<Option<Bundle>, Fault>,
    ) -> Result<Lookup, Fault> {
        let path = self.root.join(&name.0);
        let language = path.parent().unwrap_or(&self.root);
        if !path.exists() {
            let _lock = lock_folder(language, cancel)?;
            let has_room = || make_room(language, always_evict).map_err(storage_fault);
            if !path.exists() && has_room()? {
                put(make()?.as_ref(), &language.join(".draft"), &path).map_err(storage_fault)?;
            }
        }
        Ok(self.find(name))
    }
}

/// The lock is on a file of its own, since runs can lock whatever they see.
fn lock_folder(language: &Path, cancel: &Cancel) -> Result<File, Fault> {
    create_public(language).map_err(storage_fault)?;
    let lock = File::create(language.join(".lock")).map_err(storage_fault)?;
    while !cancel.is_cancelled() {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::WouldBlock) => thread::sleep(LOCK_PAUSE),
            Err(TryLockError::Error(error)) => return Err(storage_fault(error)),
        }
    }
    Err(SandboxError::Cancelled.into())
}

/// Removes the least recently used of a language's warm-ups, if it has too many and may.
fn make_room(language: &Path, always_evict: bool) -> io::Result<bool> {
    let draft = language.join(".draft");
    remove(&draft)?;
    let mut kept = Vec::new();
    for entry in fs::read_dir(language)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            kept.push((idle_time(&entry.metadata()?), entry.path()));
        }
    }
    match kept.iter().max().filter(|_| kept.len() >= MAX_PER_LANGUAGE) {
        None => Ok(true),
        Some((idle, _)) if *idle < PROTECTED_FOR && !always_evict => Ok(false),
        Some((_, oldest)) => {
            fs::rename(oldest, &draft).and_then(|()| remove(&draft)).map(|()| true)
        }
    }
}

fn put(made: Option<&Bundle>, draft: &Path, path: &Path) -> io::Result<()> {
    let Some(made) = made else { return File::create(path).map(drop) };
    let written = made.extract(draft).map_err(io::Error::other);
    written.and_then(|()| fs::rename(draft, path)).inspect_err(|_| drop(remove(draft)))
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(entry) if entry.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn idle_time(entry: &fs::Metadata) -> Duration {
    entry.modified().ok().and_then(|used| used.elapsed().ok()).unwrap_or_default()
}

/// Makes a folder that everyone can read, since runs may have user ids of their own.
fn create_public(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    if folder.metadata()?.permissions().mode() & 0o055 == 0o055 {
        return Ok(());
    }
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}

fn storage_fault(error: io::Error) -> Fault {
    Fault::WarmUp(format!("it cannot be stored: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(number: usize) -> CacheKey {
        CacheKey::new("c", Fingerprint::of(&number))
    }

    fn fill(cache: &WarmUpCache, number: usize, always_evict: bool) -> Lookup {
        let make = || {
            let mut made = Bundle::builder()?;
            made.file("a/b", number.to_string().as_bytes(), false)?;
            Ok(Some(made.finish()?))
        };
        cache.fill(&name(number), always_evict, &Cancel::new(), make).unwrap()
    }

    #[test]
    fn only_what_has_lain_unused_makes_way_for_other_options() {
        let folder = TempDir::new().unwrap();
        let cache = WarmUpCache { root: folder.path().to_owned(), _temporary: None };
        let kept: Vec<_> = (0..MAX_PER_LANGUAGE)
            .map(|number| fill(&cache, number, false).folder().unwrap())
            .collect();
        assert_eq!(fs::read(kept[3].join("a/b")).unwrap(), b"3");
        assert_eq!(fill(&cache, 100, false), Lookup::Missing);

        File::open(&kept[3]).unwrap().set_modified(SystemTime::now() - 2 * PROTECTED_FOR).unwrap();
        assert!(fill(&cache, 100, false).folder().is_some());
        assert_eq!(kept.iter().filter(|folder| !folder.exists()).collect::<Vec<_>>(), [&kept[3]]);

        assert!(fill(&cache, 101, true).folder().is_some());
        assert_eq!(kept.iter().filter(|folder| !folder.exists()).count(), 2);
    }

    #[test]
    fn a_failure_leaves_nothing_and_needing_nothing_is_remembered() {
        let folder = TempDir::new().unwrap();
        let cache = WarmUpCache { root: folder.path().to_owned(), _temporary: None };
        let fail = || Err(Fault::WarmUp("no".to_owned()));
        assert!(cache.fill(&name(0), true, &Cancel::new(), fail).is_err());
        assert_eq!(cache.find(&name(0)), Lookup::Missing);
        assert_eq!(
            cache.fill(&name(0), true, &Cancel::new(), || Ok(None)).unwrap(),
            Lookup::NotNeeded
        );
        assert_eq!(cache.fill(&name(0), true, &Cancel::new(), fail).unwrap(), Lookup::NotNeeded);
    }
}
