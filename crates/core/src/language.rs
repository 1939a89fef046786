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
    /// The version that the id runs, such as `3.11.2`. Plain text and executables have none.
    pub version: Option<String>,
    /// The versions that stand beside it, which a request must ask for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_versions: Vec<String>,
}

impl InstalledLanguage {
    pub fn new(id: LanguageId, version: Option<&str>) -> Self {
        Self { id, version: version.map(str::to_owned), other_versions: Vec::new() }
    }

    /// Adds those that it lacks.
    pub fn add_versions<'a>(&mut self, versions: impl Iterator<Item = &'a str>) {
        for version in versions {
            if !self.versions().any(|known| known == version) {
                self.other_versions.push(version.to_owned());
            }
        }
    }

    /// The one that the id runs comes first.
    pub fn versions(&self) -> impl Iterator<Item = &str> {
        self.version.iter().chain(&self.other_versions).map(String::as_str)
    }
}

/// A language that a job's worker must have, perhaps in one exact version.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    pub language: LanguageId,
    pub version: Option<String>,
}

impl Need {
    pub fn is_met_by(&self, installed: &[InstalledLanguage]) -> bool {
        let found = installed.iter().find(|it| it.id == self.language);
        found.is_some_and(|found| {
            self.version.as_ref().is_none_or(|needed| found.versions().any(|it| it == needed))
        })
    }
}

impl fmt::Display for Need {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "language {}", self.language)?;
        self.version.iter().try_for_each(|version| write!(formatter, " in version {version}"))
    }
}
