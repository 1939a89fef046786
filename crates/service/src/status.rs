//! The state of the deployment, for probes, metrics and status pages.
//!
//! Only the operator is shown the load of other tenants than its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gavel_core::TenantId;
use gavel_metrics::{Deployment, Stored, Worker};
use gavel_queue::Queue;
use gavel_store::{Activity, Backlog, Filter, Start, Statistics, Store, WorkerStatus};
use time::OffsetDateTime;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::error::{Error, Result};
use crate::principal::Principal;

/// A scrape matters most during an outage, so it must end well within Prometheus's ten seconds.
const PROBE_TIMEOUT: Duration = Duration::from_secs(4);

/// A read-only view of the store and the queue, which a worker's process has too.
pub struct Backends {
    store: Store,
    queue: Queue,
    statistics: Mutex<HashMap<TenantId, LastCounted>>,
}

/// A tenant's last statistics. The lock lets only one count of that tenant's run at a time.
type LastCounted = Arc<Mutex<Option<Arc<Counted>>>>;

/// A tenant's statistics.
pub struct Counted {
    /// The moment at which counting began.
    pub at: OffsetDateTime,
    pub counts: Statistics,
    is_only_tenant: bool,
    /// The size of the database if the tenant has that to itself, and otherwise its own bytes.
    size_in_bytes: u64,
}

impl Counted {
    /// A tenant's exact bytes would tell a submitter how much a program printed on a hidden case.
    pub fn size_shown_to(&self, reader: &Principal) -> u64 {
        let is_shown = reader.is_authorized() || (self.is_only_tenant && !reader.has_tenant_key());
        if is_shown { self.size_in_bytes } else { 0 }
    }
}

/// The figures that can be read without a table that grows with the history.
pub struct Overview {
    pub backlog: Backlog,
    pub workers: Vec<WorkerStatus>,
    pub activity: Vec<Activity>,
    pub queue_is_up: bool,
}

impl Backends {
    pub fn new(store: &Store, queue: &Queue) -> Self {
        Self { store: store.clone(), queue: queue.clone(), statistics: Mutex::default() }
    }

    /// Tries whether a submission could be stored and queued now.
    pub async fn probe(&self) -> Result<()> {
        if let Err(error) = self.store.probe().await {
            tracing::warn!(%error, "not ready");
            return Err(Error::unavailable("the database is unavailable"));
        }
        self.queue.probe().await.map_err(|_| Error::unavailable("the queue is unavailable"))
    }

    /// The workers, which are busy with all tenants' jobs.
    pub async fn workers(&self) -> Result<Vec<WorkerStatus>> {
        Ok(self.store.workers(None).await?)
    }

    /// The number of waiting submissions and the workers, or `None` if none is stored, waits or runs.
    pub async fn load(&self, reader: &Principal) -> Result<Option<(u64, Vec<WorkerStatus>)>> {
        let (store, shown) = (&self.store, reader.load_shown());
        let (waiting, workers) =
            (store.backlog(shown).await?.submissions, store.workers(shown).await?);
        let stored = store.search(reader.tenant().id, &Filter::default()).await?;
        let is_unused = waiting == 0
            && workers.iter().all(|it| it.busy + it.live_runs == 0)
            && store.matches(&stored, Start::Offset(0), 1).await?.is_empty();
        Ok((!is_unused).then_some((waiting, workers)))
    }

    pub async fn overview(&self, reader: &Principal) -> Result<Overview> {
        let (store, shown) = (&self.store, reader.load_shown());
        let (backlog, workers, activity) =
            tokio::try_join!(store.backlog(shown), store.workers(shown), store.activity(shown))?;
        Ok(Overview { backlog, workers, activity, queue_is_up: self.queue_is_up().await })
    }

    /// Counting reads every submission of the reader's tenant, so counts are used for `max_age`.
    pub async fn statistics(&self, reader: &Principal, max_age: Duration) -> Result<Arc<Counted>> {
        let (store, tenant) = (&self.store, reader.tenant().id);
        let oldest = OffsetDateTime::now_utc() - max_age;
        let last = self.statistics.lock().await.entry(tenant).or_default().clone();
        let mut kept = last.lock().await;
        if let Some(recent) = kept.as_ref().filter(|counted| counted.at > oldest) {
            return Ok(recent.clone());
        }
        let (at, counts) = (OffsetDateTime::now_utc(), store.statistics(tenant).await?);
        let is_only_tenant = tenant == TenantId::DEFAULT && store.tenants().await?.len() == 1;
        let size_in_bytes = match is_only_tenant {
            true => store.size().await?,
            false => store.usage(&[tenant], 0).await?.iter().map(|it| it.stored_bytes).sum(),
        };
        let counted = Arc::new(Counted { at, counts, is_only_tenant, size_in_bytes });
        *kept = Some(counted.clone());
        Ok(counted)
    }

    pub async fn metrics(&self, queue_capacity: u32) -> Deployment {
        let (stored, store_is_up, queue_is_up) = tokio::join!(
            timeout(PROBE_TIMEOUT, self.stored_metrics()),
            timeout(PROBE_TIMEOUT, self.store.probe()),
            self.queue_is_up()
        );
        let stored = stored.ok().and_then(Result::ok);
        let store_is_up = stored.is_some() && matches!(store_is_up, Ok(Ok(())));
        Deployment { queue_capacity, store_is_up, queue_is_up, stored }
    }

    async fn queue_is_up(&self) -> bool {
        matches!(timeout(PROBE_TIMEOUT, self.queue.probe()).await, Ok(Ok(())))
    }

    async fn stored_metrics(&self) -> Result<Stored> {
        let Backlog { submissions, oldest_wait, callbacks } = self.store.backlog(None).await?;
        let worker = |WorkerStatus { sandbox, slots, busy, .. }| Worker { sandbox, slots, busy };
        Ok(Stored {
            backlog: gavel_metrics::Backlog { submissions, oldest_wait, callbacks },
            workers: self.workers().await?.into_iter().map(worker).collect(),
        })
    }
}
