//! Deleting submissions, on request and with age. None goes while its job or callback is pending.

use std::time::Duration;

use gavel_core::Token;

use crate::db::{Durability, params};
use crate::{Error, Store};

const NOTHING_PENDING: &str = "NOT EXISTS (SELECT 1 FROM gavel.jobs WHERE jobs.id = submissions.id)
    AND NOT EXISTS (SELECT 1 FROM gavel.callbacks WHERE callbacks.id = submissions.id)";

impl Store {
    /// Deletes a submission, and says whether there was one.
    ///
    /// It is gone for readers at once. If it has yet to run or to be called back, that still
    /// happens, and [`remove_expired`](Self::remove_expired) takes it afterwards.
    ///
    /// The deletion is on disk when this returns, and SQLite has erased what was deleted.
    pub async fn delete(&self, token: Token) -> Result<bool, Error> {
        let existed = self.delete_or_hide(token, Durability::OnDisk).await?;
        if existed {
            self.db.erase_now().await;
        }
        Ok(existed)
    }

    /// [Deletes](Self::delete) a submission that expires anyway, without waiting for the disk.
    pub async fn discard(&self, token: Token) -> Result<bool, Error> {
        let existed = self.delete_or_hide(token, Durability::Lazy).await?;
        self.db.erase_soon();
        Ok(existed)
    }

    async fn delete_or_hide(&self, token: Token, durability: Durability) -> Result<bool, Error> {
        let visible = "token = $1 AND (expires_at IS NULL OR expires_at > gavel.now())";
        let delete = format!(
            "DELETE FROM gavel.submissions WHERE {visible} AND {NOTHING_PENDING} RETURNING id"
        );
        let hide =
            format!("UPDATE gavel.submissions SET expires_at = 0 WHERE {visible} RETURNING id");
        let params = params![token];
        for sql in [delete, hide] {
            let changed = match durability {
                Durability::OnDisk => self.db.write(&sql, &params).await?,
                Durability::Lazy => self.db.write_lazily(&sql, &params).await?,
            };
            if !changed.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Removes up to `limit` each of expired submissions and expired idempotency keys, and says
    /// how many rows went.
    pub async fn remove_expired(&self, limit: u32) -> Result<usize, Error> {
        let submissions = format!(
            "DELETE FROM gavel.submissions WHERE id IN (
                 SELECT id FROM gavel.submissions WHERE expires_at <= gavel.now()
                     AND {NOTHING_PENDING} ORDER BY expires_at LIMIT {limit} FOR UPDATE SKIP LOCKED)
             RETURNING id"
        );
        let keys = format!(
            "DELETE FROM gavel.idempotency_keys WHERE (caller, key) IN (
                 SELECT caller, key FROM gavel.idempotency_keys WHERE expires_at <= gavel.now()
                 ORDER BY expires_at LIMIT {limit} FOR UPDATE SKIP LOCKED)
             RETURNING caller"
        );
        let submissions = self.db.write_lazily(&submissions, &[]).await?;
        if !submissions.is_empty() {
            self.db.erase_soon();
        }
        Ok(submissions.len() + self.db.write_lazily(&keys, &[]).await?.len())
    }

    /// Removes up to `limit` submissions that finished more than `age` ago, and says how many.
    pub async fn remove_older_than(&self, age: Duration, limit: u32) -> Result<usize, Error> {
        // Whatever finished before the cut-off was created before it, and that has an index.
        let sql = format!(
            "DELETE FROM gavel.submissions WHERE id IN (
                 SELECT id FROM gavel.submissions WHERE created_at < gavel.now() - $1
                     AND (SELECT coalesce(finished_at, created_at) FROM gavel.results
                         WHERE results.id = submissions.id) < gavel.now() - $1
                     AND {NOTHING_PENDING}
                 ORDER BY created_at LIMIT {limit} FOR UPDATE SKIP LOCKED)
             RETURNING id"
        );
        let removed = self.db.write_lazily(&sql, &params![age]).await?.len();
        if removed > 0 {
            self.db.erase_soon();
        }
        Ok(removed)
    }
}
