//! The languages that a package allows, and the files that it includes with their solutions.

use std::collections::BTreeMap;

use gavel_core::{Attachment, FilePath, LanguageId, LanguageTerms};
use gavel_languages::{Catalogue, Language};

use super::metadata::{self, Metadata};
use crate::BlobFolder;
use crate::package_error::{PackageError, Result};
use crate::programs::{Reader, stored};
use crate::tree::Tree;

/// The format's codes that are not simply one of Gavel's names.
const CODES: [(&str, &[&str]); 9] = [
    ("c", &["c", "c-clang"]),
    ("cgmp", &["c"]),
    ("cpp", &["cpp", "cpp-clang"]),
    ("cppgmp", &["cpp"]),
    ("javaalgs4", &["java"]),
    ("objectivec", &["objective-c"]),
    ("python3", &["python", "pypy"]),
    ("python3numpy", &["python-ml"]),
    ("visualbasic", &["visual-basic"]),
];

/// The languages that one of the format's codes stands for, beginning with the usual one.
pub(super) fn of_code<'a>(catalogue: &'a Catalogue, code: &str) -> Vec<&'a Language> {
    let own = [code];
    let names = CODES.iter().find(|(known, _)| *known == code).map_or(&own[..], |(_, names)| names);
    names.iter().filter_map(|name| catalogue.by_name(name)).collect()
}

/// `solution_names` has the name of an accepted solution's file in each language that has one.
pub(super) fn read(
    tree: &mut Tree,
    programs: &mut Reader,
    metadata: &Metadata,
    solution_names: &BTreeMap<LanguageId, FilePath>,
    blobs: &BlobFolder,
) -> Result<Vec<LanguageTerms>> {
    let catalogue = programs.catalogue;
    let mut included = BTreeMap::<Option<LanguageId>, LanguageTerms>::new();
    for folder in tree.list("include")?.into_iter().filter(|child| child.is_folder) {
        let files = tree.files(&folder.path)?;
        let files = stored(programs.attachments(tree, &files)?, blobs)?;
        let mut ids =
            Vec::from_iter(of_code(catalogue, &folder.name).iter().map(|it| Some(it.main_id())));
        ids.extend((folder.name == "default").then_some(None));
        // A grader imports the solution by the name that the problem's own solutions have.
        let is_free = |name: &&FilePath| files.iter().all(|file: &Attachment| file.path != **name);
        let name = ids.iter().flatten().find_map(|id| solution_names.get(id)).filter(is_free);
        for id in ids {
            let (files, solution_name) = (files.clone(), name.cloned());
            let terms = LanguageTerms { files, solution_name, ..LanguageTerms::new(id) };
            included.entry(id).or_insert(terms);
        }
    }

    let default = included.remove(&None).unwrap_or_else(|| LanguageTerms::new(None));
    if metadata.languages.is_empty() {
        let has_any = !included.is_empty() || !default.files.is_empty();
        return Ok(included.into_values().chain(has_any.then_some(default)).collect());
    }
    let allowed = metadata.languages.iter().flat_map(|code| of_code(catalogue, code));
    let allowed: BTreeMap<_, _> = (allowed.map(|language| Some(language.main_id())))
        .map(|language| {
            let own = included.get(&language).cloned();
            (language, own.unwrap_or_else(|| LanguageTerms { language, ..default.clone() }))
        })
        .collect();
    if allowed.is_empty() {
        return Err(PackageError::invalid(metadata::FILE, "allows no language that Gavel knows"));
    }
    Ok(allowed.into_values().collect())
}
