//! Reads the `libraries` folder: a file for each ecosystem, and folders with their scripts.

use std::hash::{DefaultHasher, Hash, Hasher};

use gavel_core::FilePath;

use super::file::{CatalogueError, LanguageFile, is_name};
use super::support::SupportFiles;
use crate::definition::{Definition, Ecosystem};

/// The ecosystem that a language's `file` names, if it names one.
pub(super) fn load(
    support: &SupportFiles,
    file: &LanguageFile,
    definition: &Definition,
) -> Result<Option<Ecosystem>, CatalogueError> {
    let Some(name) = &definition.ecosystem_name else { return Ok(None) };
    let path = format!("libraries/{name}.toml");
    let missing = || file.mistake("libraries", None, format!("there is no {path}"));
    let own = support.file(&path).filter(|_| is_name(name)).ok_or_else(missing)?;

    let mut ecosystem: Ecosystem = own.parse()?;
    let scripts = support.texts_in(&format!("libraries/{name}"));
    ecosystem.warm.iter_mut().for_each(|warm| warm.files.extend(scripts.clone()));
    for (name, framework) in &mut ecosystem.frameworks {
        if !is_name(name) {
            return Err(own.error(format!("{name:?} cannot name a framework")));
        }
        framework.name.clone_from(name);
    }
    for name in ecosystem.links.keys() {
        FilePath::new(name).map_err(|why| own.mistake("links", None, format!("{name:?} {why}")))?;
    }
    if ecosystem.fetch.command.is_empty() {
        return Err(own.mistake("fetch.command", None, "the command is empty"));
    }
    let recipe = definition.recipe.as_ref();
    if let Some((_, name)) = recipe.and_then(|it| it.unknown_variable(ecosystem.templates())) {
        return Err(own.error(format!("there is no variable {{{name}}}")));
    }
    let mut hasher = DefaultHasher::new();
    (&own.text, &scripts).hash(&mut hasher);
    Ok(Some(Ecosystem { name: name.clone(), scripts, revision: hasher.finish(), ..ecosystem }))
}
