//! Files that a submission brings along.

use std::fmt;

use bytes::Bytes;

/// A file or folder to put in a program's working folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub path: FilePath,
    pub kind: FileKind,
    /// A folder's content is empty.
    pub content: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Regular,
    Executable,
    Folder,
}

/// A path that stays beneath the working folder: plain names joined by `/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FilePath(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPath {
    #[error("is empty")]
    Empty,
    #[error("leaves the working folder")]
    Outside,
    #[error("has a NUL character")]
    Nul,
    #[error("is more than {} levels deep", FilePath::MAX_DEPTH)]
    TooDeep,
    #[error(
        "is longer than {} bytes, or has a name longer than {}",
        FilePath::MAX_LENGTH,
        FilePath::MAX_NAME_LENGTH
    )]
    TooLong,
}

impl FilePath {
    pub const MAX_DEPTH: usize = 32;
    pub const MAX_LENGTH: usize = 1024;
    pub const MAX_NAME_LENGTH: usize = 255;

    /// Reads a relative path written on any system: `\` separates names too.
    pub fn new(path: &str) -> Result<Self, InvalidPath> {
        if path.len() > Self::MAX_LENGTH {
            return Err(InvalidPath::TooLong);
        }
        let names: Vec<_> =
            path.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")).collect();
        let is_absolute =
            matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
        if names.is_empty() {
            Err(InvalidPath::Empty)
        } else if is_absolute || names.contains(&"..") {
            Err(InvalidPath::Outside)
        } else if path.contains('\0') {
            Err(InvalidPath::Nul)
        } else if names.len() > Self::MAX_DEPTH {
            Err(InvalidPath::TooDeep)
        } else if names.iter().any(|name| name.len() > Self::MAX_NAME_LENGTH) {
            Err(InvalidPath::TooLong)
        } else {
            Ok(Self(names.join("/")))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split('/')
    }

    /// The folders that hold this path, outermost first.
    pub fn parents(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').map(|(end, _)| Self(self.0[..end].to_owned()))
    }

    /// Whether there cannot be a file at both paths.
    pub fn collides_with(&self, other: &Self) -> bool {
        self == other || self.beneath(other).is_some() || other.beneath(self).is_some()
    }

    /// This path as seen from inside `folder`, if it lies beneath it.
    pub fn beneath(&self, folder: &Self) -> Option<Self> {
        let rest = self.0.strip_prefix(&folder.0)?.strip_prefix('/')?;
        Some(Self(rest.to_owned()))
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_written_one_way() {
        for path in ["a/b.c", r"a\b.c", "./a//b.c", "a/./b.c/"] {
            assert_eq!(FilePath::new(path).unwrap().as_str(), "a/b.c");
        }
    }

    #[test]
    fn paths_that_could_leave_the_folder_are_refused() {
        for path in ["..", "a/../b", r"a\..\..\b", "/etc/passwd", r"\a", r"C:\a", "c:/a"] {
            assert_eq!(FilePath::new(path), Err(InvalidPath::Outside), "{path}");
        }
        assert_eq!(FilePath::new("./"), Err(InvalidPath::Empty));
        assert_eq!(FilePath::new("a\0b"), Err(InvalidPath::Nul));
    }

    #[test]
    fn depth_and_length_are_limited() {
        assert!(FilePath::new(&"a/".repeat(32)).is_ok());
        assert_eq!(FilePath::new(&"a/".repeat(33)), Err(InvalidPath::TooDeep));
        assert!(FilePath::new(&"a".repeat(255)).is_ok());
        assert_eq!(FilePath::new(&"a".repeat(256)), Err(InvalidPath::TooLong));
        assert_eq!(FilePath::new(&vec!["a".repeat(255); 5].join("/")), Err(InvalidPath::TooLong));
    }
}
