use std::fmt::Display;
use std::io;

use gavel_core::Kilobytes;

/// Why a package was refused. Each message continues the words "the package".
#[derive(Debug, thiserror::Error)]
pub enum PackageError {
    #[error("is neither a folder nor a readable zip file ({0})")]
    Broken(String),
    #[error("has more than {most} {what}")]
    TooMany { most: usize, what: &'static str },
    #[error("unpacks to more than {0} KB")]
    TooLarge(Kilobytes),
    #[error(
        "has no tests: no .in file with an .ans file beside it; if a generator makes them, run it \
         first"
    )]
    NoTests,
    #[error("has no tests to score in data/secret; if a generator makes them, run it first")]
    NoSecretTests,
    #[error("has {path:?}, which {reason}")]
    Invalid { path: String, reason: String },
    #[error("uses {0}, which Gavel does not support")]
    Unsupported(String),
    #[error(
        "is a Polygon package without its generated tests, such as {0:?}; download the full \
         package for Linux, or run its doall script first"
    )]
    NotGenerated(String),
    #[error(
        "is in {format}'s format ({file}), which Gavel does not read; convert it to an ICPC package, \
         or send its tests as a problem in JSON"
    )]
    OtherFormat { format: &'static str, file: &'static str },
    #[error("cannot be read or stored: {0}")]
    Io(#[from] io::Error),
}

pub(crate) type Result<T> = std::result::Result<T, PackageError>;

impl PackageError {
    /// Whether this host's disk is at fault, and not the package.
    pub fn is_io(&self) -> bool {
        matches!(self, Self::Io(_))
    }

    pub(crate) fn invalid(path: &str, reason: impl Display) -> Self {
        Self::Invalid { path: path.to_owned(), reason: reason.to_string() }
    }
}

pub(crate) fn unsupported<T>(feature: impl Display) -> Result<T> {
    Err(PackageError::Unsupported(feature.to_string()))
}
