use std::io;
use std::path::Path;

/// Why a toolchain was not installed or removed. Each message says what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("{0}")]
    NoSuchVersion(String),
    /// A later try may succeed.
    #[error("{0}")]
    Network(String),
    #[error("{0}")]
    Failed(String),
    #[error("stopped before it was done")]
    Stopped,
}

pub(crate) type Result<T> = std::result::Result<T, InstallError>;

/// For `map_err`: "cannot `verb` `path`: cause".
pub(crate) fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> InstallError {
    move |cause| InstallError::Failed(format!("cannot {verb} {}: {cause}", path.display()))
}
