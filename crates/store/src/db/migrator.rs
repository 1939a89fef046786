//! Applies migrations. sqlx's own runner takes no lock on SQLite, and has no steps in Rust.
//!
//! During a migration both databases find a table by its bare name, without `gavel.` before it.

use futures_util::future::BoxFuture;
use gavel_core::Digest;
use sha2::{Digest as _, Sha256};

use super::error::Error;
use super::pool::Session;
use super::query::{Query, Sql};

/// The steps that lead from one version of the schema to the next.
pub(crate) type Migration = &'static [Step];

pub(crate) enum Step {
    Script(Sql<'static>),
    /// A change that SQL cannot express. The checksum does not cover it.
    Rust(for<'a> fn(&'a mut Session<'_>) -> BoxFuture<'a, Result<(), Error>>),
}

/// The table of migrations has its column `checksum` from this version on.
const FIRST_WITH_CHECKSUMS: usize = 6;

/// `CREATE SCHEMA IF NOT EXISTS` would need the right to create one even where it exists.
const PRELUDE: Sql = Sql {
    postgres: "SELECT pg_advisory_xact_lock(hashtext('gavel.migrations'), 0);
        SET LOCAL client_min_messages = warning;
        DO $$ BEGIN
            IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'gavel') THEN
                CREATE SCHEMA gavel;
            END IF;
        END $$;
        SET LOCAL search_path = gavel;
        CREATE TABLE IF NOT EXISTS migrations (version bigint PRIMARY KEY)",
    sqlite: "CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY) STRICT",
};

/// Applies what is missing, in one transaction that other processes wait for. Returns the version
/// that the schema had before.
pub(super) async fn run(session: Session<'_>, migrations: &[Migration]) -> Result<usize, Error> {
    let session = &mut session.with_long_timeout();
    session.begin().await?;
    session.script(PRELUDE).await?;
    let count = session.query("SELECT count(*) FROM migrations");
    let applied = session.fetch(count).await?.number()? as usize;
    if applied > migrations.len() {
        return Err(Error::Failed(format!(
            "the database has schema version {applied}, but this Gavel knows only {}: upgrade it",
            migrations.len()
        )));
    }

    let checksums = Vec::from_iter(migrations.iter().map(|steps| checksum(session, steps)));
    if applied >= FIRST_WITH_CHECKSUMS {
        let query = session.query("SELECT version, checksum FROM migrations ORDER BY version");
        let recorded: Vec<(i64, String)> = session.fetch(query).await?.all()?;
        if let Some(((version, _), _)) = recorded.iter().zip(&checksums).find(|(a, b)| a.1 != **b) {
            return Err(Error::Failed(format!(
                "migration {version} was applied with another text than this Gavel has: use the \
                 build that applied it, or restore a backup from before that"
            )));
        }
    }

    for migration in &migrations[applied..] {
        for step in *migration {
            match step {
                Step::Script(sql) => session.script(*sql).await?,
                Step::Rust(change) => change(session).await?,
            }
        }
    }
    if applied < migrations.len() {
        let record = (session.query("INSERT INTO migrations (version, checksum) VALUES"))
            .values((1_i64..).zip(checksums), |row, (version, sum)| row.bind(version).bind(sum))
            .append(" ON CONFLICT (version) DO UPDATE SET checksum = excluded.checksum");
        session.fetch(record).await?;
    }
    session.commit().await?;
    Ok(applied)
}

/// The SHA-256 of a migration's scripts for this database.
fn checksum(session: &Session<'_>, steps: Migration) -> String {
    let mut digest = Sha256::new();
    for step in steps {
        if let Step::Script(sql) = step {
            digest.update(session.query(*sql).sql);
        }
    }
    Digest(digest.finalize().into()).to_string()
}

impl Session<'_> {
    /// The statement that changes several rows of `table`, which `bind` gives as the `columns` of
    /// a table `new`. The column `id` says which row the assignments in `set` apply to.
    pub fn update<T>(
        &self,
        table: &str,
        columns: &str,
        set: &str,
        rows: &[T],
        bind: impl FnMut(Query, &T) -> Query,
    ) -> Query {
        let new = self.query(&format!("WITH new ({columns}) AS (VALUES")).values(rows, bind);
        new.append(&format!(") UPDATE {table} SET {set} FROM new WHERE {table}.id = new.id"))
    }
}
