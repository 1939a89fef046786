//! Counts finished runs between heartbeats, so that the status page costs a run no write of its own.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gavel_core::Verdict;
use gavel_store::{Error, Store};

#[derive(Default)]
pub(crate) struct Activity(Mutex<BTreeMap<Verdict, u64>>);

impl Activity {
    pub fn count(&self, verdict: Verdict) {
        *self.unreported().entry(verdict).or_default() += 1;
    }

    /// A count whose write fails is dropped, since it may have gone through.
    pub async fn report(&self, store: &Store) -> Result<(), Error> {
        let counts = std::mem::take(&mut *self.unreported());
        for (verdict, runs) in counts {
            store.record_activity(verdict, runs).await?;
        }
        Ok(())
    }

    fn unreported(&self) -> MutexGuard<'_, BTreeMap<Verdict, u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
