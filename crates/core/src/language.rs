use std::fmt;

use serde::{Deserialize, Serialize};

/// Names a language in the catalogue. Ids below 1000 are Judge0's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LanguageId(pub u32);

impl fmt::Display for LanguageId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A language that a worker can run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstalledLanguage {
    pub id: LanguageId,
    /// The version that the id runs, such as `3.11.2`. Plain text and executables have none.
    pub version: Option<String>,
    /// The other installed versions, which a request must ask for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_versions: Vec<String>,
}

impl InstalledLanguage {
    pub fn new(id: LanguageId, version: Option<&str>) -> Self {
        Self { id, version: version.map(str::to_owned), other_versions: Vec::new() }
    }

    /// Adds the versions that it does not have yet.
    pub fn add_versions<'a>(&mut self, versions: impl Iterator<Item = &'a str>) {
        for version in versions {
            if !self.versions().any(|known| known == version) {
                self.other_versions.push(version.to_owned());
            }
        }
    }

    /// All of its versions, beginning with the one that the id runs.
    pub fn versions(&self) -> impl Iterator<Item = &str> {
        self.version.iter().chain(&self.other_versions).map(String::as_str)
    }
}
