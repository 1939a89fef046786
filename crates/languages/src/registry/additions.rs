//! What a toolchain has besides itself: libraries and test frameworks.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io;
use std::sync::Arc;

use gavel_core::{LanguageId, Library};

use super::record::Record;
use super::{Installs, Registry, Tracker};
use crate::{FoundFramework, Language, LibrarySet, Toolchain};

#[derive(Clone, Debug, Default)]
pub(super) struct Additions {
    /// The extra packages of its prefix, and its language's libraries.
    pub libraries: Vec<Library>,
    pub frameworks: Vec<FoundFramework>,
}

/// Something that stays on the disk for as long as this value or a clone of it lives.
#[derive(Clone, Debug)]
pub struct Held<T> {
    pub value: T,
    _lock: Option<Arc<File>>,
}

/// How a toolchain's libraries, or one of its frameworks, did in the sandbox.
#[derive(Debug)]
pub enum AdditionReport {
    Libraries(LibrarySet, Result<(), String>),
    Framework(FoundFramework, Result<(), String>),
    MissingFramework(String),
}

impl<T: Hash> Hash for Held<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl Held<LibrarySet> {
    pub fn libraries(set: LibrarySet) -> io::Result<Self> {
        Ok(Self { _lock: Some(Arc::new(set.hold()?)), value: set })
    }
}

impl Held<FoundFramework> {
    pub fn framework(found: FoundFramework) -> io::Result<Self> {
        let lock = found.set.as_ref().map(LibrarySet::hold).transpose()?;
        Ok(Self { _lock: lock.map(Arc::new), value: found })
    }
}

impl Additions {
    pub(super) fn of(record: &Record, language: &Language, sets: &[LibrarySet]) -> Self {
        let extras = record.installation.iter().flat_map(|it| it.libraries());
        let fetched = LibrarySet::of(sets, language).into_iter().flat_map(|it| it.fetched.clone());
        let toolchain = record.availability.toolchain();
        let frameworks = toolchain.map(|it| FoundFramework::all(language, it, sets));
        Self {
            libraries: extras.chain(fetched).collect(),
            frameworks: frameworks.unwrap_or_default(),
        }
    }
}

impl Registry {
    /// The libraries that the language's programs see.
    pub fn libraries(&self, language: &Language) -> Option<Held<LibrarySet>> {
        self.tracker.hold(|| {
            let set = LibrarySet::of(&self.tracker.state.read().library_sets, language).cloned();
            set.map(Held::libraries)
        })
    }

    /// The framework of this name, if one of the language's toolchains can use it.
    pub fn framework(
        &self,
        id: LanguageId,
        toolchain: &Toolchain,
        name: &str,
    ) -> Option<Held<FoundFramework>> {
        self.tracker.hold(|| {
            let state = self.tracker.state.read();
            let record =
                state.of(id).iter().find(|it| it.prefix() == toolchain.prefix.as_deref())?;
            let found = record.additions.frameworks.iter().find(|it| it.name == name).cloned();
            drop(state);
            found.map(Held::framework)
        })
    }
}

impl Tracker {
    /// An install may have replaced a set since the last survey, which then finds the new one.
    fn hold<T>(&self, attempt: impl Fn() -> Option<io::Result<T>>) -> Option<T> {
        attempt()?.ok().or_else(|| {
            self.survey(|_| false);
            attempt()?.ok()
        })
    }
}

impl Installs {
    /// Tries the toolchain's libraries and frameworks, apart from those that come with it.
    pub fn try_additions(&self, language: &Language, toolchain: &Toolchain) -> Vec<AdditionReport> {
        let (sets, runner) = (self.0.state.read().library_sets.clone(), &self.0.runner);
        let libraries = LibrarySet::of(&sets, language).map(|set| {
            AdditionReport::Libraries(set.clone(), runner.prove_libraries(language, toolchain, set))
        });
        let frameworks = language.frameworks().filter(|it| it.is_installable()).map(|framework| {
            match FoundFramework::find(framework, language, toolchain, &sets) {
                Some(found) => {
                    let proof = runner.prove_framework(language, toolchain, &found);
                    AdditionReport::Framework(found, proof)
                }
                None => AdditionReport::MissingFramework(framework.name.clone()),
            }
        });
        libraries.into_iter().chain(frameworks).collect()
    }
}
