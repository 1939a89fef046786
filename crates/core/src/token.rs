use std::fmt;
use std::str::FromStr;

use uuid::Uuid;

/// Names a submission. Whoever holds it may read that submission, so it is unguessable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token(pub Uuid);

impl Token {
    pub fn random() -> Self {
        Self(Uuid::new_v4())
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
