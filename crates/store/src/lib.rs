//! Submissions, their results, stored problems and pending callbacks, in PostgreSQL or SQLite.
//!
//! The store is the truth. A submission is a row that never changes, with either a *job* (it is
//! waiting, or a worker has a lease on it) or a *result*, never both. A change that a caller is told of
//! waits for the disk; a lease or a heartbeat that a crash forgets is simply taken again.
//!
//! On PostgreSQL each step is one statement, so it costs one round trip and a frozen process holds
//! no lock. Each is also safe to repeat, for when its reply is lost.

mod accept;
mod activity;
mod backlog;
mod blobs;
mod callbacks;
mod db;
mod error;
mod extras;
mod import;
mod installs;
mod jobs;
mod problems;
mod progress;
mod read;
mod removal;
mod rows;
mod statistics;
mod workers;

use std::path::Path;
use std::sync::Arc;

pub use accept::{Admission, Batch, Idempotency, NewSubmission};
pub use activity::Activity;
pub use backlog::Backlog;
pub use callbacks::{ClaimedCallback, PendingCallback};
pub use error::Error;
pub use import::{ImportOptions, ImportProgress, Judge0Database};
pub use installs::{Change, Changed, OrderStatus};
pub use jobs::{Claim, Finished, Lease};
pub use problems::{ProblemSummary, StoredProblem};
pub use read::{Page, Parts};
pub use statistics::Statistics;
pub use workers::{Heartbeat, WorkerId, WorkerStatus};

use db::Db;

/// A handle on the database. Clones share their connections.
///
/// A method that fails with [`Error::Unavailable`] may be called again: the store reconnects.
#[derive(Clone)]
pub struct Store {
    db: Arc<Db>,
}

impl Store {
    /// Uses the schema `gavel` of a PostgreSQL database, creating or upgrading it.
    ///
    /// A database that is down is no error: it is set up on first contact. One that turns Gavel
    /// away, as for a wrong password, is.
    pub async fn postgres(url: &str) -> Result<Self, Error> {
        Ok(Self { db: Arc::new(Db::postgres(url).await?) })
    }

    /// Connects to a PostgreSQL database and hangs up, changing nothing in it.
    pub async fn try_postgres(url: &str) -> Result<(), Error> {
        db::Pool::new(db::Target::postgres(url)?, 1).session().await.map(drop)
    }

    /// Uses a SQLite file, creating or upgrading it.
    pub async fn sqlite(path: &Path) -> Result<Self, Error> {
        let db = Arc::new(Db::sqlite(path).await?);
        db.keep_erasing();
        Ok(Self { db })
    }

    /// The database's name, which keeps deployments that share a Redis apart.
    pub fn name(&self) -> &str {
        self.db.name()
    }

    /// The host and port of PostgreSQL.
    pub fn address(&self) -> Option<(String, u16)> {
        self.db.address()
    }

    pub async fn ping(&self) -> Result<(), Error> {
        self.db.read("SELECT 1", &[]).await.map(drop)
    }

    /// Closes the idle connections. SQLite then folds its log into the main file.
    pub async fn close(&self) {
        self.db.close().await;
    }
}
