//! Installs and removes libraries and frameworks. A change makes a new set, which takes the old
//! one's place when the list is saved.

use super::fetch::Fetcher;
use super::installer::failed;
use super::spec::package_name;
use super::sweep::{Index, sweep};
use super::{FrameworkSpec, Installer, Spec};
use crate::definition::apt_command;
use crate::error::{InstallError, Result, cannot};
use crate::find::{FoundFramework, LibrarySet, Purpose};
use crate::{Framework, Language, Toolchain};

/// A framework as one toolchain has it after an install.
#[derive(Debug)]
pub struct InstalledFramework {
    pub toolchain: Toolchain,
    pub found: FoundFramework,
    pub is_new: bool,
}

impl Installer<'_> {
    /// Adds `names` to the language's libraries, and returns them all and whether that was a change.
    pub(super) fn add_libraries(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        names: &[String],
    ) -> Result<(LibrarySet, bool)> {
        let sets = self.finder.library_sets()?;
        let old = LibrarySet::of(&sets, language);
        let mut wanted = old.map(|set| set.wanted.clone()).unwrap_or_default();
        if let Some(old) = old.filter(|_| names.iter().all(|name| wanted.contains(name))) {
            return Ok((old.clone(), false));
        }
        for name in names {
            wanted.retain(|old| package_name(old) != package_name(name));
            wanted.push(name.clone());
        }
        Ok((self.replace_libraries(language, toolchain, wanted)?, true))
    }

    /// Takes the spec's libraries out. The others are fetched again, without what only these needed.
    pub fn remove_libraries(&self, spec: &Spec) -> Result<()> {
        let (language, mut sets) = (&spec.language, self.store.library_sets()?);
        let mut wanted = LibrarySet::of(&sets, language).map_or(Vec::new(), |it| it.wanted.clone());
        for name in spec.libraries().iter().map(|it| package_name(it)) {
            let place = wanted.iter().position(|it| package_name(it) == name);
            wanted.remove(place.ok_or_else(|| failed(format!("{name} is not installed")))?);
        }
        if wanted.is_empty() {
            sets.retain(|set| !set.serves(language, &Purpose::Libraries));
            return self.store.save_library_sets(&sets);
        }
        let toolchain = self.verifier.working(language).into_iter().next().ok_or_else(|| {
            failed(format!("{} has no toolchain to fetch the others with", spec.slug()))
        })?;
        self.replace_libraries(language, &toolchain, wanted).map(drop)
    }

    /// Gives each of the language's toolchains the framework, after installing one if it has none.
    pub fn install_framework(&self, spec: &FrameworkSpec) -> Result<Vec<InstalledFramework>> {
        let FrameworkSpec { language, name } = spec;
        let framework = language.framework(name).ok_or_else(|| failed("it is not a framework"))?;
        sweep(self.store, Index::Keep)?;
        let mut toolchains = self.verifier.working(language);
        if toolchains.is_empty() {
            toolchains.push(self.install(&Spec::new(language), false)?.toolchain);
        }
        // One toolchain that it does not suit must not keep it from the others.
        let results = toolchains.into_iter().map(|it| self.provide(language, framework, it));
        Vec::from_iter(results).into_iter().collect()
    }

    /// Returns whether there was a fetched copy of it.
    pub fn remove_framework(&self, framework: &str) -> Result<bool> {
        let mut sets = self.store.library_sets()?;
        let is_meant = |set: &mut LibrarySet| match &set.purpose {
            Purpose::Framework { name, .. } => name == framework,
            Purpose::Libraries => false,
        };
        let was_there = sets.extract_if(.., is_meant).count() > 0;
        self.store.save_library_sets(&sets).map(|()| was_there)
    }

    fn provide(
        &self,
        language: &Language,
        framework: &Framework,
        toolchain: Toolchain,
    ) -> Result<InstalledFramework> {
        let prove = |found: &_| self.verifier.prove_framework(language, &toolchain, found);
        let sets = self.finder.library_sets()?;
        let found = FoundFramework::find(framework, language, &toolchain, &sets);
        if let Some(found) = found.filter(|found| prove(found).is_ok()) {
            return Ok(InstalledFramework { toolchain, found, is_new: false });
        }
        let purpose = Purpose::of_framework(framework, &toolchain);
        let fetched = self.fetch(language, &toolchain, purpose, framework.packages.clone());
        let set = fetched.map_err(|error| match (error, apt_command(&framework.debian)) {
            (InstallError::Network(cause), Some(command)) => {
                InstallError::Network(format!("{cause}. Or take Debian's version: `{command}`"))
            }
            (error, _) => error,
        })?;
        let found = FoundFramework::in_set(framework, &set);
        self.observer.step("trying it");
        self.keep(&set, language, &toolchain, prove(&found))?;
        Ok(InstalledFramework { toolchain, found, is_new: true })
    }

    fn replace_libraries(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        wanted: Vec<String>,
    ) -> Result<LibrarySet> {
        if wanted.len() > Spec::MAX_EXTRAS {
            return Err(failed(format!("a language takes at most {} libraries", Spec::MAX_EXTRAS)));
        }
        let set = self.fetch(language, toolchain, Purpose::Libraries, wanted)?;
        self.observer.step("trying them");
        let proof = self.verifier.prove_libraries(language, toolchain, &set);
        self.keep(&set, language, toolchain, proof).map(|()| set)
    }

    fn fetch(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        purpose: Purpose,
        wanted: Vec<String>,
    ) -> Result<LibrarySet> {
        let ecosystem = language.ecosystem().ok_or_else(|| failed("it takes no libraries"))?;
        let Self { store, finder, observer, ref lock, .. } = *self;
        Fetcher { store, finder, lock, observer, ecosystem, toolchain }.fetch(purpose, wanted)
    }

    /// Lists `set` in place of any with its purpose, if it has passed its trial.
    fn keep(
        &self,
        set: &LibrarySet,
        language: &Language,
        toolchain: &Toolchain,
        proof: std::result::Result<(), String>,
    ) -> Result<()> {
        if self.observer.is_stopped() {
            return Err(InstallError::Stopped);
        }
        proof.map_err(|cause| {
            let name = language.name(toolchain.version.as_deref());
            failed(format!(
                "what was fetched does not work with {name}, so it was not kept: {cause}"
            ))
        })?;
        // No power cut may leave the list naming files that never reached the disk.
        rustix::fs::syncfs(&self.lock).map_err(|it| cannot("write", &set.folder)(it.into()))?;
        let mut sets = self.store.library_sets()?;
        sets.retain(|old| !old.serves(language, &set.purpose));
        sets.push(set.clone());
        self.store.save_library_sets(&sets)
    }
}
