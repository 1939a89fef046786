//! Results that have yet to reach their receivers. Finishing a job records one.

use std::time::Duration;

use gavel_core::Token;

use crate::db::{Row, params};
use crate::{Error, Store};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingCallback {
    pub token: Token,
    /// The scheme, host and port of its URL.
    pub receiver: String,
    /// Zero when it is due.
    pub due_in: Duration,
}

/// A callback that one worker is delivering.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaimedCallback {
    pub token: Token,
    pub receiver: String,
    /// Tries that failed so far. One that was cut short by its worker's death is not counted.
    pub failures: u32,
}

impl Store {
    /// The `limit` callbacks that are due soonest, leaving out those to the receivers in `except`.
    pub async fn pending_callbacks(
        &self,
        except: &[String],
        limit: u32,
    ) -> Result<Vec<PendingCallback>, Error> {
        let sql = "SELECT token, receiver, due_at - gavel.now() AS due_in FROM gavel.callbacks
            WHERE NOT (receiver = ANY($1)) ORDER BY due_at LIMIT $2";
        let pending = |row: &Row| {
            let due_in = row.get::<i64>("due_in")?.try_into().unwrap_or(0);
            Ok(PendingCallback {
                token: row.token()?,
                receiver: row.get("receiver")?,
                due_in: Duration::from_millis(due_in),
            })
        };
        self.db.read(sql, &params![except, limit]).await?.iter().map(pending).collect()
    }

    /// Takes those of the callbacks that are still due. Each falls due again after `lease_time`,
    /// unless it is settled or postponed first.
    pub async fn claim_callbacks(
        &self,
        tokens: &[Token],
        lease_time: Duration,
    ) -> Result<Vec<ClaimedCallback>, Error> {
        let sql = "UPDATE gavel.callbacks SET due_at = gavel.now() + $2
            WHERE id IN (SELECT id FROM gavel.callbacks
                WHERE token = ANY($1) AND due_at <= gavel.now() FOR UPDATE SKIP LOCKED)
            RETURNING token, receiver, failures";
        let claimed = |row: &Row| {
            Ok(ClaimedCallback {
                token: row.token()?,
                receiver: row.get("receiver")?,
                failures: row.number("failures")?,
            })
        };
        self.db.write_lazily(sql, &params![tokens, lease_time]).await?.iter().map(claimed).collect()
    }

    /// Counts a failed try, and sets when the next is due.
    pub async fn postpone_callback(
        &self,
        callback: &ClaimedCallback,
        delay: Duration,
    ) -> Result<(), Error> {
        let sql = "UPDATE gavel.callbacks SET failures = failures + 1, due_at = gavel.now() + $3
            WHERE token = $1 AND failures = $2 RETURNING id";
        let params = params![callback.token, callback.failures, delay];
        self.db.write_lazily(sql, &params).await.map(drop)
    }

    /// Forgets a callback that was delivered or given up.
    pub async fn settle_callback(&self, token: Token) -> Result<(), Error> {
        let sql = "DELETE FROM gavel.callbacks WHERE token = $1 RETURNING id";
        self.db.write_lazily(sql, &params![token]).await.map(drop)
    }
}
