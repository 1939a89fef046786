//! Receives a problem's upload on disk, since it may be far larger than the server's memory.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use actix_web::http::StatusCode;
use tempfile::TempDir;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::body::BodyReader;
use super::error::{Error, Result};

/// Further uploads wait their turn, which bounds the disk that they take.
const AT_ONCE: usize = 4;
const WRITE_SIZE: usize = 1024 * 1024;
const BODY: &str = "body";

pub struct Uploads {
    parent: PathBuf,
    turns: Arc<Semaphore>,
}

/// A body in a folder of its own, which has room for what it unpacks to. Dropping it removes the folder.
pub struct Upload {
    folder: TempDir,
    /// The file is locked, to show other servers that the folder is in use.
    file: File,
    _turn: OwnedSemaphorePermit,
}

impl Uploads {
    pub fn new(parent: PathBuf) -> Self {
        Self { parent, turns: Arc::new(Semaphore::new(AT_ONCE)) }
    }

    /// Waits for a turn before it calls `start`, so that waiting does not count as stalling.
    pub async fn receive(&self, start: impl FnOnce() -> Result<BodyReader>) -> Result<Upload> {
        let turn = self.turns.clone().acquire_owned().await.map_err(Error::internal)?;
        let mut body = start()?;
        let parent = self.parent.clone();
        let mut upload = on_disk(move || Upload::create(&parent, turn)).await?;
        loop {
            let mut buffer = Vec::new();
            while buffer.len() < WRITE_SIZE
                && let Some(chunk) = body.next().await?
            {
                buffer.extend_from_slice(&chunk);
            }
            let is_last = buffer.len() < WRITE_SIZE;
            upload = on_disk(move || upload.file.write_all(&buffer).map(|()| upload)).await?;
            if is_last {
                return Ok(upload);
            }
        }
    }
}

impl Upload {
    fn create(parent: &Path, turn: OwnedSemaphorePermit) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
        // This lock is held until the new file is locked, so that nobody takes it for a leftover.
        let parent_lock = File::open(parent)?;
        parent_lock.lock()?;
        remove_leftovers(parent)?;
        let folder = TempDir::with_prefix_in("upload-", parent)?;
        let file = File::create(folder.path().join(BODY))?;
        file.lock()?;
        Ok(Self { folder, file, _turn: turn })
    }

    pub fn body(&self) -> PathBuf {
        self.folder.path().join(BODY)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

/// Removes what servers were receiving when they died.
fn remove_leftovers(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)? {
        let folder = entry?.path();
        if File::open(folder.join(BODY)).is_ok_and(|body| body.try_lock().is_ok()) {
            // The next upload tries again.
            let _ = fs::remove_dir_all(folder);
        }
    }
    Ok(())
}

async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?.map_err(disk_failed)
}

pub fn disk_failed(cause: impl std::fmt::Display) -> Error {
    tracing::error!(%cause, "cannot keep an upload in DATA_DIR");
    let cause = format!("the server cannot keep the upload in its DATA_DIR: {cause}");
    Error::new(StatusCode::INSUFFICIENT_STORAGE, cause)
}
