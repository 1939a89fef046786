//! The state that a worker's loops share.

use std::sync::Arc;
use std::time::Duration;

use gavel_core::{Ticket, Verdict};
use gavel_queue::Queue;
use gavel_store::{Store, WorkerId};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::Instant;

use crate::activity::Activity;
use crate::cache::DataCache;
use crate::config::Config;
use crate::engine::Engine;
use crate::running::RunningJobs;
use crate::shutdown::Shutdown;

pub(crate) struct Worker {
    pub id: WorkerId,
    pub config: Config,
    pub store: Store,
    pub queue: Queue,
    pub engine: Arc<dyn Engine>,
    pub shutdown: Shutdown,
    pub cache: DataCache,
    pub running: RunningJobs,
    pub activity: Activity,
    /// A live run holds one of these permits.
    pub live_runs: Arc<Semaphore>,
    /// This signals each change in the engine's languages, or in whether it has tried them all.
    pub engine_changes: watch::Sender<()>,
    /// No job is taken before this instant, so that a worker whose sandbox fails leaves them to others.
    pub paused_until: watch::Sender<Instant>,
    pub callback_due: Notify,
    /// Each heartbeat sets this to the time for which no heartbeat has been missed.
    pub connected_for: watch::Sender<Duration>,
}

impl Worker {
    pub fn count_finished(&self, ticket: &Ticket, verdict: Verdict) {
        gavel_metrics::finished(ticket.language, verdict);
        self.activity.count(ticket.caller.tenant, verdict);
    }
}
