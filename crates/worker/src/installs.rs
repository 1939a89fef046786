//! Installs toolchains, one at a time: those listed for start-up, those that a server orders, and
//! those that waiting jobs need.

use std::collections::HashMap;
use std::time::Duration;

use gavel_core::{LanguageId, Ticket};
use gavel_languages::install::{InstallError, Installer, Observer, Spec};
use gavel_languages::registry::{Installs, Preparation};
use gavel_queue::{Event, Topic};
use gavel_store::{Change, Changed, Error};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::retry::retry;
use crate::state::Worker;
use crate::sweep;

/// A failed install is tried again after this long. Orders whose events were lost are looked for
/// as often.
const RETRY_INTERVAL: Duration = Duration::from_secs(60);
/// The waiting jobs are checked at most once in this time, however many arrive.
const FIRST_USE_GAP: Duration = Duration::from_secs(1);
const JOBS_PER_CHECK: u32 = 200;

pub(crate) struct InstallLoop<'a> {
    pub worker: &'a Worker,
    pub installs: Installs,
}

struct LogObserver {
    toolchain: String,
    draining: CancellationToken,
}

impl Observer for LogObserver {
    fn step(&self, step: &str) {
        tracing::info!(toolchain = self.toolchain, "{step}");
    }

    fn is_stopped(&self) -> bool {
        self.draining.is_cancelled()
    }
}

