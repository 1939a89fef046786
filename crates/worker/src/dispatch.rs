//! Takes jobs from the queue, one at a time and only when there is room for them.

use std::sync::Arc;

use gavel_core::{Capabilities, InstalledLanguage, Plan, Token};
use gavel_store::Claim;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use crate::attempt::Attempt;
use crate::live::LiveRun;
use crate::retry::retry;
use crate::room::Room;
use crate::state::Worker;

/// Returns once the worker is draining and its last job has ended.
pub(crate) async fn run(worker: &Arc<Worker>) {
    let draining = &worker.shutdown.draining;
    let room = Room::new(worker.config.slots, worker.engine.memory());
    let (mut attempts, mut live_runs) = (JoinSet::new(), JoinSet::new());
    let mut available = AvailableLanguages::new(worker);
    while draining.run_until_cancelled(room.has_space()).await.is_some() {
        // A job has left the room while its result is being stored. Results must not pile up.
        while attempts.try_join_next().is_some() {}
        if attempts.len() >= room.jobs_of_several_runs() + 2 * worker.config.slots {
            attempts.join_next().await;
        }
        let Some(token) = pop(worker, &room, &mut available).await else { break };
        let Some(claim) = claim(worker, token).await else { continue };

        let alone = claim.deaths == Claim::DEATHS_BEFORE_ALONE;
        let (job, place) = (worker.running.add(token), room.enter(&claim.ticket));
        let span = tracing::error_span!("job", %token);
        if claim.request.as_ref().is_ok_and(|request| matches!(request.plan, Plan::Live(_))) {
            while live_runs.try_join_next().is_some() {}
            // The run was popped because a permit is free, and only this loop takes permits.
            let Ok(permit) = Arc::clone(&worker.live_runs).acquire_owned().await else { break };
            let run = LiveRun { worker: Arc::clone(worker), job };
            live_runs.spawn(run.run(claim, place, permit).instrument(span));
            continue;
        }
        let attempt = Attempt { worker: Arc::clone(worker), job };
        if alone {
            wait_for(&mut attempts).await;
        }
        attempts.spawn(attempt.run(claim, place).instrument(span));
        if alone {
            wait_for(&mut attempts).await;
        }
    }
    wait_for(&mut attempts).await;
    wait_for(&mut live_runs).await;
}

async fn wait_for(attempts: &mut JoinSet<()>) {
    while attempts.join_next().await.is_some() {}
}

/// The engine's languages, which are too many to list anew for each job.
struct AvailableLanguages {
    languages: Vec<InstalledLanguage>,
    changes: watch::Receiver<()>,
}

impl AvailableLanguages {
    fn new(worker: &Worker) -> Self {
        let changes = worker.engine_changes.subscribe();
        Self { languages: worker.engine.languages(), changes }
    }
}

/// Waits for a job that this worker can run. Returns `None` when the worker is draining.
async fn pop(worker: &Worker, room: &Room, available: &mut AvailableLanguages) -> Option<Token> {
    let draining = &worker.shutdown.draining;
    let mut paused_until = worker.paused_until.subscribe();
    while !draining.is_cancelled() {
        let pause_end = *paused_until.borrow_and_update();
        if pause_end > Instant::now() {
            draining.run_until_cancelled(sleep_until(pause_end)).await;
            continue;
        }
        if available.changes.has_changed().unwrap_or(true) {
            *available = AvailableLanguages::new(worker);
        }
        let has_live_slot = worker.live_runs.available_permits() > 0;
        let occupancy = room.occupancy();
        let capabilities = Capabilities {
            languages: &available.languages,
            memory: occupancy.memory,
            has_live_slot: has_live_slot && occupancy.has_live_memory,
            full: &occupancy.full,
            is_busy: occupancy.is_busy,
        };
        let mut engine_changes = available.changes.clone();
        let anything_changed = async {
            tokio::select! {
                () = draining.cancelled() => {}
                _ = engine_changes.changed() => {}
                _ = paused_until.changed() => {}
                () = room.differs_from(&occupancy) => {}
                _ = worker.live_runs.acquire(), if !has_live_slot => {}
            }
        };
        if let Some(token) = worker.queue.pop(capabilities, anything_changed).await {
            return Some(token);
        }
    }
    None
}

/// A token that cannot be claimed is dropped. If its job still waits, the sweep queues it again.
async fn claim(worker: &Worker, token: Token) -> Option<Claim> {
    if worker.running.contains(token) {
        return None;
    }
    // Draining is checked between tries. A claim abandoned midway would count as a death.
    let claim = || async {
        if worker.shutdown.draining.is_cancelled() {
            return Ok(None);
        }
        worker.store.claim(token, &worker.id, worker.config.lease).await
    };
    let claimed = retry(claim).await;
    claimed.inspect_err(|error| tracing::error!(%token, "cannot claim it: {error}")).ok()?
}
