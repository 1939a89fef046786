//! The folder of installed toolchains.
//!
//! | In `toolchains/` | Holds |
//! | --- | --- |
//! | `installed.json` | The [`Installation`]s, oldest first. Only what it lists counts. |
//! | `prefixes/` | A conda prefix for each. Any other is unfinished or removed, and is swept away. |
//! | `cache/` | Unpacked packages, whose files the prefixes share through hard links. |
//! | `lock` | Locked by whoever changes the folder. |

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gavel_core::Token;
use serde::{Deserialize, Serialize};

use crate::Language;
use crate::error::{Result, cannot};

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

#[derive(Serialize, Deserialize)]
struct List {
    toolchains: Vec<Installation>,
}

#[derive(Clone, Debug)]
pub struct ToolchainStore {
    root: PathBuf,
}

impl Installation {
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
        let read = || {
            let List { mut toolchains } = serde_json::from_slice(&fs::read(&file)?)?;
            let prefixes = self.real_prefixes();
            for Installation { prefix, .. } in &mut toolchains {
                *prefix = prefixes.join(prefix.file_name().ok_or(ErrorKind::InvalidData)?);
            }
            io::Result::Ok(toolchains)
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(cannot("read", &file)),
        }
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
            for folder in [self.root.clone(), self.root.join("prefixes")] {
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
        self.real_prefixes().join(format!("{slug}-{:.8}", Token::random().to_string()))
    }

    /// Replaces the list in one step.
    pub(crate) fn save(&self, installations: &[Installation]) -> Result<()> {
        let mut toolchains = installations.to_vec();
        for Installation { prefix, .. } in &mut toolchains {
            *prefix = prefix.file_name().unwrap_or_default().into();
        }
        let (file, draft) = (self.list_file(), self.root.join("installed.draft"));
        let save = || {
            let mut written = File::create(&draft)?;
            written.write_all(&serde_json::to_vec_pretty(&List { toolchains })?)?;
            written.set_permissions(Permissions::from_mode(0o644))?;
            written.sync_all()?;
            fs::rename(&draft, &file)?;
            File::open(&self.root)?.sync_all()
        };
        save().map_err(cannot("write", &file))
    }

    /// The prefixes on the disk, listed or not.
    pub(crate) fn prefixes(&self) -> Vec<PathBuf> {
        children(&self.real_prefixes())
    }

    /// The path has no link in it, since that is how sandboxes show it.
    fn real_prefixes(&self) -> PathBuf {
        let prefixes = self.root.join("prefixes");
        prefixes.canonicalize().unwrap_or(prefixes)
    }
}

pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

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
