//! A solution to judge, read from a file or taken from a package.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use gavel_languages::{Catalogue, Language};
use gavel_packages::{ExampleSubmission, Sources, language_of};

use super::expectation::Expectation;

/// A solution to judge.
pub(super) struct Solution {
    pub name: String,
    /// The error is the reason that the solution is skipped.
    pub sources: Result<Sources, String>,
    /// The result that a package promises for its own solution. Any other must be accepted.
    pub expected: Option<Expectation>,
}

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

impl Solution {
    pub(super) fn of_file(
        path: &Path,
        language: Option<&str>,
        catalogue: &Catalogue,
    ) -> Result<Self> {
        let name = path.display().to_string();
        let source = fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let language = language_for(&name, &source, language, catalogue);
        let (language, source) = (language?.id(), Some(source.into()));
        let sources =
            Ok(Sources { language, source, files: Vec::new(), build_arguments: Vec::new() });
        Ok(Self { name, sources, expected: None })
    }

    pub(super) fn of_submission(
        ExampleSubmission { folder, name, sources }: ExampleSubmission,
    ) -> Self {
        let expected = Expectation::of_folder(&folder);
        let sources = match expected {
            Some(_) => sources.map_err(|error| format!("the package {error}")),
            None => Err("its folder's name promises no verdict".to_owned()),
        };
        Self { name: format!("{folder}/{name}"), sources, expected }
    }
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
