//! Reads the `harnesses` folder: a file for each harness, and folders with their sources.

use std::hash::{DefaultHasher, Hash, Hasher};

use gavel_core::FilePath;

use super::file::{CatalogueError, LanguageFile};
use super::support::SupportFiles;
use crate::definition::{Definition, Harness};

/// The harness that a language's `file` names, if it names one.
pub(super) fn load(
    support: &SupportFiles,
    file: &LanguageFile,
    definition: &Definition,
) -> Result<Option<Harness>, CatalogueError> {
    let Some(name) = &definition.harness_name else { return Ok(None) };
    let path = format!("harnesses/{name}.toml");
    let missing = || file.mistake("harness", None, format!("there is no {path}"));
    let own = support.file(&path).ok_or_else(missing)?;

    let mut harness: Harness = own.parse()?;
    let folder = format!("harnesses/{}", harness.sources);
    harness.warm.files.extend(support.texts_in(&folder));
    if harness.warm.files.is_empty() {
        return Err(own.mistake("sources", None, format!("{folder}/ has no files")));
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
