//! The steps of installing and removing. Each takes effect in one step, when the list is saved.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::thread;

use super::conda::Creation;
use super::spec::package_name;
use super::sweep::{Index, sweep};
use super::{Conda, Observer, Packages, STOP_CHECK_INTERVAL, Spec, Verifier, debian};
use crate::error::{InstallError, Result, cannot};
use crate::find::package_version;
use crate::{
    Finder, Installation, Language, LibrarySet, Toolchain, ToolchainStore, version_matches,
};

/// An installer holds the store's lock for as long as it lives.
pub struct Installer<'a> {
    pub(super) store: &'a ToolchainStore,
    pub(super) finder: &'a Finder,
    pub(super) verifier: &'a dyn Verifier,
    pub(super) observer: &'a dyn Observer,
    pub(super) lock: File,
}

#[derive(Debug)]
pub struct Installed {
    pub toolchain: Toolchain,
    pub is_new: bool,
    /// Whether the language's ids run it.
    pub is_default: bool,
    /// The language's libraries and whether they are new, if any were asked for.
    pub libraries: Option<(LibrarySet, bool)>,
}

impl<'a> Installer<'a> {
    /// Waits for any other install on the finder's own store.
    pub fn open(
        finder: &'a Finder,
        verifier: &'a dyn Verifier,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let store =
            finder.store().ok_or_else(|| failed("there is no data folder to install in"))?;
        let lock = store.open_lock()?;
        wait_for_lock(&lock, observer, "waiting for another install to end")?;
        Ok(Self { store, finder, verifier, observer, lock })
    }

    /// Clears away what a killed install left, unless another is under way.
    pub fn tidy(store: &ToolchainStore) -> Result<()> {
        match store.exists().then(|| store.open_lock()).transpose()? {
            Some(lock) if lock.try_lock().is_ok() => sweep(store, Index::Delete),
            _ => Ok(()),
        }
    }

    /// Installs a toolchain. It becomes the default only if there was none, or with `as_default`.
    pub fn install(&self, spec: &Spec, as_default: bool) -> Result<Installed> {
        sweep(self.store, Index::Keep)?;
        let language = &spec.language;
        let before = self.verifier.working(language);
        let all = self.finder.installations()?;
        let has_extras = |toolchain: &&Toolchain| {
            let has = installation_of(toolchain, &all).map_or(&[][..], |it| &it.extras);
            spec.extras().iter().all(|extra| has.contains(extra))
        };
        let found = before.iter().filter(|it| has_version(spec, it)).find(has_extras);
        let toolchain = match (found, language.install()) {
            (Some(toolchain), _) => toolchain.clone(),
            (None, Some(sources @ Packages { conda: Some(conda), .. })) => {
                self.add_prefix(spec, sources, conda, &before)?
            }
            (None, Some(sources)) => self.add_from_debian(spec, sources)?,
            (None, None) => return Err(failed(language.install_hint())),
        };
        if as_default {
            self.set_default(language, toolchain.prefix.as_deref())?;
        }
        let is_default = self.verifier.working(language).first() == Some(&toolchain);
        let libraries = match spec.libraries() {
            [] => None,
            names => Some(self.add_libraries(language, &toolchain, names)?),
        };
        Ok(Installed { is_new: !before.contains(&toolchain), is_default, toolchain, libraries })
    }

    /// Returns the removed installation, once the runs that use it have ended.
    pub fn remove(&self, spec: &Spec) -> Result<Option<Installation>> {
        if !spec.extras().is_empty() || !spec.libraries().is_empty() {
            return Err(failed(
                "extra packages go only with their toolchain: remove that, and install it anew",
            ));
        }
        let mut list = self.store.installations()?;
        let is_meant = |it: &mut Installation| {
            it.language == spec.slug() && is_version(spec, it.version.as_deref(), Some(&it.prefix))
        };
        let mut meant: Vec<_> = list.extract_if(.., is_meant).collect();
        if meant.len() > 1 {
            let name = |it: &Installation| {
                format!("{}@{}", it.language, it.version.as_deref().unwrap_or_default())
            };
            let names = Vec::from_iter(meant.iter().map(name)).join(", ");
            return Err(failed(format!("several are installed, so name one: {names}")));
        }
        let Some(removed) = meant.pop() else { return Ok(None) };
        self.store.save(&list)?;
        // The next toolchain becomes the default, so that a later one of the host cannot oust it.
        if let Some(next) = self.verifier.working(&spec.language).first() {
            self.set_default(&spec.language, next.prefix.as_deref())?;
        }
        if let Ok(prefix) = File::open(&removed.prefix) {
            wait_for_lock(&prefix, self.observer, "waiting for the runs that use it to end")?;
        }
        sweep(self.store, Index::Keep).map(|()| Some(removed))
    }

    fn add_from_debian(&self, spec: &Spec, sources: &Packages) -> Result<Toolchain> {
        if spec.version.is_some() {
            return Err(InstallError::NoSuchVersion(format!(
                "only Debian packages it, in one version: run `gavel languages install {}`",
                spec.slug()
            )));
        }
        debian::install(sources, &self.lock, self.observer)?;
        self.observer.step("trying it");
        let working = self.verifier.working(&spec.language).into_iter().next();
        working.ok_or_else(|| {
            failed("apt installed it, but it does not work; `gavel doctor` says why")
        })
    }

