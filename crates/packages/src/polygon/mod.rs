//! Packages from Polygon, Codeforces' system for preparing problems, that hold their tests.

mod assets;
mod groups;
mod testset;
mod xml;

use std::time::Duration;

use gavel_core::{
    Checker, FilePath, Kilobytes, PartialLimits, Problem, Terms, Tests, TokenRules, shortened,
    unix_text,
};
use gavel_languages::Catalogue;

use self::assets::Assets;
use self::xml::Element;
use crate::BlobFolder;
use crate::constants::Constants;
use crate::package_error::{PackageError, Result, unsupported};
use crate::programs::{Reader, SkippedSolution};
use crate::tree::Tree;

pub(crate) use self::xml::FILE;
const MAX_FILE_SIZE: Kilobytes = Kilobytes(4 * 1024);
/// A package states no limit on output, so it gets one that a right program does not meet.
const OUTPUT: Kilobytes = Kilobytes(64 * 1024);

pub(crate) fn read(
    tree: &mut Tree,
    catalogue: &Catalogue,
    blobs: &BlobFolder,
) -> Result<(Problem, Vec<SkippedSolution>)> {
    let text = unix_text(&tree.read(FILE, MAX_FILE_SIZE)?);
    let root = Element::parse(&String::from_utf8_lossy(&text))
        .map_err(|why| PackageError::invalid(FILE, format!("is not usable XML ({why})")))?;
    let no_tests = || PackageError::invalid(FILE, "has no testset");
    let judging = root.first("judging").ok_or_else(no_tests)?;
    if judging.attribute("run-count").is_some_and(|count| count != "1") {
        return unsupported("Polygon's run-count, for a solution that runs twice");
    }
    let testsets = judging.all("testset");
    let usual = testsets.iter().find(|testset| testset.attribute("name") == Some("tests"));
    let testset = *usual.or(testsets.first()).ok_or_else(no_tests)?;

    let is_interactive = root.first("assets/interactor").is_some();
    let cases = testset::cases(tree, testset, is_interactive, blobs)?;
    let in_percent = judging.attribute("treat-points-from-checker-as-percent") == Some("true");
    let (cases, scoring) = groups::arrange(testset, cases, in_percent)?;

    let constants = Constants::default();
    let mut assets =
        Assets { root: &root, tree, programs: Reader::new(catalogue, &constants, true), blobs };
    let checker =
        assets.jury("checker")?.map_or(Checker::Tokens(TokenRules::default()), Checker::Program);
    let file =
        |key, stream| match judging.attribute(key).filter(|it| !is_interactive && *it != stream) {
            None => Ok(None),
            Some(name) => FilePath::new(name)
                .map(Some)
                .map_err(|why| PackageError::invalid(FILE, format!("has an {key} that {why}"))),
        };
    let terms = Terms {
        languages: assets.graders()?,
        input_file: file("input-file", "stdin")?,
        output_file: file("output-file", "stdout")?,
        ..Terms::default()
    };
    let interactor = assets.jury("interactor")?;
    let tests = Tests { cases, checker, interactor, scoring, terms, ..Tests::default() };
    let (solutions, skipped) = assets.solutions(tests.cases.len())?;

    let names = root.all("names/name");
    let english = names.iter().find(|name| name.attribute("language") == Some("english"));
    let name = english.or(names.first()).and_then(|name| name.attribute("value"));
    let name = name.or(root.attribute("short-name")).map(|name| shortened(name, 200).to_owned());
    let file_size = Some(OUTPUT.max(tests.room_for_output()));
    let limits = PartialLimits { file_size, ..limits(testset)? };
    Ok((Problem { name, tests, limits, solutions, ..Problem::default() }, skipped))
}

fn limits(testset: &Element) -> Result<PartialLimits> {
    let number = |key, least: u64| {
        let number =
            testset.text_of(key).and_then(|text| text.parse().ok()).filter(|it| *it >= least);
        number
            .ok_or_else(|| PackageError::invalid(FILE, format!("has no {key} of at least {least}")))
    };
    Ok(PartialLimits {
        cpu_time: Some(Duration::from_millis(number("time-limit", 1)?)),
        memory: Some(Kilobytes::from_bytes(number("memory-limit", 4 << 20)?)),
        ..PartialLimits::default()
    })
}
