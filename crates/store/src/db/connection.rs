use std::io;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::postgres::{PgArguments, PgConnectOptions};
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection as _, Executor, PgConnection, SqliteConnection,
};
use tokio::runtime::{self, Handle};

use super::{Param, Row, for_sqlite};
use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A database to connect to.
#[derive(Clone)]
pub(crate) enum Target {
    Postgres(Box<PgConnectOptions>),
    Sqlite(Box<SqliteConnectOptions>),
}

impl Target {
    pub fn postgres(url: &str) -> Result<Self, Error> {
        let invalid = |cause: &str| Error::Failed(format!("invalid PostgreSQL URL: {cause}"));
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid("it must start with postgres://"));
        }
        let mut options: PgConnectOptions =
            url.parse().map_err(|cause: sqlx::Error| invalid(&cause.to_string()))?;
        if options.get_application_name().is_none() {
            options = options.application_name("gavel");
        }
        // Connection poolers refuse start-up parameters that they do not know.
        Ok(Self::Postgres(Box::new(options.extra_float_digits(None).disable_statement_logging())))
    }

    pub(super) async fn connect(&self) -> sqlx::Result<Connection> {
        Ok(match self {
            Self::Postgres(options) => {
                let connection = within(CONNECT_TIMEOUT, options.connect()).await?;
                Connection::Postgres(connection, Handle::current().id())
            }
            Self::Sqlite(options) => Connection::Sqlite(options.connect().await?),
        })
    }
}

/// Statements in SQLite's dialect, which share their parameters and one trip to its thread.
pub(super) struct SqliteStatement {
    pub sql: String,
    arguments: SqliteArguments,
    stops_at_first_row: bool,
}

impl SqliteStatement {
    pub fn new(sql: &str, params: &[Param<'_>]) -> sqlx::Result<Self> {
        let mut arguments = SqliteArguments::default();
        for param in params {
            param.add_to_sqlite(&mut arguments).map_err(sqlx::Error::Encode)?;
        }
        Ok(Self { sql: for_sqlite(sql), arguments, stops_at_first_row: false })
    }

    /// Never for a change, whose commit could then fail unnoticed.
    pub fn first_row(self) -> Self {
        Self { stops_at_first_row: true, ..self }
    }
}

pub(super) enum Connection {
    /// With the runtime that opened it.
    Postgres(PgConnection, runtime::Id),
    Sqlite(SqliteConnection),
}

impl Connection {
    /// Whether its replies come straight to the runtime that asks.
    pub fn is_at_home(&self) -> bool {
        match self {
            Self::Postgres(_, home) => *home == Handle::current().id(),
            Self::Sqlite(_) => true,
        }
    }

    /// Runs a statement. `sql` is always the store's own text; users' data travels in `params`.
    ///
    /// PostgreSQL is given up on when it is silent for `patience`, plus a second for each megabyte
    /// that it was sent.
    pub async fn fetch(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
        patience: Duration,
    ) -> sqlx::Result<Vec<Row>> {
        match self {
            Self::Postgres(connection, _) => {
                let mut arguments = PgArguments::default();
                for param in params {
                    param.add_to_postgres(&mut arguments).map_err(sqlx::Error::Encode)?;
                }
                let bytes: usize = params.iter().map(Param::size).sum();
                let patience = patience + Duration::from_micros(bytes as u64);
                let mut stream = connection.fetch(sqlx::query_with(AssertSqlSafe(sql), arguments));
                let mut rows = Vec::new();
                while let Some(row) = within(patience, stream.try_next()).await? {
                    rows.push(Row::Postgres(row));
                }
                drop(stream);
                // It would keep buffers as large as the largest submission.
                connection.shrink_buffers();
                Ok(rows)
            }
            Self::Sqlite(_) => self.run(SqliteStatement::new(sql, params)?).await,
        }
    }

    pub async fn run(&mut self, statement: SqliteStatement) -> sqlx::Result<Vec<Row>> {
        let Self::Sqlite(connection) = self else {
            return Err(sqlx::Error::InvalidArgument("the statement is for SQLite".to_owned()));
        };
        let query = sqlx::query_with(AssertSqlSafe(statement.sql), statement.arguments);
        if statement.stops_at_first_row {
            return Ok(Vec::from_iter(connection.fetch_optional(query).await?.map(Row::Sqlite)));
        }
        connection.fetch(query).map_ok(Row::Sqlite).try_collect().await
    }

    /// Runs any number of statements, in the database's own dialect, for as long as they take.
    pub async fn script(&mut self, sql: &str) -> sqlx::Result<()> {
        let script = sqlx::raw_sql(AssertSqlSafe(sql));
        match self {
            Self::Postgres(connection, _) => connection.execute(script).await.map(drop),
            Self::Sqlite(connection) => connection.execute(script).await.map(drop),
        }
    }

    pub async fn close(self) {
        // A connection that cannot say goodbye is closed all the same.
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
    let silence = |_| io::Error::new(io::ErrorKind::TimedOut, "it does not answer");
    tokio::time::timeout(limit, work).await.map_err(silence)?
}
