//! Removes deleted rows from SQLite's write-ahead log.
//!
//! With `secure_delete`, SQLite overwrites a deleted row with zeros. But it writes the new pages to
//! the log, so the old ones stay in the main file and in the log until a checkpoint empties that.

use std::sync::Arc;
use std::time::Duration;

use super::Db;
use crate::Error;

/// The deletions that nobody waits for are gathered for this long, and share one checkpoint.
const DELAY: Duration = Duration::from_secs(1);

impl Db {
    /// Has the rows that were just deleted erased in the background.
    pub fn erase_soon(&self) {
        if let Some(sqlite) = &self.sqlite {
            sqlite.holds_deleted_rows.send_if_modified(|holds| !std::mem::replace(holds, true));
        }
    }

    /// Erases the rows that were just deleted. If a long reader such as a backup still needs them,
    /// or the disk is full, they are erased in the background as soon as that is over.
    pub async fn erase_now(&self) {
        self.erase_soon();
        self.erase().await;
    }

    /// Starts the task that serves [`Self::erase_soon`]. It ends when the database is dropped.
    pub fn keep_erasing(self: &Arc<Self>) {
        let Some(sqlite) = &self.sqlite else { return };
        let (db, mut is_due) = (Arc::downgrade(self), sqlite.holds_deleted_rows.subscribe());
        tokio::spawn(async move {
            while is_due.wait_for(|is_due| *is_due).await.is_ok() {
                tokio::time::sleep(DELAY).await;
                let Some(db) = db.upgrade() else { return };
                db.erase().await;
            }
        });
    }

    async fn erase(&self) {
        if let Err(error) = self.empty_log().await {
            tracing::debug!("cannot erase deleted rows yet: {error}");
        }
    }

    async fn empty_log(&self) -> Result<(), Error> {
        let Some(sqlite) = &self.sqlite else { return Ok(()) };
        let mut session = self.writer().await?;
        if *sqlite.holds_deleted_rows.borrow() {
            // Every write waits meanwhile, so the checkpoint must not wait long for readers.
            session.script("PRAGMA busy_timeout = 50").await?;
            let rows = session.fetch("PRAGMA wal_checkpoint(TRUNCATE)", &[]).await?;
            session.script("PRAGMA busy_timeout = 5000").await?;
            if rows.first().is_some_and(|row| row.get("busy").is_ok_and(|busy: bool| !busy)) {
                sqlite.holds_deleted_rows.send_replace(false);
            }
        }
        Ok(())
    }
}
