//! Values on their way to and from either database.

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use gavel_core::Token;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Arguments, Decode, Postgres, Row as _, Sqlite, Type};
use time::OffsetDateTime;
use uuid::Uuid;

use crate::Error;

/// A statement's parameter. A list must be `$1`, used as `= ANY($1)`.
pub(crate) enum Param<'a> {
    Bool(bool),
    Int(Option<i64>),
    Text(Option<Cow<'a, str>>),
    Blob(Option<&'a [u8]>),
    Token(Token),
    Ints(&'a [i64]),
    Texts(&'a [String]),
    Tokens(&'a [Token]),
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { [$($crate::db::Param::from($value)),*] };
}
pub(crate) use params;

macro_rules! param_from {
    ($($type:ty: $value:ident => $param:expr,)*) => {$(
        impl<'a> From<$type> for Param<'a> {
            fn from($value: $type) -> Self {
                $param
            }
        }
    )*};
}

param_from! {
    bool: value => Self::Bool(value),
    i64: value => Self::Int(Some(value)),
    u32: value => Self::Int(Some(value.into())),
    u64: value => Some(value).into(),
    Option<i64>: value => Self::Int(value),
    Option<i32>: value => Self::Int(value.map(i64::from)),
    Option<u64>: value => Self::Int(value.map(|value| value.try_into().unwrap_or(i64::MAX))),
    Duration: value => Some(value).into(),
    Option<Duration>: value => Self::Int(value.map(milliseconds)),
    &'a str: value => Self::Text(Some(value.into())),
    String: value => Self::Text(Some(value.into())),
    Option<&'a str>: value => Self::Text(value.map(Cow::from)),
    Option<String>: value => Self::Text(value.map(Cow::from)),
    &'a [u8]: value => Self::Blob(Some(value)),
    Option<&'a [u8]>: value => Self::Blob(value),
    Token: value => Self::Token(value),
    &'a [i64]: value => Self::Ints(value),
    &'a [String]: value => Self::Texts(value),
    &'a [Token]: value => Self::Tokens(value),
}

/// Capped where adding it to the present cannot overflow.
fn milliseconds(span: Duration) -> i64 {
    i64::try_from(span.as_millis()).unwrap_or(i64::MAX).min(i64::MAX / 2)
}

impl Param<'_> {
    pub(super) fn add_to_postgres(&self, arguments: &mut PgArguments) -> Result<(), BoxDynError> {
        match self {
            Self::Bool(value) => arguments.add(value),
            Self::Int(value) => arguments.add(value),
            Self::Text(value) => arguments.add(value.as_deref()),
            Self::Blob(value) => arguments.add(value),
            Self::Token(token) => arguments.add(token.0),
            Self::Ints(values) => arguments.add(values),
            Self::Texts(values) => arguments.add(values),
            Self::Tokens(tokens) => {
                arguments.add(tokens.iter().map(|token| token.0).collect::<Vec<_>>())
            }
        }
    }

    pub(super) fn add_to_sqlite(&self, arguments: &mut SqliteArguments) -> Result<(), BoxDynError> {
        match self {
            Self::Bool(value) => arguments.add(value),
            Self::Int(value) => arguments.add(value),
            Self::Text(value) => arguments.add(value.as_deref()),
            Self::Blob(value) => arguments.add(value),
            Self::Token(token) => arguments.add(token.to_string()),
            Self::Ints(values) => arguments.add(serde_json::to_string(values)?),
            Self::Texts(values) => arguments.add(serde_json::to_string(values)?),
            Self::Tokens(tokens) => {
                let texts: Vec<_> = tokens.iter().map(Token::to_string).collect();
                arguments.add(serde_json::to_string(&texts)?)
            }
        }
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::Blob(Some(blob)) => blob.len(),
            Self::Text(Some(text)) => text.len(),
            _ => 0,
        }
    }
}

/// `($1, $2), ($3, $4)` and so on, starting at `first`.
pub(crate) fn placeholders(first: usize, rows: usize, columns: usize) -> String {
    let row = |row| {
        let start = first + row * columns;
        let names: Vec<_> = (start..start + columns).map(|index| format!("${index}")).collect();
        format!("({})", names.join(", "))
    };
    (0..rows).map(row).collect::<Vec<_>>().join(", ")
}

pub(crate) enum Row {
    Postgres(PgRow),
    Sqlite(SqliteRow),
}

impl Row {
    pub fn get<'r, T>(&'r self, column: &str) -> Result<T, Error>
    where
        T: Decode<'r, Postgres> + Type<Postgres> + Decode<'r, Sqlite> + Type<Sqlite>,
    {
        Ok(match self {
            Self::Postgres(row) => row.try_get(column)?,
            Self::Sqlite(row) => row.try_get(column)?,
        })
    }

    pub fn number<T: TryFrom<i64>>(&self, column: &str) -> Result<T, Error> {
        self.maybe_number(column)?.ok_or_else(|| Error::corrupt(column))
    }

    pub fn maybe_number<T: TryFrom<i64>>(&self, column: &str) -> Result<Option<T>, Error> {
        let number: Option<i64> = self.get(column)?;
        number.map(T::try_from).transpose().map_err(|_| Error::corrupt(column))
    }

    /// Zero where the database's clock was set back meanwhile.
    pub fn elapsed(&self, column: &str) -> Result<Duration, Error> {
        Ok(Duration::from_millis(self.get::<i64>(column)?.try_into().unwrap_or(0)))
    }

    pub fn token(&self) -> Result<Token, Error> {
        match self {
            Self::Postgres(row) => Ok(Token(row.try_get::<Uuid, _>("token")?)),
            Self::Sqlite(_) => {
                self.get::<&str>("token")?.parse().map_err(|_| Error::corrupt("token"))
            }
        }
    }

    pub fn bytes(&self, column: &str) -> Result<Option<Bytes>, Error> {
        Ok(self.get::<Option<Vec<u8>>>(column)?.map(Bytes::from))
    }

    /// Text that is kept as bytes, because PostgreSQL's text cannot hold a NUL.
    pub fn text_from_bytes(&self, column: &str) -> Result<Option<String>, Error> {
        let bytes: Option<&[u8]> = self.get(column)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
    }

    pub fn instant(&self, column: &str) -> Result<Option<OffsetDateTime>, Error> {
        let milliseconds: Option<i64> = self.get(column)?;
        milliseconds
            .map(|value| OffsetDateTime::from_unix_timestamp_nanos(i128::from(value) * 1_000_000))
            .transpose()
            .map_err(|_| Error::corrupt(column))
    }
}
