//! Installs toolchains and frameworks, one at a time: those listed for start-up, those that a
//! server orders, and those that waiting jobs need.

use std::collections::HashMap;
use std::time::Duration;

use gavel_core::Ticket;
use gavel_languages::install::{FrameworkSpec, InstallError, Installer, Observer, Spec, Target};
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
        let listed = self.worker.config.install.iter();
        let mut wanted = Vec::from_iter(listed.filter_map(|it| self.installs.adapt(it)));
        // A framework goes to the toolchains that there are, so those come first.
        wanted.sort_by_key(|target| matches!(target, Target::Framework(_)));
        let mut preparation = Some(preparation);
        while !wanted.is_empty() {
            for target in std::mem::take(&mut wanted) {
                if let Err(InstallError::Network(_)) = self.change(&target, install).await {
                    wanted.push(target);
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
        let target = match Spec::parse(&self.installs.catalogue(), name) {
            Ok(spec) if self.installs.may_run(&spec.language) => Target::Toolchain(spec),
            Ok(_) => return Changed::Declined,
            Err(error) => return Changed::Failed(error.to_string()),
        };
        let changed = match change {
            Change::Install(_) => self.change(&target, install).await,
            Change::Remove(_) => self.change(&target, remove).await,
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
        failures: &mut HashMap<String, (Instant, String)>,
    ) -> Result<(), Error> {
        let store = &self.worker.store;
        for ticket in store.unserved(JOBS_PER_CHECK).await? {
            let Some(target) = self.missing(&ticket) else { continue };
            if !failures.contains_key(&target.to_string())
                && let Err(error) = self.change(&target, install).await
            {
                // The package manager's own lines are for the operator, who has them in the log.
                let error = error.to_string();
                let summary = error.lines().next().unwrap_or_default().trim_end_matches(':');
                let cause = format!("cannot install {target}: {summary}");
                failures.insert(target.to_string(), (Instant::now(), cause));
            }
        }
        // Another worker may have succeeded meanwhile.
        if !failures.is_empty() {
            for ticket in store.unserved(JOBS_PER_CHECK).await? {
                let missing = self.missing(&ticket);
                if let Some((_, cause)) = missing.and_then(|it| failures.get(&it.to_string())) {
                    sweep::give_up(self.worker, &ticket, cause).await?;
                }
            }
        }
        Ok(())
    }

    fn missing(&self, ticket: &Ticket) -> Option<Target> {
        let toolchain = self.missing_toolchain(ticket).map(Target::Toolchain);
        toolchain.or_else(|| self.missing_framework(ticket).map(Target::Framework))
    }

    /// A framework that the job needs, on a toolchain that this worker has.
    fn missing_framework(&self, ticket: &Ticket) -> Option<FrameworkSpec> {
        let (id, version, name) = ticket.framework()?;
        let installed = self.worker.engine.languages().into_iter().find(|it| it.id == id)?;
        let language = self.installs.catalogue().get(id)?.clone();
        let is_missing = language.framework(name)?.is_installable()
            && version.is_none_or(|version| installed.versions().any(|has| has == version))
            && installed.frameworks_of(version).all(|has| has != name);
        is_missing.then(|| FrameworkSpec { language, name: name.to_owned() })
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

    async fn change(
        &self,
        target: &Target,
        change: fn(&Installer, &Target) -> Result<Changed, InstallError>,
    ) -> Result<Changed, InstallError> {
        let (installs, target, toolchain) =
            (self.installs.clone(), target.clone(), target.to_string());
        let log = LogObserver {
            toolchain: toolchain.clone(),
            draining: self.worker.shutdown.draining.clone(),
        };
        let changed =
            spawn_blocking(move || installs.with_installer(&log, |it| change(it, &target)));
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

fn install(installer: &Installer, target: &Target) -> Result<Changed, InstallError> {
    Ok(match target {
        Target::Toolchain(spec) => {
            let installed = installer.install(spec, false)?;
            let has_new_libraries = installed.libraries.is_some_and(|(_, are_new)| are_new);
            changed(installed.is_new || has_new_libraries, installed.toolchain.version)
        }
        Target::Framework(spec) => {
            changed(installer.install_framework(spec)?.iter().any(|it| it.is_new), None)
        }
    })
}

fn remove(installer: &Installer, target: &Target) -> Result<Changed, InstallError> {
    Ok(match target {
        Target::Toolchain(spec) if spec.libraries().is_empty() => {
            let removed = installer.remove(spec)?;
            changed(removed.is_some(), removed.and_then(|it| it.version))
        }
        Target::Toolchain(spec) => {
            installer.remove_libraries(spec).map(|()| changed(true, None))?
        }
        Target::Framework(spec) => changed(installer.remove_framework(&spec.name)?, None),
    })
}

fn changed(has_changed: bool, version: Option<String>) -> Changed {
    if has_changed { Changed::Done { version } } else { Changed::Unchanged { version } }
}
