//! The built-in migrations. sqlx's own runner takes no lock on SQLite.

use super::{Session, params};
use crate::Error;

/// A migration's text for PostgreSQL and for SQLite.
macro_rules! migration {
    ($name:literal) => {
        (
            include_str!(concat!("../../../../migrations/postgres/", $name, ".sql")),
            include_str!(concat!("../../../../migrations/sqlite/", $name, ".sql")),
        )
    };
}

/// The schema's version is the number of these that have been applied.
const MIGRATIONS: &[(&str, &str)] = &[
    migration!("0001_submissions"),
    migration!("0002_problems"),
    migration!("0003_details"),
    migration!("0004_installs"),
    migration!("0005_activity"),
];

/// `CREATE SCHEMA IF NOT EXISTS` would need the right to create one even where it exists.
const POSTGRES_PRELUDE: &str = "
    SELECT pg_advisory_xact_lock(hashtext('gavel.migrations'), 0);
    SET LOCAL client_min_messages = warning;
    DO $$ BEGIN
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'gavel') THEN
            CREATE SCHEMA gavel;
        END IF;
    END $$;
    CREATE TABLE IF NOT EXISTS gavel.migrations (version bigint PRIMARY KEY)";

const SQLITE_PRELUDE: &str =
    "CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY) STRICT";

/// Applies what is missing, in one transaction that other processes wait for.
pub(super) async fn run(session: &mut Session<'_>) -> Result<(), Error> {
    let sqlite = session.is_sqlite();
    session.begin().await?;
    session.script(if sqlite { SQLITE_PRELUDE } else { POSTGRES_PRELUDE }).await?;
    let applied = session.fetch("SELECT version FROM gavel.migrations", &[]).await?.len();
    if applied > MIGRATIONS.len() {
        return Err(Error::Failed(format!(
            "the database has schema version {applied}, but this Gavel knows only {}: upgrade it",
            MIGRATIONS.len()
        )));
    }
    for (version, (for_postgres, for_sqlite)) in (1_i64..).zip(MIGRATIONS).skip(applied) {
        session.script(if sqlite { for_sqlite } else { for_postgres }).await?;
        session.fetch("INSERT INTO gavel.migrations VALUES ($1)", &params![version]).await?;
    }
    session.commit().await
}
