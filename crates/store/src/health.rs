//! Tries whether the database can do Gavel's work, and changes nothing in it.

use crate::Store;
use crate::db::{Error, Pool, Sql, require_suitable_postgres};

/// PostgreSQL checks a write for its rights and for a read-only server before it looks for rows.
const EMPTY_WRITE: &str = "UPDATE gavel.jobs SET faults = faults WHERE false";

/// What was found out about a PostgreSQL that Gavel can use.
#[derive(Debug)]
pub struct PostgresServer {
    pub version: String,
    pub is_behind_pooler: bool,
}

impl Store {
    /// Tries whether submissions can be stored now. A SQLite file is only read, since its one
    /// writer may be busy.
    pub async fn probe(&self) -> Result<(), Error> {
        let sql = Sql { postgres: EMPTY_WRITE, sqlite: "SELECT waiting FROM gavel.queue_length" };
        self.db.read(self.db.query(sql)).await.map(drop)
    }

    /// Tries a PostgreSQL database that Gavel may not have set up yet, and does not set it up.
    pub async fn try_postgres(url: &str) -> Result<PostgresServer, Error> {
        let pool = Pool::postgres(url, 1)?;
        let mut session = pool.session().await?;
        require_suitable_postgres(&mut session).await?;
        let state = "SELECT split_part(current_setting('server_version'), ' ', 1),
            to_regnamespace('gavel') IS NOT NULL, to_regclass('gavel.jobs') IS NOT NULL";
        let (version, has_schema, has_tables) = session.fetch(pool.query(state)).await?.one()?;
        let first_write = match (has_schema, has_tables) {
            (_, true) => EMPTY_WRITE,
            (true, _) => "CREATE TABLE gavel.trial ()",
            (false, _) => "CREATE SCHEMA gavel",
        };
        session.begin().await?;
        session.fetch(pool.query(first_write)).await?;
        session.fetch(pool.query("ROLLBACK")).await?;
        Ok(PostgresServer { version, is_behind_pooler: session.is_behind_pooler() })
    }
}
