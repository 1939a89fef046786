//! Puts back what the queue lost, and removes what has expired.
//!
//! One worker sweeps at each heartbeat, however many there are. The cost follows the number of waiting
//! jobs and not the number of stored submissions.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gavel_core::{LanguageId, Need, Outcome, Ticket, Verdict};
use gavel_queue::Event;
use gavel_store::Error;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::cache::DataCache;
use crate::state::Worker;

/// A step has few rows, so that other work gets in between the steps.
const READ_STEP: u32 = 500;
const REMOVE_STEP: u32 = 200;
const PAUSE_BETWEEN_REMOVALS: Duration = Duration::from_millis(20);

/// This never returns.
pub(crate) async fn run(worker: &Worker) {
    let mut beats = worker.connected_for.subscribe();
    while beats.changed().await.is_ok() {
        // A turn is a little shorter than the interval, so that a lone worker never misses one.
        if !worker.queue.take_turn_to_sweep(worker.config.heartbeat_interval() * 9 / 10).await {
            continue;
        }
        if let Err(error) = sweep(worker).await {
            tracing::warn!("cannot sweep: {error}");
        }
    }
}

/// Drops the cached data of deleted problems, and never returns. Each worker has its own cache.
pub(crate) async fn prune_cache(worker: &Arc<Worker>) {
    let mut pruned = on_cache(worker, DataCache::remove_leftovers).await;
    loop {
        if let Err(error) = pruned {
            tracing::warn!("cannot prune the problem cache: {error}");
        }
        sleep(worker.config.lease).await;
        pruned = drop_removed_blobs(worker).await;
    }
}

async fn drop_removed_blobs(worker: &Arc<Worker>) -> io::Result<()> {
    for cached in worker.cache.blobs().chunks(READ_STEP as usize) {
        let removed = worker.store.removed_blobs(cached).await.map_err(io::Error::other)?;
        on_cache(worker, move |cache| {
            removed.into_iter().for_each(|blob| cache.remove(blob));
            Ok(())
        })
        .await?;
    }
    Ok(())
}

/// Removing large files can take long enough to look like a stall, so it has a thread of its own.
async fn on_cache(
    worker: &Arc<Worker>,
    work: impl FnOnce(&DataCache) -> io::Result<()> + Send + 'static,
) -> io::Result<()> {
    let worker = Arc::clone(worker);
    spawn_blocking(move || work(&worker.cache)).await?
}

async fn sweep(worker: &Worker) -> Result<(), Error> {
    queue_waiting_jobs(worker).await?;
    worker.store.correct_counts().await?;
    // Only a worker that was there all along can say that another was not. After an outage, the
    // first one back must not give up on the rest.
    let patience = worker.config.language_patience;
    let was_connected = *worker.connected_for.borrow() >= patience;
    worker.store.forget_workers(was_connected.then_some(patience)).await?;
    if was_connected {
        fail_stranded_jobs(worker).await?;
    }
    worker.store.forget_old_activity().await?;
    clear_deleted_tenants(worker).await?;
    remove_old_rows(worker).await
}

/// Their submissions go as old ones do, once nothing is pending.
async fn clear_deleted_tenants(Worker { store, queue, .. }: &Worker) -> Result<(), Error> {
    for ticket in store.ownerless_jobs(READ_STEP).await? {
        if store.cancel(ticket.token).await? {
            queue.announce(Event::Cancelled(ticket.token)).await;
        }
    }
    store.remove_ownerless_problems().await
}

/// Pushes every waiting job, since the queue ignores those that it has.
async fn queue_waiting_jobs(Worker { store, queue, .. }: &Worker) -> Result<(), Error> {
    let mut after = 0;
    loop {
        let tickets = store.waiting_tickets(after, READ_STEP).await?;
        queue.push(&tickets).await;
        after = tickets.last().map_or(after, |ticket| ticket.order);
        if tickets.len() < READ_STEP as usize {
            return Ok(());
        }
    }
}

async fn fail_stranded_jobs(worker: &Worker) -> Result<(), Error> {
    for ticket in worker.store.stranded(worker.config.language_patience, REMOVE_STEP).await? {
        let named = |(language, version): (LanguageId, Option<&str>)| match version {
            Some(version) => (
                format!("language {language} in version {version}"),
                format!("{language}@{version}"),
            ),
            None => (format!("language {language}"), language.to_string()),
        };
        let framework = ticket.framework().map(|(.., name)| (name.to_owned(), name.to_owned()));
        let (names, arguments): (Vec<_>, Vec<_>) =
            ticket.toolchains().map(named).chain(framework).unzip();
        let memory = ticket.needs.iter().find_map(|need| match need {
            Need::Memory(size) => Some(format!(" and {size} KB of memory for runs")),
            _ => None,
        });
        let cause = format!(
            "no worker has {} installed{}; where one runs, run `gavel languages install {}`",
            names.join(" and "),
            memory.unwrap_or_default(),
            arguments.join(" ")
        );
        give_up(worker, &ticket, &cause).await?;
    }
    Ok(())
}

/// Ends a job that no worker can run.
pub(crate) async fn give_up(worker: &Worker, ticket: &Ticket, cause: &str) -> Result<(), Error> {
    if worker.store.abort(ticket.token, &Outcome::internal_error(cause)).await? {
        worker.count_finished(ticket, Verdict::InternalError);
        tracing::error!(token = %ticket.token, "given up: {cause}");
        worker.queue.announce(Event::Cancelled(ticket.token)).await;
    }
    Ok(())
}

/// Works for at most half a heartbeat interval. The next sweep goes on from there.
async fn remove_old_rows(Worker { store, config, .. }: &Worker) -> Result<(), Error> {
    let deadline = Instant::now() + config.heartbeat_interval() / 2;
    loop {
        let removed = store.remove_expired(REMOVE_STEP).await?
            + store.remove_old(config.retention, REMOVE_STEP).await?;
        let more_data = store.remove_unused_problem_data().await?;
        if (removed < REMOVE_STEP as usize && !more_data) || Instant::now() > deadline {
            return Ok(());
        }
        sleep(PAUSE_BETWEEN_REMOVALS).await;
    }
}
