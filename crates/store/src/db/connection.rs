//! One connection to either database.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, Executor, SqliteConnection};
use tokio::runtime::Handle;

use super::postgres::{PostgresConnection, Scope};
use super::query::{Arguments, Query, Rows};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) enum Target {
    Postgres(Box<PgConnectOptions>),
    /// A SQLite file as the main database, which is where migrations create their tables.
    SqliteMain(PathBuf),
    /// A SQLite file under the name `gavel`.
    SqliteAttached(PathBuf),
}

impl Target {
    pub async fn connect(&self) -> sqlx::Result<Connection> {
        let sqlite = SqliteConnectOptions::new().disable_statement_logging();
        let mut connection = match self {
            Self::Postgres(options) => {
                let opened = within(CONNECT_TIMEOUT, PostgresConnection::open(options)).await;
                return opened.map(Connection::Postgres);
            }
            Self::SqliteMain(path) => {
                sqlite.filename(path).journal_mode(SqliteJournalMode::Wal).connect().await?
            }
            Self::SqliteAttached(path) => {
                let mut connection = sqlite.filename(":memory:").connect().await?;
                let attach = "ATTACH $1 AS gavel; PRAGMA gavel.journal_size_limit = 16777216";
                connection.execute(sqlx::query(attach).bind(path.to_str())).await?;
                connection
            }
        };
        connection.execute("PRAGMA secure_delete = ON").await?;
        Ok(Connection::Sqlite(connection))
    }
}

pub(super) enum Connection {
    Postgres(PostgresConnection),
    Sqlite(SqliteConnection),
}

impl Connection {
    /// Whether a reply wakes the current runtime directly.
    pub fn belongs_to_this_runtime(&self) -> bool {
        match self {
            Self::Postgres(connection) => connection.runtime == Handle::current().id(),
            Self::Sqlite(_) => true,
        }
    }

    /// Fails when PostgreSQL is silent for `timeout`, plus a second for each megabyte sent to it.
    pub async fn fetch(
        &mut self,
        query: Query,
        scope: Scope,
        timeout: Duration,
    ) -> sqlx::Result<Rows> {
        match (self, query.arguments) {
            (Self::Postgres(connection), Ok(Arguments::Postgres(arguments))) => {
                let sending_time = Duration::from_micros(query.bytes as u64);
                let rows = connection.fetch((query.sql, arguments), scope, timeout, sending_time);
                rows.await.map(Rows::Postgres)
            }
            (Self::Sqlite(connection), Ok(Arguments::Sqlite(arguments))) => {
                let statement = sqlx::query_with(AssertSqlSafe(query.sql), arguments);
                Ok(Rows::Sqlite(match query.stops_at_first_row {
                    true => Vec::from_iter(connection.fetch_optional(statement).await?),
                    false => connection.fetch_all(statement).await?,
                }))
            }
            (_, Err(error)) => Err(sqlx::Error::Encode(error.into())),
            _ => Err(sqlx::Error::InvalidArgument("the query is for another database".to_owned())),
        }
    }

    /// Runs any number of statements, for as long as they take.
    pub async fn script(&mut self, sql: String) -> sqlx::Result<()> {
        match self {
            Self::Postgres(connection) => connection.script(sql).await,
            Self::Sqlite(connection) => {
                connection.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await.map(drop)
            }
        }
    }

    pub async fn close(self) {
        // The connection is closed even if this fails.
        let _ = match self {
            Self::Postgres(connection) => within(CONNECT_TIMEOUT, connection.driver.close()).await,
            Self::Sqlite(connection) => connection.close().await,
        };
    }
}

pub(super) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let timed_out = |_| io::Error::new(io::ErrorKind::TimedOut, "it does not answer");
    tokio::time::timeout(limit, work).await.map_err(timed_out)?
}
