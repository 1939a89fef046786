//! The two sets of tables that a submission can be in. The same statements run on both.
//!
//! A [transient](Token::is_transient) submission is in tables that no crash spares and no change
//! waits for: unlogged ones in PostgreSQL, and a temporary database in SQLite.

use gavel_core::Token;

use super::query::{Query, Rows, Sql};
use super::temporary::TemporaryDatabase;
use super::{Db, Pending};

/// The tables' full names, and the way to reach them.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a> {
    pub submissions: &'static str,
    pub jobs: &'static str,
    pub results: &'static str,
    db: &'a Db,
    place: Place<'a>,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Durable,
    Unlogged,
    Temporary(&'a TemporaryDatabase),
}

impl Db {
    pub fn tables_of(&self, token: Token) -> Tables<'_> {
        if token.is_transient() { self.transient_tables() } else { self.durable_tables() }
    }

    pub fn all_tables(&self) -> [Tables<'_>; 2] {
        [self.durable_tables(), self.transient_tables()]
    }

    pub fn durable_tables(&self) -> Tables<'_> {
        self.tables(Place::Durable, ["gavel.submissions", "gavel.jobs", "gavel.results"])
    }

    pub fn transient_tables(&self) -> Tables<'_> {
        match self.sqlite_file() {
            Some(file) => self.tables(
                Place::Temporary(&file.temporary),
                ["main.submissions", "main.jobs", "main.results"],
            ),
            None => self.tables(
                Place::Unlogged,
                ["gavel.transient_submissions", "gavel.transient_jobs", "gavel.transient_results"],
            ),
        }
    }

    fn tables<'a>(&'a self, place: Place<'a>, names: [&'static str; 3]) -> Tables<'a> {
        let [submissions, jobs, results] = names;
        Tables { submissions, jobs, results, db: self, place }
    }
}

impl Tables<'_> {
    pub fn are_transient(self) -> bool {
        !matches!(self.place, Place::Durable)
    }
}

/// Each method does on these tables what the method of [`Db`] with its name does.
impl<'a> Tables<'a> {
    pub fn query<'s>(self, sql: impl Into<Sql<'s>>) -> Query {
        self.db.query(sql)
    }

    pub fn read(self, query: Query) -> Pending<'a, Rows> {
        match self.place {
            Place::Durable | Place::Unlogged => self.db.read(query),
            Place::Temporary(it) => Box::pin(async { it.session().await.fetch(query).await }),
        }
    }

    pub fn read_one(self, query: Query) -> Pending<'a, Rows> {
        self.read(query.first_row_only())
    }

    /// The change needs a `RETURNING` clause, since it is lazy on transient tables.
    pub fn write(self, query: Query) -> Pending<'a, Rows> {
        match self.place {
            Place::Durable => self.db.write(query),
            Place::Unlogged | Place::Temporary(_) => self.write_lazily(query),
        }
    }

    pub fn write_lazily(self, query: Query) -> Pending<'a, Rows> {
        match self.place {
            Place::Durable | Place::Unlogged => self.db.write_lazily(query),
            Place::Temporary(_) => self.read(query),
        }
    }

    pub fn delete_lazily(self, query: Query) -> Pending<'a, usize> {
        match self.place {
            Place::Durable => Box::pin(self.db.delete_lazily(query)),
            Place::Unlogged | Place::Temporary(_) => {
                Box::pin(async move { Ok(self.write_lazily(query).await?.len()) })
            }
        }
    }
}
