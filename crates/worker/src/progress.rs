//! Tells the readers of a job's events that it runs, and of each case that it finishes.
//!
//! A program can write its input into the moment at which its case ends. So from the first hidden
//! case on, cases are told only at fixed moments, which are a case's wall limit apart.

use std::sync::Arc;
use std::time::Duration;

use gavel_core::CaseResult;
use gavel_queue::Event;
use gavel_store::Lease;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout};

use crate::state::Worker;

/// Finished cases are gathered for this long. A job that ends sooner stores no progress at all.
const INTERVAL: Duration = Duration::from_millis(100);

/// A reporter works until it is dropped.
pub(crate) struct Reporter {
    cases: mpsc::UnboundedSender<CaseResult>,
    _running: oneshot::Sender<()>,
}

impl Reporter {
    pub fn start(worker: Arc<Worker>, lease: Lease, wall_limit: Duration) -> Self {
        let (cases, finished) = mpsc::unbounded_channel();
        let (running, ended) = oneshot::channel();
        tokio::spawn(report(worker, lease, wall_limit, finished, ended));
        Self { cases, _running: running }
    }

    /// The cases must be given in their order. This never waits.
    pub fn case_finished(&self, case: &CaseResult) {
        // Sending fails only while the process exits.
        let _ = self.cases.send(case.clone());
    }
}

async fn report(
    worker: Arc<Worker>,
    lease: Lease,
    wall_limit: Duration,
    mut finished: mpsc::UnboundedReceiver<CaseResult>,
    mut ended: oneshot::Receiver<()>,
) {
    let (mut stored, mut unstored, mut must_announce) = (0, Vec::new(), true);
    let (mut held, mut has_met_hidden, mut released) = (Vec::new(), false, Instant::now());
    while timeout(INTERVAL, &mut ended).await.is_err() {
        while let Ok(case) = finished.try_recv() {
            has_met_hidden |= case.hidden;
            if has_met_hidden { held.push(case) } else { unstored.push(case) }
        }
        if released.elapsed() >= wall_limit {
            released = Instant::now();
            unstored.append(&mut held);
        }
        // What cannot be stored now is tried again in the next round.
        if !unstored.is_empty() && worker.store.add_progress(lease, stored, &unstored).await.is_ok()
        {
            stored += std::mem::take(&mut unstored).len();
            must_announce = true;
        }
        if std::mem::take(&mut must_announce) {
            worker.queue.announce(Event::Progressed(lease.token)).await;
        }
    }
}
