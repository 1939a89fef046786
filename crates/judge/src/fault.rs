use gavel_languages::CatalogueError;

use crate::SandboxError;

/// Why there is no verdict. None of these is the program's doing.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Catalogue(#[from] CatalogueError),
    #[error("{0} is not installed on this worker")]
    NotInstalled(String),
    #[error("cannot start {program}: {cause}")]
    CannotStart { program: String, cause: std::io::Error },
    #[error("the toolchain's warm-up failed: {0}")]
    WarmUp(String),
    #[error("cannot read test data: {0}")]
    Data(std::io::Error),
    /// A request that a front door would have refused. Trying again cannot help.
    #[error("{0}")]
    InvalidRequest(String),
}

impl Fault {
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Sandbox(SandboxError::Cancelled))
    }

    pub(crate) fn invalid(field: &str, reason: impl std::fmt::Display) -> Self {
        Self::InvalidRequest(format!("{field} {reason}"))
    }
}
