use std::fmt;
use std::str::FromStr;

use uuid::{Builder, Uuid, Version};

/// Names a submission. Whoever of its tenant holds it may read that submission, so it is unguessable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token(pub Uuid);

impl Token {
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }

    /// A token for a submission that only the request that sent it waits for, and that nothing
    /// keeps. The UUID's version says so, which tells every process where to look for it.
    pub fn transient() -> Self {
        Self(Builder::from_custom_bytes(Uuid::new_v4().into_bytes()).into_uuid())
    }

    pub fn is_transient(self) -> bool {
        self.0.get_version() == Some(Version::Custom)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.hyphenated().fmt(formatter)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a token is a hyphenated UUID")]
pub struct InvalidToken;

impl FromStr for Token {
    type Err = InvalidToken;

    fn from_str(text: &str) -> Result<Self, InvalidToken> {
        let uuid: uuid::fmt::Hyphenated = text.parse().map_err(|_| InvalidToken)?;
        Ok(Self(uuid.into_uuid()))
    }
}
