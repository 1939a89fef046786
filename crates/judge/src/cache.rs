//! Values that are costly to make, in memory, the least recently used going first.
//!
//! All who want the same one at once wait for a single making.

use std::collections::{HashMap, HashSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::digest::Digest;
use crate::{Cancel, Fault, SandboxError};

/// Each may hold a file descriptor.
const MAX_ENTRIES: usize = 128;
/// How soon one who waits for another's making notices that it was cancelled.
const CANCEL_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Cache<V> {
    metric: gavel_metrics::Cache,
    capacity: u64,
    state: Mutex<State<V>>,
    made: Condvar,
}

struct State<V> {
    kept: HashMap<Digest, Entry<V>>,
    being_made: HashSet<Digest>,
    clock: u64,
}

struct Entry<V> {
    value: V,
    keep: Keep,
    used: u64,
}

/// On what terms a value is kept.
#[derive(Clone, Copy)]
pub(crate) struct Keep {
    pub bytes: u64,
    pub until: Option<Instant>,
}

impl<V: Clone> Cache<V> {
    pub(crate) fn new(metric: gavel_metrics::Cache, capacity: u64) -> Self {
        let state = State { kept: HashMap::new(), being_made: HashSet::new(), clock: 0 };
        Self { metric, capacity, state: Mutex::new(state), made: Condvar::new() }
    }

    pub(crate) fn get_or_make(
        &self,
        key: Digest,
        cancel: &Cancel,
        make: impl FnOnce() -> Result<(V, Option<Keep>), Fault>,
    ) -> Result<V, Fault> {
        if self.capacity == 0 {
            return Ok(make()?.0);
        }
        let found = self.get_or_claim(key, cancel)?;
        gavel_metrics::cache_lookup(self.metric, found.is_some());
        if let Some(value) = found {
            return Ok(value);
        }
        let _making = Making { cache: self, key };
        let (value, keep) = make()?;
        if let Some(keep) = keep.filter(|keep| keep.bytes <= self.capacity) {
            self.lock().insert(key, value.clone(), keep, self.capacity);
        }
        Ok(value)
    }

    fn get_or_claim(&self, key: Digest, cancel: &Cancel) -> Result<Option<V>, Fault> {
        let mut state = self.lock();
        loop {
            let found = state.get(key);
            if found.is_some() || state.being_made.insert(key) {
                return Ok(found);
            }
            if cancel.is_cancelled() {
                return Err(SandboxError::Cancelled.into());
            }
            let waited = self.made.wait_timeout(state, CANCEL_PAUSE);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl<V> Cache<V> {
    fn lock(&self) -> MutexGuard<'_, State<V>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<V: Clone> State<V> {
    fn get(&mut self, key: Digest) -> Option<V> {
        let is_fresh = |until: Instant| Instant::now() < until;
        let entry = self.kept.get_mut(&key).filter(|it| it.keep.until.is_none_or(is_fresh))?;
        self.clock += 1;
        entry.used = self.clock;
        Some(entry.value.clone())
    }

    fn insert(&mut self, key: Digest, value: V, keep: Keep, capacity: u64) {
        self.clock += 1;
        self.kept.insert(key, Entry { value, keep, used: self.clock });
        while self.kept.len() > MAX_ENTRIES
            || self.kept.values().map(|entry| entry.keep.bytes).sum::<u64>() > capacity
        {
            let oldest = self.kept.values().map(|entry| entry.used).min();
            self.kept.retain(|_, entry| Some(entry.used) != oldest);
        }
    }
}

/// Wakes those who wait, however the making ends.
struct Making<'a, V> {
    cache: &'a Cache<V>,
    key: Digest,
}

impl<V> Drop for Making<'_, V> {
    fn drop(&mut self) {
        self.cache.lock().being_made.remove(&self.key);
        self.cache.made.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use super::*;

    fn cache(capacity: u64) -> Cache<usize> {
        Cache::new(gavel_metrics::Cache::Builds, capacity)
    }

    /// Says whether it had to be made.
    fn ask(cache: &Cache<usize>, key: usize, keep: Option<Keep>) -> bool {
        let mut made = false;
        let make = || {
            made = true;
            Ok((key, keep))
        };
        assert_eq!(cache.get_or_make(Digest::of(&key), &Cancel::new(), make).unwrap(), key);
        made
    }

    fn sized(bytes: u64) -> Option<Keep> {
        Some(Keep { bytes, until: None })
    }

    #[test]
    fn the_least_recently_used_go_when_either_cap_is_passed() {
        let cache = cache(1000);
        let made = [0, 1, 0, 2, 0, 1].map(|key| ask(&cache, key, sized(500)));
        assert_eq!(made, [true, true, false, true, false, true]);
        assert!(ask(&cache, 3, sized(1001)));
        assert!(!ask(&cache, 0, None), "one that can never fit pushed others out");
        assert!((10..500).all(|key| ask(&cache, key, sized(1))));
        assert_eq!(cache.lock().kept.len(), MAX_ENTRIES);
    }

    #[test]
    fn what_is_not_to_be_kept_or_has_expired_is_made_again() {
        let expired = Some(Keep { bytes: 1, until: Some(Instant::now()) });
        for (cache, keep) in [(cache(10), None), (cache(10), expired), (cache(0), sized(0))] {
            assert!(ask(&cache, 1, keep) && ask(&cache, 1, keep));
        }
    }

    #[test]
    fn misses_at_once_are_made_once_and_a_fault_passes_the_turn_on() {
        let (cache, tries) = (cache(10), AtomicUsize::new(0));
        let make = || {
            thread::sleep(Duration::from_millis(20));
            match tries.fetch_add(1, Ordering::SeqCst) {
                0 => Err(SandboxError::Cancelled.into()),
                _ => Ok((7, sized(1))),
            }
        };
        let ask = || cache.get_or_make(Digest::of(&0), &Cancel::new(), make).ok();
        let answers =
            thread::scope(|scope| [(); 8].map(|()| scope.spawn(ask)).map(|it| it.join().unwrap()));
        assert_eq!(answers.iter().filter(|answer| **answer == Some(7)).count(), 7);
        assert_eq!(tries.load(Ordering::SeqCst), 2);
    }

    #[test]
    fn one_who_waits_can_be_cancelled() {
        let (cache, key, cancel) = (cache(10), Digest::of(&0), Cancel::new());
        cancel.cancel();
        let wait = || cache.get_or_make(key, &cancel, || Ok((2, None)));
        let make = || Ok((usize::from(wait().unwrap_err().is_cancelled()), None));
        assert_eq!(cache.get_or_make(key, &Cancel::new(), make).unwrap(), 1);
    }
}
