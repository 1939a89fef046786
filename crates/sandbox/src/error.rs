use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// Why there is no [`Report`](crate::Report). None of these is the program's fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// This host cannot give the isolation that was asked for.
    #[error("{cause}. {remedy}")]
    Unusable { cause: String, remedy: String },
    /// A step failed. Trying again may work.
    #[error("{0}")]
    Fault(String),
    #[error("the run was cancelled")]
    Cancelled,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn fault(message: impl Display) -> Self {
        Self::Fault(message.to_string())
    }

    /// Turns a fault into a refusal with advice. A refusal keeps its own, closer advice.
    pub(crate) fn with_remedy(self, remedy: impl Display) -> Self {
        match self {
            Self::Fault(cause) => Self::Unusable { cause, remedy: remedy.to_string() },
            other => other,
        }
    }
}

/// Names the step that failed: a bare `EINVAL` from the kernel says nothing.
pub(crate) trait Step<T> {
    fn step(self, step: impl Display) -> Result<T>;
}

impl<T, E: Display> Step<T> for std::result::Result<T, E> {
    fn step(self, step: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Fault(format!("cannot {step}: {cause}")))
    }
}
