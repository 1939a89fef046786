//! Reads the `frameworks` folder: a file for each runner, and folders with their sources.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::file::CatalogueError;
use super::support::SupportFiles;
use crate::definition::{Language, Runner};

/// The runner for one of a language's frameworks, if there is a file of that name.
pub(super) fn load(
    support: &SupportFiles,
    language: &Language,
    name: &str,
) -> Result<Option<Runner>, CatalogueError> {
    let Some(file) = support.file(&format!("frameworks/{name}.toml")) else { return Ok(None) };
    let mut runner: Runner = file.parse()?;
    let folder = format!("frameworks/{}", runner.sources);
    runner.warm.files.extend(support.texts_in(&folder));
    for (name, folder) in &runner.subfolders {
        let texts = support.texts_in(&format!("frameworks/{folder}")).into_iter();
        runner.warm.files.extend(texts.map(|(file, text)| (format!("{name}/{file}"), text)));
    }
    if runner.warm.files.is_empty() {
        return Err(file.mistake("sources", None, format!("{folder}/ has no files")));
    }
    let recipe = language.recipe();
    if let Some((_, name)) = recipe.and_then(|it| it.unknown_variable(runner.templates())) {
        return Err(file.error(format!("there is no variable {{{name}}}")));
    }
    let mut hasher = DefaultHasher::new();
    (&file.text, &runner.warm.files).hash(&mut hasher);
    runner.revision = hasher.finish();
    Ok(Some(runner))
}
