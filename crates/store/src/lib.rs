//! Tenants, submissions, their results, stored problems and pending callbacks, in PostgreSQL or
//! SQLite.
//!
//! A submission is a row that never changes. It has either a *job*, while it waits or runs, or a
//! *result*. Every change that a caller is told of waits for the disk. Leases and heartbeats do
//! not, because workers simply repeat them after a crash.
//!
//! A transient submission, whose token nobody is told, goes through the same steps in tables of its
//! own, which are never synced to disk.
//!
//! On PostgreSQL each step in a submission's life is one statement, so it costs one round trip and
//! a frozen process holds no lock, except behind a pooler. Each is also safe to repeat when its
//! reply is lost.
//!
//! `db` runs SQL on either database, `rows` and `format` map core's types to columns and to JSON,
//! and most other modules add the methods of one subject to [`Store`].

mod accept;
mod activity;
mod blobs;
mod callbacks;
mod db;
mod format;
mod health;
mod identity;
mod import;
mod installs;
mod jobs;
mod judge0;
mod judge0_terms;
mod migrations;
mod problems;
mod progress;
mod read;
mod removal;
mod rows;
mod search;
mod solutions;
mod statistics;
mod tenants;
mod verifications;
mod waiting;
mod workers;

use std::path::Path;
use std::sync::Arc;

pub use accept::{Admission, Batch, Idempotency, NewSubmission, Quota};
pub use activity::Activity;
pub use callbacks::{ClaimedCallback, PendingCallback};
pub use db::Error;
pub use health::PostgresServer;
pub use import::ImportProgress;
pub use installs::{Change, Changed, OrderStatus};
pub use jobs::{Claim, Finished, Lease};
pub use judge0::{ImportOptions, Judge0Database};
pub use problems::{ProblemSummary, StoredProblem};
pub use read::{Parts, Preview};
pub use rows::{Filing, Original};
pub use search::{Filter, Match, Search, Start};
pub use solutions::{Attempt, Score};
pub use statistics::{Statistics, Tally};
pub use tenants::{
    ApiKey, CallbackSecret, CallbackTerms, DailyUsage, KeyDigest, MAX_TENANTS, NewKey, PutTenant,
    Roster, Secrets, TenantUsage,
};
pub use verifications::{Verification, VerificationLease, WaitingVerification};
pub use waiting::Backlog;
pub use workers::{Announcements, Heartbeat, WorkerId, WorkerStatus};

use db::Db;
use migrations::MIGRATIONS;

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
    /// A database that is down is set up on first contact. A refusal, such as for a wrong
    /// password, is an error.
    pub async fn postgres(url: &str) -> Result<Self, Error> {
        Ok(Self { db: Db::postgres(url, MIGRATIONS).await? })
    }

    /// Uses a SQLite file, creating or upgrading it.
    pub async fn sqlite(path: &Path) -> Result<Self, Error> {
        Ok(Self { db: Db::sqlite(path, MIGRATIONS).await? })
    }

    /// The host and port of PostgreSQL.
    pub fn address(&self) -> Option<(String, u16)> {
        let options = self.db.postgres_options()?;
        // A server that is reached through a socket file may listen on loopback too.
        let by_file = options.get_socket().is_some() || options.get_host().starts_with('/');
        let host = if by_file { "localhost" } else { options.get_host().trim_matches(['[', ']']) };
        Some((host.to_owned(), options.get_port()))
    }

    /// Closes the idle connections. SQLite then moves its log into the main file.
    pub async fn close(&self) {
        self.db.close().await;
    }
}
