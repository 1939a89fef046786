//! The folder of installed toolchains.
//!
//! | In `toolchains/` | Holds |
//! | --- | --- |
//! | `installed.json` | The [`Installation`]s, oldest first. Only what it lists counts. |
//! | `prefixes/` | A conda prefix for each. Any other is unfinished or removed, and is swept away. |
//! | `cache/` | Unpacked packages, whose files the prefixes share through hard links. |
//! | `libraries.json` | The [`LibrarySet`]s. Only what it lists counts. |
//! | `libraries/` | A folder for each. Any other is swept away too. |
//! | `lock` | Locked by whoever changes the folder. |

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gavel_core::{Library, Token};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::LibrarySet;
use crate::Language;
use crate::error::{Result, cannot};

/// The folder of a prefix in which the manager keeps its history, and a file for each package.
pub(crate) const CONDA_RECORDS: &str = "conda-meta";

const PREFIXES: &str = "prefixes";
const LIBRARIES: &str = "libraries";

/// One version of one language. This is a stored format: a new field needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation {
    /// The language's slug.
    pub language: String,
    /// The version that the toolchain itself reports.
    pub version: Option<String>,
    #[serde(default)]
    pub extras: Vec<String>,
    /// Whether the language's ids run it even where the host has a toolchain.
    #[serde(default)]
    pub default: bool,
    /// The list on the disk holds only this path's last part.
    pub prefix: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct List {
    toolchains: Vec<Installation>,
}

#[derive(Default, Serialize, Deserialize)]
struct LibraryList {
    sets: Vec<LibrarySet>,
}

#[derive(Clone, Debug)]
pub struct ToolchainStore {
    root: PathBuf,
}

impl Installation {
    /// Its extra packages, with the versions that its prefix has.
    pub fn libraries(&self) -> impl Iterator<Item = Library> {
        let names = self.extras.iter().filter_map(|extra| extra.split('=').next());
        names.map(|it| Library { name: it.to_owned(), version: package_version(&self.prefix, it) })
    }

    /// Where a language's toolchains are, the one that its ids run first. `None` is the host.
    pub fn places<'a>(all: &'a [Self], language: &Language) -> Vec<Option<&'a Self>> {
        let own = all.iter().filter(|it| Some(it.language.as_str()) == language.slug());
        let (defaults, others): (Vec<_>, Vec<_>) = own.partition(|it| it.default);
        let defaults = defaults.into_iter().rev().map(Some);
        defaults.chain([None]).chain(others.into_iter().map(Some)).collect()
    }
}

impl ToolchainStore {
    pub fn within(data_dir: &Path) -> Self {
        Self { root: data_dir.join("toolchains") }
    }

    /// The store that every worker of a host also reads, which holds an image's languages.
    pub(crate) fn shared() -> Self {
        Self::within(Path::new("/opt/gavel"))
    }

    pub fn installations(&self) -> Result<Vec<Installation>> {
        let file = self.list_file();
        let List { mut toolchains } = read(&file)?;
        let paths = toolchains.iter_mut().map(|it| &mut it.prefix);
        place_in(&self.real(PREFIXES), paths).map_err(cannot("read", &file))?;
        Ok(toolchains)
    }

    /// The listed sets, apart from any whose folder someone has deleted.
    pub fn library_sets(&self) -> Result<Vec<LibrarySet>> {
        let file = self.libraries_file();
        let LibraryList { mut sets } = read(&file)?;
        let paths = sets.iter_mut().map(|it| &mut it.folder);
        place_in(&self.real(LIBRARIES), paths).map_err(cannot("read", &file))?;
        sets.retain(|set| set.folder.is_dir());
        Ok(sets)
    }

    pub(crate) fn libraries_file(&self) -> PathBuf {
        self.root.join("libraries.json")
    }

    pub(crate) fn list_file(&self) -> PathBuf {
        self.root.join("installed.json")
    }

    pub(crate) fn cache(&self) -> PathBuf {
        self.root.join("cache")
    }

    pub(crate) fn exists(&self) -> bool {
        self.root.exists()
    }

    /// Makes the folders, such that a run's own user id can pass through them, and opens the lock.
    pub(crate) fn open_lock(&self) -> Result<File> {
        let open = || {
            for folder in [self.root.clone(), self.root.join(PREFIXES), self.root.join(LIBRARIES)] {
                if !folder.exists() {
                    fs::create_dir_all(&folder)?;
                    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
                }
            }
            File::options().read(true).append(true).create(true).open(self.root.join("lock"))
        };
        open().map_err(cannot("write in", &self.root))
    }

    /// A prefix cannot be moved, so it is made where it will stay, under a name never used before.
    pub(crate) fn new_prefix(&self, slug: &str) -> PathBuf {
        self.real(PREFIXES).join(unused_name(slug))
    }

    pub(crate) fn new_library_folder(&self, ecosystem: &str) -> PathBuf {
        self.real(LIBRARIES).join(unused_name(ecosystem))
    }

    /// No list names this folder, so the next sweep deletes it.
    pub(crate) fn new_scratch(&self) -> PathBuf {
        self.new_library_folder("scratch")
    }

