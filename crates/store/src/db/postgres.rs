//! One connection to PostgreSQL, which may go through a pooler such as PgBouncer.
//!
//! A pooler in transaction mode gives each transaction to any of its own connections. A prepared
//! statement would be missing there or, worse, be another client's of the same name. So behind a
//! pooler no statement is kept, and since sqlx prepares one and runs it in two exchanges, each gets
//! a transaction around it. That takes four round trips where a direct connection takes one.

use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::postgres::{PgArguments, PgConnectOptions, PgRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, Executor, PgConnection, Row};
use tokio::runtime::{self, Handle};

use super::connection::within;

/// Gavel sends these four settings when it connects. A pooler keeps them to itself, and applies
/// them later with `SET`, so PostgreSQL does not see them come from the client.
const IS_DIRECT: &str = "SELECT count(*) = 4 FROM pg_settings WHERE source = 'client'
    AND name IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')";

/// A process that freezes in the transaction around one statement keeps its locks for this long.
/// It is less than the time after which those who wait for the locks give up.
const MAX_STATEMENT_FREEZE: Duration = Duration::from_secs(5);

/// sqlx goes on reading into the end of the buffer that held the last row, and so keeps all of that
/// buffer. After a large row, a reply that does not fit there makes it take a new one.
const FILL_READ_BUFFER: &str = "SELECT repeat(' ', 16384)";
const LARGE_ROW_BYTES: usize = 1 << 20;

pub(super) struct PostgresConnection {
    pub driver: PgConnection,
    /// The runtime that opened the connection.
    pub runtime: runtime::Id,
    pub is_behind_pooler: bool,
}

/// How a statement stands to the transaction that its session may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// The statement is a transaction by itself.
    Alone,
    /// The text starts a transaction, and has no arguments.
    Begins,
    Inside,
}

impl PostgresConnection {
    pub async fn open(options: &PgConnectOptions) -> sqlx::Result<Self> {
        let mut driver = options.connect().await?;
        let is_direct: bool = driver.fetch_one(sqlx::raw_sql(IS_DIRECT)).await?.try_get(0)?;
        Ok(Self { driver, runtime: Handle::current().id(), is_behind_pooler: !is_direct })
    }

    /// Fails when PostgreSQL is silent for `timeout`, plus the time that sending may take.
    pub async fn fetch(
        &mut self,
        (sql, arguments): (String, PgArguments),
        scope: Scope,
        timeout: Duration,
        sending_time: Duration,
    ) -> sqlx::Result<Vec<PgRow>> {
        if scope == Scope::Begins {
            return within(timeout, self.script(sql)).await.map(|()| Vec::new());
        }
        let needs_transaction = self.is_behind_pooler && scope == Scope::Alone;
        if needs_transaction {
            within(timeout, self.script(begin(MAX_STATEMENT_FREEZE + sending_time))).await?;
        }
        let statement = sqlx::query_with(AssertSqlSafe(sql), arguments);
        let mut stream = self.driver.fetch(statement.persistent(!self.is_behind_pooler));
        let mut rows = Vec::new();
        while let Some(row) = within(timeout + sending_time, stream.try_next()).await? {
            rows.push(row);
        }
        drop(stream);
        if needs_transaction {
            within(timeout + sending_time, self.script("COMMIT".to_owned())).await?;
        }
        // The connection would otherwise keep buffers as large as the largest submission.
        self.driver.shrink_buffers();
        if rows.iter().any(|row| size(row) > LARGE_ROW_BYTES) {
            within(timeout, self.script(FILL_READ_BUFFER.to_owned())).await?;
        }
        Ok(rows)
    }

    pub async fn script(&mut self, sql: String) -> sqlx::Result<()> {
        self.driver.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await.map(drop)
    }
}

fn size(row: &PgRow) -> usize {
    let length = |column| row.try_get_raw(column).ok()?.as_bytes().ok().map(<[u8]>::len);
    (0..row.len()).filter_map(length).sum()
}

/// Starts a transaction that PostgreSQL ends if this process freezes, so that it keeps no locks.
pub(super) fn begin(max_freeze: Duration) -> String {
    format!("BEGIN; SET LOCAL idle_in_transaction_session_timeout = {}", max_freeze.as_millis())
}
