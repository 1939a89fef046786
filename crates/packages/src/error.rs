use gavel_core::{FilePath, InvalidPath, Kilobytes};

use crate::MAX_ENTRIES;

/// Why an archive was refused. Each message continues the name of the field that held it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArchiveError {
    #[error("is not a readable zip file ({0})")]
    Broken(String),
    #[error("has more than {MAX_ENTRIES} files and folders")]
    TooManyEntries,
    #[error("unpacks to more than {0} KB in total (MAX_EXTRACT_SIZE)")]
    TooLarge(Kilobytes),
    #[error("has a path that {reason}: {path:?}")]
    Path { path: String, reason: InvalidPath },
    #[error("has a link or special file, {:?}; only files and folders are allowed", .0.as_str())]
    Special(FilePath),
    #[error("has {:?}, which cannot be unpacked ({cause})", path.as_str())]
    Unreadable { path: FilePath, cause: String },
    #[error("has two entries with the same path")]
    Duplicate,
    #[error("has {:?} both as a file and as a folder", .0.as_str())]
    FileAndFolder(FilePath),
    #[error("has no script named \"run\" or \"run.sh\" at its top level")]
    NoRunScript,
}