    /// Extra packages go into a copy of the prefix, which then takes its place.
    fn add_prefix(
        &self,
        spec: &Spec,
        sources: &Packages,
        conda: &Conda,
        before: &[Toolchain],
    ) -> Result<Toolchain> {
        let mut list = self.store.installations()?;
        let base = before.iter().find(|it| has_version(spec, it));
        let base = base.and_then(|it| installation_of(it, &list));
        let (mut toolchain, mut new) = self.create(spec, sources, conda, base)?;

        let has_same_version =
            |it: &Installation| it.language == new.language && it.version == new.version;
        let replaced = list.iter().position(has_same_version);
        let same = before.iter().find(|it| it.version == toolchain.version);
        if let Some(same) = same.filter(|_| spec.extras().is_empty()) {
            return Ok(same.clone());
        }
        let old = replaced.map(|place| &list[place]);
        if let Some(replaced) = old.filter(|it| Some(*it) != base && !it.extras.is_empty()) {
            (toolchain, new) = self.create(spec, sources, conda, Some(replaced))?;
        }

        self.observer.step("trying it");
        let proof = self.verifier.prove(&spec.language, &toolchain);
        if self.observer.is_stopped() {
            return Err(InstallError::Stopped);
        }
        proof.map_err(|cause| {
            failed(format!("it failed its hello world, so it was not kept: {cause}"))
        })?;
        // No power cut may leave the list naming files that never reached the disk.
        rustix::fs::syncfs(&self.lock).map_err(|it| cannot("write", &new.prefix)(it.into()))?;

        if before.is_empty() {
            let own = list.iter_mut().filter(|it| it.language == new.language);
            own.for_each(|it| it.default = false);
        }
        new.default = before.is_empty() || replaced.is_some_and(|place| list[place].default);
        match replaced {
            Some(place) => list[place] = new,
            None => list.push(new),
        }
        self.store.save(&list).map(|()| toolchain)
    }

    /// Makes a prefix for `spec`, with the exact version and the extra packages of `base`.
    fn create(
        &self,
        spec: &Spec,
        sources: &Packages,
        conda: &Conda,
        base: Option<&Installation>,
    ) -> Result<(Toolchain, Installation)> {
        let mut extras = base.map(|it| it.extras.clone()).unwrap_or_default();
        extras
            .retain(|old| !spec.extras().iter().any(|new| package_name(new) == package_name(old)));
        extras.extend(spec.extras().iter().cloned());

        let main = conda.package.as_str();
        let version = (base.and_then(|it| package_version(&it.prefix, main)))
            .or_else(|| spec.version.clone().or_else(|| conda.version.clone()))
            .filter(|version| version != Spec::LATEST);
        let mut packages = vec![version.map_or(main.to_owned(), |it| format!("{main}={it}"))];
        packages.extend(conda.with.iter().map(|it| it.as_str().to_owned()));
        packages.extend(extras.iter().cloned());

        let prefix = self.store.new_prefix(spec.slug());
        let creation =
            Creation { store: self.store, sources, prefix: &prefix, packages: &packages };
        creation.run(self.finder, &self.lock, self.observer)?;
        let toolchain = self.finder.examine_prefix(&spec.language, &prefix).map_err(|cause| {
            failed(format!(
                "the packages hold no toolchain that works, so they were not kept: {cause}"
            ))
        })?;
        let (language, version) = (spec.slug().to_owned(), toolchain.version.clone());
        Ok((toolchain, Installation { language, version, extras, default: false, prefix }))
    }

    /// Makes `prefix` the language's default, or the host's toolchain if there is no prefix.
    fn set_default(&self, language: &Language, prefix: Option<&Path>) -> Result<()> {
        let mut list = self.store.installations()?;
        let own = list.iter_mut().filter(|it| Some(it.language.as_str()) == language.slug());
        own.for_each(|it| it.default = Some(it.prefix.as_path()) == prefix);
        self.store.save(&list)
    }
}

impl Drop for Installer<'_> {
    fn drop(&mut self) {
        if let Err(error) = sweep(self.store, Index::Delete) {
            tracing::warn!("{error}");
        }
        // Closing the file would not unlock it while a package's process still has it open.
        let _ = self.lock.unlock();
    }
}

pub(super) fn failed(cause: impl Into<String>) -> InstallError {
    InstallError::Failed(cause.into())
}

fn installation_of<'a>(toolchain: &Toolchain, all: &'a [Installation]) -> Option<&'a Installation> {
    all.iter().find(|it| Some(&it.prefix) == toolchain.prefix.as_ref())
}

fn has_version(spec: &Spec, toolchain: &Toolchain) -> bool {
    is_version(spec, toolchain.version.as_deref(), toolchain.prefix.as_deref())
}

/// Whether `spec` names a toolchain's own version, or that of its main package.
fn is_version(spec: &Spec, own: Option<&str>, prefix: Option<&Path>) -> bool {
    let Some(wanted) = &spec.version else { return true };
    let conda = spec.language.install().and_then(|sources| sources.conda.as_ref());
    let packaged =
        prefix.zip(conda).and_then(|(it, conda)| package_version(it, conda.package.as_str()));
    own.into_iter().chain(packaged.as_deref()).any(|version| version_matches(version, wanted))
}

fn wait_for_lock(file: &File, observer: &dyn Observer, waiting: &str) -> Result<()> {
    let mut waiting = Some(waiting);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(cause)) => return Err(failed(format!("cannot lock: {cause}"))),
            Err(_) if observer.is_stopped() => return Err(InstallError::Stopped),
            Err(_) => waiting.take().into_iter().for_each(|step| observer.step(step)),
        }
        thread::sleep(STOP_CHECK_INTERVAL);
    }
}
