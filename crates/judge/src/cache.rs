//! An in-memory cache of values that are costly to make. It evicts the least recently used.
//!
//! Threads that want the same missing value wait while one of them makes it.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::fingerprint::Fingerprint;
use crate::{Cancel, Fault, SandboxError};

/// The number of values is limited, because each may hold a file descriptor.
const MAX_ENTRIES: usize = 128;
/// A waiting thread checks this often whether it was cancelled.
const CANCEL_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Cache<V> {
    metric: gavel_metrics::Cache,
    capacity: u64,
    state: Mutex<State<V>>,
    made: Condvar,
}

struct State<V> {
    kept: HashMap<Fingerprint, Cached<V>>,
    being_made: HashSet<Fingerprint>,
    clock: u64,
}

struct Cached<V> {
    value: V,
    retention: Retention,
    used: u64,
}

/// The size that a value counts for, and the moment at which it expires.
#[derive(Clone, Copy)]
pub(crate) struct Retention {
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
        key: Fingerprint,
        cancel: &Cancel,
        make: impl FnOnce() -> Result<(V, Option<Retention>), Fault>,
    ) -> Result<V, Fault> {
        if self.capacity == 0 {
            return Ok(make()?.0);
        }
        let found = self.get_or_claim(key, cancel)?;
        gavel_metrics::cache_lookup(self.metric, found.is_some());
        if let Some(value) = found {
            return Ok(value);
        }
        let _claim = Claim { cache: self, key };
        let (value, retention) = make()?;
        if let Some(retention) = retention.filter(|retention| retention.bytes <= self.capacity) {
            self.state.lock().insert(key, value.clone(), retention, self.capacity);
        }
        Ok(value)
    }

    fn get_or_claim(&self, key: Fingerprint, cancel: &Cancel) -> Result<Option<V>, Fault> {
        let mut state = self.state.lock();
        loop {
            let found = state.get(key);
            if found.is_some() || state.being_made.insert(key) {
                return Ok(found);
            }
            if cancel.is_cancelled() {
                return Err(SandboxError::Cancelled.into());
            }
            self.made.wait_for(&mut state, CANCEL_PAUSE);
        }
    }
}

impl<V: Clone> State<V> {
    fn get(&mut self, key: Fingerprint) -> Option<V> {
        let is_fresh = |until: Instant| Instant::now() < until;
        let entry = self.kept.get_mut(&key).filter(|it| it.retention.until.is_none_or(is_fresh))?;
        self.clock += 1;
        entry.used = self.clock;
        Some(entry.value.clone())
    }

    fn insert(&mut self, key: Fingerprint, value: V, retention: Retention, capacity: u64) {
        self.clock += 1;
        self.kept.insert(key, Cached { value, retention, used: self.clock });
        while self.kept.len() > MAX_ENTRIES
            || self.kept.values().map(|entry| entry.retention.bytes).sum::<u64>() > capacity
        {
            let oldest = self.kept.values().map(|entry| entry.used).min();
            self.kept.retain(|_, entry| Some(entry.used) != oldest);
        }
    }
}

/// A thread's right to make a value. Dropping it wakes the waiting threads, even after a failure.
struct Claim<'a, V> {
    cache: &'a Cache<V>,
    key: Fingerprint,
}

impl<V> Drop for Claim<'_, V> {
    fn drop(&mut self) {
        self.cache.state.lock().being_made.remove(&self.key);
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
    fn ask(cache: &Cache<usize>, key: usize, retention: Option<Retention>) -> bool {
        let mut made = false;
        let make = || {
            made = true;
            Ok((key, retention))
        };
        assert_eq!(cache.get_or_make(Fingerprint::of(&key), &Cancel::new(), make).unwrap(), key);
        made
    }

    fn sized(bytes: u64) -> Option<Retention> {
        Some(Retention { bytes, until: None })
    }

    #[test]
    fn the_least_recently_used_go_when_either_cap_is_passed() {
        let cache = cache(1000);
        let made = [0, 1, 0, 2, 0, 1].map(|key| ask(&cache, key, sized(500)));
        assert_eq!(made, [true, true, false, true, false, true]);
        assert!(ask(&cache, 3, sized(1001)));
        assert!(!ask(&cache, 0, None), "one that can never fit pushed others out");
        assert!((10..500).all(|key| ask(&cache, key, sized(1))));
        assert_eq!(cache.state.lock().kept.len(), MAX_ENTRIES);
    }

    #[test]
    fn what_is_not_to_be_kept_or_has_expired_is_made_again() {
        let expired = Some(Retention { bytes: 1, until: Some(Instant::now()) });
        for (cache, retention) in [(cache(10), None), (cache(10), expired), (cache(0), sized(0))] {
            assert!(ask(&cache, 1, retention) && ask(&cache, 1, retention));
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
        let ask = || cache.get_or_make(Fingerprint::of(&0), &Cancel::new(), make).ok();
        let answers =
            thread::scope(|scope| [(); 8].map(|()| scope.spawn(ask)).map(|it| it.join().unwrap()));
        assert_eq!(answers.iter().filter(|answer| **answer == Some(7)).count(), 7);
        assert_eq!(tries.load(Ordering::SeqCst), 2);
    }

    #[test]
    fn one_who_waits_can_be_cancelled() {
        let (cache, key, cancel) = (cache(10), Fingerprint::of(&0), Cancel::new());
        cancel.cancel();
        let wait = || cache.get_or_make(key, &cancel, || Ok((2, None)));
        let make = || Ok((usize::from(wait().unwrap_err().is_cancelled()), None));
        assert_eq!(cache.get_or_make(key, &Cancel::new(), make).unwrap(), 1);
    }
}
