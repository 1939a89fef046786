//! ICPC problem packages, in the legacy, 2023-07-draft and 2025-09 layouts, and plain folders of
//! tests. Whatever could change a verdict and is not understood is refused by name.

mod data;
mod error;
mod metadata;
mod programs;
mod scoring;
mod tree;
mod validator;
mod yaml;

use std::cell::Cell;
use std::path::Path;

use gavel_core::{Checker, JuryProgram, Kilobytes, Problem, TestCase, Tests};
use gavel_languages::Catalogue;

pub use self::error::PackageError;
use self::error::{Result, unsupported};
use self::metadata::Metadata;
pub use self::programs::{Sources, language_of};
use self::tree::Tree;
use crate::BlobFolder;

const UNSUPPORTED_FOLDERS: [(&str, &str); 2] = [
    ("include", "code that is included with every submission"),
    ("static_validator", "a static validator"),
];
const MAX_SUBMISSIONS: usize = 1000;

#[derive(Debug)]
pub struct Package {
    /// Its test data and its validator's files are in the folder of blobs.
    pub problem: Problem,
    pub submissions: Vec<ExampleSubmission>,
}

/// One of a package's own solutions.
#[derive(Debug)]
pub struct ExampleSubmission {
    /// The folder that says what should become of it, such as `accepted`.
    pub folder: String,
    pub name: String,
    /// A solution that cannot be read does not spoil the problem.
    pub sources: Result<Sources>,
}

/// Reads a folder or a zip, streaming at most `max_unpacked` of it. The problem's data goes into
/// `blobs`, where some may be left after an error.
pub fn read_package(
    path: &Path,
    catalogue: &Catalogue,
    blobs: &BlobFolder,
    max_unpacked: Kilobytes,
) -> Result<Package> {
    let allowance = Cell::new(0);
    let tree = &mut Tree::open(path, max_unpacked, &allowance)?;
    let has_data = |name| tree.list(name).map(|children| !children.is_empty());
    let is_plain =
        !(tree.has_file(metadata::FILE)? || has_data("data/secret")? || has_data("data/sample")?);
    if is_plain && tree.has_file("problem.xml")? {
        return unsupported("Polygon's format (problem.xml)");
    }
    let metadata = &Metadata::read(tree)?;
    for (folder, feature) in UNSUPPORTED_FOLDERS.into_iter().filter(|_| !is_plain) {
        if !tree.files(folder)?.is_empty() {
            return unsupported(format_args!("{feature} ({folder}/)"));
        }
    }

    let constants = &metadata.constants;
    let mut programs = programs::Reader { catalogue, constants, room: programs::MAX_SIZE };
    let validator = validator::read(tree, metadata, &mut programs, blobs)?;
    let mut reader = data::Reader { tree, metadata, blobs, is_plain, cases: Vec::new() };
    let (groups, mut cases) = (reader.read()?, reader.cases);
    if cases.is_empty() {
        return Err(PackageError::NoTests);
    }
    scoring::apply(&groups, metadata, &mut cases)?;

    let tests = match validator {
        None if is_plain => Tests { cases, ..Tests::default() },
        validator => tests(cases, validator, metadata.is_interactive)?,
    };
    let mut limits = metadata.limits;
    limits.file_size.get_or_insert(metadata::OUTPUT.max(tests.room_for_output()));
    let problem = Problem { name: metadata.name.clone(), tests, limits };
    Ok(Package { problem, submissions: submissions(tree, &mut programs)? })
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

fn submissions(tree: &mut Tree, reader: &mut programs::Reader) -> Result<Vec<ExampleSubmission>> {
    let mut submissions = Vec::new();
    for folder in tree.list("submissions")? {
        for child in tree.list(&folder.path)? {
            if !child.is_folder && !reader.is_code(&child.name) {
                continue;
            }
            if submissions.len() == MAX_SUBMISSIONS {
                return Err(PackageError::TooMany { most: MAX_SUBMISSIONS, what: "submissions" });
            }
            let (name, path) = (child.name.clone(), child.path.clone());
            let files = if child.is_folder { tree.files(&path) } else { Ok(vec![child]) };
            let sources = files.and_then(|files| reader.read(tree, &path, &files));
            submissions.push(ExampleSubmission { folder: folder.name.clone(), name, sources });
        }
    }
    Ok(submissions)
}
