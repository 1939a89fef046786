//! The tests of a Polygon package.

use gavel_core::{Amount, TestCase, Tests, check_answer, check_input};

use super::xml::{Element, FILE};
use crate::BlobFolder;
use crate::package_error::{PackageError, Result};
use crate::tree::{LineEnds, Tree};

/// The cases in Polygon's order, each with its group and its points as the package states them.
pub(super) fn cases(
    tree: &mut Tree,
    testset: &Element,
    is_interactive: bool,
    blobs: &BlobFolder,
) -> Result<Vec<TestCase>> {
    let described = testset.all("tests/test");
    let count = testset.text_of("test-count").and_then(|count| count.parse().ok());
    let count = count.unwrap_or(0).max(described.len());
    if count > Tests::MAX_CASES {
        return Err(PackageError::TooMany { most: Tests::MAX_CASES, what: "test cases" });
    } else if count == 0 {
        return Err(PackageError::invalid(FILE, "has no tests"));
    }
    let input_path = pattern(testset, "input-path-pattern")?;
    let answer_path = pattern(testset, "answer-path-pattern")?;
    let (plain, mut cases) = (Element::default(), Vec::new());
    for number in 1..=count {
        let test = described.get(number - 1).copied().unwrap_or(&plain);
        let (input, answer) = (input_path(number), answer_path(number));
        let has_answer = tree.has_file(&answer)?;
        if !tree.has_file(&input)? {
            return Err(PackageError::NotGenerated(input));
        } else if !has_answer && !is_interactive {
            return Err(PackageError::NotGenerated(answer));
        }
        // The package for Windows has the same tests, with other line ends.
        let mut store = |path, check| tree.store_checked(path, blobs, LineEnds::Unix, check);
        cases.push(TestCase {
            name: Some(number.to_string()),
            input: store(&input, check_input as _)?,
            answer: has_answer.then(|| store(&answer, check_answer as _)).transpose()?,
            group: test.attribute("group").map(String::from),
            points: points(test)?.unwrap_or_default(),
            hidden: test.attribute("sample") != Some("true"),
            ..TestCase::default()
        });
    }
    Ok(cases)
}

pub(super) fn points(element: &Element) -> Result<Option<Amount>> {
    let parse = |text: &str| text.parse().ok().and_then(|number| Amount::new(number).ok());
    let refusal = || PackageError::invalid(FILE, "has points that are not a number of at least 0");
    element.attribute("points").map(|text| parse(text).ok_or_else(refusal)).transpose()
}

/// Reads a pattern such as `tests/%02d.a`, and gives the function that fills in a test's number.
fn pattern(testset: &Element, key: &str) -> Result<impl Fn(usize) -> String> {
    let fill = testset.text_of(key).and_then(|pattern| {
        let (before, rest) = pattern.split_once('%')?;
        let (width, after) = rest.split_once('d')?;
        let width = usize::from(if width.is_empty() { 0 } else { width.parse::<u8>().ok()? });
        Some(move |number: usize| format!("{before}{number:0width$}{after}"))
    });
    fill.ok_or_else(|| PackageError::invalid(FILE, format!("has no {key} such as tests/%02d")))
}
