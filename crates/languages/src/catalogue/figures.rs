//! Reads the `figures` folder, which has folders with the code that saves a program's figures.

use super::file::{CatalogueError, LanguageFile};
use super::support::SupportFiles;
use crate::definition::Definition;

pub(super) fn load(
    support: &SupportFiles,
    file: &LanguageFile,
    definition: &mut Definition,
) -> Result<(), CatalogueError> {
    if let Some(figures) = definition.recipe.as_mut().and_then(|recipe| recipe.figures.as_mut())
        && let Some(name) = &figures.sources
    {
        let sources = support.sources_in(&format!("figures/{name}"));
        figures.files = sources.map_err(|problem| file.mistake("recipe.figures", None, problem))?;
    }
    Ok(())
}
