//! Which languages the workers can run, remembered so that a submission need not ask the store.

mod available;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gavel_languages::Catalogue;
use gavel_metrics::Cache;
use gavel_queue::{Queue, Topic};
use gavel_store::Store;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

pub use self::available::AvailableLanguages;
use crate::error::{Error, Result};

/// Workers announce each change. This age bounds the harm of an announcement that got lost.
const MAX_AGE: Duration = Duration::from_secs(10);

pub struct Languages {
    install_on_first_use: bool,
    store: Store,
    cached: Mutex<Cached>,
    /// The lock is held through a whole read, which all who wait for it then share.
    catalogue: tokio::sync::Mutex<Catalogue>,
}

struct Cached {
    changes: watch::Receiver<()>,
    read: Option<(Instant, Arc<AvailableLanguages>)>,
}

impl Languages {
    pub(crate) fn new(
        catalogue: Catalogue,
        install_on_first_use: bool,
        store: &Store,
        queue: &Queue,
    ) -> Self {
        let cached = Cached { changes: queue.subscribe(Topic::Languages), read: None }.into();
        Self { install_on_first_use, store: store.clone(), cached, catalogue: catalogue.into() }
    }

    /// The languages as they were last read, unless that is long ago or a change was announced.
    pub async fn recent(&self) -> Result<Arc<AvailableLanguages>> {
        let fresh = {
            let Cached { changes, read } = &*self.cached();
            read.clone()
                .filter(|it| it.0.elapsed() < MAX_AGE && matches!(changes.has_changed(), Ok(false)))
        };
        gavel_metrics::cache_lookup(Cache::Languages, fresh.is_some());
        match fresh {
            Some((_, languages)) => Ok(languages),
            None => self.current().await,
        }
    }

    pub async fn current(&self) -> Result<Arc<AvailableLanguages>> {
        let arrived = Instant::now();
        let mut catalogue = self.catalogue.lock().await;
        if let Some((_, shared)) = self.cached().read.as_ref().filter(|(at, _)| *at >= arrived) {
            return Ok(shared.clone());
        }
        let mut changes = self.cached().changes.clone();
        changes.mark_unchanged();
        let (read_at, mut copy) = (Instant::now(), catalogue.clone());
        let refreshed = spawn_blocking(move || {
            copy.refresh();
            copy
        });
        *catalogue = refreshed.await.map_err(Error::internal)?;
        let announced = self.store.announcements().await?;
        let mut languages = AvailableLanguages::new(catalogue.clone(), announced.languages());
        languages.memory = announced.most_memory();
        languages.install_on_first_use = self.install_on_first_use;
        let languages = Arc::new(languages);
        *self.cached() = Cached { changes, read: Some((read_at, languages.clone())) };
        Ok(languages)
    }

    fn cached(&self) -> MutexGuard<'_, Cached> {
        self.cached.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
