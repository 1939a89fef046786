//! Caps each caller's request rate, while letting it spend a minute's allowance at once.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use gavel_core::Caller;

use crate::error::{Error, Result};

pub const WINDOW: Duration = Duration::from_secs(60);

pub struct RateLimit {
    allowance: NonZeroU32,
    ledger: Mutex<Ledger>,
}

struct Ledger {
    /// The moment at which each caller's whole allowance is back, unless it already is.
    restored_at: HashMap<Caller, Instant>,
    pruned_at: Instant,
}

impl RateLimit {
    pub fn per_minute(allowance: NonZeroU32) -> Self {
        let ledger = Ledger { restored_at: HashMap::new(), pruned_at: Instant::now() };
        Self { allowance, ledger: Mutex::new(ledger) }
    }

    pub fn count(&self, caller: &Caller) -> Result<()> {
        self.count_at(caller, Instant::now()).map_err(|retry_after| {
            let cause = format!("a caller may send {} requests a minute", self.allowance);
            Error::OverQuota { cause, retry_after }
        })
    }

    /// Fails with the time until the next request would pass. A refused one costs nothing.
    fn count_at(&self, caller: &Caller, now: Instant) -> Result<(), Duration> {
        let mut ledger = self.ledger.lock().unwrap_or_else(PoisonError::into_inner);
        if now > ledger.pruned_at + WINDOW {
            ledger.restored_at.retain(|_, restored_at| *restored_at > now);
            ledger.pruned_at = now;
        }
        let restored_at = ledger.restored_at.entry(caller.clone()).or_insert(now);
        let later = now.max(*restored_at) + WINDOW / self.allowance.get();
        if later > now + WINDOW {
            return Err(later - (now + WINDOW));
        }
        *restored_at = later;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use gavel_core::TenantId;

    use super::*;

    #[test]
    fn an_allowance_is_spent_per_caller_and_comes_back_evenly() {
        let limit = RateLimit::per_minute(NonZeroU32::new(3).unwrap());
        let start = Instant::now();
        let count = |caller: &str, second| {
            limit.count_at(
                &Caller::new(TenantId::DEFAULT, caller),
                start + Duration::from_secs(second),
            )
        };
        assert_eq!([count("a", 0), count("a", 0), count("a", 0)], [Ok(()); 3]);
        assert_eq!(count("a", 5), Err(Duration::from_secs(15)));
        assert_eq!(count("b", 5), Ok(()));
        assert_eq!(count("a", 20), Ok(()));
        assert_eq!(count("a", 20), Err(Duration::from_secs(20)));

        assert_eq!(count("c", 200), Ok(()));
        assert_eq!(limit.ledger.lock().unwrap().restored_at.len(), 1);
    }
}
