//! A statement with its arguments, and the rows that it returns, for either database.

use gavel_core::Token;
use serde::Serialize;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Arguments as _, Encode, FromRow, Postgres, Sqlite, Type};

use super::error::Error;

/// A statement's text for each database. A plain string converts to the same text for both.
///
/// The text must be the store's own. Whatever comes from a user must be bound.
#[derive(Clone, Copy)]
pub(crate) struct Sql<'a> {
    pub postgres: &'a str,
    pub sqlite: &'a str,
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Sql<'a> {
    fn from(text: &'a T) -> Self {
        Self { postgres: text.as_ref(), sqlite: text.as_ref() }
    }
}

#[derive(Clone)]
pub(super) enum Arguments {
    Postgres(PgArguments),
    Sqlite(SqliteArguments),
}

/// Each `bind` method supplies the next of `$1`, `$2` and so on.
#[derive(Clone)]
pub(crate) struct Query {
    pub(super) sql: String,
    /// A value that cannot be encoded leaves its error here, until the query is run.
    pub(super) arguments: Result<Arguments, Error>,
    /// The size of the arguments that can be large.
    pub(super) bytes: usize,
    pub(super) stops_at_first_row: bool,
    bound: usize,
}

impl Query {
    pub(super) fn new(sql: &str, arguments: Arguments) -> Self {
        let (sql, arguments) = (sql.to_owned(), Ok(arguments));
        Self { sql, arguments, bytes: 0, stops_at_first_row: false, bound: 0 }
    }

    pub fn bind<'q, T>(self, value: T) -> Self
    where
        T: Encode<'q, Postgres> + Type<Postgres> + Encode<'q, Sqlite> + Type<Sqlite>,
    {
        self.bind_as(value, |value| value, |value| value)
    }

    pub fn bind_bytes(mut self, bytes: Option<&[u8]>) -> Self {
        self.bytes += bytes.map_or(0, <[u8]>::len);
        self.bind(bytes)
    }

    pub fn bind_json(mut self, value: Option<impl Serialize>) -> Self {
        match value.map(|value| serde_json::to_string(&value)).transpose() {
            Ok(json) => {
                self.bytes += json.as_ref().map_or(0, String::len);
                self.bind(json)
            }
            Err(error) => Self { arguments: Err(error.into()), ..self },
        }
    }

    pub fn bind_token(self, token: Token) -> Self {
        self.bind_as(token, |token| token.0, |token| token.to_string())
    }

    /// Binds a list: an array for PostgreSQL's `ANY`, or JSON for SQLite's `json_each`.
    pub fn bind_texts(self, texts: &[String]) -> Self {
        self.bind_as(texts, |texts| texts, |texts| serde_json::Value::from(texts).to_string())
    }

    /// Binds a [list](Self::bind_texts) of tokens.
    pub fn bind_tokens(self, tokens: &[Token]) -> Self {
        self.bind_as(
            tokens.iter(),
            |tokens| Vec::from_iter(tokens.map(|token| token.0)),
            |tokens| serde_json::Value::from_iter(tokens.map(Token::to_string)).to_string(),
        )
    }

    fn bind_as<'q, T, P, S>(mut self, value: T, postgres: fn(T) -> P, sqlite: fn(T) -> S) -> Self
    where
        P: Encode<'q, Postgres> + Type<Postgres>,
        S: Encode<'q, Sqlite> + Type<Sqlite>,
    {
        let added = match &mut self.arguments {
            Ok(Arguments::Postgres(arguments)) => arguments.add(postgres(value)),
            Ok(Arguments::Sqlite(arguments)) => arguments.add(sqlite(value)),
            Err(_) => Ok(()),
        };
        if let Err(cause) = added {
            self.arguments = Err(sqlx::Error::Encode(cause).into());
        }
        Self { bound: self.bound + 1, ..self }
    }

    /// Appends a list such as `($1, $2), ($3, $4)`, with the values that `bind` gives for each row.
    pub fn values<T>(
        mut self,
        rows: impl IntoIterator<Item = T>,
        mut bind: impl FnMut(Self, T) -> Self,
    ) -> Self {
        for (index, row) in rows.into_iter().enumerate() {
            let first = self.bound + 1;
            self = bind(self, row);
            let names = Vec::from_iter((first..=self.bound).map(|number| format!("${number}")));
            self.sql += &format!("{} ({})", if index == 0 { "" } else { "," }, names.join(", "));
        }
        self
    }

    /// Appends `sql`, and then the placeholder of `value`.
    pub fn append_with<'q, T>(self, sql: &str, value: T) -> Self
    where
        T: Encode<'q, Postgres> + Type<Postgres> + Encode<'q, Sqlite> + Type<Sqlite>,
    {
        let query = self.bind(value);
        let text = format!("{sql}${}", query.bound);
        query.append(&text)
    }

    pub fn append(mut self, sql: &str) -> Self {
        self.sql.push_str(sql);
        self
    }

    pub(super) fn prepend(mut self, sql: &str) -> Self {
        self.sql.insert_str(0, sql);
        self
    }

    /// A change must not use this, because its commit could then fail unnoticed.
    pub(super) fn first_row_only(self) -> Self {
        Self { stops_at_first_row: true, ..self }
    }
}

/// A type that sqlx can read from a row of either database.
pub(crate) trait FromEitherRow:
    for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, SqliteRow>
{
}

impl<T: for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, SqliteRow>> FromEitherRow for T {}

pub(crate) enum Rows {
    Postgres(Vec<PgRow>),
    Sqlite(Vec<SqliteRow>),
}

impl Rows {
    pub fn len(&self) -> usize {
        match self {
            Self::Postgres(rows) => rows.len(),
            Self::Sqlite(rows) => rows.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn all<T: FromEitherRow>(self) -> Result<Vec<T>, Error> {
        self.map(Ok)
    }

    /// Reads each row as a `T` and converts it.
    pub fn map<T: FromEitherRow, U>(
        self,
        convert: impl Fn(T) -> Result<U, Error>,
    ) -> Result<Vec<U>, Error> {
        match self {
            Self::Postgres(rows) => rows.into_iter().map(|it| convert(T::from_row(&it)?)).collect(),
            Self::Sqlite(rows) => rows.into_iter().map(|it| convert(T::from_row(&it)?)).collect(),
        }
    }

    pub fn first<T: FromEitherRow>(&self) -> Result<Option<T>, Error> {
        let first = match self {
            Self::Postgres(rows) => rows.first().map(T::from_row),
            Self::Sqlite(rows) => rows.first().map(T::from_row),
        };
        Ok(first.transpose()?)
    }

    pub fn one<T: FromEitherRow>(&self) -> Result<T, Error> {
        Ok(self.first()?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The result of a query such as `SELECT count(*)`.
    pub fn number(&self) -> Result<u64, Error> {
        self.one::<(i64,)>()?.0.try_into().map_err(|_| Error::corrupt("count"))
    }
}
