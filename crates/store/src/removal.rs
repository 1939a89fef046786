//! Deletes submissions, on request and with age. None is removed while its job or its callback is
//! pending.

use std::iter::zip;
use std::time::Duration;

use gavel_core::{TenantId, Ticket, Token};

use crate::Store;
use crate::db::{Error, Query, Tables, int, millis};
use crate::read::{Parts, VISIBLE};
use crate::rows::{self, TICKET_COLUMNS};

const OWNERLESS: &str = "tenant IN (SELECT id FROM gavel.tenants WHERE name IS NULL)";

impl Store {
    /// Deletes a submission, and says whether there was one. The deletion is on disk when this
    /// returns, and SQLite has erased the rows.
    ///
    /// A submission that has yet to run or to be called back is only hidden from readers, and
    /// [`remove_expired`](Self::remove_expired) removes it afterwards. So are its rejudges, which
    /// hold copies of its source.
    pub async fn delete(&self, token: Token) -> Result<bool, Error> {
        let find = self.db.query("SELECT id FROM gavel.submissions WHERE token = $1");
        let id = self.db.read_one(find.bind_token(token)).await?.map(|(id,)| Ok(id))?.pop();
        // The rejudges go first, so that a crash leaves none behind. They go again afterwards,
        // because one may have been stored meanwhile.
        self.hide_rejudges_of(id).await?;
        let existed = self.erase_or_hide(token).await?;
        self.hide_rejudges_of(id).await.map(|()| existed)
    }

    /// Takes pairs of a submission and its newly stored copy. Deletes and returns each copy whose
    /// submission is gone, since [`delete`](Self::delete) may have come too early to find it.
    pub async fn delete_late_copies(
        &self,
        tenant: TenantId,
        pairs: &[(Token, Token)],
    ) -> Result<Vec<Token>, Error> {
        let (sources, copies): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let mut late = Vec::new();
        for (source, copy) in zip(self.preview(tenant, &sources, Parts::NONE).await?, copies) {
            if source.is_none() {
                self.erase_or_hide(copy).await?;
                late.push(copy);
            }
        }
        Ok(late)
    }

    async fn hide_rejudges_of(&self, original: Option<i64>) -> Result<(), Error> {
        let sql = "UPDATE gavel.submissions SET expires_at = 0
            WHERE id IN (SELECT id FROM gavel.solutions WHERE original = $1) RETURNING id";
        self.db.write_lazily(self.db.query(sql).bind(original)).await.map(drop)
    }

    async fn erase_or_hide(&self, token: Token) -> Result<bool, Error> {
        let tables = self.db.tables_of(token);
        let [delete, hide] = delete_or_hide(tables, token);
        if tables.write(delete).await?.is_empty() {
            return Ok(!tables.write(hide).await?.is_empty());
        }
        if let Some(file) = self.db.sqlite_file() {
            file.erase_now().await;
        }
        Ok(true)
    }

    /// [Deletes](Self::delete) a submission that expires anyway, without waiting for the disk.
    pub async fn discard(&self, token: Token) -> Result<bool, Error> {
        let tables = self.db.tables_of(token);
        let [delete, hide] = delete_or_hide(tables, token);
        Ok(tables.delete_lazily(delete).await? > 0 || !tables.write_lazily(hide).await?.is_empty())
    }

