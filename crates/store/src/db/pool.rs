//! A connection pool that tells a busy database from a dead one.
//!
//! sqlx's pool has one time-out for both, and keeps trying to connect until it ends. A long one
//! would hold every request through an outage, where `tests/reliability/outages.rs` requires a
//! quick 503, and a short one would fail the requests of `floods.rs`. It also spends a round trip
//! on each release. Here a caller waits for as long as the database answers, and no longer.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use super::connection::{Connection, Target};
use super::error::Error;
use super::postgres::{self, Scope};
use super::query::{Arguments, Query, Rows, Sql};

/// How long an ordinary statement may go unanswered, and one that reads a whole table.
const TIMEOUT: Duration = Duration::from_secs(10);
const LONG_TIMEOUT: Duration = Duration::from_secs(300);
/// A process that freezes in a transaction keeps its locks for this long.
const MAX_FREEZE: Duration = Duration::from_secs(30);
/// A query up to this size is copied, so that it can be sent again on a new connection.
const MAX_COPIED_BYTES: usize = 256 << 10;

pub(crate) struct Pool {
    pub(super) target: Target,
    permits: Semaphore,
    idle: Mutex<Vec<Connection>>,
    in_use: watch::Sender<usize>,
    /// Whether the database has stopped answering. Only the holder of `probe` then tries it.
    is_silent: AtomicBool,
    probe: Semaphore,
}

impl Pool {
    pub(super) fn new(target: Target, size: usize) -> Self {
        Self {
            target,
            permits: Semaphore::new(size),
            idle: Mutex::default(),
            in_use: watch::Sender::default(),
            is_silent: AtomicBool::new(false),
            probe: Semaphore::new(1),
        }
    }

    pub fn postgres(url: &str, size: usize) -> Result<Self, Error> {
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
        let options = options.extra_float_digits(None).disable_statement_logging();
        Ok(Self::new(Target::Postgres(Box::new(options)), size))
    }

