//! Reads the `harnesses` folder: a file for each harness, and folders with their sources.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use gavel_core::FilePath;

use super::file::{CatalogueError, LanguageFile, MAX_FILES, visible_entries};
use crate::definition::{Definition, Harness};

const FOLDER: &str = "harnesses";
/// Each built-in file, as its path within the folder and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/harnesses.rs"));

/// An operator's files, by their paths within the folder. Each replaces its built-in namesake.
#[derive(Default, Hash)]
pub(super) struct HarnessFiles(BTreeMap<String, LanguageFile>);

impl HarnessFiles {
    pub(super) fn beneath(languages: &Path) -> Result<Self, CatalogueError> {
        let (folder, mut files) = (languages.join(FOLDER), BTreeMap::new());
        for entry in if folder.exists() { list(&folder)? } else { Vec::new() } {
            for path in if entry.is_dir() { list(&entry)? } else { vec![entry] } {
                if files.len() == MAX_FILES {
                    return Err(CatalogueError::new(
                        &folder,
                        format!("it has over {MAX_FILES} files"),
                    ));
                }
                // Tools leave folders such as `__pycache__` among the sources.
                if !path.is_dir() {
                    let name = path.strip_prefix(&folder).unwrap_or(&path).display().to_string();
                    files.insert(name, LanguageFile::read(path)?);
                }
            }
        }
        Ok(Self(files))
    }

    /// The harness that a language's `file` names, if it names one.
    pub(super) fn load(
        &self,
        file: &LanguageFile,
        definition: &Definition,
    ) -> Result<Option<Harness>, CatalogueError> {
        let Some(name) = &definition.harness_name else { return Ok(None) };
        let path = format!("{name}.toml");
        let builtin = FILES.iter().find(|(known, _)| *known == path);
        let builtin =
            builtin.map(|(_, text)| LanguageFile::builtin(&format!("{FOLDER}/{name}"), text));
        let missing = || file.mistake("harness", None, format!("there is no {FOLDER}/{path}"));
        let own = self.0.get(&path).or(builtin.as_ref()).ok_or_else(missing)?;

        let mut harness: Harness = own.parse()?;
        let folder = format!("{}/", harness.sources);
        let added = self.0.iter().map(|(path, file)| (path.as_str(), file.text.as_str()));
        for (path, text) in FILES.iter().copied().chain(added) {
            if let Some(name) = path.strip_prefix(&folder) {
                harness.warm.files.insert(name.to_owned(), text.to_owned());
            }
        }
        if harness.warm.files.is_empty() {
            return Err(own.mistake("sources", None, format!("{FOLDER}/{folder} has no files")));
        }
        for name in harness.glue.file_names().chain([&harness.source_file]) {
            FilePath::new(name).map_err(|why| own.error(format!("the name {name:?} {why}")))?;
        }
        let recipe = definition.recipe.as_ref();
        if let Some((_, name)) = recipe.and_then(|it| it.unknown_variable(harness.templates())) {
            return Err(own.error(format!("there is no variable {{{name}}}")));
        }
        let mut hasher = DefaultHasher::new();
        (&own.text, &harness.warm.files).hash(&mut hasher);
        Ok(Some(Harness { revision: hasher.finish(), ..harness }))
    }
}

fn list(folder: &Path) -> Result<Vec<PathBuf>, CatalogueError> {
    visible_entries(folder)
        .map_err(|cause| CatalogueError::new(folder, format!("cannot read it: {cause}")))
}