    /// Removes up to `limit` expired submissions of each kind, and as many expired idempotency keys, and returns
    /// their number.
    pub async fn remove_expired(&self, limit: u32) -> Result<usize, Error> {
        let mut removed = 0;
        for tables @ Tables { submissions, .. } in self.db.all_tables() {
            // With the limit as a parameter, PostgreSQL could settle on a plan that reads every row.
            let sql = format!(
                "DELETE FROM {submissions} WHERE id IN (SELECT id FROM {submissions} AS submissions
                     WHERE expires_at <= (SELECT now FROM gavel.clock) AND {}
                     ORDER BY expires_at LIMIT {limit}) RETURNING id",
                nothing_pending(tables)
            );
            removed += tables.delete_lazily(tables.query(&sql)).await?;
        }
        // The outer condition spares a key that a new request has renewed meanwhile.
        let keys = "DELETE FROM gavel.idempotency_keys
            WHERE expires_at <= (SELECT now FROM gavel.clock) AND (caller, key) IN (
                SELECT caller, key FROM gavel.idempotency_keys ORDER BY expires_at LIMIT $1)
            RETURNING caller";
        Ok(removed + self.db.write_lazily(self.db.query(keys).bind(int(limit))).await?.len())
    }

    /// Removes up to `limit` submissions of each tenant that finished longer ago than its retention,
    /// and says how many. A tenant with none of its own has the `usual` one, and a deleted one zero.
    pub async fn remove_old(&self, usual: Option<Duration>, limit: u32) -> Result<usize, Error> {
        let due = "SELECT id, now - coalesce(retention, $1) FROM gavel.tenants t, gavel.clock
            WHERE coalesce(retention, $1) IS NOT NULL AND now - coalesce(retention, $1) > (
                SELECT min(created_at) FROM gavel.submissions WHERE tenant = t.id)";
        let due = self.db.read(self.db.query(due).bind(usual.map(millis))).await?;
        let nothing_pending = nothing_pending(self.db.durable_tables());
        // The condition on `created_at` follows from the other, and lets an index find the rows.
        let sql = format!(
            "DELETE FROM gavel.submissions WHERE id IN (SELECT id FROM gavel.submissions
                 WHERE tenant = $1 AND created_at < $2 AND {nothing_pending}
                     AND (SELECT coalesce(finished_at, created_at) FROM gavel.results
                         WHERE results.id = submissions.id) < $2
                 ORDER BY created_at LIMIT {limit}) RETURNING id"
        );
        let mut removed = 0;
        for (tenant, before) in due.all::<(i64, i64)>()? {
            removed += self.db.delete_lazily(self.db.query(&sql).bind(tenant).bind(before)).await?;
        }
        Ok(removed)
    }

    /// Up to `limit` jobs of each kind whose tenants have been deleted.
    pub async fn ownerless_jobs(&self, limit: u32) -> Result<Vec<Ticket>, Error> {
        let mut tickets = Vec::new();
        for tables @ Tables { jobs, .. } in self.db.all_tables() {
            let sql =
                format!("SELECT {TICKET_COLUMNS} FROM {jobs} WHERE {OWNERLESS} LIMIT {limit}");
            tickets.extend(tables.read(tables.query(&sql)).await?.map(rows::ticket)?);
        }
        Ok(tickets)
    }

    /// Deletes the problems of deleted tenants. An upload may have been under way, so that is no part
    /// of deleting a tenant.
    pub async fn remove_ownerless_problems(&self) -> Result<(), Error> {
        let sql = format!("DELETE FROM gavel.problems WHERE {OWNERLESS} RETURNING id");
        self.db.write_lazily(self.db.query(&sql)).await.map(drop)
    }
}

fn delete_or_hide(tables: Tables, token: Token) -> [Query; 2] {
    let (submissions, nothing_pending) = (tables.submissions, nothing_pending(tables));
    let rows = format!("WHERE token = $1 AND {VISIBLE}");
    let delete = format!("DELETE FROM {submissions} AS submissions {rows} AND {nothing_pending}");
    let hide = format!("UPDATE {submissions} SET expires_at = 0 {rows}");
    [delete, hide].map(|sql| tables.query(&sql).append(" RETURNING id").bind_token(token))
}

/// The condition that a row of `submissions` has neither a job nor a callback.
fn nothing_pending(tables @ Tables { jobs, .. }: Tables) -> String {
    let no_job = format!("NOT EXISTS (SELECT 1 FROM {jobs} j WHERE j.id = submissions.id)");
    if tables.are_transient() {
        return no_job;
    }
    no_job + " AND NOT EXISTS (SELECT 1 FROM gavel.callbacks WHERE callbacks.id = submissions.id)"
}
