//! A worker takes jobs from the queue, judges them, stores their results and sends their callbacks.
//! It also recovers the jobs that other processes dropped.
//!
//! A worker is six loops. `dispatch` takes jobs and starts an `attempt` on each, `heartbeat` keeps
//! their leases, `sweep` mends the queue and removes what is old, `callbacks` delivers results,
//! `installs` adds and removes toolchains, and `verification` verifies new problems.

mod activity;
mod attempt;
mod cache;
mod callbacks;
mod config;
mod dispatch;
mod engine;
mod heartbeat;
mod installs;
mod judging;
mod live;
mod progress;
mod retry;
mod room;
mod running;
mod shutdown;
mod signature;
mod state;
mod sweep;
#[cfg(test)]
mod tests;
mod verification;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

pub use config::{CallbackConfig, Config};
use gavel_judge::Judge;
use gavel_queue::Queue;
use gavel_store::Store;
pub use shutdown::Shutdown;
pub use signature::{InvalidSecret, Secret};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::activity::Activity;
use self::cache::DataCache;
use self::engine::Engine;
use self::running::RunningJobs;
use self::state::Worker;

/// Handing the jobs back may take this long. Any that remain come back when their leases end.
const HAND_BACK_TIME: Duration = Duration::from_secs(3);

/// Works until `shutdown` says to stop. It outlasts any outage of the store or the queue.
pub fn run(
    config: Config,
    store: Store,
    queue: Queue,
    judge: Arc<Judge>,
    shutdown: Shutdown,
) -> Pin<Box<dyn Future<Output = ()> + Send>> {
    // Unless it is boxed, a future is compiled in the crate that polls it, under that crate's settings.
    Box::pin(run_on(config, store, queue, judge, shutdown))
}

async fn run_on(
    config: Config,
    store: Store,
    queue: Queue,
    engine: Arc<dyn Engine>,
    shutdown: Shutdown,
) {
    let languages = engine.languages().into_iter().map(|language| language.id);
    gavel_metrics::worker_started(config.slots, engine.sandbox(), languages);
    let installs = engine.installs().map(|installs| (installs.prepare(), installs));
    let enlist = async {
        loop {
            match store.enlist().await {
                Ok(id) => return id,
                Err(error) => tracing::warn!("cannot start working yet: {error}"),
            }
            sleep(config.heartbeat_interval()).await;
        }
    };
    let Some(id) = shutdown.draining.run_until_cancelled(enlist).await else { return };
    let engine_changes = watch::Sender::new(());
    let changed = engine_changes.clone();
    engine.on_change(Box::new(move || changed.send_replace(())));
    let worker = Arc::new(Worker {
        id,
        cache: DataCache::new(config.cache_dir.clone(), config.cache_size),
        live_runs: Arc::new(Semaphore::new(config.live_runs)),
        config,
        store,
        queue,
        engine,
        shutdown,
        running: RunningJobs::default(),
        activity: Activity::default(),
        engine_changes,
        paused_until: watch::Sender::new(Instant::now()),
        callback_due: Notify::new(),
        connected_for: watch::Sender::default(),
    });

    let jobs_done = CancellationToken::new();
    let jobs = async {
        dispatch::run(&worker).await;
        jobs_done.cancel();
    };
    let installs = async {
        if let Some((preparation, installs)) = installs {
            installs::InstallLoop { worker: &worker, installs }.run(preparation).await;
        }
    };
    let work = async {
        tokio::join!(
            jobs,
            heartbeat::run(&worker, &jobs_done),
            worker.shutdown.draining.run_until_cancelled(sweep::run(&worker)),
            worker.shutdown.draining.run_until_cancelled(sweep::prune_cache(&worker)),
            worker.shutdown.draining.run_until_cancelled(installs),
            verification::run(&worker),
            callbacks::run(&worker, &jobs_done),
        )
    };
    tokio::select! {
        _ = work => {}
        () = stop_cancelled_runs(&worker) => {}
        () = hand_back_when_told(&worker) => {}
    }
}

/// This never returns. A cancellation that is missed here is noticed when the lease is renewed.
async fn stop_cancelled_runs(worker: &Worker) {
    let mut cancellations = worker.queue.cancellations();
    loop {
        if let Ok(token) = cancellations.recv().await {
            worker.running.stop(token);
        }
    }
}

async fn hand_back_when_told(worker: &Worker) {
    worker.shutdown.handing_back.cancelled().await;
    worker.running.stop_all();
    sleep(HAND_BACK_TIME).await;
}