    /// Replaces the list in one step.
    pub(crate) fn save(&self, installations: &[Installation]) -> Result<()> {
        let mut toolchains = installations.to_vec();
        for Installation { prefix, .. } in &mut toolchains {
            *prefix = prefix.file_name().unwrap_or_default().into();
        }
        self.replace(&self.list_file(), &List { toolchains })
    }

    pub(crate) fn save_library_sets(&self, sets: &[LibrarySet]) -> Result<()> {
        let mut sets = sets.to_vec();
        for LibrarySet { folder, .. } in &mut sets {
            *folder = folder.file_name().unwrap_or_default().into();
        }
        self.replace(&self.libraries_file(), &LibraryList { sets })
    }

    fn replace(&self, file: &Path, list: &impl Serialize) -> Result<()> {
        let draft = file.with_extension("draft");
        let save = || {
            let mut written = File::create(&draft)?;
            written.write_all(&serde_json::to_vec_pretty(list)?)?;
            written.set_permissions(Permissions::from_mode(0o644))?;
            written.sync_all()?;
            fs::rename(&draft, file)?;
            File::open(&self.root)?.sync_all()
        };
        save().map_err(cannot("write", file))
    }

    /// The prefixes and the folders of libraries on the disk, listed or not.
    pub(crate) fn folders(&self) -> Vec<PathBuf> {
        [PREFIXES, LIBRARIES].iter().flat_map(|name| children(&self.real(name))).collect()
    }

    /// The path has no link in it, since that is how sandboxes show it.
    fn real(&self, name: &str) -> PathBuf {
        let folder = self.root.join(name);
        folder.canonicalize().unwrap_or(folder)
    }
}

/// A list that has never been saved is empty.
fn read<T: DeserializeOwned + Default>(file: &Path) -> Result<T> {
    match fs::read(file).and_then(|saved| Ok(serde_json::from_slice(&saved)?)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        read => read.map_err(cannot("read", file)),
    }
}

/// Turns the names in a list into paths within `folder`.
fn place_in<'a>(folder: &Path, names: impl Iterator<Item = &'a mut PathBuf>) -> io::Result<()> {
    for name in names {
        *name = folder.join(name.file_name().ok_or(ErrorKind::InvalidData)?);
    }
    Ok(())
}

fn unused_name(start: &str) -> String {
    format!("{start}-{:.8}", Token::random().to_string())
}

/// The prefix's packages, each as `name-version-build`.
pub(crate) fn packages_in(prefix: &Path) -> Vec<String> {
    let name = |file: &PathBuf| Some(file.file_name()?.to_str()?.strip_suffix(".json")?.to_owned());
    children(&prefix.join(CONDA_RECORDS)).iter().filter_map(name).collect()
}

/// A package's version may differ from the toolchain's own, as `8.0.412` does from `1.8.0_412`.
pub(crate) fn package_version(prefix: &Path, package: &str) -> Option<String> {
    packages_in(prefix).iter().find_map(|full| {
        let (name, version) = full.rsplit_once('-')?.0.rsplit_once('-')?;
        (name == package).then(|| version.to_owned())
    })
}

pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;
    use crate::find::Purpose;

    #[test]
    fn the_first_list_of_libraries_is_read_without_the_sets_that_are_gone() {
        let folder = tempfile::tempdir().unwrap();
        let store = ToolchainStore::within(folder.path());
        let stored = r#"{"sets": [
            {"ecosystem": "npm", "purpose": "libraries", "wanted": ["lodash=4"],
                "fetched": [{"name": "lodash", "version": "4.17.21"}], "folder": "a"},
            {"ecosystem": "cargo", "purpose": "libraries", "wanted": [], "fetched": [], "folder": "gone"},
            {"ecosystem": "pip", "purpose": {"framework": {"name": "pytest", "series": "3.11"}},
                "wanted": ["pytest"], "fetched": [], "folder": "b"}
        ]}"#;
        for name in ["a", "b"] {
            fs::create_dir_all(store.real(LIBRARIES).join(name)).unwrap();
        }
        fs::write(store.libraries_file(), stored).unwrap();
        let [libraries, pytest] = &store.library_sets().unwrap()[..] else { panic!("not two") };
        assert_eq!(libraries.fetched[0].to_string(), "lodash=4.17.21");
        let (name, series) = ("pytest".to_owned(), "3.11".to_owned());
        assert_eq!(pytest.purpose, Purpose::Framework { name, series });
    }

    #[test]
    fn the_first_releases_list_is_read_and_the_host_comes_between_default_and_others() {
        let stored = r#"{"toolchains": [
            {"language": "python", "version": "3.9.20", "extras": [], "default": false, "prefix": "a"},
            {"language": "go", "version": "1.26.3", "extras": [], "default": true, "prefix": "b"},
            {"language": "python", "version": "3.12.1", "extras": ["six"], "default": true, "prefix": "c"}
        ]}"#;
        let List { toolchains } = serde_json::from_str(stored).unwrap();
        let catalogue = Catalogue::builtin().unwrap();
        let places = Installation::places(&toolchains, catalogue.by_name("python").unwrap());
        assert_eq!(places, [Some(&toolchains[2]), None, Some(&toolchains[0])]);
    }
}
