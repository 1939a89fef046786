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
    /// The libraries that the id's toolchain has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<Library>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frameworks: Vec<FrameworkOffer>,
}

/// A package that the operator added to a language.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Library {
    pub name: String,
    pub version: Option<String>,
}

impl fmt::Display for Library {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.version.iter().try_for_each(|version| write!(formatter, "={version}"))
    }
}

/// A test framework that one of a language's toolchains can use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameworkOffer {
    pub name: String,
    /// The toolchain's version as a request names it. With none, it is the one that the id runs.
    pub toolchain: Option<String>,
}

impl FrameworkOffer {
    pub fn new(name: &str, toolchain: Option<&str>) -> Self {
        Self { name: name.to_owned(), toolchain: toolchain.map(str::to_owned) }
    }
}

impl InstalledLanguage {
    pub fn new(id: LanguageId, version: Option<&str>) -> Self {
        let (other_versions, libraries, frameworks) = Default::default();
        Self { id, version: version.map(str::to_owned), other_versions, libraries, frameworks }
    }

    /// Takes in what another worker has of the same language.
    pub fn merge(&mut self, other: &Self) {
        self.add_versions(other.versions());
        for offer in &other.frameworks {
            if !self.frameworks.contains(offer) {
                self.frameworks.push(offer.clone());
            }
        }
    }

    /// The frameworks of the toolchain in this version, or of the one that the id runs.
    pub fn frameworks_of(&self, version: Option<&str>) -> impl Iterator<Item = &str> {
        let offers = self.frameworks.iter().filter(move |it| it.toolchain.as_deref() == version);
        offers.map(|offer| offer.name.as_str())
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
