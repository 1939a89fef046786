//! Which languages the workers can run, remembered so that a submission need not ask the store.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gavel_core::{InstalledLanguage, LanguageId};
use gavel_languages::install::Spec;
use gavel_languages::{Catalogue, Language, version_matches, version_order};
use gavel_metrics::Cache;
use gavel_queue::{Queue, Topic};
use gavel_store::Store;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use crate::error::Error;

/// Workers announce each change. This bounds the harm of an announcement that got lost.
const MAX_AGE: Duration = Duration::from_secs(10);

pub struct Languages {
    catalogue: Arc<Mutex<Catalogue>>,
    installs_on_first_use: bool,
    store: Store,
    memory: Mutex<Memory>,
    /// Those who wait for it share the next read.
    turn_to_read: tokio::sync::Mutex<()>,
}

struct Memory {
    changes: watch::Receiver<()>,
    read: Option<(Instant, Arc<Offer>)>,
}

/// The catalogue, and what is installed of it at one moment.
pub struct Offer {
    pub catalogue: Catalogue,
    /// `None` until a worker has announced itself.
    installed: Option<BTreeMap<LanguageId, InstalledLanguage>>,
    installs_on_first_use: bool,
}

impl Languages {
    pub fn new(
        catalogue: Catalogue,
        installs_on_first_use: bool,
        store: Store,
        queue: &Queue,
    ) -> Self {
        let memory = Memory { changes: queue.subscribe(Topic::Languages), read: None };
        let catalogue = Arc::new(Mutex::new(catalogue));
        Self {
            catalogue,
            installs_on_first_use,
            store,
            memory: Mutex::new(memory),
            turn_to_read: Default::default(),
        }
    }

    pub async fn recent(&self) -> Result<Arc<Offer>, Error> {
        let remembered = self.remembered();
        gavel_metrics::cache_lookup(Cache::Languages, remembered.is_some());
        match remembered {
            Some(offer) => Ok(offer),
            None => self.current().await,
        }
    }

    pub async fn current(&self) -> Result<Arc<Offer>, Error> {
        let arrived = Instant::now();
        let _turn = self.turn_to_read.lock().await;
        if let Some((_, offer)) = self.memory().read.as_ref().filter(|(at, _)| *at >= arrived) {
            return Ok(offer.clone());
        }
        let mut changes = self.memory().changes.clone();
        changes.mark_unchanged();
        let asked_at = Instant::now();
        let offer = Offer::new(self.fresh_catalogue().await?, self.store.languages().await?);
        let offer = Arc::new(Offer { installs_on_first_use: self.installs_on_first_use, ..offer });
        *self.memory() = Memory { changes, read: Some((asked_at, offer.clone())) };
        Ok(offer)
    }

    async fn fresh_catalogue(&self) -> Result<Catalogue, Error> {
        let catalogue = Arc::clone(&self.catalogue);
        let refreshed = spawn_blocking(move || {
            let mut catalogue = catalogue.lock().unwrap_or_else(PoisonError::into_inner);
            catalogue.refresh();
            catalogue.clone()
        });
        refreshed.await.map_err(Error::internal)
    }

    fn remembered(&self) -> Option<Arc<Offer>> {
        let memory = self.memory();
        let (read_at, offer) = memory.read.as_ref()?;
        let is_good = read_at.elapsed() < MAX_AGE && !memory.changes.has_changed().unwrap_or(true);
        is_good.then(|| offer.clone())
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Offer {
    pub fn new(catalogue: Catalogue, installed: Option<Vec<InstalledLanguage>>) -> Self {
        let by_id = |installed: Vec<InstalledLanguage>| {
            installed.into_iter().map(|language| (language.id, language)).collect()
        };
        Self { catalogue, installed: installed.map(by_id), installs_on_first_use: false }
    }

    /// Before any worker has announced itself, whatever one could run is accepted, and waits.
    pub fn includes(&self, language: &Language) -> bool {
        match &self.installed {
            Some(installed) => installed.contains_key(&language.id()),
            None => language.can_run(),
        }
    }

    /// Whether it is installed, or will be when a submission needs it.
    pub fn accepts(&self, language: &Language) -> bool {
        self.includes(language) || (self.installs_on_first_use && language.install().is_some())
    }

    /// Says why a submission in this language is refused, if it is.
    pub fn check(&self, language: &Language) -> Result<(), String> {
        let id = language.id();
        if language.is_archived() {
            Err(format!("language with id {id} is archived and cannot be used anymore"))
        } else if !self.accepts(language) {
            Err(format!("language with id {id} is not installed; {}", language.install_hint()))
        } else {
            Ok(())
        }
    }

    /// The version that the id runs.
    pub fn version(&self, id: LanguageId) -> Option<&str> {
        self.installed.as_ref()?.get(&id)?.version.as_deref()
    }

    /// That one first, and then all that stand beside it.
    pub fn versions(&self, id: LanguageId) -> impl Iterator<Item = &str> {
        let installed = self.installed.as_ref().and_then(|installed| installed.get(&id));
        installed.into_iter().flat_map(InstalledLanguage::versions)
    }

    /// Whether a worker has said what it can run.
    pub fn is_announced(&self) -> bool {
        self.installed.is_some()
    }

    /// The name with the installed version, such as `Python (3.11.2)`.
    pub fn name(&self, language: &Language) -> String {
        language.name(self.version(language.id()))
    }

    /// Reads a name such as `python` or `python@3.12`, and gives the exact version for the latter:
    /// the one that the id runs if that will do, or else the newest that will.
    pub fn select(&self, sent: &str) -> Result<(&Language, Option<String>), String> {
        let (name, wanted) = sent.split_once('@').map_or((sent, None), |(it, at)| (it, Some(at)));
        let language = self.catalogue.by_name(name).ok_or_else(|| {
            format!("{name:?} is not the name of a language; GET /languages?fields=* lists them")
        })?;
        let Some(wanted) = wanted.map(str::trim) else { return Ok((language, None)) };
        let will_do = |version: &&str| wanted == "latest" || version_matches(version, wanted);
        let usual = self.version(language.id()).filter(|it| version_matches(it, wanted));
        let newest =
            || self.versions(language.id()).filter(will_do).max_by_key(|it| version_order(it));
        match usual.or_else(newest) {
            Some(version) => Ok((language, Some(version.to_owned()))),
            None => Err(self.lacks(language, sent)),
        }
    }

    fn lacks(&self, language: &Language, sent: &str) -> String {
        let mut complaint = format!("{sent} is not installed");
        let others = Vec::from_iter(self.versions(language.id())).join(", ");
        if !others.is_empty() {
            complaint += &format!("; the workers have {others}");
        }
        let has_versions = language.install().is_some_and(|sources| sources.conda.is_some());
        match Spec::parse(&self.catalogue, sent) {
            Ok(spec) if has_versions => {
                format!("{complaint}; where a worker runs, run `gavel languages install {spec}`")
            }
            _ if others.is_empty() => format!("{complaint}; {}", language.install_hint()),
            _ => complaint,
        }
    }
}
