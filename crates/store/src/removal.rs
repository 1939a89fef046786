//! Deletes submissions, on request and with age. None is removed while its job or its callback is
//! pending.

use std::time::Duration;

use gavel_core::Token;

use crate::Store;
use crate::db::{Error, Query, int, millis};
use crate::read::VISIBLE;

const NOTHING_PENDING: &str = "NOT EXISTS (SELECT 1 FROM gavel.jobs WHERE jobs.id = submissions.id)
    AND NOT EXISTS (SELECT 1 FROM gavel.callbacks WHERE callbacks.id = submissions.id)";

impl Store {
    /// Deletes a submission, and says whether there was one. The deletion is on disk when this
    /// returns, and SQLite has erased the rows.
    ///
    /// A submission that has yet to run or to be called back is only hidden from readers, and
    /// [`remove_expired`](Self::remove_expired) removes it afterwards.
    pub async fn delete(&self, token: Token) -> Result<bool, Error> {
        let [delete, hide] = self.delete_or_hide(token);
        if self.db.write(delete).await?.is_empty() {
            return Ok(!self.db.write(hide).await?.is_empty());
        }
        if let Some(file) = self.db.sqlite_file() {
            file.erase_now().await;
        }
        Ok(true)
    }

    /// [Deletes](Self::delete) a submission that expires anyway, without waiting for the disk.
    pub async fn discard(&self, token: Token) -> Result<bool, Error> {
        let [delete, hide] = self.delete_or_hide(token);
        Ok(self.db.delete_lazily(delete).await? > 0
            || !self.db.write_lazily(hide).await?.is_empty())
    }

    fn delete_or_hide(&self, token: Token) -> [Query; 2] {
        let rows = format!("WHERE token = $1 AND {VISIBLE}");
        let delete = format!("DELETE FROM gavel.submissions {rows} AND {NOTHING_PENDING}");
        let hide = format!("UPDATE gavel.submissions SET expires_at = 0 {rows}");
        [delete, hide].map(|sql| self.db.query(&sql).append(" RETURNING id").bind_token(token))
    }

    /// Removes up to `limit` expired submissions and as many expired idempotency keys, and returns
    /// the number of both.
    pub async fn remove_expired(&self, limit: u32) -> Result<usize, Error> {
        // With the limit as a parameter, PostgreSQL could settle on a plan that reads every row.
        let submissions = format!(
            "DELETE FROM gavel.submissions WHERE id IN (SELECT id FROM gavel.submissions
                 WHERE expires_at <= (SELECT now FROM gavel.clock) AND {NOTHING_PENDING}
                 ORDER BY expires_at LIMIT {limit}) RETURNING id"
        );
        // The outer condition spares a key that a new request has renewed meanwhile.
        let keys = "DELETE FROM gavel.idempotency_keys
            WHERE expires_at <= (SELECT now FROM gavel.clock) AND (caller, key) IN (
                SELECT caller, key FROM gavel.idempotency_keys ORDER BY expires_at LIMIT $1)
            RETURNING caller";
        let removed = self.db.delete_lazily(self.db.query(&submissions)).await?;
        Ok(removed + self.db.write_lazily(self.db.query(keys).bind(int(limit))).await?.len())
    }

    /// Removes up to `limit` submissions that finished more than `age` ago, and says how many.
    pub async fn remove_older_than(&self, age: Duration, limit: u32) -> Result<usize, Error> {
        // The condition on `created_at` follows from the other, and lets an index find the rows.
        let sql = format!(
            "DELETE FROM gavel.submissions WHERE id IN (SELECT id FROM gavel.submissions
                 WHERE created_at < (SELECT now FROM gavel.clock) - $1 AND {NOTHING_PENDING}
                     AND (SELECT coalesce(finished_at, created_at) FROM gavel.results
                         WHERE results.id = submissions.id) < (SELECT now FROM gavel.clock) - $1
                 ORDER BY created_at LIMIT {limit}) RETURNING id"
        );
        self.db.delete_lazily(self.db.query(&sql).bind(millis(age))).await
    }
}
