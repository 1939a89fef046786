//! Runs one SQL text on either database.
//!
//! Statements are written for PostgreSQL, with each table named in full: a search path would not
//! survive a connection pooler, and Judge0 has a `submissions` table too. [`for_sqlite`] rewrites
//! the few phrases that SQLite spells otherwise.

mod connection;
mod erasure;
mod group;
mod migrations;
mod pool;
mod value;

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use tokio::sync::{Mutex, OnceCell, watch};

pub(crate) use self::connection::Target;
use self::connection::{Connection, SqliteStatement};
use self::group::Group;
pub(crate) use self::pool::{Pool, Session};
pub(crate) use self::value::{Param, Row, params, placeholders};
use crate::Error;

const POSTGRES_CONNECTIONS: usize = 10;
const SQLITE_READERS: usize = 4;
const SYNC_TRIES: usize = 3;

/// In a PostgreSQL statement's `FROM`, this makes its commit [lazy](Durability::Lazy).
pub(crate) const LAZILY: &str = "set_config('synchronous_commit', 'off', true)";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    OnDisk,
    /// A crash of the database or the machine may undo it. Both databases keep one log, in order,
    /// so any later commit that is on disk has taken this one along.
    Lazy,
}

/// Boxed, or every caller's future would hold the drivers' state, and every crate their code.
type Rows<'a> = BoxFuture<'a, Result<Vec<Row>, Error>>;

pub(crate) struct Db {
    main: Pool,
    sqlite: Option<Sqlite>,
    migrated: OnceCell<()>,
}

struct Sqlite {
    /// SQLite has one writer at a time. Taking turns here is fair; its own lock is not.
    writer: Pool,
    group: Group,
    /// The last connection to close deletes the log's index, and on a full disk nothing could be
    /// read until it was made again. This one stays open.
    anchor: Mutex<Option<Connection>>,
    /// Whether rows have been deleted since the log was last emptied.
    holds_deleted_rows: watch::Sender<bool>,
}

impl Db {
    pub async fn postgres(url: &str) -> Result<Self, Error> {
        let main = Pool::new(Target::postgres(url)?, POSTGRES_CONNECTIONS);
        let db = Self { main, sqlite: None, migrated: OnceCell::new() };
        match db.migrate().await {
            Err(error) if error.is_unavailable() => tracing::warn!("{error}; will keep trying"),
            other => other?,
        }
        Ok(db)
    }

    pub async fn sqlite(path: &Path) -> Result<Self, Error> {
        create_private(path)
            .map_err(|cause| Error::Failed(format!("cannot create {}: {cause}", path.display())))?;
        let target = Target::Sqlite(Box::new(
            SqliteConnectOptions::new()
                .filename(path)
                .journal_mode(SqliteJournalMode::Wal)
                .pragma("journal_size_limit", "16777216")
                .pragma("secure_delete", "ON")
                .disable_statement_logging(),
        ));
        let mut anchor = connect_patiently(&target).await?;
        anchor.script("SELECT count(*) FROM sqlite_schema").await?;
        let writer = Pool::new(target.clone(), 1);
        let sqlite = Sqlite {
            writer,
            group: Group::default(),
            anchor: Some(anchor).into(),
            holds_deleted_rows: watch::Sender::new(false),
        };
        let main = Pool::new(target, SQLITE_READERS);
        let db = Self { main, sqlite: Some(sqlite), migrated: OnceCell::new() };
        db.migrate().await?;
        // The last process may have died between deleting and erasing.
        db.erase_now().await;
        Ok(db)
    }

    fn postgres_options(&self) -> Option<&PgConnectOptions> {
        match self.main.target() {
            Target::Postgres(options) => Some(options),
            Target::Sqlite(_) => None,
        }
    }

    pub fn sqlite_path(&self) -> Option<&Path> {
        match self.main.target() {
            Target::Postgres(_) => None,
            Target::Sqlite(options) => Some(options.get_filename()),
        }
    }

    pub fn is_sqlite(&self) -> bool {
        self.sqlite.is_some()
    }

    pub fn name(&self) -> &str {
        self.postgres_options()
            .map_or("sqlite", |options| options.get_database().unwrap_or(options.get_username()))
    }

    pub fn address(&self) -> Option<(String, u16)> {
        let options = self.postgres_options()?;
        // Over a socket file, the same server may well listen on loopback too.
        let by_file = options.get_socket().is_some() || options.get_host().starts_with('/');
        let host = if by_file { "localhost" } else { options.get_host().trim_matches(['[', ']']) };
        Some((host.to_owned(), options.get_port()))
    }

    fn writers(&self) -> &Pool {
        self.sqlite.as_ref().map_or(&self.main, |sqlite| &sqlite.writer)
    }

    async fn migrate(&self) -> Result<(), Error> {
        if self.migrated.initialized() {
            return Ok(());
        }
        // Connect first, so that while the database is down callers do not queue up to learn it.
        let mut session = self.writers().session().await?;
        self.migrated.get_or_try_init(|| migrations::run(&mut session)).await.copied()
    }

