//! Reads the `head-starts` folder, which has folders with the files that templates start on.

use gavel_core::FilePath;

use super::file::{CatalogueError, LanguageFile};
use super::support::SupportFiles;
use crate::definition::{Definition, HeadStart, StartMethod};

/// Gives each head start in a language's `file` its sources, and checks it.
pub(super) fn load(
    support: &SupportFiles,
    file: &LanguageFile,
    definition: &mut Definition,
) -> Result<(), CatalogueError> {
    let Some(recipe) = &mut definition.recipe else { return Ok(()) };
    let of_build = recipe.build.as_mut().and_then(|build| build.head_start.as_mut());
    for (step, head_start) in [("build", of_build), ("run", recipe.run.head_start.as_mut())] {
        let key = format!("recipe.{step}.head_start");
        let completed = head_start.map(|head_start| complete(head_start, support)).transpose();
        completed.map_err(|problem| file.mistake(&key, None, problem))?;
    }
    Ok(())
}

fn complete(head_start: &mut HeadStart, support: &SupportFiles) -> Result<(), String> {
    if let Some(name) = &head_start.sources {
        head_start.files.extend(support.sources_in(&format!("head-starts/{name}"))?);
    }
    let first = head_start.command.as_ref().map(|command| command.first());
    if first.is_some_and(|it| !it.is_some_and(|it| it.as_str().starts_with(['{', '/']))) {
        return Err("a head start's command starts with a path, such as {program}".to_owned());
    }
    // It shares its box with the program, which must find nothing more there than when cold.
    if head_start.method == StartMethod::Wait && !head_start.files.is_empty() {
        return Err("a runtime that waits has no files but `recipe.files`".to_owned());
    }
    let misnamed = |name: &String| Some(format!("{name:?} {}", FilePath::new(name).err()?));
    head_start.files.keys().find_map(misnamed).map_or(Ok(()), Err)
}
