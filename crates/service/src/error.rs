//! The reasons for which the service refuses or fails a request.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("authentication failed: send a valid API key in the {header} header")]
    Unauthenticated { header: String },
    /// The caller's address is barred, or the caller lacks the authorization key.
    #[error("{0}")]
    Forbidden(String),
    /// The request asks for something that the policy does not allow.
    #[error("{0}")]
    Violation(String),
    #[error("{cause}")]
    OverQuota { cause: String, retry_after: Duration },
    #[error("{0}")]
    Maintenance(String),
    /// The trouble should pass soon.
    #[error("{0}")]
    Unavailable(Cow<'static, str>),
    #[error("this Idempotency-Key has been used for another request")]
    KeyReused,
    #[error("the submission has been deleted")]
    Deleted,
    #[error("the submission cannot be deleted before it is finished")]
    Unfinished { is_running: bool },
    #[error("internal error; the server's log says more")]
    Internal,
}

impl Error {
    pub fn unavailable(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::Unavailable(cause.into())
    }

    /// Logs a defect of Gavel's own, whose details the caller is not told.
    pub fn internal(error: impl Display) -> Self {
        tracing::error!(%error, "a request failed");
        Self::Internal
    }
}

impl From<gavel_store::Error> for Error {
    fn from(error: gavel_store::Error) -> Self {
        if !error.is_unavailable() {
            return Self::internal(error);
        }
        tracing::warn!(%error, "the database is unavailable");
        Self::unavailable("the database is unavailable")
    }
}

/// Finishes `work` even if this future is dropped, as a handler is when its connection breaks.
///
/// The work starts at once. An `async fn` would keep room for all of it while it waits.
pub fn run_detached<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let task = tokio::spawn(work);
    async { task.await.map_err(Error::internal) }
}
