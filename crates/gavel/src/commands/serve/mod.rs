//! Runs the API, a worker or both, until a signal says to stop.

mod banner;
mod descriptors;
mod languages;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use gavel_api::{ListenError, Monitor, Server};
use gavel_judge::Judge;
use gavel_queue::{Queue, Topic};
use gavel_service::{Backends, Service, Stopper};
use gavel_store::Store;
use gavel_worker::Shutdown;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout};

use self::banner::Banner;
use self::languages::LanguageNames;
use crate::settings::Settings;
use crate::signals::Signals;
use crate::{allocator, services};

/// How long the API waits for this process's own worker to announce its languages, and for the store
/// to say whether there are keys.
const ANNOUNCEMENT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long stopping may take after the second signal.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(4);

/// The number of slots whose jobs one async thread claims and stores. Judging has other threads.
const SLOTS_PER_THREAD: usize = 8;

/// Each job takes a blocking thread. These are for all else that blocks.
const SPARE_BLOCKING_THREADS: usize = 512;

/// The roles are constants so that each binary links only the code of its own, which saves memory.
pub fn run<const SERVES: bool, const WORKS: bool>(settings: Settings) -> Result<ExitCode> {
    ensure!(
        (SERVES && WORKS) || (settings.database_url.is_some() && settings.redis_url.is_some()),
        "servers and workers meet in PostgreSQL and Redis: set DATABASE_URL and REDIS_URL (or \
         POSTGRES_* and REDIS_*), or run `gavel serve`, which needs neither"
    );
    ensure!(SERVES || settings.judge.slots > 0, "a worker needs a COUNT above 0");
    descriptors::raise_limit();
    // A spare thread would be woken for every task, only to find nothing to do. A worker has
    // two at least, so that its timers run on while one reads a large request.
    let threads = if WORKS { settings.judge.slots.div_ceil(SLOTS_PER_THREAD).max(2) } else { 1 };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .max_blocking_threads(SPARE_BLOCKING_THREADS + settings.worker.most_jobs())
        .enable_all()
        .build()
        .context("cannot start threads")?;
    let served = runtime.block_on(serve::<SERVES, WORKS>(&settings));
    runtime.shutdown_timeout(Duration::from_secs(1));
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve<const SERVES: bool, const WORKS: bool>(settings: &Settings) -> Result<()> {
    gavel_metrics::label_languages(&settings.catalogue);
    let store = services::open_store(settings).await?;
    let queue = services::open_queue(settings, &store).await?;
    let server = if SERVES { Some(bind(WORKS, settings, &store, &queue)?) } else { None };
    let signals = Signals::catch().context("cannot catch signals")?;
    let opening = if WORKS && settings.judge.slots > 0 { Some(open_judge(settings)) } else { None };
    let judge = match opening {
        Some(opening) => Some(opening.await??),
        None => None,
    };

    let monitor = start_monitor(SERVES, settings, &store, &queue, judge.as_ref())?;

    let shutdown = Shutdown::default();
    let mut announcements = queue.subscribe(Topic::Languages);
    let mut worker = None;
    if WORKS && let Some(judge) = judge.clone() {
        let config = settings.worker.clone();
        let work = gavel_worker::run(config, store.clone(), queue.clone(), judge, shutdown.clone());
        worker = Some(tokio::spawn(work));
    }
    if worker.is_some() && server.is_some() {
        // If the database is down, the API starts without it.
        let _ = timeout(ANNOUNCEMENT_TIMEOUT, announcements.changed()).await;
    }

    let mut needs_key = false;
    if let Some(server) = &server {
        let asked = timeout(ANNOUNCEMENT_TIMEOUT, server.service.authenticator.will_need_key());
        needs_key = asked.await.unwrap_or(false);
    }

    let addresses = &server.as_ref().map(Server::addresses).transpose()?.unwrap_or_default();
    let names = judge.as_ref().map(|judge| LanguageNames::of(judge, &settings.catalogue));
    let languages = &names.unwrap_or_default();
    Banner {
        settings,
        languages,
        store: &store,
        queue: &queue,
        addresses,
        needs_key,
        monitor,
        judge: judge.as_deref(),
    }
    .print();
    judge.iter().for_each(|judge| languages.log_when_tried(judge, &settings.catalogue));
    if server.is_some() && !needs_key && settings.policy.access.is_exposed() {
        let callers = match settings.policy.access.serves_local_networks_only() {
            true => "ANYONE ON THIS SERVER'S OWN NETWORKS",
            false => "ANYONE WHO CAN REACH THIS SERVER",
        };
        tracing::warn!(
            "{callers} CAN RUN CODE ON IT: it listens beyond loopback with no AUTHN_TOKEN"
        );
    }

    if let Some(most) = server.as_ref().map(Server::max_connections)
        && most < settings.policy.capacity.queue as usize
    {
        tracing::info!(
            "takes {most} connections at once, which is below MAX_QUEUE_SIZE; for more waiting \
             requests, raise the hard limit on open files or SERVER_MEMORY"
        );
    }

    let stopper = server.as_ref().map(|server| server.service.stopper.clone());
    let serving = async {
        if SERVES && let Some(server) = server {
            tokio::spawn(allocator::trim_after_loads(server.service.memory.clone()));
            server.run().await.context("the server failed")?;
            shutdown.drain();
        }
        Ok(())
    };
    let working = async {
        match worker {
            Some(worker) => worker.await.context("the worker failed"),
            None => Ok(()),
        }
    };
    tokio::select! {
        stopped = async { tokio::try_join!(serving, working) } => drop(stopped?),
        () = stop_on(signals, stopper, &queue, &shutdown) => {}
    }
    // A database that has stopped answering must not keep the process alive.
    let _ = timeout(Duration::from_secs(1), store.close()).await;
    tracing::info!("stopped");
    Ok(())
}

/// Returns when the process should exit even though something is still under way.
async fn stop_on(mut signals: Signals, server: Option<Stopper>, queue: &Queue, worker: &Shutdown) {
    signals.next().await;
    tracing::info!("draining: what is under way will finish; a second signal stops at once");
    match &server {
        // Requests may be waiting for this process's worker, so it drains after the server.
        Some(server) => {
            queue.serve_only_awaited();
            server.draining.cancel();
        }
        None => worker.drain(),
    }

    signals.next().await;
    tracing::info!("handing running submissions back");
    server.iter().for_each(Stopper::hurry);
    worker.hand_back();
    sleep(SHUTDOWN_TIMEOUT).await;
}

fn bind(works: bool, settings: &Settings, store: &Store, queue: &Queue) -> Result<Server> {
    let catalogue = settings.catalogue.clone();
    let service = Service::new(settings.policy.clone(), store.clone(), queue.clone(), catalogue);
    Server::bind(settings.api.clone(), service, descriptors::for_connections(works, settings))
        .map_err(|error| cannot_listen(error, "--listen or LISTEN"))
}

fn start_monitor(
    serves: bool,
    settings: &Settings,
    store: &Store,
    queue: &Queue,
    judge: Option<&Arc<Judge>>,
) -> Result<Option<SocketAddr>> {
    let Some(address) = settings.metrics_listen else { return Ok(None) };
    // The monitor lives for ever, so it must not own the judge, which removes its cgroups on drop.
    let judge = judge.map(Arc::downgrade).unwrap_or_default();
    let monitor = Monitor {
        backends: Backends::new(store, queue),
        queue_capacity: serves.then_some(settings.policy.capacity.queue),
        is_warm: Box::new(move || judge.upgrade().is_none_or(|judge| judge.is_warm())),
    };
    let started = monitor.start(address).map_err(|source| ListenError { address, source });
    started.map(Some).map_err(|error| cannot_listen(error, "METRICS_LISTEN"))
}

fn cannot_listen(ListenError { address, source }: ListenError, setting: &str) -> anyhow::Error {
    let cause = match source.kind() {
        ErrorKind::AddrInUse => "another program is using that port".to_owned(),
        ErrorKind::AddrNotAvailable => "this machine does not have that address".to_owned(),
        _ => source.to_string(),
    };
    anyhow!("cannot listen on {address}: {cause}; choose another with {setting}")
}

fn open_judge(settings: &Settings) -> JoinHandle<Result<Arc<Judge>>> {
    let config = settings.judge.clone();
    spawn_blocking(|| Judge::open(config).map(Arc::new).context("cannot run programs on this host"))
}
