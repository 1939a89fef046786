/// Why Redis, or a live run's line, cannot be used. No message holds a password.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("Redis is unavailable: {0}")]
    Unavailable(String),
    /// The URL, the password or the rights of the user are wrong.
    #[error("cannot use Redis: {0}")]
    Refused(String),
    #[error("the other end of the live run is gone")]
    LineClosed,
}
