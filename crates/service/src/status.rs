//! The state of the deployment, for probes, metrics and status pages.

use std::sync::Arc;
use std::time::Duration;

use gavel_metrics::{Deployment, Stored, Worker};
use gavel_queue::Queue;
use gavel_store::{Activity, Backlog, Parts, Statistics, Store, WorkerStatus};
use time::OffsetDateTime;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::error::{Error, Result};

/// A scrape matters most during an outage, so it must end well within Prometheus's ten seconds.
const PROBE_TIMEOUT: Duration = Duration::from_secs(4);

/// A read-only view of the store and the queue, which a worker's process has too.
pub struct Backends {
    store: Store,
    queue: Queue,
    /// The last statistics, and when counting began. The lock lets only one count run at a time.
    statistics: Mutex<Option<(OffsetDateTime, Arc<Statistics>)>>,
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

    pub async fn workers(&self) -> Result<Vec<WorkerStatus>> {
        Ok(self.store.workers().await?)
    }

    /// The number of waiting submissions, or `None` if none is stored, waits or runs.
    pub async fn waiting(&self) -> Result<Option<u64>> {
        let waiting = self.store.waiting().await?;
        let is_unused = waiting == 0
            && self.store.list(0, 1, Parts::NONE).await?.submissions.is_empty()
            && self.store.workers().await?.iter().all(|it| it.busy + it.live_runs == 0);
        Ok((!is_unused).then_some(waiting))
    }

    pub async fn overview(&self) -> Result<Overview> {
        let (backlog, workers, activity) =
            tokio::try_join!(self.store.backlog(), self.store.workers(), self.store.activity())?;
        Ok(Overview { backlog, workers, activity, queue_is_up: self.queue_is_up().await })
    }

    /// The counts and their date. Counting reads every submission, so counts are used for `max_age`.
    pub async fn statistics(&self, max_age: Duration) -> Result<(OffsetDateTime, Arc<Statistics>)> {
        let oldest = OffsetDateTime::now_utc() - max_age;
        let mut kept = self.statistics.lock().await;
        if let Some(recent) = kept.clone().filter(|(counted_at, _)| *counted_at > oldest) {
            return Ok(recent);
        }
        let now = OffsetDateTime::now_utc();
        Ok(kept.insert((now, Arc::new(self.store.statistics().await?))).clone())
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
        let Backlog { submissions, oldest_wait, callbacks } = self.store.backlog().await?;
        let worker = |WorkerStatus { sandbox, slots, busy, .. }| Worker { sandbox, slots, busy };
        Ok(Stored {
            backlog: gavel_metrics::Backlog { submissions, oldest_wait, callbacks },
            workers: self.workers().await?.into_iter().map(worker).collect(),
        })
    }
}
