//! ICPC problem packages, in the legacy, 2023-07-draft and 2025-09 layouts, and plain folders of
//! tests.

mod current;
mod data;
mod expectations;
mod globs;
mod languages;
mod legacy;
mod metadata;
mod promises;
mod submissions;
mod validator;
mod yaml;

use gavel_core::{Checker, GroupTree, JuryProgram, Problem, Remark, Scoring, TestCase, Tests};
use gavel_languages::Catalogue;

use self::metadata::Metadata;
use crate::BlobFolder;
use crate::package_error::{PackageError, Result, unsupported};
use crate::programs::{self, SkippedSolution};
use crate::tree::Tree;

/// Whether the tree is a package, and not a plain folder of tests or something else.
pub(crate) fn is_in(tree: &Tree) -> Result<bool> {
    let has_data = |name| tree.list(name).map(|children| !children.is_empty());
    Ok(tree.has_file(metadata::FILE)? || has_data("data/secret")? || has_data("data/sample")?)
}

pub(crate) fn read(
    tree: &mut Tree,
    catalogue: &Catalogue,
    blobs: &BlobFolder,
) -> Result<(Problem, Vec<SkippedSolution>)> {
    let (is_plain, mut warnings) = (!is_in(tree)?, Vec::new());
    if !is_plain {
        let strays = tree.ignore_irregular_names();
        let text = "An input or a folder is ignored, since the format does not allow its name";
        warnings.extend(strays.into_iter().map(|path| Remark::with_detail(text, path)));
        // A package without its tests often lacks more, but this is what its owner must hear.
        if !has_inputs(tree, "data/sample")? && !has_inputs(tree, "data/secret")? {
            return Err(PackageError::NoTests);
        }
        if !tree.files("static_validator")?.is_empty() {
            return unsupported("a static validator (static_validator/)");
        }
    }
    let metadata = &Metadata::read(tree)?;
    warnings.extend(metadata.warnings.iter().cloned());
    let programs = &mut programs::Reader::new(catalogue, &metadata.constants, metadata.is_legacy);
    let validator = validator::read(tree, metadata, programs, blobs)?;
    let mut reader = data::Reader { tree, metadata, blobs, is_plain, cases: Vec::new() };
    let (groups, mut cases) = (reader.read()?, reader.cases);
    if cases.is_empty() {
        return Err(PackageError::NoTests);
    }
    if !is_plain && groups.folders.iter().all(|folder| folder.name != "secret") {
        // Samples can tell right from wrong, but the points are for the secret cases.
        if metadata.is_scoring {
            return Err(PackageError::NoSecretTests);
        }
        warnings.push(Remark::new(
            "The package has only samples. If a generator makes data/secret, run it first",
        ));
    }
    if current::has_unused_scores(&groups, metadata) {
        warnings.push(Remark::new(
            "The groups' scores are not used, since problem.yaml does not say `type: scoring`",
        ));
    }

    let root = match current::applies_to(&groups, metadata) {
        true => Some(current::root(&groups, &mut cases, validator.is_some())?),
        false => legacy::root(&groups, metadata, &mut cases)?,
    };
    let mut tests = match validator {
        None if is_plain => Tests { cases, ..Tests::default() },
        validator => tests(cases, validator, metadata.is_interactive)?,
    };
    if let Some(root) = root {
        let grader = legacy::needs_grader(&root).then(|| validator::grader(tree, programs, blobs));
        tests.scoring = Scoring::Tree(Box::new(GroupTree { root, grader: grader.transpose()? }));
    }
    let found = submissions::read(tree, programs, metadata, &tests.cases, &mut warnings)?;
    tests.terms = metadata.terms.clone();
    if !is_plain {
        tests.terms.languages = languages::read(tree, programs, metadata, &found.names, blobs)?;
    }

    let mut limits = metadata.limits;
    limits.file_size.get_or_insert(metadata::OUTPUT.max(tests.room_for_output()));
    let (name, timing) = (metadata.name.clone(), (!is_plain).then_some(metadata.timing));
    Ok((
        Problem { name, tests, limits, solutions: found.solutions, timing, warnings },
        found.skipped,
    ))
}

fn has_inputs(tree: &Tree, folder: &str) -> Result<bool> {
    Ok(tree.files(folder)?.iter().any(|file| file.name.ends_with(".in")))
}

fn tests(
    mut cases: Vec<TestCase>,
    validator: Option<JuryProgram>,
    is_interactive: bool,
) -> Result<Tests> {
    Ok(match validator {
        Some(program) if is_interactive => {
            Tests { cases, interactor: Some(program), ..Tests::default() }
        }
        Some(program) => Tests { cases, checker: Checker::Program(program), ..Tests::default() },
        None => {
            let mut usual = None;
            for case in &mut cases {
                let rules = validator::token_rules(&std::mem::take(&mut case.validator_flags))?;
                case.token_rules = (rules != *usual.get_or_insert(rules)).then_some(rules);
            }
            Tests { cases, checker: Checker::Tokens(usual.unwrap_or_default()), ..Tests::default() }
        }
    })
}
