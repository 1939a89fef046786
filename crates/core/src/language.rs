use std::fmt;

use serde::{Deserialize, Serialize};

/// Names a language in the catalogue. Ids below 1000 are Judge0's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LanguageId(pub u32);

impl LanguageId {
    /// No language: a live run needs it as if it were one, and a worker offers it while it has room
    /// for another. So a live run that must wait stays in the queue, and holds up nothing else.
    pub const LIVE: Self = Self(0);
}

impl fmt::Display for LanguageId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A language that a worker can run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstalledLanguage {
    pub id: LanguageId,
    /// The toolchain's own version, such as `3.11.2`. Plain text and executables have none.
    pub version: Option<String>,
}
