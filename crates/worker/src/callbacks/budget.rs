//! Bounds the memory that large bodies take while their receivers are slow to answer.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Bodies up to this size are bounded by their number alone.
const SMALL: usize = 64 << 10;
/// One body may exceed each of these two limits, so that any body can be sent.
const PER_RECEIVER: usize = 32 << 20;
const TOTAL: usize = 256 << 20;

/// The bytes held for each receiver.
#[derive(Default)]
pub(super) struct Budget(Mutex<HashMap<String, usize>>);

pub(super) struct Share<'a> {
    budget: &'a Budget,
    receiver: &'a str,
    bytes: usize,
}

impl Budget {
    pub fn try_take<'a>(&'a self, receiver: &'a str, bytes: usize) -> Option<Share<'a>> {
        if bytes <= SMALL {
            return Some(Share { budget: self, receiver, bytes: 0 });
        }
        let mut held = self.lock();
        let is_full = held.get(receiver).is_some_and(|&own| own >= PER_RECEIVER);
        if is_full || held.values().sum::<usize>() >= TOTAL {
            return None;
        }
        *held.entry(receiver.to_owned()).or_default() += bytes;
        Some(Share { budget: self, receiver, bytes })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        let mut held = self.budget.lock();
        if let Some(own) = held.get_mut(self.receiver) {
            *own -= self.bytes;
        }
        held.retain(|_, own| *own > 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_receiver_holds_up_only_its_own_large_bodies() {
        let budget = Budget::default();
        let held = budget.try_take("slow", 2 * PER_RECEIVER).unwrap();
        assert!(budget.try_take("slow", SMALL + 1).is_none());
        assert!(budget.try_take("slow", SMALL).is_some());
        assert!(budget.try_take("other", PER_RECEIVER).is_some());
        drop(held);
        assert!(budget.try_take("slow", SMALL + 1).is_some());
    }

    #[test]
    fn all_receivers_together_are_bounded() {
        let budget = Budget::default();
        let names: Vec<_> = (0..100).map(|number| number.to_string()).collect();
        let held: Vec<_> =
            names.iter().filter_map(|name| budget.try_take(name, PER_RECEIVER)).collect();
        assert_eq!(held.len(), TOTAL / PER_RECEIVER);
    }
}
