//! Which languages the workers can run, remembered so that a submission need not ask the store.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gavel_core::{InstalledLanguage, LanguageId};
use gavel_languages::{Catalogue, Language};
use gavel_metrics::Cache;
use gavel_queue::{Queue, Topic};
use gavel_store::Store;
use tokio::sync::watch;

use crate::error::Result;

/// Workers announce each change. This bounds the harm of an announcement that got lost.
const MAX_AGE: Duration = Duration::from_secs(10);

pub struct Languages {
    catalogue: Catalogue,
    store: Store,
    memory: Mutex<Memory>,
}

struct Memory {
    changes: watch::Receiver<()>,
    read: Option<(Instant, Arc<Offer>)>,
}

/// The catalogue, and what is installed of it at one moment.
pub struct Offer {
    pub catalogue: Catalogue,
    /// `None` until a worker has announced itself.
    versions: Option<BTreeMap<LanguageId, Option<String>>>,
}

impl Languages {
    pub fn new(catalogue: Catalogue, store: Store, queue: &Queue) -> Self {
        let memory = Memory { changes: queue.subscribe(Topic::Languages), read: None };
        Self { catalogue, store, memory: Mutex::new(memory) }
    }

    pub async fn recent(&self) -> Result<Arc<Offer>> {
        let remembered = self.remembered();
        gavel_metrics::cache_lookup(Cache::Languages, remembered.is_some());
        match remembered {
            Some(offer) => Ok(offer),
            None => self.current().await,
        }
    }

    pub async fn current(&self) -> Result<Arc<Offer>> {
        let mut changes = self.memory().changes.clone();
        changes.mark_unchanged();
        let asked_at = Instant::now();
        let offer = Arc::new(Offer::new(self.catalogue.clone(), self.store.languages().await?));
        *self.memory() = Memory { changes, read: Some((asked_at, offer.clone())) };
        Ok(offer)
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
            installed.into_iter().map(|language| (language.id, language.version)).collect()
        };
        Self { catalogue, versions: installed.map(by_id) }
    }

    /// Before any worker has announced itself, whatever one could run is accepted, and waits.
    pub fn includes(&self, language: &Language) -> bool {
        match &self.versions {
            Some(versions) => versions.contains_key(&language.id()),
            None => language.can_run(),
        }
    }

    pub fn version(&self, id: LanguageId) -> Option<&str> {
        self.versions.as_ref()?.get(&id)?.as_deref()
    }

    /// Whether a worker has said what it can run.
    pub fn is_announced(&self) -> bool {
        self.versions.is_some()
    }

    /// The name with the installed version, such as `Python (3.11.2)`.
    pub fn name(&self, language: &Language) -> String {
        language.name(self.version(language.id()))
    }
}
