//! Finds a language's toolchain on this host.
//!
//! What `PATH` leads to may be a version manager's shim, which needs a home folder that a sandbox
//! must not see. So the program is asked where it really lives, and only that prefix is shown.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::toolchain::Stamp;
use super::{Installation, LibrarySet, Toolchain, ToolchainStore};
use crate::definition::{Language, Recipe, Search, Variables};
use crate::error::InstallError;

/// These folders are searched after `PATH`, which may be short under a service manager.
const SYSTEM_BINS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// Every sandbox shows these folders.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr", "/bin", "/lib", "/lib64"];
/// The sandbox hides these system folders, so a toolchain in one must be shown explicitly.
const HIDDEN_FOLDERS: [&str; 9] = [
    "/usr/app",
    "/usr/etc",
    "/usr/home",
    "/usr/src",
    "/usr/local/app",
    "/usr/local/etc",
    "/usr/local/src",
    "/usr/local/var",
    "/usr/local/www",
];
/// apt replaces this file after each package, which may be a library or a set of headers.
const DPKG_STATUS: &str = "/var/lib/dpkg/status";

/// Searches this host for toolchains.
#[derive(Clone, Debug)]
pub struct Finder {
    bins: Vec<PathBuf>,
    home: Option<PathBuf>,
    /// No prefix that is or holds one of these is shown.
    private: Vec<PathBuf>,
    store: Option<ToolchainStore>,
}

impl Finder {
    /// Searches `PATH` first. No toolchain will reveal the home folder or anything in `private`.
    pub fn new(private: impl IntoIterator<Item = PathBuf>, store: Option<ToolchainStore>) -> Self {
        let path = env::var_os("PATH").unwrap_or_default();
        let bins = env::split_paths(&path).chain(SYSTEM_BINS.map(PathBuf::from));
        let home = env::home_dir();
        let private = private.into_iter().chain(home.clone());
        Self {
            bins: bins.filter(|bin| bin.is_absolute()).collect(),
            private: private.map(|path| path.canonicalize().unwrap_or(path)).collect(),
            home,
            store,
        }
    }

    pub(crate) fn store(&self) -> Option<&ToolchainStore> {
        self.store.as_ref()
    }

    /// The installations that the host's workers share, and then this finder's own.
    pub fn installations(&self) -> Result<Vec<Installation>, InstallError> {
        let own =
            self.store.as_ref().map(ToolchainStore::installations).transpose()?.unwrap_or_default();
        // The shared store's owner may have closed it to this user.
        let mut all = ToolchainStore::shared().installations().unwrap_or_default();
        all.retain(|shared| !own.contains(shared));
        Ok([all, own].concat())
    }

    /// The sets of libraries on the disk, in the same order.
    pub fn library_sets(&self) -> Result<Vec<LibrarySet>, InstallError> {
        let own = self.store.as_ref().map(ToolchainStore::library_sets).transpose()?;
        let shared = ToolchainStore::shared().library_sets().unwrap_or_default();
        Ok([shared, own.unwrap_or_default()].concat())
    }

