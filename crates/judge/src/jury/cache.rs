//! Built checkers and interactors, in memory, the least recently used going first.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use bytes::Bytes;
use gavel_core::{Data, FilePath, JuryProgram};
use gavel_sandbox::Bundle;

use crate::Fault;
use crate::build::Build;
use crate::program::Program;
use crate::tools::Tools;

const MAX_BYTES: u64 = 256 << 20;
/// Each holds a file descriptor.
const MAX_ENTRIES: usize = 64;

/// A program, and the toolchain's path and version.
type Key = (JuryProgram, PathBuf, Option<String>);

#[derive(Default)]
pub(crate) struct Cache(Mutex<Shelf<Key, Built>>);

/// What a [`Program`] has besides its tools.
#[derive(Clone)]
struct Built {
    files: Bundle,
    source: Option<FilePath>,
    entry: String,
    is_bare_script: bool,
}

impl Cache {
    /// A failed build is not kept: it may only have run out of time on a busy host.
    pub(super) fn get_or_build<'a>(
        &self,
        spec: &JuryProgram,
        tools: &'a Tools,
        build: impl FnOnce() -> Result<Build<'a>, Fault>,
    ) -> Result<Build<'a>, Fault> {
        let key = (spec.clone(), tools.toolchain.program.clone(), tools.toolchain.version.clone());
        let place = lock(&self.0).place(&key);
        // Held during the build, so that all who want the same program wait for one build.
        let mut kept = lock(&place);
        gavel_metrics::cache_lookup(gavel_metrics::Cache::Checkers, kept.is_some());
        if let Some(Built { files, source, entry, is_bare_script }) = kept.clone() {
            let program = Program { tools, files, source, entry, is_bare_script };
            return Ok(Build { program: Some(program), output: Bytes::new(), outcome: None });
        }
        let built = build();
        match built.as_ref().ok().and_then(|built| built.program.clone()) {
            Some(Program { files, source, entry, is_bare_script, .. }) => {
                let sent = spec.source.iter().chain(spec.files.iter().map(|file| &file.content));
                let size = files.size()? + sent.map(Data::size).sum::<u64>();
                *kept = Some(Built { files, source, entry, is_bare_script });
                lock(&self.0).weigh(&key, size);
            }
            None => drop(lock(&self.0).0.remove(&key)),
        }
        built
    }
}

struct Shelf<K, V>(HashMap<K, Entry<V>>);

struct Entry<V> {
    place: Arc<Mutex<Option<V>>>,
    size: u64,
    used: Instant,
}

impl<K, V> Default for Shelf<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Clone + Eq + std::hash::Hash, V> Shelf<K, V> {
    fn place(&mut self, key: &K) -> Arc<Mutex<Option<V>>> {
        let empty = || Entry { place: Arc::default(), size: 0, used: Instant::now() };
        let entry = self.0.entry(key.clone()).or_insert_with(empty);
        entry.used = Instant::now();
        Arc::clone(&entry.place)
    }

    /// Records the size of what was put in a place, and makes room for it.
    fn weigh(&mut self, key: &K, size: u64) {
        if let Some(entry) = self.0.get_mut(key) {
            entry.size = size;
        }
        while self.0.len() > MAX_ENTRIES
            || self.0.values().map(|entry| entry.size).sum::<u64>() > MAX_BYTES
        {
            let oldest = self.0.values().map(|entry| entry.used).min();
            self.0.retain(|_, entry| Some(entry.used) != oldest);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keep(shelf: &mut Shelf<usize, ()>, key: usize, size: u64) {
        std::thread::sleep(std::time::Duration::from_micros(1));
        shelf.place(&key);
        shelf.weigh(&key, size);
    }

    #[test]
    fn the_least_recently_used_go_when_either_cap_is_passed() {
        let mut shelf = Shelf::default();
        for key in [0, 1, 0, 2] {
            keep(&mut shelf, key, MAX_BYTES / 2);
        }
        assert_eq!([0, 1, 2].map(|key| shelf.0.contains_key(&key)), [true, false, true]);
        (3..100).for_each(|key| keep(&mut shelf, key, 1));
        assert_eq!(shelf.0.len(), MAX_ENTRIES);
    }
}
