//! A solution to judge, read from a file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use gavel_core::{Expectation, Solution};
use gavel_languages::{Catalogue, Language};
use gavel_packages::language_of;

/// The language that was `named`, or else the one that the file's ending tells.
pub fn language_for<'a>(
    file: &str,
    source: &[u8],
    named: Option<&str>,
    catalogue: &'a Catalogue,
) -> Result<&'a Language> {
    match named {
        Some(named) => {
            catalogue.by_name(named).with_context(|| format!("no language is named {named}"))
        }
        // The name is tried as written first, because `.C` is C++.
        None => language_of(catalogue, file, source)
            .or_else(|| language_of(catalogue, &file.to_lowercase(), source))
            .with_context(|| format!("the ending of {file} tells no language: use --language")),
    }
}

/// A solution that the user named, which must be accepted.
pub(super) fn of_file(
    path: &Path,
    language: Option<&str>,
    catalogue: &Catalogue,
) -> Result<Solution> {
    let name = path.display().to_string();
    let source = fs::read(path).with_context(|| format!("cannot read {name}"))?;
    Ok(Solution {
        language: language_for(&name, &source, language, catalogue)?.main_id(),
        name,
        label: String::new(),
        source: source.into(),
        files: Vec::new(),
        expectations: vec![Expectation::Accepted],
        timed_cases: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ending_in_capitals_tells_its_language_unless_it_has_one_of_its_own() {
        let catalogue = Catalogue::builtin().unwrap();
        let slug = |file| language_for(file, b"", None, &catalogue).unwrap().slug().unwrap();
        let slugs = ["A.PAS", "Main.Java", "A.CPP", "a.c", "a.C"].map(slug);
        assert_eq!(slugs, ["pascal", "java", "cpp", "c", "cpp"]);
    }
}
