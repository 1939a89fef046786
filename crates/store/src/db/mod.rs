//! Runs SQL on PostgreSQL or SQLite.
//!
//! Statements name each table in full, as in `gavel.jobs`, because a search path would not survive
//! a connection pooler. SQLite's file is attached under that name, and both databases have a view
//! `gavel.clock` with the present instant, so most statements have one text for both.
//!
//! SQLite plans a join or a `LIMIT` anew for each value of a parameter, unless it is written `+$1`.
//! The statements that every submission needs have a text of their own for that.

mod columns;
mod connection;
mod error;
mod group;
mod migrator;
mod pool;
mod postgres;
mod query;
mod requirements;
mod sqlite;
mod tables;
mod temporary;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use sqlx::postgres::PgConnectOptions;
use tokio::sync::OnceCell;

pub(crate) use self::columns::{
    Json, Millis, StoredToken, instant, int, millis, narrow, timestamp,
};
use self::connection::Target;
pub use self::error::Error;
pub(crate) use self::migrator::{Migration, Step};
pub(crate) use self::pool::{Pool, Session};
pub(crate) use self::query::{Query, Rows, Sql};
pub(crate) use self::requirements::require_suitable_postgres;
pub(crate) use self::sqlite::SqliteFile;
pub(crate) use self::tables::Tables;
pub(crate) use self::temporary::TemporarySession;

const POSTGRES_CONNECTIONS: usize = 10;
const SQLITE_READERS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    /// The commit waits for the disk.
    OnDisk,
    /// A crash of the database or the machine may undo the commit. Both databases keep one log, in
    /// order, so any later commit that is on disk makes this one durable too.
    Lazy,
}

/// These futures are boxed, or every crate that awaits one would compile the drivers' code again.
type Pending<'a, T> = BoxFuture<'a, Result<T, Error>>;

pub(crate) struct Db {
    /// All the connections to PostgreSQL, or SQLite's readers.
    pool: Pool,
    backend: Backend,
}

enum Backend {
    Postgres { migrations: &'static [Migration], migrated: OnceCell<usize> },
    Sqlite(Arc<SqliteFile>),
}

impl Db {
    pub async fn postgres(url: &str, migrations: &'static [Migration]) -> Result<Arc<Self>, Error> {
        let backend = Backend::Postgres { migrations, migrated: OnceCell::new() };
        let db = Self { pool: Pool::postgres(url, POSTGRES_CONNECTIONS)?, backend };
        match db.reader().await.map(drop) {
            Err(error) if error.is_unavailable() => tracing::warn!("{error}; will keep trying"),
            other => other?,
        }
        Ok(Arc::new(db))
    }

    pub async fn sqlite(path: &Path, migrations: &[Migration]) -> Result<Arc<Self>, Error> {
        let backend = Backend::Sqlite(SqliteFile::open(path, migrations).await?);
        let pool = Pool::new(Target::SqliteAttached(path.into()), SQLITE_READERS);
        Ok(Arc::new(Self { pool, backend }))
    }

    pub fn postgres_options(&self) -> Option<&PgConnectOptions> {
        match &self.pool.target {
            Target::Postgres(options) => Some(options),
            _ => None,
        }
    }

    pub fn sqlite_file(&self) -> Option<&SqliteFile> {
        match &self.backend {
            Backend::Postgres { .. } => None,
            Backend::Sqlite(file) => Some(file),
        }
    }

    pub fn query<'s>(&self, sql: impl Into<Sql<'s>>) -> Query {
        self.pool.query(sql)
    }

    pub fn reader(&self) -> Pending<'_, Session<'_>> {
        Box::pin(async {
            if let Backend::Postgres { migrations, migrated } = &self.backend
                && !migrated.initialized()
            {
                // Each caller connects first, so that they do not queue up to learn of an outage.
                let mut session = self.pool.session().await?;
                let set_up = || async move {
                    require_suitable_postgres(&mut session).await?;
                    migrator::run(session, migrations).await
                };
                migrated.get_or_try_init(set_up).await?;
            }
            self.pool.session().await
        })
    }

    /// A session that may write. On PostgreSQL a commit is lazy only if its statement says so.
    pub fn writer(&self, durability: Durability) -> Pending<'_, Session<'_>> {
        match self.sqlite_file() {
            Some(file) => Box::pin(file.writer(durability)),
            None => self.reader(),
        }
    }

    pub fn read(&self, query: Query) -> Pending<'_, Rows> {
        Box::pin(async { self.reader().await?.fetch(query).await })
    }

    /// Reads with a statement whose cost grows with the history, and which may so take minutes.
    pub fn read_slowly(&self, query: Query) -> Pending<'_, Rows> {
        Box::pin(async { self.reader().await?.with_long_timeout().fetch(query).await })
    }

    /// Reads at most one row, which lets SQLite's thread wake the caller only once.
    pub fn read_one(&self, query: Query) -> Pending<'_, Rows> {
        self.read(query.first_row_only())
    }

    /// Makes one change, and waits until it is on disk.
    pub fn write(&self, query: Query) -> Pending<'_, Rows> {
        match self.sqlite_file() {
            Some(file) => Box::pin(file.write(query)),
            None => self.read(query),
        }
    }

    /// Makes one [lazy](Durability::Lazy) change. PostgreSQL needs it to have a `RETURNING` clause.
    pub fn write_lazily(&self, query: Query) -> Pending<'_, Rows> {
        let query = match self.backend {
            Backend::Sqlite(_) => query,
            Backend::Postgres { .. } => query.prepend("WITH change AS (").append(
                ") SELECT change.* FROM change, set_config('synchronous_commit', 'off', true)",
            ),
        };
        Box::pin(async { self.writer(Durability::Lazy).await?.fetch(query).await })
    }

    /// Runs a lazy `DELETE`, has SQLite erase its rows soon, and returns their number.
    pub async fn delete_lazily(&self, query: Query) -> Result<usize, Error> {
        let count = self.write_lazily(query).await?.len();
        if let Some(file) = self.sqlite_file().filter(|_| count > 0) {
            file.erase_soon();
        }
        Ok(count)
    }

    pub async fn close(&self) {
        self.pool.close_idle().await;
        if let Some(file) = self.sqlite_file() {
            file.close().await;
        }
    }
}
