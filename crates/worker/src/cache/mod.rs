//! Keeps stored problems' data on this worker's disk. A blob is fetched when a case first needs it,
//! and checked against its digest. The least recently used one is dropped when room is needed.
//!
//! A reader has an open file, which outlives its name, so anything may be dropped at any time.
//! When the disk cannot hold a blob at all, the reader gets it in memory.

mod download;
mod folder;
mod index;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bytes::Bytes;
use gavel_core::Kilobytes;
use gavel_metrics::Cache;
use tempfile::NamedTempFile;

use self::download::{Failure, download};
use self::folder::Folder;
use self::index::{Index, OwnedBlob};

pub(crate) struct DataCache {
    parent: PathBuf,
    state: Mutex<State>,
}

struct State {
    /// The folder is claimed on first use, so a worker that judges no stored problem writes nothing.
    folder: Option<Folder>,
    index: Index,
    /// Each blob that is being opened has a lock, so that it is fetched only once.
    fetch_locks: HashMap<OwnedBlob, Weak<Mutex<()>>>,
}

impl DataCache {
    pub fn new(parent: PathBuf, capacity: Kilobytes) -> Self {
        let index = Index::new(capacity.bytes());
        Self {
            parent,
            state: Mutex::new(State { folder: None, index, fetch_locks: HashMap::new() }),
        }
    }

    /// Opens a blob to be read. `fetch` gives the piece of it that begins at an offset.
    pub fn open(
        &self,
        blob: OwnedBlob,
        fetch: impl Fn(u64) -> io::Result<Bytes>,
    ) -> io::Result<File> {
        let lock = self.fetch_lock(blob);
        let _guard = lock.lock().unwrap_or_else(PoisonError::into_inner);
        let is_whole = |file: &File| file.metadata().is_ok_and(|it| it.len() == blob.1.size);
        let is_known = self.state().index.touch(blob);
        let cached = is_known.then(|| File::open(self.path(blob)?).ok().filter(is_whole)).flatten();
        gavel_metrics::cache_lookup(Cache::Problems, cached.is_some());
        match cached.map_or_else(|| self.add(blob, &fetch), Ok) {
            Ok(file) => Ok(file),
            Err(Failure::Fetching(cause)) => Err(cause),
            Err(Failure::Writing(cause)) => download::into_memory(blob.1, &fetch, &cause),
        }
    }

    fn add(
        &self,
        blob: OwnedBlob,
        fetch: impl Fn(u64) -> io::Result<Bytes>,
    ) -> Result<File, Failure> {
        let folder = self.folder()?;
        // Someone may clear the cache by hand, at any moment.
        let fetched = self.making_room(|| {
            folder::create(&folder)?;
            NamedTempFile::new_in(&folder)
        })?;
        let reader = File::open(fetched.path())?;
        let write =
            |piece: &[u8], at| self.making_room(|| fetched.as_file().write_all_at(piece, at));
        download(blob.1, fetch, write)?;
        if fetched.persist(folder.join(file_name(blob))).is_ok() {
            let dropped = self.state().index.add(blob);
            dropped.into_iter().for_each(|blob| self.remove(blob));
        }
        Ok(reader)
    }

    /// Tries `write` until it finds room on the disk, or until no blob is left to drop.
    fn making_room<T>(&self, write: impl Fn() -> io::Result<T>) -> io::Result<T> {
        loop {
            let written = write();
            let is_full = written.as_ref().is_err_and(|cause| {
                matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
            });
            match is_full.then(|| self.state().index.least_recently_used()).flatten() {
                Some(blob) => self.remove(blob),
                None => return written,
            }
        }
    }

    pub fn blobs(&self) -> Vec<OwnedBlob> {
        self.state().index.blobs()
    }

    pub fn remove(&self, blob: OwnedBlob) {
        self.state().index.remove(blob);
        // A file that is gone already cannot be read either.
        let _ = self.path(blob).map(fs::remove_file);
    }

    /// Removes what a worker that was killed left in the folder that is now this one's.
    pub fn remove_leftovers(&self) -> io::Result<()> {
        if self.parent.exists() {
            self.folder()?;
        }
        Ok(())
    }

    fn fetch_lock(&self, blob: OwnedBlob) -> Arc<Mutex<()>> {
        let fetch_locks = &mut self.state().fetch_locks;
        fetch_locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = fetch_locks.get(&blob).and_then(Weak::upgrade).unwrap_or_default();
        fetch_locks.insert(blob, Arc::downgrade(&lock));
        lock
    }

    fn path(&self, blob: OwnedBlob) -> Option<PathBuf> {
        Some(self.state().folder.as_ref()?.path.join(file_name(blob)))
    }

