//! Counts each tenant's finished runs and CPU time between heartbeats, so that neither the status page
//! nor the quotas cost a short run a write of its own.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gavel_core::{TenantId, Verdict};
use gavel_store::{Error, Store};

/// Beside a run with this much CPU time, one more write costs nothing.
const COSTLY_RUN: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Activity(Mutex<BTreeMap<TenantId, Unreported>>);

#[derive(Default)]
struct Unreported {
    runs: BTreeMap<Verdict, u64>,
    cpu_time: Duration,
    longest_run: Duration,
}

impl Activity {
    pub fn count(&self, tenant: TenantId, verdict: Verdict) {
        *self.unreported().entry(tenant).or_default().runs.entry(verdict).or_default() += 1;
    }

    pub fn charge(&self, tenant: TenantId, cpu_time: Duration) {
        let mut all = self.unreported();
        let unreported = all.entry(tenant).or_default();
        unreported.cpu_time += cpu_time;
        unreported.longest_run = unreported.longest_run.max(cpu_time);
    }

    /// Reports the tenant's CPU time now if one run was costly. Whoever is then told a result finds
    /// that the quota knows of it. Short runs wait for the heartbeat, however many they are.
    pub async fn report_if_costly(&self, store: &Store, tenant: TenantId) {
        let cpu_time = match self.unreported().get_mut(&tenant) {
            Some(it) if it.longest_run >= COSTLY_RUN => {
                it.longest_run = Duration::ZERO;
                std::mem::take(&mut it.cpu_time)
            }
            _ => return,
        };
        if let Err(error) = store.record_usage(tenant, 0, cpu_time).await {
            tracing::warn!("{cpu_time:.1?} of CPU time may be missing from the usage: {error}");
        }
    }

    /// A count whose write fails is dropped, since it may have gone through. The other tenants' stay.
    pub async fn report(&self, store: &Store) -> Result<(), Error> {
        let tenants = Vec::from_iter(self.unreported().keys().copied());
        for tenant in tenants {
            let Unreported { runs, cpu_time, .. } =
                self.unreported().remove(&tenant).unwrap_or_default();
            store.record_usage(tenant, runs.values().sum(), cpu_time).await?;
            for (verdict, runs) in runs {
                store.record_activity(tenant, verdict, runs).await?;
            }
        }
        Ok(())
    }

    fn unreported(&self) -> MutexGuard<'_, BTreeMap<TenantId, Unreported>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
