//! SQLite's temporary database, which holds the transient submissions of one process.
//!
//! It lives in its connection's cache. What does not fit there goes to a file that has no name and is
//! never synced, so a deep queue of large requests takes no more memory than one of stored requests.
//! The connection calls this database `main`, and has the store's file attached as `gavel`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Executor};
use tokio::sync::{Mutex, MutexGuard};

use super::connection::Connection;
use super::error::Error;
use super::postgres::Scope;
use super::query::{Query, Rows};

const CACHE_KB: u32 = 16 << 10;

/// A pool would close the connection after an abandoned statement, and the database would go with it.
pub(crate) struct TemporaryDatabase(Mutex<TemporarySession>);

/// The use of the database. Admissions to the file hold it too, so both kinds take turns at the caps.
pub(crate) struct TemporarySession {
    file: PathBuf,
    connection: Option<Connection>,
    /// The highest id of either kind of submission. A caller's jobs start in the order of their ids.
    pub last_id: i64,
    /// While this is false, admissions to the file need not count the jobs here.
    pub may_have_jobs: bool,
}

impl TemporaryDatabase {
    pub(super) fn new(file: &Path) -> Self {
        let (file, connection) = (file.to_owned(), None);
        Self(Mutex::new(TemporarySession { file, connection, last_id: 0, may_have_jobs: false }))
    }

    pub async fn session(&self) -> MutexGuard<'_, TemporarySession> {
        self.0.lock().await
    }

    pub(super) async fn close(&self) {
        if let Some(connection) = self.session().await.connection.take() {
            connection.close().await;
        }
    }
}

impl TemporarySession {
    pub async fn fetch(&mut self, query: Query) -> Result<Rows, Error> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none => none.insert(connect(&self.file).await?),
        };
        let rows = connection.fetch(query, Scope::Alone, Duration::MAX).await;
        if let Err(error) = &rows
            && may_have_damaged(error)
        {
            tracing::warn!("the runs that hand out no token are lost: {error}");
            self.connection = None;
        }
        Ok(rows?)
    }
}

async fn connect(file: &Path) -> sqlx::Result<Connection> {
    let options = SqliteConnectOptions::new().filename("").disable_statement_logging();
    let mut driver = options.connect().await?;
    // The usual folders for temporary files may be read-only, or be in memory themselves.
    let folder = file.parent().and_then(Path::to_str).unwrap_or_default().replace('\'', "''");
    // With `auto_vacuum`, deleting a row gives its memory and its part of the file back.
    let settings = format!(
        "PRAGMA temp_store_directory = '{folder}'; PRAGMA auto_vacuum = FULL;
         PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -{CACHE_KB};"
    );
    driver.execute(sqlx::raw_sql(AssertSqlSafe(settings))).await?;
    driver.execute(sqlx::raw_sql(include_str!("temporary.sql"))).await?;
    driver.execute(sqlx::query("ATTACH $1 AS gavel").bind(file.to_str())).await?;
    Ok(Connection::Sqlite(driver))
}

/// A rollback writes to the same file as the change that failed, so on a full disk it fails too.
fn may_have_damaged(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(|cause| cause.code()?.parse::<u32>().ok());
    // The low byte is the primary code. These mean an I/O error, corruption and a full disk.
    matches!(error, sqlx::Error::WorkerCrashed)
        || code.is_some_and(|code| matches!(code & 0xff, 10 | 11 | 13))
}
