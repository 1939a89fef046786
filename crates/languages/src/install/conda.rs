//! Makes a prefix from conda-forge's packages, with micromamba, mamba or conda.

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::manager::{FailureOutput, PackageManager};
use super::{Observer, Packages};
use crate::error::{InstallError, Result, cannot};
use crate::find::{CONDA_RECORDS, Finder, ToolchainStore, children};

const CHANNEL: &str = "conda-forge";
const PROGRAMS: [&str; 3] = ["micromamba", "mamba", "conda"];
/// The folders where their installers put them, which a service's `PATH` leaves out.
const USUAL_BINS: [&str; 4] =
    ["~/.local/bin", "~/miniforge3/bin", "~/miniconda3/bin", "/opt/conda/bin"];
/// The user's own settings, for a mirror or a proxy.
const SETTINGS_FILES: [&str; 3] = [".condarc", ".mambarc", ".netrc"];
const NETWORK_SIGNS: [&str; 5] = [
    "Download error",
    "Transfer finalized, status",
    "CondaHTTPError",
    "CondaSSLError",
    "ProxyError",
];
const UNSOLVABLE_SIGNS: [&str; 3] = ["Could not solve", "PackagesNotFound", "Unsatisfiable"];

pub const GET_MICROMAMBA: &str = "install micromamba, which is one file and needs no root, with \
    `bash <(curl -L https://micro.mamba.pm/install.sh)`; mamba or conda on the PATH will do too";

/// The program that installs from conda-forge, if this host has one.
pub fn conda_program(finder: &Finder) -> Option<PathBuf> {
    let usual = USUAL_BINS.map(PathBuf::from);
    PROGRAMS.iter().find_map(|name| finder.executables(&[name], &usual).next())
}

pub(super) struct Creation<'a> {
    pub store: &'a ToolchainStore,
    pub sources: &'a Packages,
    pub prefix: &'a Path,
    pub packages: &'a [String],
}

impl Creation<'_> {
    pub fn run(&self, finder: &Finder, lock: &File, observer: &dyn Observer) -> Result<()> {
        let program = conda_program(finder).ok_or_else(|| {
            InstallError::Failed(self.or_apt(format!("micromamba was not found: {GET_MICROMAMBA}")))
        })?;
        self.run_with(&program, lock, observer)
    }

    fn run_with(&self, program: &Path, lock: &File, observer: &dyn Observer) -> Result<()> {
        let home = self.home()?;
        let mut manager = PackageManager::new(program, lock)?;
        let command = &mut manager.command;
        command.args(["create", "--yes", "--override-channels", "--channel", &channel()]);
        command.arg("--prefix").arg(self.prefix).args(self.packages);
        command.env("HOME", &home).env("MAMBA_ROOT_PREFIX", &home);
        // A cache that the user names is theirs, and is never trimmed.
        let cache = env::var_os("CONDA_PKGS_DIRS").unwrap_or_else(|| self.store.cache().into());
        command.env("CONDA_PKGS_DIRS", cache);

        observer.step(&format!("looking for {} in {CHANNEL}", self.packages.join(", ")));
        let failure =
            manager.run(observer, |line| match line.trim().strip_prefix("Total download: ") {
                Some(size) => observer.step(&format!("downloading {size}")),
                None if line.starts_with("Linking ") => observer.detail(line),
                None => {}
            })?;
        match failure {
            Some(failure) => Err(self.explain(&failure)),
            None => forget_origins(self.prefix),
        }
    }

    /// A home folder that is swept away, since the real one would keep a note of every prefix.
    fn home(&self) -> Result<PathBuf> {
        let home = self.store.cache().join("home");
        fs::create_dir_all(&home).map_err(cannot("make", &home))?;
        for name in SETTINGS_FILES {
            if let Some(file) = env::home_dir().map(|real| real.join(name)).filter(|it| it.exists())
                && !home.join(name).exists()
            {
                symlink(&file, home.join(name)).map_err(cannot("link to", &file))?;
            }
        }
        Ok(home)
    }

    fn explain(&self, failure: &FailureOutput) -> InstallError {
        if let Some(cause) = failure.line_with(&NETWORK_SIGNS) {
            InstallError::Network(format!(
                "cannot reach {CHANNEL} ({cause}). Check the network and try again; behind a \
                 proxy set HTTPS_PROXY, and for a mirror set CONDA_CHANNEL_ALIAS"
            ))
        } else if failure.line_with(&UNSOLVABLE_SIGNS).is_some() {
            let advice = format!(
                "{CHANNEL} has no {} for this machine; `micromamba search -c {CHANNEL} NAME` lists \
                 a package's versions",
                self.packages.join(" with ")
            );
            InstallError::NoSuchVersion(format!("{}\n{}", self.or_apt(advice), failure.text()))
        } else {
            InstallError::Failed(format!("the package manager failed:\n{}", failure.text()))
        }
    }

    fn or_apt(&self, advice: String) -> String {
        match self.sources.apt_command() {
            Some(command) => format!("{advice}. Or take Debian's version: `{command}`"),
            None => advice,
        }
    }
}

/// The channel is a full URL for a mirror, since micromamba applies no alias to this one channel.
fn channel() -> String {
    let names = ["MAMBA_CHANNEL_ALIAS", "CONDA_CHANNEL_ALIAS"];
    let alias = names.iter().find_map(|name| env::var(name).ok().filter(|it| it.contains("://")));
    alias.map_or(CHANNEL.to_owned(), |alias| format!("{}/{CHANNEL}", alias.trim_end_matches('/')))
}

/// Runs can read the prefix, where the manager notes its command line and each package's address,
/// and a mirror's address may hold a password. Only the names of these records are needed.
fn forget_origins(prefix: &Path) -> Result<()> {
    children(&prefix.join(CONDA_RECORDS))
        .iter()
        .filter(|record| record.symlink_metadata().is_ok_and(|it| it.is_file()))
        .try_for_each(|record| fs::write(record, "").map_err(cannot("empty", record)))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::find::package_version;

    struct Silent;

    impl Observer for Silent {
        fn step(&self, _: &str) {}

        fn is_stopped(&self) -> bool {
            false
        }
    }

    const MANAGER: &str = r#"#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/conda-meta" && cd "$2/conda-meta" || exit
echo https://user:secret@mirror.invalid | tee history >go-1.25.1-0.json
"#;

    #[test]
    fn a_prefix_keeps_its_packages_names_but_not_the_mirrors_password() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("micromamba");
        fs::write(&program, MANAGER).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        let store = ToolchainStore::within(folder.path());
        let (lock, prefix) = (store.open_lock().unwrap(), store.new_prefix("go"));
        let sources = Packages::default();
        let creation =
            Creation { store: &store, sources: &sources, prefix: &prefix, packages: &[] };
        creation.run_with(&program, &lock, &Silent).unwrap();

        let records = children(&prefix.join(CONDA_RECORDS));
        assert_eq!(records.len(), 2);
        assert!(records.iter().all(|it| !fs::read_to_string(it).unwrap().contains("secret")));
        assert_eq!(package_version(&prefix, "go").as_deref(), Some("1.25.1"));
    }
}
