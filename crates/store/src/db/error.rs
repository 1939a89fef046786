/// The reason that a store method failed. No message holds a password or a submission's text.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The database is down, overloaded or out of space. Trying again later may work.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// Trying again will not help.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub fn is_unavailable(&self) -> bool {
        matches!(self, Self::Unavailable(_))
    }

    pub(crate) fn corrupt(what: &str) -> Self {
        Self::Failed(format!("the database holds an invalid {what}"))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match &error {
            sqlx::Error::Io(cause) => Self::Unavailable(cause.to_string()),
            sqlx::Error::Protocol(_) | sqlx::Error::WorkerCrashed => {
                Self::Unavailable(error.to_string())
            }
            sqlx::Error::Database(cause) if is_temporary(cause.as_ref()) => {
                Self::Unavailable(cause.message().to_owned())
            }
            sqlx::Error::Database(cause) => {
                Self::Failed(format!("the database refused: {}", cause.message()))
            }
            // The cause could quote the column's text.
            sqlx::Error::ColumnDecode { index, .. } => Self::corrupt(index.trim_matches('"')),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(_: serde_json::Error) -> Self {
        // The cause would quote the text.
        Self::corrupt("JSON value")
    }
}

fn is_temporary(error: &dyn sqlx::error::DatabaseError) -> bool {
    let code = error.code().unwrap_or_default();
    if error.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some() {
        // The low byte is the primary code. These mean busy, locked, out of memory, read-only,
        // I/O error, disk full, cannot open, and a race on the log's locks.
        return code.parse().is_ok_and(|code: u32| matches!(code & 0xff, 5..=8 | 10 | 13..=15));
    }
    // PgBouncer gives every error the code of a connection error, even when it turns a user away.
    let refusals =
        ["authentication failed", "no such database", "no such user", "unsupported start"];
    if code == "08P01" && refusals.iter().any(|text| error.message().contains(text)) {
        return false;
    }
    // These classes are connection errors, invalid transaction state (as on a read-only standby),
    // rollbacks, lack of resources, lock time-outs, shutdowns and system errors.
    ["08", "25", "40", "53", "55P03", "57", "58"].iter().any(|class| code.starts_with(class))
}
