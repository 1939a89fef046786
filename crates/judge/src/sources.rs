//! Decides the part that each file plays in a solution of several files.

use std::collections::BTreeSet;

use gavel_core::{Argument, File, FileKind, FilePath, InvalidPath};
use gavel_languages::{Language, Recipe};

/// The most bytes of further sources' names that a compiler is given.
const MAX_NAMES_BYTES: usize = 64 * 1024;

/// The file that starts the program in place of the source, if one does: a grader among the
/// `problem`'s files or, where the language can tell, one of the solution's `others`.
pub(crate) fn starting_file<'a>(
    language: &Language,
    source: &File,
    others: &'a [File],
    problem: &'a [File],
) -> Option<&'a File> {
    let may_be_another = language.names_its_source() && !language.starts_program(source);
    let others = others.iter().filter(|_| may_be_another);
    problem.iter().chain(others).find(|file| language.starts_program(file))
}

/// The name of a `source` that another file starts. `wanted` is the name that the problem gives.
pub(crate) fn name_beside_grader(
    language: &Language,
    source: &File,
    wanted: Option<&FilePath>,
) -> Result<FilePath, InvalidPath> {
    let usual = language.source_file().unwrap_or_default();
    match wanted {
        // The language has named the file after what it declares.
        _ if source.path.as_str() != usual => Ok(source.path.clone()),
        Some(name) => Ok(name.clone()),
        None => FilePath::new(&format!("solution{}", &usual[usual.rfind('.').unwrap_or(0)..])),
    }
}

/// The files that the compiler is given beside `main`.
///
/// A file that another includes, or that the compiler's `options` name, is compiled already.
pub(crate) fn others(
    recipe: &Recipe,
    files: &[File],
    main: &FilePath,
    options: &[Argument],
) -> Vec<String> {
    let pattern = recipe.build.as_ref().and_then(|build| build.other_sources.as_ref());
    let Some(pattern) = pattern.filter(|_| files.len() > 1) else { return Vec::new() };
    let included: BTreeSet<_> = files.iter().flat_map(included_names).collect();
    let is_named = |path: &str| {
        options.iter().any(|option| match &option.pattern {
            Some(pattern) => glob::Pattern::new(pattern.trim_start_matches("./"))
                .is_ok_and(|pattern| pattern.matches(path)),
            None => option.text.trim_start_matches("./") == path,
        })
    };
    let mut room = MAX_NAMES_BYTES;
    (files.iter().filter(|file| file.kind != FileKind::Folder && file.path != *main))
        .map(|file| file.path.as_str())
        .filter(|path| pattern.is_in(path.as_bytes()))
        .filter(|path| !is_named(path) && !included.contains(last_name(path)))
        // Without the dot, a compiler could take a name for an option.
        .map(|path| format!("./{path}"))
        .take_while(|name| room.checked_sub(name.len()).map(|left| room = left).is_some())
        .collect()
}

fn included_names(file: &File) -> impl Iterator<Item = &str> {
    file.content.split(|&byte| byte == b'\n').filter_map(|line| {
        let directive = line.trim_ascii().strip_prefix(b"#")?.trim_ascii();
        let name = directive.strip_prefix(b"include")?.split(|it| b"\"<>".contains(it)).nth(1)?;
        str::from_utf8(name).ok().map(last_name)
    })
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
