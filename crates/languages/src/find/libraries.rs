//! The libraries and test frameworks that a toolchain can use.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use gavel_core::Library;
use serde::{Deserialize, Serialize};

use super::{Toolchain, children};
use crate::{Framework, Language, Template, Variables};

/// Packages that were fetched together: all of an ecosystem's libraries, or one framework. Its
/// folder never changes. This is a stored format: a new field needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LibrarySet {
    pub ecosystem: String,
    pub purpose: Purpose,
    /// What was asked for, each as `name` or `name=version`.
    pub wanted: Vec<String>,
    /// The same packages, with the versions that were fetched.
    pub fetched: Vec<Library>,
    /// The list on the disk holds only this path's last part.
    pub folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Every program in the ecosystem's languages sees the set.
    Libraries,
    /// Suites see the set, on toolchains whose versions begin with `series`.
    Framework { name: String, series: String },
}

/// A test framework that one toolchain can use.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FoundFramework {
    pub name: String,
    /// The parts of `{framework}`. A framework that comes with its toolchain has none.
    pub paths: Vec<PathBuf>,
    /// The set that holds it, if Gavel fetched it.
    pub set: Option<LibrarySet>,
}

impl LibrarySet {
    /// The libraries of `language`. A later set hides an earlier one.
    pub fn of<'a>(all: &'a [Self], language: &Language) -> Option<&'a Self> {
        all.iter().rfind(|set| set.serves(language, &Purpose::Libraries))
    }

    pub(crate) fn serves(&self, language: &Language, purpose: &Purpose) -> bool {
        language.ecosystem().is_some_and(|it| it.name == self.ecosystem) && self.purpose == *purpose
    }

    /// Keeps the folder on the disk for as long as the file is open.
    pub fn hold(&self) -> io::Result<File> {
        let folder = File::open(&self.folder)?;
        folder.try_lock_shared()?;
        // The folder may have been deleted between the opening and the locking.
        self.folder.metadata().map(|_| folder)
    }
}

impl Purpose {
    pub(crate) fn of_framework(framework: &Framework, toolchain: &Toolchain) -> Self {
        let series = framework.series(toolchain.version.as_deref());
        Self::Framework { name: framework.name.clone(), series }
    }
}

impl FoundFramework {
    /// Each of the language's frameworks that `toolchain` can use. This starts no process.
    pub fn all(language: &Language, toolchain: &Toolchain, sets: &[LibrarySet]) -> Vec<Self> {
        language.frameworks().filter_map(|it| Self::find(it, language, toolchain, sets)).collect()
    }

    /// A fetched copy comes first, since there is one only where the host's would not do.
    pub(crate) fn find(
        framework: &Framework,
        language: &Language,
        toolchain: &Toolchain,
        sets: &[LibrarySet],
    ) -> Option<Self> {
        let purpose = Purpose::of_framework(framework, toolchain);
        if let Some(set) = sets.iter().rfind(|set| set.serves(language, &purpose)) {
            return Some(Self::in_set(framework, set));
        }
        let paths = match framework.is_installable() {
            true => framework.host.iter().find_map(|it| on_host(framework, it, toolchain))?,
            false => Vec::new(),
        };
        Some(Self { name: framework.name.clone(), paths, set: None })
    }

    pub(crate) fn in_set(framework: &Framework, set: &LibrarySet) -> Self {
        let mut paths = match framework.fetched.strip_suffix("/*") {
            Some(folder) => children(&set.folder.join(folder)),
            None => vec![set.folder.join(&framework.fetched).components().collect()],
        };
        paths.sort();
        Self { name: framework.name.clone(), paths, set: Some(set.clone()) }
    }

    /// The value of `{framework}`.
    pub fn search_path(&self) -> String {
        Vec::from_iter(self.paths.iter().map(|path| path.to_string_lossy())).join(":")
    }
}

/// The paths of one `place`, if the host has the framework there and runs are shown it anyway.
fn on_host(
    framework: &Framework,
    place: &[Template],
    toolchain: &Toolchain,
) -> Option<Vec<PathBuf>> {
    let mut variables = Variables::default();
    variables.set("prefix", toolchain.home().to_string_lossy());
    variables.set("series", framework.series(toolchain.version.as_deref()));
    let is_shown = |path: &Path| {
        path.starts_with("/usr") || toolchain.folders.iter().any(|it| path.starts_with(it))
    };
    let is_marked = |path: &Path| {
        let mut marks = framework.marks.iter();
        marks.all(|(file, mark)| fs::read(path.join(file)).is_ok_and(|text| mark.is_in(&text)))
    };
    // Debian's links lead to names with versions, so an upgrade changes the paths, and with them
    // the keys of whatever was built on the old ones.
    let found = |template| {
        let path = Path::new(&variables.text(template)).canonicalize().ok()?;
        (is_shown(&path) && is_marked(&path)).then_some(path)
    };
    place.iter().map(found).collect()
}
