//! Opens a SQLite file, writes to it, and erases what is deleted from it.
//!
//! With `secure_delete`, SQLite overwrites a deleted row with zeros. But it writes the new pages to
//! the log, so the old ones stay in the main file and in the log until a checkpoint empties that.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use super::Durability;
use super::connection::Target;
use super::error::Error;
use super::group::GroupCommit;
use super::migrator::{self, Migration};
use super::pool::{Pool, Session};
use super::query::{Query, Rows};
use super::temporary::TemporaryDatabase;

const OPEN_TRIES: usize = 50;
const SYNC_TRIES: usize = 3;
/// The deletions that nobody waits for are gathered for this long, and share one checkpoint.
const ERASE_DELAY: Duration = Duration::from_secs(1);
/// A file with an older schema still holds the rows that were deleted from it.
const FIRST_ERASING_SCHEMA: usize = 6;

pub(crate) struct SqliteFile {
    pub path: PathBuf,
    pub temporary: TemporaryDatabase,
    /// Whether a worker has enlisted in this process. No other can reach the temporary database.
    pub has_worker: AtomicBool,
    /// SQLite has one writer at a time. A pool of one connection is fair, and SQLite's lock is not.
    writer: Pool,
    group: GroupCommit,
    /// The connection that ran the migrations stays open. The last one to close deletes the log's
    /// index, and on a full disk nothing could be read until there was room to make it again.
    migrator: Pool,
    /// Whether rows have been deleted since the log was last emptied.
    needs_erasing: watch::Sender<bool>,
}

impl SqliteFile {
    pub(super) async fn open(path: &Path, migrations: &[Migration]) -> Result<Arc<Self>, Error> {
        create_private(path)
            .map_err(|cause| Error::Failed(format!("cannot create {}: {cause}", path.display())))?;
        let file = Arc::new(Self {
            path: path.into(),
            temporary: TemporaryDatabase::new(path),
            has_worker: AtomicBool::new(false),
            writer: Pool::new(Target::SqliteAttached(path.into()), 1),
            group: GroupCommit::default(),
            migrator: Pool::new(Target::SqliteMain(path.into()), 1),
            needs_erasing: watch::Sender::new(false),
        });
        if (1..FIRST_ERASING_SCHEMA).contains(&file.migrate(migrations).await?)
            && let Err(error) = file.migrator.session().await?.script("VACUUM").await
        {
            tracing::warn!("deleted runs stay in {} until a VACUUM: {error}", path.display());
        }
        // The last process may have died between deleting and erasing.
        file.erase_now().await;

        let (weak, mut needs_erasing) = (Arc::downgrade(&file), file.needs_erasing.subscribe());
        tokio::spawn(async move {
            while needs_erasing.wait_for(|needs| *needs).await.is_ok() {
                sleep(ERASE_DELAY).await;
                let Some(file) = weak.upgrade() else { return };
                file.erase().await;
            }
        });
        Ok(file)
    }

    /// Turning a new file's log on does not wait for its lock, so of several processes that start
    /// at once, all but one must try again.
    async fn migrate(&self, migrations: &[Migration]) -> Result<usize, Error> {
        let mut tries = 1..OPEN_TRIES;
        loop {
            let migrated =
                async { migrator::run(self.migrator.session().await?, migrations).await };
            match migrated.await {
                Err(Error::Unavailable(_)) if tries.next().is_some() => {}
                other => return other,
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    pub async fn writer(&self, durability: Durability) -> Result<Session<'_>, Error> {
        let mut session = self.writer.session().await?;
        session.defer(match durability {
            Durability::OnDisk => "PRAGMA gavel.synchronous = FULL",
            Durability::Lazy => "PRAGMA gavel.synchronous = NORMAL",
        });
        Ok(session)
    }

    pub(super) async fn write(&self, query: Query) -> Result<Rows, Error> {
        self.group.commit(query, self.writer(Durability::OnDisk)).await
    }

    /// Waits until the lazy commits so far are on disk.
    pub async fn sync(&self) -> Result<(), Error> {
        let mut tries = 1..SYNC_TRIES;
        loop {
            // A commit that writes nothing syncs nothing, and this pragma always writes a page.
            // It is repeated because another change that shares its commit can make it fail.
            let synced = self.write(self.writer.query("PRAGMA gavel.user_version = 0")).await;
            if synced.is_ok() || tries.next().is_none() {
                return synced.map(drop);
            }
        }
    }

    /// Has the rows that were just deleted erased in the background.
    pub fn erase_soon(&self) {
        self.needs_erasing.send_if_modified(|needs| !std::mem::replace(needs, true));
    }

    /// Erases the rows that were just deleted. If a long reader such as a backup still needs them,
    /// or the disk is full, they are erased in the background as soon as that is over.
    pub async fn erase_now(&self) {
        self.erase_soon();
        self.erase().await;
    }

    async fn erase(&self) {
        if let Err(error) = self.empty_log().await {
            tracing::debug!("cannot erase deleted rows yet: {error}");
        }
    }

    async fn empty_log(&self) -> Result<(), Error> {
        if !*self.needs_erasing.borrow() {
            return Ok(());
        }
        let mut session = self.writer(Durability::OnDisk).await?;
        // Every write waits meanwhile, so the checkpoint must not wait long for readers.
        session.script("PRAGMA busy_timeout = 50").await?;
        let rows = session.fetch(session.query("PRAGMA gavel.wal_checkpoint(TRUNCATE)")).await?;
        session.script("PRAGMA busy_timeout = 5000").await?;
        let (was_blocked,) = rows.one::<(bool,)>()?;
        if !was_blocked {
            self.needs_erasing.send_replace(false);
        }
        Ok(())
    }

    pub(super) async fn close(&self) {
        self.needs_erasing.send_replace(false);
        self.temporary.close().await;
        self.writer.close_idle().await;
        self.migrator.close_idle().await;
    }
}

/// Creates the file, if it is missing, for its owner alone. SQLite gives its log the same mode.
fn create_private(path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
