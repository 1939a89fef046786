//! Pops, claims, judges, finishes and calls back; and recovers what other processes dropped.
//!
//! A worker is five loops. `dispatch` takes jobs and starts an `attempt` on each, `heartbeat` keeps
//! their leases, `sweep` mends the queue and removes what is old, `callbacks` delivers results, and
//! `installs` adds and removes toolchains.

mod activity;
mod attempt;
mod cache;
mod callbacks;
mod config;
mod dispatch;
mod engine;
mod heartbeat;
mod held;
mod installs;
mod judging;
mod live;
mod progress;
mod shutdown;
mod sweep;
#[cfg(test)]
mod tests;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

pub use callbacks::{InvalidSecret, Secret};
pub use config::{CallbackConfig, Config};
use gavel_core::{LanguageId, Verdict};
use gavel_judge::Judge;
use gavel_queue::Queue;
use gavel_store::{Store, WorkerId};
pub use shutdown::Shutdown;
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::activity::Activity;
use self::cache::DataCache;
use self::engine::Engine;
use self::held::Held;

/// How long to wait before asking an unavailable database again.
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// How long handing the jobs back may take. Any that remain come back when their leases end.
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

struct Worker {
    id: WorkerId,
    config: Config,
    store: Store,
    queue: Queue,
    engine: Arc<dyn Engine>,
    shutdown: Shutdown,
    cache: DataCache,
    held: Held,
    activity: Activity,
    /// Places for the long jobs that have given their slots back: one for each slot.
    long_jobs: Arc<Semaphore>,
    /// Places for live runs, which give their slots back once they are built.
    live_runs: Arc<Semaphore>,
    /// Changes when the engine's languages or its warmth do.
    engine_changes: watch::Sender<()>,
    /// No job is taken before this instant, so that a worker whose sandbox fails leaves them to others.
    resting_until: watch::Sender<Instant>,
    callback_due: Notify,
    callback_bodies: callbacks::Budget,
    /// Changes with each beat, to how long this worker has been in unbroken touch with the store.
    steady_for: watch::Sender<Duration>,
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
            sleep(config.beat()).await;
        }
    };
    let Some(id) = shutdown.draining.run_until_cancelled(enlist).await else { return };
    let engine_changes = watch::Sender::new(());
    let changed = engine_changes.clone();
    engine.on_change(Box::new(move || changed.send_replace(())));
    let worker = Arc::new(Worker {
        id,
        cache: DataCache::new(config.cache_dir.clone(), config.cache_size),
        long_jobs: Arc::new(Semaphore::new(config.slots)),
        live_runs: Arc::new(Semaphore::new(config.live_runs)),
        config,
        store,
        queue,
        engine,
        shutdown,
        held: Held::default(),
        activity: Activity::default(),
        engine_changes,
        resting_until: watch::Sender::new(Instant::now()),
        callback_due: Notify::new(),
        callback_bodies: callbacks::Budget::default(),
        steady_for: watch::Sender::default(),
    });

    let jobs_done = CancellationToken::new();
    let jobs = async {
        dispatch::run(&worker).await;
        jobs_done.cancel();
    };
    let installs = async {
        if let Some((preparation, installs)) = installs {
            installs::Duties { worker: &worker, installs }.run(preparation).await;
        }
    };
    let work = async {
        tokio::join!(
            jobs,
            heartbeat::run(&worker, &jobs_done),
            worker.shutdown.draining.run_until_cancelled(sweep::run(&worker)),
            worker.shutdown.draining.run_until_cancelled(sweep::prune_cache(&worker)),
            worker.shutdown.draining.run_until_cancelled(installs),
            callbacks::run(&worker, &jobs_done),
        )
    };
    tokio::select! {
        _ = work => {}
        () = worker.stop_cancelled_runs() => {}
        () = worker.hand_back_when_told() => {}
    }
}

impl Worker {
    fn count_finished(&self, language: LanguageId, verdict: Verdict) {
        gavel_metrics::finished(language, verdict);
        self.activity.count(verdict);
    }

    /// Never returns. A cancellation that is missed here is noticed when the lease is renewed.
    async fn stop_cancelled_runs(&self) {
        let mut cancellations = self.queue.cancellations();
        loop {
            if let Ok(token) = cancellations.recv().await {
                self.held.stop(token);
            }
        }
    }

    async fn hand_back_when_told(&self) {
        self.shutdown.handing_back.cancelled().await;
        self.held.stop_all();
        sleep(HAND_BACK_TIME).await;
    }
}

/// Repeats a step for as long as the database is unavailable.
async fn retry<T, F>(step: impl Fn() -> F) -> Result<T, gavel_store::Error>
where
    F: Future<Output = Result<T, gavel_store::Error>>,
{
    let mut logged = false;
    loop {
        match step().await {
            Err(error) if error.is_unavailable() => {
                if !std::mem::replace(&mut logged, true) {
                    tracing::warn!("waiting, because {error}");
                }
                sleep(RETRY_DELAY).await;
            }
            done => return done,
        }
    }
}
