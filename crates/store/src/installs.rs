//! Orders from a server to the workers, to install or remove a toolchain.

use std::time::Duration;

use gavel_core::Token;
use serde::{Deserialize, Serialize};

use crate::db::{Row, params};
use crate::extras::from_column;
use crate::{Error, Store, WorkerId};

const ORDER_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// Each names a toolchain as `gavel languages` does, such as `python@3.12`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Install(String),
    Remove(String),
}

/// How a change went. Of several workers' answers, the greatest stands for all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changed {
    /// The worker is not set to run that language.
    Declined,
    /// It was installed already, or it was not there to be removed.
    Unchanged {
        version: Option<String>,
    },
    Done {
        version: Option<String>,
    },
    NoSuchVersion(String),
    Failed(String),
}

/// Where an order stands with one worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrderStatus {
    pub worker_is_alive: bool,
    pub answer: Option<Changed>,
}

impl Store {
    /// Orders every worker that takes jobs to make the change, and says how many they are.
    pub async fn order(&self, id: Token, change: &Change) -> Result<usize, Error> {
        // A server that gave up waiting, or died, leaves its order behind.
        let old = "DELETE FROM gavel.install_orders WHERE created_at < gavel.now() - $1
            RETURNING worker";
        self.db.write_lazily(old, &params![ORDER_LIFETIME]).await?;
        let sql = "INSERT INTO gavel.install_orders (id, worker, created_at, change)
            SELECT $1, id, gavel.now(), $2 FROM gavel.workers
            WHERE alive_until > gavel.now() AND NOT draining RETURNING worker";
        Ok(self.db.write_lazily(sql, &params![id, serde_json::to_string(change)?]).await?.len())
    }

    /// The oldest order that the worker has not answered.
    pub async fn next_order(&self, worker: &WorkerId) -> Result<Option<(Token, Change)>, Error> {
        let sql = "SELECT id AS token, change FROM gavel.install_orders
            WHERE worker = $1 AND answer IS NULL ORDER BY created_at LIMIT 1";
        let order = |row: &Row| Ok((row.token()?, serde_json::from_str(row.get("change")?)?));
        self.db.read(sql, &params![worker.as_str()]).await?.first().map(order).transpose()
    }

    pub async fn answer_order(
        &self,
        id: Token,
        worker: &WorkerId,
        answer: &Changed,
    ) -> Result<(), Error> {
        let sql = "UPDATE gavel.install_orders SET answer = $3
            WHERE id = $1 AND worker = $2 RETURNING worker";
        let params = params![id, worker.as_str(), serde_json::to_string(answer)?];
        self.db.write_lazily(sql, &params).await.map(drop)
    }

    /// A worker that has been forgotten is left out.
    pub async fn order_status(&self, id: Token) -> Result<Vec<OrderStatus>, Error> {
        let sql = "SELECT answer, alive_until > gavel.now() AS alive
            FROM gavel.install_orders o JOIN gavel.workers w ON w.id = o.worker WHERE o.id = $1";
        let status = |row: &Row| {
            Ok(OrderStatus {
                worker_is_alive: row.get("alive")?,
                answer: from_column(row, "answer")?,
            })
        };
        self.db.read(sql, &params![id]).await?.iter().map(status).collect()
    }

    /// A worker that has begun on it goes on.
    pub async fn forget_order(&self, id: Token) -> Result<(), Error> {
        let sql = "DELETE FROM gavel.install_orders WHERE id = $1 RETURNING worker";
        self.db.write_lazily(sql, &params![id]).await.map(drop)
    }
}
