//! Fetches a set of libraries with its ecosystem's own command.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use gavel_core::Library;

use super::conda::Creation;
use super::manager::{FailureOutput, PackageManager};
use super::spec::package_name;
use super::{Observer, Packages};
use crate::definition::{Ecosystem, StandIn};
use crate::error::{InstallError, Result, cannot};
use crate::find::{LibrarySet, Purpose, children};
use crate::{Finder, Toolchain, ToolchainStore, Variables};

/// Package managers keep their settings beneath these, and those name a mirror.
const SETTINGS_VARIABLES: [&str; 2] = ["HOME", "XDG_CONFIG_HOME"];

pub(super) struct Fetcher<'a> {
    pub store: &'a ToolchainStore,
    pub finder: &'a Finder,
    pub lock: &'a File,
    pub observer: &'a dyn Observer,
    pub ecosystem: &'a Ecosystem,
    pub toolchain: &'a Toolchain,
}

impl Fetcher<'_> {
    /// Makes a set that is not listed yet. The next sweep deletes the scratch folder.
    pub fn fetch(&self, purpose: Purpose, wanted: Vec<String>) -> Result<LibrarySet> {
        let Ecosystem { name, fetch, scripts, .. } = self.ecosystem;
        let (folder, scratch) = (self.store.new_library_folder(name), self.store.new_scratch());
        for (path, mode) in [(&folder, 0o755), (&scratch, 0o700)] {
            let made = fs::create_dir(path)
                .and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode)));
            made.map_err(cannot("make", path))?;
        }
        for (name, text) in scripts {
            fs::write(scratch.join(name), text).map_err(cannot("write in", &scratch))?;
        }

        let mut failure = self.run(&wanted, &folder, &scratch, None)?;
        let is_called_for = |it: &&StandIn| {
            failure.as_ref().is_some_and(|out| out.line_with(&[&it.when]).is_some())
        };
        if let Some(stand_in) = fetch.stand_in.as_ref().filter(is_called_for) {
            let bin = self.borrow(stand_in, &scratch)?;
            failure = self.run(&wanted, &folder, &scratch, Some(bin))?;
        }
        if let Some(failure) = failure {
            return Err(self.explain(&failure, &wanted));
        }
        open_to_runs(&folder).map_err(cannot("change", &folder))?;
        let list = scratch.join("versions");
        let fetched = versions(&wanted, &fs::read_to_string(&list).map_err(cannot("read", &list))?);
        Ok(LibrarySet { ecosystem: name.clone(), purpose, wanted, fetched, folder })
    }

    fn run(
        &self,
        wanted: &[String],
        folder: &Path,
        scratch: &Path,
        borrowed_bin: Option<PathBuf>,
    ) -> Result<Option<FailureOutput>> {
        let (fetch, toolchain) = (&self.ecosystem.fetch, self.toolchain);
        let mut variables = Variables::default();
        variables.set("program", toolchain.program.to_string_lossy());
        variables.set("bin", toolchain.bin().to_string_lossy());
        variables.set("prefix", toolchain.home().to_string_lossy());
        variables.set("tmp", scratch.to_string_lossy());
        variables.set_words("arguments", wanted.to_vec());
        let words = variables.command(&fetch.command);
        let (program, arguments) = words.split_first().ok_or_else(|| failed("no command"))?;

        let passed_on = env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_uppercase();
            SETTINGS_VARIABLES.contains(&name.as_str())
                || fetch.variables.iter().any(|start| name.starts_with(start))
        });
        let mut manager = PackageManager::new(program.as_ref(), self.lock)?;
        manager.command.args(arguments).current_dir(folder).envs(passed_on);
        manager.command.env("PATH", self.path(borrowed_bin)?);
        self.observer.step(&format!("fetching {} from {}", wanted.join(", "), fetch.registry));
        manager.run(self.observer, |line| self.observer.detail(line))
    }

    /// The toolchain's own package manager comes first, since it suits the toolchain's version.
    fn path(&self, borrowed_bin: Option<PathBuf>) -> Result<OsString> {
        let own = [self.toolchain.bin().to_owned(), self.toolchain.home().join("bin")];
        let inherited = env::var_os("PATH").unwrap_or_default();
        let bins = (borrowed_bin.into_iter().chain(own))
            .chain(env::split_paths(&inherited).filter(|bin| bin.is_absolute()))
            .chain(["/usr/bin".into(), "/bin".into()]);
        env::join_paths(bins).map_err(|cause| failed(&format!("cannot make a PATH: {cause}")))
    }

    /// Installs a package manager in the scratch folder, and returns the folder of its programs.
    fn borrow(&self, stand_in: &StandIn, scratch: &Path) -> Result<PathBuf> {
        self.observer.step(&format!("{}, so one is borrowed", stand_in.when));
        let (prefix, sources) = (scratch.join("manager"), &Packages::default());
        let packages = Vec::from_iter(stand_in.conda.iter().map(|it| it.as_str().to_owned()));
        let creation =
            Creation { store: self.store, sources, prefix: &prefix, packages: &packages };
        match creation.run(self.finder, self.lock, self.observer) {
            Err(InstallError::Failed(cause)) => {
                Err(failed(&format!("{}, and {cause}", stand_in.when)))
            }
            created => created.map(|()| prefix.join("bin")),
        }
    }

    fn explain(&self, failure: &FailureOutput, wanted: &[String]) -> InstallError {
        let fetch = &self.ecosystem.fetch;
        let registry = &fetch.registry;
        if let Some(cause) = failure.line_with(&fetch.unreachable) {
            InstallError::Network(format!(
                "cannot reach {registry} ({cause}). Check the network and try again; behind a \
                 proxy set HTTPS_PROXY, and for a mirror set {}",
                fetch.mirror
            ))
        } else if failure.line_with(&fetch.unknown).is_some() {
            let wanted = wanted.join(" with ");
            InstallError::NoSuchVersion(format!("{registry} has no {wanted}:\n{}", failure.text()))
        } else {
            failed(&format!("the package manager failed:\n{}", failure.text()))
        }
    }
}

fn failed(cause: &str) -> InstallError {
    InstallError::Failed(cause.to_owned())
}

/// The `wanted` packages with the versions that the command listed for them. A name such as
/// `serde/derive` has the version of `serde`.
fn versions(wanted: &[String], listed: &str) -> Vec<Library> {
    let version_of = |name: &str| {
        let mut lines = listed.lines().filter_map(|line| line.split_once(' '));
        lines.find(|(known, _)| *known == name).map(|(_, version)| version.to_owned())
    };
    let library = |name: &str| Library {
        name: name.to_owned(),
        version: version_of(name).or_else(|| version_of(name.split_once('/')?.0)),
    };
    wanted.iter().map(|it| library(package_name(it))).collect()
}

/// Runs have user ids of their own, and a package's files have whatever modes their author's had.
fn open_to_runs(path: &Path) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    if found.is_symlink() {
        return Ok(());
    }
    let is_executable = found.is_dir() || found.permissions().mode() & 0o100 != 0;
    fs::set_permissions(path, Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }))?;
    children(path).iter().try_for_each(|child| open_to_runs(child))
}