impl InstallLoop<'_> {
    /// This never returns.
    pub async fn run(&self, preparation: Preparation) {
        tokio::join!(self.at_start(preparation), self.on_order(), self.on_first_use());
    }

    /// The worker is warm after one try at each install. An install that found no network is retried.
    async fn at_start(&self, preparation: Preparation) {
        let installs = self.installs.clone();
        if let Ok(Err(error)) = spawn_blocking(move || installs.tidy()).await {
            tracing::warn!("{error}");
        }
        let mut wanted = self.worker.config.install.clone();
        wanted.retain(|spec| self.installs.may_run(&spec.language));
        let mut preparation = Some(preparation);
        while !wanted.is_empty() {
            for spec in std::mem::take(&mut wanted) {
                if let Err(InstallError::Network(_)) = self.install(&spec).await {
                    wanted.push(spec);
                }
            }
            drop(preparation.take());
            sleep(RETRY_INTERVAL).await;
        }
    }

    async fn on_order(&self) {
        let mut orders = self.worker.queue.subscribe(Topic::Installs);
        loop {
            if let Err(error) = self.carry_out_orders().await {
                tracing::warn!("cannot take orders to install: {error}");
            }
            let _ = timeout(RETRY_INTERVAL, orders.changed()).await;
        }
    }

    async fn carry_out_orders(&self) -> Result<(), Error> {
        let Worker { id, store, queue, .. } = self.worker;
        while let Some((order, change)) = retry(|| store.next_order(id)).await? {
            let answer = self.carry_out(&change).await;
            self.announce_languages().await;
            retry(|| store.answer_order(order, id, &answer)).await?;
            queue.announce(Event::Changed(Topic::Installs)).await;
        }
        Ok(())
    }

    async fn carry_out(&self, change: &Change) -> Changed {
        let (Change::Install(name) | Change::Remove(name)) = change;
        let spec = match Spec::parse(&self.installs.catalogue(), name) {
            Ok(spec) if self.installs.may_run(&spec.language) => spec,
            Ok(_) => return Changed::Declined,
            Err(error) => return Changed::Failed(error.to_string()),
        };
        let changed = match change {
            Change::Install(_) => self.install(&spec).await,
            Change::Remove(_) => self.change(&spec, remove).await,
        };
        changed.unwrap_or_else(|error| match error {
            InstallError::NoSuchVersion(cause) => Changed::NoSuchVersion(cause),
            error => Changed::Failed(error.to_string()),
        })
    }

    /// Waits for two heartbeats, since the first may have begun before the change.
    async fn announce_languages(&self) {
        let mut beats = self.worker.connected_for.subscribe();
        for _ in 0..2 {
            self.worker.engine_changes.send_replace(());
            let _ = beats.changed().await;
        }
    }

    async fn on_first_use(&self) {
        if !self.worker.config.install_on_first_use {
            return;
        }
        // The sweep repeats this event for as long as any job waits.
        let mut work = self.worker.queue.subscribe(Topic::Work);
        let mut failures = HashMap::new();
        while work.changed().await.is_ok() {
            failures.retain(|_, (at, _): &mut (Instant, String)| at.elapsed() < RETRY_INTERVAL);
            if let Err(error) = self.serve_waiting_jobs(&mut failures).await {
                tracing::warn!("cannot see which languages jobs wait for: {error}");
            }
            sleep(FIRST_USE_GAP).await;
        }
    }

    /// A job whose language cannot be installed ends at once, with the cause.
    async fn serve_waiting_jobs(
        &self,
        failures: &mut HashMap<LanguageId, (Instant, String)>,
    ) -> Result<(), Error> {
        let store = &self.worker.store;
        for ticket in store.unserved(JOBS_PER_CHECK).await? {
            let Some(spec) = self.missing_toolchain(&ticket) else { continue };
            if !failures.contains_key(&spec.language.main_id())
                && let Err(error) = self.install(&spec).await
            {
                // The package manager's own lines are for the operator, who has them in the log.
                let error = error.to_string();
                let summary = error.lines().next().unwrap_or_default().trim_end_matches(':');
                let cause = format!("cannot install {spec}: {summary}");
                failures.insert(spec.language.main_id(), (Instant::now(), cause));
            }
        }
        // Another worker may have succeeded meanwhile.
        if !failures.is_empty() {
            for ticket in store.unserved(JOBS_PER_CHECK).await? {
                let missing = self.missing_toolchain(&ticket);
                if let Some((_, cause)) =
                    missing.and_then(|it| failures.get(&it.language.main_id()))
                {
                    sweep::give_up(self.worker, &ticket, cause).await?;
                }
            }
        }
        Ok(())
    }

    /// A language that the job needs and that this worker could install. A version is never
    /// installed this way, or any caller could fill the disk with them.
    fn missing_toolchain(&self, ticket: &Ticket) -> Option<Spec> {
        let (catalogue, installed) = (self.installs.catalogue(), self.worker.engine.languages());
        let missing = ticket.toolchains().filter(|(language, version)| {
            version.is_none() && installed.iter().all(|it| it.id != *language)
        });
        (missing.filter_map(|(language, _)| catalogue.get(language)))
            .find(|language| language.install().is_some() && self.installs.may_run(language))
            .map(Spec::new)
    }

    async fn install(&self, spec: &Spec) -> Result<Changed, InstallError> {
        self.change(spec, |installer, spec| {
            let installed = installer.install(spec, false)?;
            let version = installed.toolchain.version;
            Ok(if installed.is_new {
                Changed::Done { version }
            } else {
                Changed::Unchanged { version }
            })
        })
        .await
    }

    async fn change(
        &self,
        spec: &Spec,
        change: fn(&Installer, &Spec) -> Result<Changed, InstallError>,
    ) -> Result<Changed, InstallError> {
        let (installs, spec, toolchain) = (self.installs.clone(), spec.clone(), spec.to_string());
        let log = LogObserver {
            toolchain: toolchain.clone(),
            draining: self.worker.shutdown.draining.clone(),
        };
        let changed = spawn_blocking(move || installs.with_installer(&log, |it| change(it, &spec)));
        let panicked = |_| Err(InstallError::Failed("the installer panicked".to_owned()));
        let changed = changed.await.unwrap_or_else(panicked);
        match &changed {
            Ok(Changed::Done { version }) => tracing::info!(toolchain, version, "done"),
            Ok(_) => {}
            Err(error) => tracing::error!(toolchain, "{error}"),
        }
        changed
    }
}

fn remove(installer: &Installer, spec: &Spec) -> Result<Changed, InstallError> {
    let removed = installer.remove(spec)?;
    Ok(removed
        .map_or(Changed::Unchanged { version: None }, |it| Changed::Done { version: it.version }))
}
