//! Results that have yet to reach their receivers. Finishing a job records its callback.

use std::time::Duration;

use gavel_core::Token;
use sqlx::FromRow;

use crate::Store;
use crate::db::{Error, Millis, Sql, StoredToken, int, millis};

#[derive(Clone, Debug, PartialEq, Eq, FromRow)]
pub struct PendingCallback {
    #[sqlx(try_from = "StoredToken")]
    pub token: Token,
    /// The scheme, host and port of the callback's URL.
    pub receiver: String,
    /// The time until the callback is due, which is zero once it is.
    #[sqlx(try_from = "Millis")]
    pub due_in: Duration,
}

/// A callback that one worker is delivering.
#[derive(Clone, Debug, PartialEq, Eq, FromRow)]
pub struct ClaimedCallback {
    #[sqlx(try_from = "StoredToken")]
    pub token: Token,
    pub receiver: String,
    /// The number of tries that failed. A try during which its worker died is not counted.
    #[sqlx(try_from = "i64")]
    pub failures: u32,
}

impl Store {
    /// The `limit` callbacks that are due soonest, leaving out those to the receivers in `except`.
    pub async fn pending_callbacks(
        &self,
        except: &[String],
        limit: u32,
    ) -> Result<Vec<PendingCallback>, Error> {
        let sql = Sql {
            postgres: "SELECT token, receiver, due_at - gavel.now() AS due_in FROM gavel.callbacks
                WHERE receiver <> ALL($1) ORDER BY due_at LIMIT $2",
            sqlite: "SELECT token, receiver, due_at - (SELECT now FROM gavel.clock) AS due_in
                FROM gavel.callbacks WHERE receiver NOT IN (SELECT value FROM json_each($1))
                ORDER BY due_at LIMIT +$2",
        };
        self.db.read(self.db.query(sql).bind_texts(except).bind(int(limit))).await?.all()
    }

    /// Claims those of the callbacks that are still due. Each falls due again after `lease_time`,
    /// unless it is settled or postponed first.
    pub async fn claim_callbacks(
        &self,
        tokens: &[Token],
        lease_time: Duration,
    ) -> Result<Vec<ClaimedCallback>, Error> {
        let sql = Sql {
            postgres: "UPDATE gavel.callbacks SET due_at = gavel.now() + $2
                WHERE id IN (SELECT id FROM gavel.callbacks
                    WHERE token = ANY($1) AND due_at <= gavel.now() FOR UPDATE SKIP LOCKED)
                RETURNING token, receiver, failures",
            sqlite: "UPDATE gavel.callbacks SET due_at = (SELECT now FROM gavel.clock) + $2
                WHERE token IN (SELECT value FROM json_each($1))
                    AND due_at <= (SELECT now FROM gavel.clock)
                RETURNING token, receiver, failures",
        };
        let query = self.db.query(sql).bind_tokens(tokens).bind(millis(lease_time));
        self.db.write_lazily(query).await?.all()
    }

    /// Counts a failed try, and sets when the next is due.
    pub async fn postpone_callback(
        &self,
        callback: &ClaimedCallback,
        delay: Duration,
    ) -> Result<(), Error> {
        let sql = "UPDATE gavel.callbacks
            SET failures = failures + 1, due_at = (SELECT now FROM gavel.clock) + $3
            WHERE token = $1 AND failures = $2 RETURNING id";
        let query = self.db.query(sql).bind_token(callback.token).bind(int(callback.failures));
        self.db.write_lazily(query.bind(millis(delay))).await.map(drop)
    }

    /// Forgets a callback that was delivered or given up.
    pub async fn settle_callback(&self, token: Token) -> Result<(), Error> {
        let sql = "DELETE FROM gavel.callbacks WHERE token = $1 RETURNING id";
        self.db.write_lazily(self.db.query(sql).bind_token(token)).await.map(drop)
    }
}
