//! One connection to either database.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection as _, Executor, PgConnection, SqliteConnection,
};
use tokio::runtime::{self, Handle};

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
                let connection = within(CONNECT_TIMEOUT, options.connect()).await?;
                return Ok(Connection::Postgres(connection, Handle::current().id()));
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
    /// The id is that of the runtime that opened the connection.
    Postgres(PgConnection, runtime::Id),
    Sqlite(SqliteConnection),
}

impl Connection {
    /// Whether a reply wakes the current runtime directly.
    pub fn belongs_to_this_runtime(&self) -> bool {
        match self {
            Self::Postgres(_, runtime) => *runtime == Handle::current().id(),
            Self::Sqlite(_) => true,
        }
    }

    /// Fails when PostgreSQL is silent for `timeout`, plus a second for each megabyte sent to it.
    pub async fn fetch(&mut self, query: Query, timeout: Duration) -> sqlx::Result<Rows> {
        let sql = AssertSqlSafe(query.sql);
        match (self, query.arguments) {
            (Self::Postgres(connection, _), Ok(Arguments::Postgres(arguments))) => {
                let timeout = timeout + Duration::from_micros(query.bytes as u64);
                let mut stream = connection.fetch(sqlx::query_with(sql, arguments));
                let mut rows = Vec::new();
                while let Some(row) = within(timeout, stream.try_next()).await? {
                    rows.push(row);
                }
                drop(stream);
                // The connection would otherwise keep buffers as large as the largest submission.
                connection.shrink_buffers();
                Ok(Rows::Postgres(rows))
            }
            (Self::Sqlite(connection), Ok(Arguments::Sqlite(arguments))) => {
                let statement = sqlx::query_with(sql, arguments);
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
        let script = sqlx::raw_sql(AssertSqlSafe(sql));
        match self {
            Self::Postgres(connection, _) => connection.execute(script).await.map(drop),
            Self::Sqlite(connection) => connection.execute(script).await.map(drop),
        }
    }

    pub async fn close(self) {
        // The connection is closed even if this fails.
        let _ = match self {
            Self::Postgres(connection, _) => within(CONNECT_TIMEOUT, connection.close()).await,
            Self::Sqlite(connection) => connection.close().await,
        };
    }
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let timed_out = |_| io::Error::new(io::ErrorKind::TimedOut, "it does not answer");
    tokio::time::timeout(limit, work).await.map_err(timed_out)?
}