    /// The files and folders whose changes may bring or take a toolchain.
    pub(crate) fn paths_to_watch<'a>(
        &self,
        languages: impl Iterator<Item = &'a Language>,
    ) -> HashSet<PathBuf> {
        let searches = languages.filter_map(Language::recipe).map(|recipe| &recipe.toolchain);
        let bins = searches.flat_map(|search| &search.search).filter_map(|bin| self.expand(bin));
        let stores = self.store.iter().cloned().chain([ToolchainStore::shared()]);
        let lists = stores.flat_map(|it| [it.list_file(), it.libraries_file()]);
        bins.chain(self.bins.clone()).chain(lists).chain([DPKG_STATUS.into()]).collect()
    }

    /// Whether the host has a program by one of the language's names. This starts no process.
    pub(crate) fn may_have(&self, language: &Language) -> bool {
        !self.programs(language, None).is_empty()
    }

    /// A language's distinct toolchains in `prefix` or else on the host, best first. Each is
    /// examined only when asked for, and `known` only as far as it takes to recognise it.
    pub fn candidates(
        &self,
        language: &Language,
        prefix: Option<&Path>,
        known: Option<&Toolchain>,
    ) -> impl Iterator<Item = Toolchain> {
        let mut seen = HashSet::new();
        (self.programs(language, prefix).into_iter())
            .filter_map(move |path| {
                let examined = self.examine(&language.recipe()?.toolchain, &path, prefix, known);
                examined.inspect_err(|error| log_passed_over(&path, error)).ok()
            })
            .filter(move |toolchain| seen.insert(toolchain.program.canonicalize().ok()))
    }

    /// The first candidate in `prefix`, or why there is none.
    pub(crate) fn examine_prefix(
        &self,
        language: &Language,
        prefix: &Path,
    ) -> io::Result<Toolchain> {
        let search = &language.recipe().ok_or(io::ErrorKind::Unsupported)?.toolchain;
        let mut examined =
            Err(io::Error::other(format!("there is no {}", search.programs.join(" or "))));
        for path in self.programs(language, Some(prefix)) {
            examined = examined.or_else(|_| self.examine(search, &path, Some(prefix), None));
        }
        examined
    }

    fn programs(&self, language: &Language, prefix: Option<&Path>) -> Vec<PathBuf> {
        let Some(Recipe { toolchain, install, .. }) = language.recipe() else { return Vec::new() };
        let Some(prefix) = prefix else {
            return self.executables(&toolchain.programs, &toolchain.search).collect();
        };
        let bin = prefix.join(install.conda.as_ref().map_or(Path::new("bin"), |it| &it.bin));
        let paths = toolchain.programs.iter().map(|name| bin.join(name));
        paths.filter(|path| is_executable(path)).collect()
    }

    /// The programs with these names on `PATH`, and then in `extra_bins`.
    pub(crate) fn executables(
        &self,
        names: &[impl AsRef<Path>],
        extra_bins: &[PathBuf],
    ) -> impl Iterator<Item = PathBuf> {
        let mut seen = HashSet::new();
        (self.bins.iter().cloned().chain(extra_bins.iter().filter_map(|bin| self.expand(bin))))
            .flat_map(move |bin| names.iter().map(move |name| (bin.join(name), name.as_ref())))
            .filter(|(path, _)| is_executable(path))
            .filter(move |(path, name)| {
                seen.insert((path.parent().and_then(|bin| bin.canonicalize().ok()), *name))
            })
            .map(|(path, _)| path)
    }

    fn expand(&self, bin: &Path) -> Option<PathBuf> {
        match bin.strip_prefix("~") {
            Ok(within_home) => Some(self.home.as_ref()?.join(within_home)),
            Err(_) => Some(bin.to_owned()),
        }
    }

    /// Whether a toolchain that was found earlier may still be used as it is.
    pub(crate) fn is_still_usable(&self, toolchain: &Toolchain) -> bool {
        toolchain.is_unchanged() && !toolchain.folders.iter().any(|folder| self.is_private(folder))
    }

    fn examine(
        &self,
        search: &Search,
        found: &Path,
        prefix: Option<&Path>,
        known: Option<&Toolchain>,
    ) -> io::Result<Toolchain> {
        let recognise = |path: &Path| {
            known.filter(|known| without_links(path).is_ok_and(|it| it == known.program)).cloned()
        };
        let mut located = found.to_owned();
        if let Some(query) = search.locate.as_ref().filter(|_| recognise(found).is_none()) {
            located = query.ask(found, prefix)?.into();
            located.extend(&query.append);
        }
        if let Some(known) = recognise(&located) {
            return Ok(known);
        }
        let program = without_links(&located)
            .map_err(|error| io::Error::other(format!("{}: {error}", located.display())))?;
        let version = search.version.as_ref().map(|it| it.ask(&program, prefix)).transpose()?;

        let mut variables = Variables::default();
        variables.set("major", major(version.as_deref().unwrap_or_default()));
        let extras = search.folders.iter().map(|folder| PathBuf::from(variables.text(folder)));
        let extras = extras.filter(|folder| folder.exists() && !self.is_private(folder));
        let prefix = prefix.map(Path::to_owned);
        let folders =
            prefix.clone().or_else(|| self.prefix(&program)).into_iter().chain(extras).collect();
        let stamp = Stamp::of(&program).ok_or(io::ErrorKind::NotFound)?;
        Ok(Toolchain { program, version, folders, prefix, stamp })
    }

    /// What to show for `program`: the folder around its `bin`, or else the program alone.
    fn prefix(&self, program: &Path) -> Option<PathBuf> {
        let lies_in = |folder: &&str| program.starts_with(folder);
        if SYSTEM_FOLDERS.iter().any(lies_in) && !HIDDEN_FOLDERS.iter().any(lies_in) {
            return None;
        }
        let prefix = program.parent().filter(|bin| bin.ends_with("bin")).and_then(Path::parent);
        Some(prefix.filter(|prefix| !self.is_private(prefix)).unwrap_or(program).to_owned())
    }

    fn is_private(&self, folder: &Path) -> bool {
        // `~/.local` and `~/.cargo` have a `bin`, but hold a user's data and keys as well.
        let is_shared_by_tools = [".local", ".cargo"].iter().any(|name| folder.ends_with(name));
        let is_a_home =
            folder == "/root" || folder.parent().is_some_and(|parent| parent == "/home");
        let is_hidden = HIDDEN_FOLDERS.iter().any(|hidden| folder == *hidden);
        is_shared_by_tools
            || is_a_home
            || is_hidden
            || self.private.iter().any(|path| path.starts_with(folder))
    }
}

/// A wrong answer usually means an unrelated program with the same name, which needs no warning. A
/// program that timed out may be the toolchain that the operator expects.
fn log_passed_over(path: &Path, error: &io::Error) {
    match error.kind() {
        io::ErrorKind::TimedOut => tracing::warn!("passed over {path:?}: {error}"),
        _ => tracing::debug!("passed over {path:?}: {error}"),
    }
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The file that `path` leads to, under its first name where that is a link beside it.
///
/// A program may act on the name it is called by, and compilers print theirs.
fn without_links(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    let named = real.with_file_name(path.file_name().unwrap_or_default());
    Ok(if named.canonicalize().is_ok_and(|target| target == real) { named } else { real })
}

/// `17` for `17.0.2`, and `8` for Java's old `1.8.0`.
fn major(version: &str) -> &str {
    let version = version.strip_prefix("1.").unwrap_or(version);
    version.split(|character: char| !character.is_ascii_digit()).next().unwrap_or_default()
}
