use gavel_core::Kilobytes;
use gavel_languages::{CatalogueError, Language};

use crate::SandboxError;

/// Why there is no verdict. None of these is the program's doing.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Catalogue(#[from] CatalogueError),
    /// The message says what is missing, and how to get it.
    #[error("{0}")]
    NotInstalled(String),
    #[error("cannot start {program}: {cause}")]
    CannotStart { program: String, cause: std::io::Error },
    #[error("the toolchain's warm-up failed: {0}")]
    WarmUp(String),
    #[error("the library {0} cannot be used, since this toolchain's libraries do not compile: {1}")]
    Libraries(String, String),
    #[error("the build needs more than the {0} KB that this worker has; raise WORKER_MEMORY")]
    TooLittleMemory(Kilobytes),
    #[error("cannot read test data: {0}")]
    Data(std::io::Error),
    /// A request that an API would have refused. Trying again cannot help.
    #[error("{0}")]
    InvalidRequest(String),
}

impl Fault {
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Sandbox(SandboxError::Cancelled))
    }

    pub(crate) fn not_installed(language: &Language, version: Option<&str>) -> Self {
        let slug = language.slug().map_or_else(|| language.name(None), str::to_owned);
        Self::NotInstalled(match version.filter(|_| language.install().is_some()) {
            Some(version) => format!(
                "{slug}@{version} is not installed on this worker; run \
                 `gavel languages install {slug}@{version}` there"
            ),
            None => format!("{slug} is not installed on this worker; {}", language.install_hint()),
        })
    }

    pub(crate) fn cannot_start(what: &str) -> impl Fn(std::io::Error) -> Self + Copy {
        move |cause| Self::CannotStart { program: what.to_owned(), cause }
    }

    pub(crate) fn invalid(field: &str, reason: impl std::fmt::Display) -> Self {
        Self::InvalidRequest(format!("{field} {reason}"))
    }
}
