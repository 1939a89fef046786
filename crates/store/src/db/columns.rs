//! The kinds of column that sqlx does not map by itself.

use std::time::Duration;

use gavel_core::Token;
use serde::de::DeserializeOwned;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgTypeInfo, PgValueRef};
use sqlx::sqlite::{SqliteTypeInfo, SqliteValueRef};
use sqlx::{Database, Decode, Postgres, Sqlite, Type};
use time::OffsetDateTime;
use uuid::Uuid;

use super::error::Error;

/// Converts a number to the type of every integer column, saturating if it is too large.
pub fn int(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Converts the value of a nullable integer column to a narrower type.
pub fn narrow<T: TryFrom<i64>>(number: Option<i64>) -> Result<Option<T>, Error> {
    number.map(T::try_from).transpose().map_err(|_| Error::corrupt("number"))
}

/// Converts a duration to milliseconds, capped so that adding it to an instant cannot overflow.
pub fn millis(duration: Duration) -> i64 {
    int(duration.as_millis()).min(i64::MAX / 2)
}

/// Instants are stored as milliseconds since the Unix epoch.
pub fn timestamp(millis: i64) -> Result<OffsetDateTime, Error> {
    OffsetDateTime::from_unix_timestamp_nanos(i128::from(millis) * 1_000_000)
        .map_err(|_| Error::corrupt("instant"))
}

/// The first stored instant that is not before `moment`.
pub fn instant(moment: OffsetDateTime) -> i64 {
    int(-(-moment.unix_timestamp_nanos()).div_euclid(1_000_000))
}

/// The difference of two instants. A negative one becomes a duration of zero.
#[derive(Type)]
#[sqlx(transparent)]
pub struct Millis(i64);

impl From<Millis> for Duration {
    fn from(Millis(millis): Millis) -> Self {
        Self::from_millis(millis.try_into().unwrap_or(0))
    }
}

/// JSON in a text column. Null stands for the default value.
pub struct Json<T>(pub T);

impl<T, DB: Database> Type<DB> for Json<T>
where
    str: Type<DB>,
{
    fn type_info() -> DB::TypeInfo {
        <str as Type<DB>>::type_info()
    }
}

impl<'r, T: DeserializeOwned + Default, DB: Database> Decode<'r, DB> for Json<T>
where
    &'r str: Decode<'r, DB>,
{
    fn decode(value: DB::ValueRef<'r>) -> Result<Self, BoxDynError> {
        let text = <Option<&str> as Decode<DB>>::decode(value)?;
        Ok(Self(text.map(serde_json::from_str).transpose()?.unwrap_or_default()))
    }
}

/// A token is a `uuid` in PostgreSQL, and text in SQLite.
#[derive(Clone, Copy, Debug)]
pub struct StoredToken(pub Token);

impl From<StoredToken> for Token {
    fn from(StoredToken(token): StoredToken) -> Self {
        token
    }
}

impl Type<Postgres> for StoredToken {
    fn type_info() -> PgTypeInfo {
        <Uuid as Type<Postgres>>::type_info()
    }
}

impl Decode<'_, Postgres> for StoredToken {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self(Token(Decode::<Postgres>::decode(value)?)))
    }
}

impl Type<Sqlite> for StoredToken {
    fn type_info() -> SqliteTypeInfo {
        <str as Type<Sqlite>>::type_info()
    }
}

impl Decode<'_, Sqlite> for StoredToken {
    fn decode(value: SqliteValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self(<&str as Decode<Sqlite>>::decode(value)?.parse()?))
    }
}
