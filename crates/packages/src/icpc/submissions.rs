//! The `submissions` folder: the author's own solutions, right and wrong.

use std::collections::BTreeMap;
use std::ops::Range;

use gavel_core::{Expectation, FilePath, LanguageId, Remark, Solution, TestCase};

use super::expectations::{self, Entry};
use super::languages;
use super::metadata::Metadata;
use super::promises::{self, Promise};
use super::yaml::Settings;
use crate::package_error::{PackageError, Result};
use crate::programs::{Reader, SkippedSolution, Sources, Stated};
use crate::tree::{Child, Tree};

/// The most expectations, and stretches of cases in them, that all submissions may have together.
const MAX_EXPECTED: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Found {
    pub solutions: Vec<Solution>,
    pub skipped: Vec<SkippedSolution>,
    /// For each language, the name of the first accepted solution's main file.
    pub names: BTreeMap<LanguageId, FilePath>,
}

pub(super) fn read(
    tree: &mut Tree,
    programs: &mut Reader,
    metadata: &Metadata,
    cases: &[TestCase],
    warnings: &mut Vec<Remark>,
) -> Result<Found> {
    // The file bears on no verdict, so a fault in it does not spoil the problem.
    let entries =
        Settings::read(tree, expectations::FILE).and_then(|it| expectations::entries(&it, cases));
    let entries = entries.unwrap_or_else(|error| {
        warnings.push(Remark::with_detail(
            "submissions.yaml is not used",
            format!("the package {error}"),
        ));
        Vec::new()
    });
    let (mut found, mut expected) = (Found::default(), 0);
    for folder in tree.list("submissions")? {
        for child in tree.list(&folder.path)? {
            let name = format!("{}/{}", folder.name, child.name);
            let matching = Vec::from_iter(entries.iter().filter(|entry| entry.glob.matches(&name)));
            let stated = |key| matching.iter().rev().find_map(|entry| entry.settings.text(key));
            if !child.is_folder && !programs.is_code(&child.name) && stated("language").is_none() {
                continue;
            }
            if found.solutions.len() + found.skipped.len() == Solution::MAX_COUNT {
                return Err(PackageError::TooMany {
                    most: Solution::MAX_COUNT,
                    what: "submissions",
                });
            }
            let Sources { language, main, files, .. } =
                match sources(tree, programs, child, stated("language"), stated("entrypoint")) {
                    Ok(sources) => sources,
                    Err(reason) => {
                        found.skipped.push(SkippedSolution { name, reason });
                        continue;
                    }
                };
            let source = main.as_ref().map(|it| it.content.clone()).unwrap_or_default();
            let is_redefined = matching.iter().any(|entry| entry.pattern == folder.name);
            let promised =
                if is_redefined { Vec::new() } else { promises::read(&folder.name, &source) };
            let is_timed = match promised[..] {
                [Promise::Accepted] => true,
                [Promise::WrongAnswer | Promise::RunTimeError] => !metadata.is_legacy,
                _ => false,
            };
            let timed_cases = timed_cases(is_timed, &matching, cases.len());
            let described = matching.iter().flat_map(|entry| entry.expectations.iter().cloned());
            let promise = promises::expectation(&promised, cases.len());
            let expectations = Vec::from_iter(promise.into_iter().chain(described));
            expected += expectations.iter().map(weight).sum::<usize>();
            if expected > MAX_EXPECTED {
                return Err(PackageError::TooMany { most: MAX_EXPECTED, what: "expected results" });
            }
            if expectations.is_empty() {
                let reason = "its folder's name promises no verdict".to_owned();
                found.skipped.push(SkippedSolution { name, reason });
                continue;
            }

            if let Some(main) = main.filter(|_| folder.name == "accepted") {
                found.names.entry(language).or_insert(main.path);
            }
            let label = folder.name.clone();
            found.solutions.push(Solution {
                name,
                label,
                language,
                source,
                files,
                expectations,
                timed_cases,
            });
        }
    }
    Ok(found)
}

fn weight(expectation: &Expectation) -> usize {
    if let Expectation::Cases(expected) = expectation { 1 + expected.cases.len() } else { 1 }
}

/// To say that cases are not used for the time limit overrules all that says that they are.
fn timed_cases(by_default: bool, matching: &[&Entry], count: usize) -> Vec<Range<usize>> {
    let mut marks = vec![by_default; count];
    for is_used in [true, false] {
        let said = matching.iter().flat_map(|entry| &entry.timing).filter(|(_, it)| *it == is_used);
        said.flat_map(|(cases, _)| cases).for_each(|cases| marks[cases.clone()].fill(is_used));
    }
    expectations::ranges(marks.into_iter())
}

/// The error is the reason that the submission is skipped.
fn sources(
    tree: &mut Tree,
    programs: &mut Reader,
    child: Child,
    code: Option<&str>,
    entry: Option<&str>,
) -> std::result::Result<Sources, String> {
    let catalogue = programs.catalogue;
    let language = code.map(|code| {
        let language = languages::of_code(catalogue, code).first().copied();
        language.ok_or_else(|| format!("Gavel knows no language {code:?}"))
    });
    let (stated, path) = (Stated { language: language.transpose()?, entry }, child.path.clone());
    let files = if child.is_folder { tree.files(&path) } else { Ok(vec![child]) };
    let sources = files.and_then(|files| programs.read(tree, &path, &files, stated));
    sources.map_err(|error| format!("the package {error}"))
}
