//! Shows that this worker is alive, and ends the leases of those that are not.

use std::time::Duration;

use gavel_core::InstalledLanguage;
use gavel_metrics::Retry;
use gavel_queue::{Event, Topic};
use gavel_store::{Error, Heartbeat};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::retry::RETRY_DELAY;
use crate::state::Worker;

/// Sends heartbeats until `stop`, and then takes this worker off the list.
pub(crate) async fn run(worker: &Worker, stop: &CancellationToken) {
    let now = Instant::now();
    let mut beats = HeartbeatLoop {
        worker,
        name: host_name(),
        announced: None,
        last: now,
        connected_since: now,
    };
    stop.run_until_cancelled(beats.keep_beating()).await;
    // If this fails, the worker is merely listed for a few seconds more.
    let _ = timeout(Duration::from_secs(1), beats.announce(Duration::ZERO)).await;
}

struct HeartbeatLoop<'a> {
    worker: &'a Worker,
    name: String,
    /// The languages, and whether they were warm, that the servers were last told of.
    announced: Option<(Vec<InstalledLanguage>, bool)>,
    /// The moment at which a heartbeat last reached the database.
    last: Instant,
    /// No heartbeat has been missed since this moment.
    connected_since: Instant,
}

impl HeartbeatLoop<'_> {
    async fn keep_beating(&mut self) {
        let Worker { config, shutdown, engine_changes, .. } = self.worker;
        let mut engine_changes = engine_changes.subscribe();
        let mut failing = false;
        loop {
            let was_draining = shutdown.draining.is_cancelled();
            let beat = self.beat().await;
            match &beat {
                Err(error) if !failing => tracing::warn!("{error}; results are held meanwhile"),
                Ok(()) if failing => tracing::info!("the database is back"),
                _ => {}
            }
            failing = beat.is_err();
            tokio::select! {
                () = sleep(if failing { RETRY_DELAY } else { config.heartbeat_interval() }) => {}
                _ = engine_changes.changed() => {}
                () = shutdown.draining.cancelled(), if !was_draining => {}
            }
        }
    }

    async fn beat(&mut self) -> Result<(), Error> {
        let config = &self.worker.config;
        self.renew_leases().await?;
        self.announce(config.lease).await?;

        // After an outage every lease looks dead. Their workers get time to renew them first.
        let now = Instant::now();
        if now - std::mem::replace(&mut self.last, now) > 2 * config.heartbeat_interval() {
            self.connected_since = now;
        }
        self.worker.connected_for.send_replace(now - self.connected_since);
        if now - self.connected_since >= 3 * config.heartbeat_interval() {
            let expired = self.worker.store.expire_leases().await?;
            for ticket in &expired {
                gavel_metrics::retried(Retry::WorkerLost);
                tracing::warn!(token = %ticket.token, "queued again: its worker went silent");
            }
            self.worker.queue.push(&expired).await;
        }
        Ok(())
    }

    async fn renew_leases(&self) -> Result<(), Error> {
        let Worker { id, config, store, running, .. } = self.worker;
        let mut jobs = running.snapshot();
        if jobs.is_empty() {
            return Ok(());
        }
        let tokens: Vec<_> = jobs.keys().copied().collect();
        for kept in store.renew(&tokens, id, config.lease).await? {
            jobs.remove(&kept);
        }
        jobs.values().for_each(gavel_judge::Cancel::cancel);
        Ok(())
    }

    async fn announce(&mut self, valid_for: Duration) -> Result<(), Error> {
        let Worker { id, config, store, queue, engine, shutdown, .. } = self.worker;
        // This is read first, so that a warm worker never announces languages that are untried.
        let warm = engine.is_warm();
        let beat = Heartbeat {
            name: self.name.clone(),
            slots: config.slots.try_into().unwrap_or(u32::MAX),
            memory: engine.memory(),
            sandbox: engine.sandbox().to_owned(),
            warm,
            draining: shutdown.draining.is_cancelled(),
            languages: engine.languages(),
            valid_for,
        };
        store.heartbeat(id, &beat).await?;
        let announcement = Some((beat.languages, warm));
        if self.announced != announcement {
            self.announced = announcement;
            queue.announce(Event::Changed(Topic::Languages)).await;
        }
        self.worker.activity.report(store).await
    }
}

fn host_name() -> String {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    format!("{}:{}", host.trim(), std::process::id())
}
