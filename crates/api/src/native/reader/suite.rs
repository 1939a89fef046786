//! Reads a suite of unit tests.

use std::collections::BTreeSet;

use gavel_core::{Amount, Attachment, FilePath, Suite, TestCase, Tests};

use super::cases::amount;
use super::{MAX_NAME_LENGTH, Object, Reader, Reading, boolean, in_item, list, short_text};
use crate::http::params::{Value, coerce};

/// A suite decides all that these would.
pub const NOT_WITH_SUITE: [&str; 5] =
    ["test_cases", "checker", "interactor", "function", "share_process"];
const UNFIT_NAME: &str = "may not have a control character, or begin with '-', '@' or .gavel";

impl Reader<'_> {
    /// `hidden` is what the tests are unless the suite says otherwise.
    pub fn suite(&self, value: &Value, hidden: bool) -> Reading<Tests> {
        let keys = ["framework", "files", "solution_file", "tests", "hidden"];
        let object = Object::new(value, &keys)?;
        let known: Vec<_> = self.languages.catalogue.runner_names().map(|it| (it, it)).collect();
        let framework = object.choice("framework", &known)?.ok_or("framework can't be blank")?;
        let files = object.required("files", |value| self.suite_files(value).map(Some))?;
        let solution_file = object.optional("solution_file", |it| solution_file(it, &files))?;
        let hidden = object.optional("hidden", boolean)?.unwrap_or(hidden);
        let cases = object.optional("tests", |value| tests(value, hidden).map(Some))?;
        let suite = Suite { framework: framework.to_owned(), files, solution_file, hidden };
        Ok(Tests { cases: cases.unwrap_or_default(), suite: Some(suite), ..Tests::default() })
    }

    fn suite_files(&self, value: &Value) -> Reading<Vec<Attachment>> {
        let files = self.files(value)?;
        match files.iter().position(|file| !Suite::may_hold(&file.path)) {
            Some(index) => Err(in_item(index, &format!("name {UNFIT_NAME}"))),
            None if files.is_empty() => Err("can't be empty".to_owned()),
            None => Ok(files),
        }
    }
}

fn solution_file(value: &Value, files: &[Attachment]) -> Reading<Option<FilePath>> {
    let Some(name) = coerce::string(value)? else { return Ok(None) };
    let path = FilePath::new(&name).map_err(|reason| reason.to_string())?;
    match files.iter().find(|file| file.path.collides_with(&path)) {
        Some(file) => Err(format!("would replace the suite's own {:?}", file.path.as_str())),
        None if Suite::may_hold(&path) => Ok(Some(path)),
        None => Err(UNFIT_NAME.to_owned()),
    }
}

fn tests(value: &Value, hidden: bool) -> Reading<Vec<TestCase>> {
    let tests = list(value, Tests::MAX_CASES, |value| {
        let test = Object::new(value, &["name", "points", "hidden"])?;
        let name = test.required("name", |value| {
            short_text(value, MAX_NAME_LENGTH).map(|name| name.filter(|name| !name.is_empty()))
        })?;
        let hidden = test.optional("hidden", boolean)?.unwrap_or(hidden);
        let points = test.optional("points", amount)?.unwrap_or(Amount::ONE);
        Ok(TestCase { points, ..TestCase::of_suite(name, hidden) })
    })?;
    let mut seen = BTreeSet::new();
    match tests.iter().position(|test| !seen.insert(&test.name)) {
        Some(index) => Err(in_item(index, "name is listed twice")),
        None if tests.is_empty() => Err("can't be empty".to_owned()),
        None => Ok(tests),
    }
}