    pub async fn reader(&self) -> Result<Session<'_>, Error> {
        self.migrate().await?;
        self.main.session().await
    }

    /// A session whose commits are on disk when they return.
    pub async fn writer(&self) -> Result<Session<'_>, Error> {
        self.writer_with(Durability::OnDisk).await
    }

    /// On PostgreSQL it is the statement that says so, with [`LAZILY`].
    pub fn writer_with(&self, durability: Durability) -> BoxFuture<'_, Result<Session<'_>, Error>> {
        Box::pin(async move {
            self.migrate().await?;
            let mut session = self.writers().session().await?;
            if self.is_sqlite() {
                session.preface_with(match durability {
                    Durability::OnDisk => "PRAGMA synchronous = FULL",
                    Durability::Lazy => "PRAGMA synchronous = NORMAL",
                });
            }
            Ok(session)
        })
    }

    pub fn read<'a>(&'a self, sql: &'a str, params: &'a [Param<'a>]) -> Rows<'a> {
        Box::pin(async move { self.reader().await?.fetch(sql, params).await })
    }

    /// For a query that gives at most one row. SQLite's thread then wakes the caller only once.
    pub fn read_one<'a>(&'a self, sql: &'a str, params: &'a [Param<'a>]) -> Rows<'a> {
        if !self.is_sqlite() {
            return self.read(sql, params);
        }
        Box::pin(async move {
            self.reader().await?.run(SqliteStatement::new(sql, params)?.first_row()).await
        })
    }

    /// The first column of a query that gives one row.
    pub async fn count(&self, sql: &str, params: &[Param<'_>]) -> Result<u64, Error> {
        let rows = self.read_one(sql, params).await?;
        rows.first().ok_or_else(|| Error::corrupt("count"))?.number("count")
    }

    /// Runs one change, and waits until it is on disk.
    pub fn write<'a>(&'a self, sql: &'a str, params: &'a [Param<'a>]) -> Rows<'a> {
        Box::pin(async move {
            match &self.sqlite {
                Some(it) => {
                    it.group.commit(SqliteStatement::new(sql, params)?, self.writer()).await
                }
                None => self.writer().await?.fetch(sql, params).await,
            }
        })
    }

    /// Waits until SQLite's lazy commits so far are on disk.
    pub async fn sync_sqlite(&self) -> Result<(), Error> {
        // A commit that writes nothing syncs nothing. This always writes a page.
        let sync = || self.write("PRAGMA user_version = 0", &[]);
        // What it is for is already stored, so another change in its commit must not fail it.
        for _ in 1..SYNC_TRIES {
            if sync().await.is_ok() {
                return Ok(());
            }
        }
        sync().await.map(drop)
    }

    /// Runs one [lazy](Durability::Lazy) change. On PostgreSQL it must have a `RETURNING` clause.
    pub fn write_lazily<'a>(&'a self, sql: &'a str, params: &'a [Param<'a>]) -> Rows<'a> {
        Box::pin(async move {
            let mut session = self.writer_with(Durability::Lazy).await?;
            if self.is_sqlite() {
                return session.fetch(sql, params).await;
            }
            let sql = format!("WITH change AS ({sql}) SELECT change.* FROM change, {LAZILY}");
            session.fetch(&sql, params).await
        })
    }

    pub async fn close(&self) {
        self.main.close_idle().await;
        if let Some(sqlite) = &self.sqlite {
            sqlite.holds_deleted_rows.send_replace(false);
            sqlite.writer.close_idle().await;
            if let Some(anchor) = sqlite.anchor.lock().await.take() {
                anchor.close().await;
            }
        }
    }
}

/// The `+` hides a parameter from SQLite's planner, which would plan anew for each value.
fn for_sqlite(sql: &str) -> String {
    sql.replace("gavel.now()", "CAST(unixepoch('subsec') * 1000 AS INTEGER)")
        .replace("gavel.", "")
        .replace("::json", "")
        .replace("= ANY($1)", "IN (SELECT value FROM json_each($1))")
        .replace("= $", "= +$")
        .replace("LIMIT $", "LIMIT +$")
        .replace("FOR UPDATE SKIP LOCKED", "")
        .replace("FOR UPDATE", "")
}

/// Makes the file, if it is missing, readable by its owner alone. SQLite gives its log that mode too.
fn create_private(path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// Turning a new file's log on does not wait for its lock, so of several processes that start at
/// once, all but one must try again.
async fn connect_patiently(target: &Target) -> Result<Connection, Error> {
    for _ in 0..50 {
        match target.connect().await.map_err(Error::from) {
            Err(Error::Unavailable(_)) => tokio::time::sleep(Duration::from_millis(50)).await,
            other => return other,
        }
    }
    Ok(target.connect().await?)
}
