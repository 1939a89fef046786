//! Opens the store and the queue that the settings name.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use gavel_queue::Queue;
use gavel_store::Store;

use crate::settings::Settings;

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

pub async fn open_queue(settings: &Settings, store: &Store) -> Result<Queue> {
    match &settings.redis_url {
        Some(url) => Ok(Queue::redis(url, store.name()).await?),
        None => Ok(Queue::in_process()),
    }
}