    pub fn query<'s>(&self, sql: impl Into<Sql<'s>>) -> Query {
        let Sql { postgres, sqlite } = sql.into();
        match self.target {
            Target::Postgres(_) => Query::new(postgres, Arguments::Postgres(Default::default())),
            _ => Query::new(sqlite, Arguments::Sqlite(Default::default())),
        }
    }

    pub async fn session(&self) -> Result<Session<'_>, Error> {
        let permit = self.permits.acquire().await.map_err(|it| Error::Failed(it.to_string()))?;
        let (connection, was_idle) = match self.take_idle() {
            Some(connection) => (connection, true),
            None => match self.connect().await {
                Ok(connection) => (connection, false),
                Err(error) => (self.next_released().await.ok_or(error)?, true),
            },
        };
        self.in_use.send_modify(|count| *count += 1);
        Ok(Session {
            pool: self,
            may_be_cut: was_idle && matches!(connection, Connection::Postgres(..)),
            connection: Some(connection),
            in_transaction: false,
            timeout: TIMEOUT,
            deferred: String::new(),
            _permit: permit,
        })
    }

    /// A socket wakes the runtime that opened it, which must then wake the one that waits. So while
    /// there is room, each runtime opens connections of its own.
    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle();
        if let Some(position) = idle.iter().rposition(Connection::belongs_to_this_runtime) {
            return Some(idle.remove(position));
        }
        let is_full = idle.len() > self.permits.available_permits();
        if is_full { idle.pop() } else { None }
    }

    async fn connect(&self) -> Result<Connection, Error> {
        let probe = self.is_silent.load(Ordering::Relaxed).then(|| self.probe.try_acquire());
        let _probe =
            probe.transpose().map_err(|_| Error::Unavailable("it does not answer".to_owned()))?;
        let connected = self.target.connect().await;
        self.is_silent.store(connected.as_ref().is_err_and(is_timeout), Ordering::Relaxed);
        Ok(connected?)
    }

    /// A database that takes no new connection may still serve those that it has. This waits for
    /// one of them, and returns `None` once there are none.
    async fn next_released(&self) -> Option<Connection> {
        let mut in_use = self.in_use.subscribe();
        loop {
            let none_in_use = *in_use.borrow_and_update() == 0;
            let idle = self.idle().pop();
            if idle.is_some() || none_in_use {
                return idle;
            }
            in_use.changed().await.ok()?;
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

/// The use of one connection.
///
/// The connection goes back to the pool only in a known state. After an error, an abandoned
/// statement or an unfinished transaction it is closed, which rolls back.
pub(crate) struct Session<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    /// Whether the connection is to PostgreSQL, and has not been used since it was idle.
    may_be_cut: bool,
    in_transaction: bool,
    timeout: Duration,
    /// SQLite statements that are sent along with the next one, to save a trip to its thread.
    deferred: String,
    _permit: SemaphorePermit<'a>,
}

impl Session<'_> {
    pub fn query<'s>(&self, sql: impl Into<Sql<'s>>) -> Query {
        self.pool.query(sql)
    }

    pub fn with_long_timeout(mut self) -> Self {
        self.timeout = LONG_TIMEOUT;
        self
    }

    pub fn is_behind_pooler(&self) -> bool {
        matches!(&self.connection, Some(Connection::Postgres(it)) if it.is_behind_pooler)
    }

    pub(super) fn defer(&mut self, sqlite_statement: &str) {
        self.deferred.extend([sqlite_statement, "; "]);
    }

    pub async fn fetch(&mut self, query: Query) -> Result<Rows, Error> {
        let scope = if self.in_transaction { Scope::Inside } else { Scope::Alone };
        if query.bytes > MAX_COPIED_BYTES && self.may_be_cut {
            self.send(self.query("SELECT 1"), scope).await?;
        }
        let deferred = std::mem::take(&mut self.deferred);
        self.send(query.prepend(&deferred), scope).await
    }

    /// Replaces a connection that was cut while it was idle, and sends the query again.
    async fn send(&mut self, mut query: Query, scope: Scope) -> Result<Rows, Error> {
        let mut connection = self.take_connection()?;
        let mut copy = std::mem::take(&mut self.may_be_cut).then(|| query.clone());
        loop {
            let error = match connection.fetch(query, scope, self.timeout).await {
                Ok(rows) => {
                    self.connection = Some(connection);
                    return Ok(rows);
                }
                Err(error) if is_disconnection(&error) => error,
                Err(error) => return Err(error.into()),
            };
            self.pool.idle().clear();
            if is_timeout(&error) {
                self.pool.is_silent.store(true, Ordering::Relaxed);
                copy = None;
            }
            query = copy.take().ok_or(error)?;
            connection = self.pool.connect().await?;
        }
    }

    /// Runs statements that take no arguments, with no time-out.
    pub async fn script<'s>(&mut self, sql: impl Into<Sql<'s>>) -> Result<(), Error> {
        let sql = std::mem::take(&mut self.deferred) + &self.query(sql).sql;
        let mut connection = self.take_connection()?;
        connection.script(sql).await?;
        self.connection = Some(connection);
        Ok(())
    }

    pub async fn begin(&mut self) -> Result<(), Error> {
        self.in_transaction = true;
        if !matches!(self.pool.target, Target::Postgres(_)) {
            self.defer("BEGIN IMMEDIATE");
            return Ok(());
        }
        self.send(self.query(&postgres::begin(MAX_FREEZE)), Scope::Begins).await.map(drop)
    }

    pub async fn commit(&mut self) -> Result<(), Error> {
        self.fetch(self.query("COMMIT")).await?;
        self.in_transaction = false;
        Ok(())
    }

    /// Runs a last statement and commits, in one trip. Only SQLite allows this.
    pub async fn commit_after(&mut self, query: Query) -> Result<Rows, Error> {
        let rows = self.fetch(query.append("; COMMIT")).await?;
        self.in_transaction = false;
        Ok(rows)
    }

    fn take_connection(&mut self) -> Result<Connection, Error> {
        self.connection.take().ok_or_else(|| Error::Unavailable("connection lost".to_owned()))
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take().filter(|_| !self.in_transaction) {
            self.pool.idle().push(connection);
        }
        self.pool.in_use.send_modify(|count| *count -= 1);
    }
}

fn is_timeout(error: &sqlx::Error) -> bool {
    matches!(error, sqlx::Error::Io(cause) if cause.kind() == io::ErrorKind::TimedOut)
}

fn is_disconnection(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(_) => true,
        // A PostgreSQL process that was told to end reports a code in 57P first, and a pooler that
        // has lost its own connection one in 08.
        sqlx::Error::Database(cause) => {
            cause.code().is_some_and(|code| code.starts_with("57P") || code.starts_with("08"))
        }
        _ => false,
    }
}
