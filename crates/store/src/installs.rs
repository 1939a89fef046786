//! Orders from a server to the workers, to install or remove a toolchain.

use std::time::Duration;

use gavel_core::Token;
use serde::{Deserialize, Serialize};

use crate::Store;
use crate::db::{Error, Json, StoredToken, millis};
use crate::workers::WorkerId;

const ORDER_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// Each variant names a toolchain as `gavel languages` does, such as `python@3.12`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Install(String),
    Remove(String),
}

/// A worker's answer to an order. When workers differ, the answer that sorts last is reported.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changed {
    /// The worker is not set to run that language.
    Declined,
    /// The toolchain was installed already, or was not there to be removed.
    Unchanged {
        version: Option<String>,
    },
    Done {
        version: Option<String>,
    },
    NoSuchVersion(String),
    Failed(String),
}

/// The state of an order on one worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrderStatus {
    pub worker_is_alive: bool,
    pub answer: Option<Changed>,
}

impl Store {
    /// Orders every worker that takes jobs to make the change, and says how many they are.
    pub async fn order(&self, id: Token, change: &Change) -> Result<usize, Error> {
        // A server that gave up waiting, or died, leaves its order behind.
        let old = "DELETE FROM gavel.install_orders
            WHERE created_at < (SELECT now FROM gavel.clock) - $1 RETURNING worker";
        self.db.write_lazily(self.db.query(old).bind(millis(ORDER_LIFETIME))).await?;
        let sql = "INSERT INTO gavel.install_orders (id, worker, created_at, change)
            SELECT $1, id, now, $2 FROM gavel.workers, gavel.clock
            WHERE alive_until > now AND NOT draining RETURNING worker";
        Ok(self
            .db
            .write_lazily(self.db.query(sql).bind_token(id).bind_json(Some(change)))
            .await?
            .len())
    }

    /// The oldest order that the worker has not answered.
    pub async fn next_order(&self, worker: &WorkerId) -> Result<Option<(Token, Change)>, Error> {
        let sql = "SELECT id, change FROM gavel.install_orders
            WHERE worker = $1 AND answer IS NULL ORDER BY created_at LIMIT 1";
        let rows = self.db.read_one(self.db.query(sql).bind(worker.as_str())).await?;
        Ok(rows.first()?.and_then(|(StoredToken(id), Json::<Option<_>>(it))| Some((id, it?))))
    }

    pub async fn answer_order(
        &self,
        id: Token,
        worker: &WorkerId,
        answer: &Changed,
    ) -> Result<(), Error> {
        let sql = "UPDATE gavel.install_orders SET answer = $3
            WHERE id = $1 AND worker = $2 RETURNING worker";
        let query = self.db.query(sql).bind_token(id).bind(worker.as_str()).bind_json(Some(answer));
        self.db.write_lazily(query).await.map(drop)
    }

    /// A worker that has been forgotten is left out.
    pub async fn order_status(&self, id: Token) -> Result<Vec<OrderStatus>, Error> {
        let sql = "SELECT alive_until > now, answer
            FROM gavel.install_orders o, gavel.workers w, gavel.clock
            WHERE w.id = o.worker AND o.id = $1";
        let rows = self.db.read(self.db.query(sql).bind_token(id)).await?;
        rows.map(|(worker_is_alive, Json(answer))| Ok(OrderStatus { worker_is_alive, answer }))
    }

    /// Deletes an order. A worker that has already begun the change still completes it.
    pub async fn forget_order(&self, id: Token) -> Result<(), Error> {
        let sql = "DELETE FROM gavel.install_orders WHERE id = $1 RETURNING worker";
        self.db.write_lazily(self.db.query(sql).bind_token(id)).await.map(drop)
    }
}