    fn folder(&self) -> io::Result<PathBuf> {
        let mut state = self.state();
        let folder = state.folder.take().map_or_else(|| Folder::claim(&self.parent), Ok)?;
        Ok(state.folder.insert(folder).path.clone())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn file_name((tenant, blob): OwnedBlob) -> String {
    format!("{tenant}-{}", blob.digest)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::os::unix::fs::MetadataExt;

    use gavel_core::{Blob, TenantId};
    use sha2::{Digest, Sha256};
    use tempfile::TempDir;

    use super::*;

    /// Each text has 400 bytes, so that a cache of one kilobyte holds two.
    fn text(letter: char) -> String {
        letter.to_string().repeat(400)
    }

    fn blob(letter: char) -> OwnedBlob {
        let digest = gavel_core::Digest(Sha256::digest(text(letter)).into());
        (TenantId::DEFAULT, Blob { digest, size: 400 })
    }

    /// Reads a blob, and says whether it had to be fetched.
    fn read(cache: &DataCache, letter: char) -> bool {
        let fetched = Cell::new(false);
        let fetch = |_| {
            fetched.set(true);
            Ok(text(letter)[..100].to_owned().into())
        };
        let file = cache.open(blob(letter), fetch).unwrap();
        assert_eq!(io::read_to_string(file).unwrap(), text(letter));
        fetched.get()
    }

    #[test]
    fn the_longest_unused_goes_when_room_is_needed() {
        let parent = TempDir::new().unwrap();
        let cache = DataCache::new(parent.path().into(), Kilobytes(1));
        let fetched = ['a', 'b', 'a', 'c', 'a', 'b'].map(|letter| read(&cache, letter));
        assert_eq!(fetched, [true, true, false, true, false, true]);
        assert_eq!(cache.folder().unwrap().read_dir().unwrap().count(), 2);
    }

    #[test]
    fn data_larger_than_the_cache_is_served_and_not_kept() {
        let parent = TempDir::new().unwrap();
        let cache = DataCache::new(parent.path().into(), Kilobytes(0));
        assert!(read(&cache, 'a') && read(&cache, 'a'));
        assert_eq!(cache.folder().unwrap().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn wrong_data_is_refused_and_a_cleared_cache_fills_again() {
        let parent = TempDir::new().unwrap();
        let cache = DataCache::new(parent.path().into(), Kilobytes(1));
        let error = cache.open(blob('a'), |_| Ok(text('b').into())).unwrap_err();
        assert!(error.to_string().contains("digest"), "{error}");
        assert!(read(&cache, 'a'));
        fs::remove_dir_all(cache.folder().unwrap()).unwrap();
        assert!(read(&cache, 'a') && !read(&cache, 'a'));
    }

    #[test]
    fn data_is_served_though_the_cache_is_deleted_meanwhile_or_cannot_be_made() {
        let parent = TempDir::new().unwrap();
        let cache = DataCache::new(parent.path().join("cache"), Kilobytes(1));
        let fetch = |_| {
            fs::remove_dir_all(parent.path().join("cache"))?;
            Ok(text('a').into())
        };
        assert_eq!(io::read_to_string(cache.open(blob('a'), fetch).unwrap()).unwrap(), text('a'));
        assert!(read(&cache, 'a') && !read(&cache, 'a'));

        fs::write(parent.path().join("file"), "").unwrap();
        assert!(read(&DataCache::new(parent.path().join("file/cache"), Kilobytes(1)), 'a'));
    }

    #[test]
    fn nothing_is_readable_by_others_and_what_is_removed_or_left_over_goes() {
        let parent = TempDir::new().unwrap();
        let path = |name: &str| parent.path().join("cache").join(name);
        let cache = DataCache::new(path(""), Kilobytes(1));
        read(&cache, 'a');
        let file = format!("0/{}", file_name(blob('a')));
        for name in ["", "0", "0.lock", &file] {
            assert_eq!(path(name).metadata().unwrap().mode() & 0o077, 0, "{name}");
        }
        cache.remove(blob('a'));
        assert!(!path(&file).exists() && cache.blobs().is_empty());

        drop(cache);
        fs::create_dir(path("0")).unwrap();
        fs::write(path(&file), text('a')).unwrap();
        let cache = DataCache::new(path(""), Kilobytes(1));
        cache.remove_leftovers().unwrap();
        assert!(!path(&file).exists());
    }

    #[test]
    fn a_tenant_does_not_get_what_was_fetched_for_another() {
        let parent = TempDir::new().unwrap();
        let cache = DataCache::new(parent.path().into(), Kilobytes(1));
        assert!(read(&cache, 'a'));
        let error = cache.open((TenantId(1), blob('a').1), |_| Err(io::Error::other("fetched")));
        assert_eq!(error.unwrap_err().to_string(), "fetched");
    }

    #[test]
    fn workers_that_share_a_parent_keep_apart() {
        let parent = TempDir::new().unwrap();
        let caches = [(); 2].map(|()| DataCache::new(parent.path().into(), Kilobytes(1)));
        assert!(read(&caches[0], 'a') && read(&caches[1], 'a') && !read(&caches[0], 'a'));
    }
}
