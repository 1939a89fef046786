//! Opens the store and the queue that the settings name.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use gavel_queue::Queue;
use gavel_store::Store;
use tokio::time::{sleep, timeout};

use crate::settings::Settings;

/// How long the start waits for the store's identity. If the store is down, it goes on without.
const IDENTITY_TIMEOUT: Duration = Duration::from_secs(2);
const IDENTITY_RETRY_DELAY: Duration = Duration::from_millis(250);
const IDENTITY_RECHECK: Duration = Duration::from_secs(15);

pub fn sqlite_file(settings: &Settings) -> PathBuf {
    settings.data_dir.join("gavel.db")
}

pub async fn open_store(settings: &Settings) -> Result<Store> {
    if let Some(url) = &settings.database_url {
        return Store::postgres(url)
            .await
            .context("cannot use PostgreSQL (DATABASE_URL or POSTGRES_*)");
    }
    let (folder, file) = (&settings.data_dir, sqlite_file(settings));
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.with_context(|| {
        format!("cannot create the data folder {} (DATA_DIR)", folder.display())
    })?;
    Store::sqlite(&file).await.with_context(|| format!("cannot use {} (DATA_DIR)", file.display()))
}

/// In Redis, the queue's namespace is the identity of the store.
pub async fn open_queue(settings: &Settings, store: &Store) -> Result<Queue> {
    let Some(url) = &settings.redis_url else { return Ok(Queue::in_process()) };
    let identity = timeout(IDENTITY_TIMEOUT, store.identity()).await.ok().and_then(Result::ok);
    let delay = if identity.is_some() { IDENTITY_RECHECK } else { Duration::ZERO };
    let queue = Queue::redis(url, identity).await?;
    tokio::spawn(follow_identity(store.clone(), queue.clone(), delay));
    Ok(queue)
}

/// The identity changes when the database is upgraded or moved under running processes. They must
/// follow it, or they would not meet those that start later.
async fn follow_identity(store: Store, queue: Queue, mut delay: Duration) {
    loop {
        sleep(delay).await;
        delay = match store.identity().await {
            Ok(identity) => {
                queue.set_namespace(identity);
                IDENTITY_RECHECK
            }
            Err(_) => IDENTITY_RETRY_DELAY,
        };
    }
}
