//! Test data: bytes that travel with a request, or a name for bytes that are kept elsewhere.

use std::fmt;
use std::str::FromStr;

use bytes::Bytes;

use crate::FilePath;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    Inline(Bytes),
    Stored(Blob),
}

impl Data {
    pub fn size(&self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Stored(blob) => blob.size,
        }
    }

    pub fn blob(&self) -> Option<Blob> {
        match self {
            Self::Inline(_) => None,
            Self::Stored(blob) => Some(*blob),
        }
    }
}

impl Default for Data {
    fn default() -> Self {
        Self::Inline(Bytes::new())
    }
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::Inline(Bytes::copy_from_slice(text.as_bytes()))
    }
}

/// Names stored bytes by their content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Blob {
    pub digest: Digest,
    /// The size in bytes.
    pub size: u64,
}

/// A SHA-256 digest, written as 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("is not 64 hexadecimal digits")]
pub struct InvalidDigest;

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

impl FromStr for Digest {
    type Err = InvalidDigest;

    fn from_str(text: &str) -> Result<Self, InvalidDigest> {
        let digit = |digit: u8| char::from(digit).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(*pair.first()?)? << 4 | digit(*pair.get(1)?)?) as u8);
        let bytes: Option<Vec<u8>> = text.as_bytes().chunks(2).map(byte).collect();
        bytes.and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or(InvalidDigest)
    }
}

/// A file to put in a program's working folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    pub path: FilePath,
    pub content: Data,
    pub executable: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_read_from_its_text_and_from_nothing_else() {
        let digest = Digest(std::array::from_fn(|index| index as u8 * 8));
        assert_eq!(digest.to_string().parse(), Ok(digest));
        for text in ["", "0", &"0".repeat(63), &"+1".repeat(32), &"é".repeat(32)] {
            assert_eq!(text.parse::<Digest>(), Err(InvalidDigest));
        }
    }
}
