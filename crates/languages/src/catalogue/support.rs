//! The folders beside the languages' files. Each holds files that a language may name, and
//! folders with their sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::file::{CatalogueError, LanguageFile, MAX_FILES, visible_entries};

const FOLDERS: &[&str] = &["figures", "frameworks", "harnesses", "head-starts", "libraries"];
/// Each built-in file, as its path within the catalogue and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/support.rs"));

/// An operator's files, by their paths within the folder of languages. Each replaces its built-in
/// namesake.
#[derive(Default, Hash)]
pub(super) struct SupportFiles(BTreeMap<String, LanguageFile>);

impl SupportFiles {
    pub(super) fn beneath(languages: &Path) -> Result<Self, CatalogueError> {
        let mut files = BTreeMap::new();
        for folder in FOLDERS.iter().map(|name| languages.join(name)).filter(|it| it.exists()) {
            for entry in list(&folder)? {
                for path in if entry.is_dir() { list(&entry)? } else { vec![entry] } {
                    if files.len() == MAX_FILES {
                        let problem = format!("it has over {MAX_FILES} files");
                        return Err(CatalogueError::new(&folder, problem));
                    }
                    // Tools leave folders such as `__pycache__` among the sources.
                    if !path.is_dir() {
                        let name = path.strip_prefix(languages).unwrap_or(&path);
                        files.insert(name.display().to_string(), LanguageFile::read(path)?);
                    }
                }
            }
        }
        Ok(Self(files))
    }

    /// The file at a path such as `harnesses/go.toml`.
    pub(super) fn file(&self, path: &str) -> Option<LanguageFile> {
        self.0.get(path).cloned().or_else(|| {
            let (_, text) = FILES.iter().find(|(known, _)| *known == path)?;
            Some(LanguageFile::builtin(path.trim_end_matches(".toml"), text))
        })
    }

    /// The texts of the files in a folder such as `harnesses/go`, by their names.
    pub(super) fn texts_in(&self, folder: &str) -> BTreeMap<String, String> {
        let added = self.0.iter().map(|(path, file)| (path.as_str(), file.text.as_str()));
        let within = FILES.iter().copied().chain(added).filter_map(|(path, text)| {
            Some((path.strip_prefix(folder)?.strip_prefix('/')?.to_owned(), text.to_owned()))
        });
        within.collect()
    }

    /// The same for a folder that must have files.
    pub(super) fn sources_in(&self, folder: &str) -> Result<BTreeMap<String, String>, String> {
        let sources = self.texts_in(folder);
        if sources.is_empty() { Err(format!("{folder}/ has no files")) } else { Ok(sources) }
    }
}

fn list(folder: &Path) -> Result<Vec<PathBuf>, CatalogueError> {
    visible_entries(folder)
        .map_err(|cause| CatalogueError::new(folder, format!("cannot read it: {cause}")))
}
