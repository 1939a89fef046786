//! A connection pool that tells a busy database from a dead one.
//!
//! sqlx's pool has one time-out for both, so it must either fail requests in a flood or hold them
//! through an outage; it also spends a round trip on every release. Here a caller waits its turn
//! for as long as the database answers, and fails at once when it does not.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit, watch};

use super::connection::{Connection, SqliteStatement, Target};
use super::{Param, Row, Rows, placeholders};
use crate::Error;

/// How long an ordinary statement may go unanswered.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Pool {
    target: Target,
    turns: Semaphore,
    idle: Mutex<Vec<Connection>>,
    /// How many connections are in use.
    sessions: watch::Sender<usize>,
    /// Set when the database stopped answering. One caller at a time then finds out if it is back.
    silent: AtomicBool,
    probe: Semaphore,
}

impl Pool {
    pub fn new(target: Target, size: usize) -> Self {
        Self {
            target,
            turns: Semaphore::new(size),
            idle: Mutex::default(),
            sessions: watch::Sender::default(),
            silent: AtomicBool::new(false),
            probe: Semaphore::new(1),
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub async fn session(&self) -> Result<Session<'_>, Error> {
        let turn = self.turns.acquire().await.map_err(|cause| Error::Failed(cause.to_string()))?;
        let idle = self.nearest_idle();
        let (connection, maybe_stale) = match idle {
            Some(connection) => (connection, true),
            None => match self.connect().await {
                Ok(connection) => (connection, false),
                Err(error) => (self.next_released().await.ok_or(error)?, true),
            },
        };
        self.sessions.send_modify(|count| *count += 1);
        Ok(Session {
            pool: self,
            connection: Some(connection),
            maybe_stale,
            in_transaction: false,
            patience: PATIENCE,
            preface: String::new(),
            _turn: turn,
        })
    }

    /// A socket wakes the runtime that opened it, which must then wake the one that waits. So while
    /// there is room, each runtime opens a connection of its own.
    fn nearest_idle(&self) -> Option<Connection> {
        let mut idle = self.idle();
        if let Some(position) = idle.iter().rposition(Connection::is_at_home) {
            return Some(idle.remove(position));
        }
        let is_full = idle.len() > self.turns.available_permits();
        if is_full { idle.pop() } else { None }
    }

    async fn connect(&self) -> Result<Connection, Error> {
        let silent = self.silent.load(Ordering::Relaxed);
        let _probe = silent
            .then(|| self.probe.try_acquire())
            .transpose()
            .map_err(|_| Error::Unavailable("it does not answer".to_owned()))?;
        let connected = self.target.connect().await;
        self.silent.store(connected.as_ref().is_err_and(is_silence), Ordering::Relaxed);
        Ok(connected?)
    }

    /// A database too busy or too full for a new connection may still serve those that it has.
    /// `None` once there are none.
    async fn next_released(&self) -> Option<Connection> {
        let mut sessions = self.sessions.subscribe();
        loop {
            let none_in_use = *sessions.borrow_and_update() == 0;
            let idle = self.idle().pop();
            if idle.is_some() || none_in_use {
                return idle;
            }
            sessions.changed().await.ok()?;
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn close_idle(&self) {
        let idle = std::mem::take(&mut *self.idle());
        for connection in idle {
            connection.close().await;
        }
    }
}

/// A turn on one connection.
///
/// The connection goes back to the pool only in a known state. After an error, an abandoned
/// statement or an unfinished transaction it is closed, which rolls back.
pub(crate) struct Session<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    /// The connection lay idle and has not been used since, so it may have been cut.
    maybe_stale: bool,
    in_transaction: bool,
    patience: Duration,
    /// SQLite statements that go along with the next one, to spare a trip to its thread.
    preface: String,
    _turn: SemaphorePermit<'a>,
}

impl Session<'_> {
    pub fn is_sqlite(&self) -> bool {
        matches!(self.pool.target, Target::Sqlite(_))
    }

    /// For statements that read a whole table.
    pub fn patient(mut self) -> Self {
        self.patience = Duration::from_secs(300);
        self
    }

    pub(super) fn preface_with(&mut self, sqlite_statement: &str) {
        self.preface.extend([sqlite_statement, "; "]);
    }

    pub(super) async fn run(&mut self, mut statement: SqliteStatement) -> Result<Vec<Row>, Error> {
        statement.sql.insert_str(0, &std::mem::take(&mut self.preface));
        let mut connection = self.take()?;
        let rows = connection.run(statement).await?;
        self.connection = Some(connection);
        Ok(rows)
    }

    pub fn fetch<'a>(&'a mut self, sql: &'a str, params: &'a [Param<'a>]) -> Rows<'a> {
        Box::pin(self.fetch_until_connected(sql, params))
    }

    async fn fetch_until_connected(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<Row>, Error> {
        if self.is_sqlite() {
            return self.run(SqliteStatement::new(sql, params)?).await;
        }
        loop {
            let mut connection = self.take()?;
            match connection.fetch(sql, params, self.patience).await {
                Ok(rows) => {
                    (self.connection, self.maybe_stale) = (Some(connection), false);
                    return Ok(rows);
                }
                Err(error) => self.reconnect_after(error).await?,
            }
        }
    }

    /// Runs statements that take no parameters, in the database's own dialect.
    pub async fn script(&mut self, sql: &str) -> Result<(), Error> {
        let mut connection = self.take()?;
        connection.script(&(std::mem::take(&mut self.preface) + sql)).await?;
        self.connection = Some(connection);
        Ok(())
    }

    /// Runs `INSERT INTO {into} VALUES {rows} {then}`, a hundred rows at a time.
    pub async fn insert<const N: usize>(
        &mut self,
        into: &str,
        rows: &[[Param<'_>; N]],
        then: &str,
    ) -> Result<Vec<Row>, Error> {
        let mut returned = Vec::new();
        for chunk in rows.chunks(100) {
            let values = placeholders(1, chunk.len(), N);
            let sql = format!("INSERT INTO {into} VALUES {values} {then}");
            returned.extend(self.fetch(&sql, chunk.as_flattened()).await?);
        }
        Ok(returned)
    }

    pub async fn begin(&mut self) -> Result<(), Error> {
        self.in_transaction = true;
        if self.is_sqlite() {
            self.preface_with("BEGIN IMMEDIATE");
            return Ok(());
        }
        self.fetch("BEGIN", &[]).await?;
        // A process that freezes here must not keep its locks.
        self.fetch("SET LOCAL idle_in_transaction_session_timeout = '30s'", &[]).await.map(drop)
    }

    pub async fn commit(&mut self) -> Result<(), Error> {
        self.fetch("COMMIT", &[]).await?;
        self.in_transaction = false;
        Ok(())
    }

    /// Runs a last statement and commits, in one trip. Only for SQLite.
    pub async fn commit_after(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<Row>, Error> {
        let rows = self.run(SqliteStatement::new(&format!("{sql}; COMMIT"), params)?).await?;
        self.in_transaction = false;
        Ok(rows)
    }

    fn take(&mut self) -> Result<Connection, Error> {
        self.connection.take().ok_or_else(|| Error::Unavailable("connection lost".to_owned()))
    }

    /// Replaces a connection that was cut while it lay idle. Any other error is passed on.
    async fn reconnect_after(&mut self, error: sqlx::Error) -> Result<(), Error> {
        let silence = is_silence(&error);
        if silence {
            self.pool.silent.store(true, Ordering::Relaxed);
        }
        if silence || is_disconnection(&error) {
            self.pool.idle().clear();
            if !silence && std::mem::take(&mut self.maybe_stale) {
                self.connection = Some(self.pool.connect().await?);
                return Ok(());
            }
        }
        Err(error.into())
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take().filter(|_| !self.in_transaction) {
            self.pool.idle().push(connection);
        }
        self.pool.sessions.send_modify(|count| *count -= 1);
    }
}

fn is_silence(error: &sqlx::Error) -> bool {
    matches!(error, sqlx::Error::Io(cause) if cause.kind() == io::ErrorKind::TimedOut)
}

fn is_disconnection(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(_) => true,
        // The last words of a PostgreSQL process that was told to end.
        sqlx::Error::Database(cause) => cause.code().is_some_and(|code| code.starts_with("57P")),
        _ => false,
    }
}
