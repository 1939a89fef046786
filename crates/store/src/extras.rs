//! The parts of a request and of its outcome that are kept as JSON. A new field needs a default,
//! and none may be renamed.

use std::borrow::Cow;

use gavel_core::{Attachment, LanguageId, Outcome, Request, Tests};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::db::Row;

/// What a job and a reply need to know of a request's tests without loading them.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outline {
    pub cases: usize,
    problem_version: Option<String>,
    jury_languages: Vec<LanguageId>,
    version: Option<String>,
}

impl Outline {
    /// Fills the columns `problem_version`, `jury_languages` and `version` of `jobs`.
    pub const FOR_JOB: &str = "outline::json ->> 'problem_version', \
        outline::json ->> 'jury_languages', outline::json ->> 'version'";

    pub fn of(request: &Request) -> Self {
        Self {
            cases: request.case_count(),
            problem_version: request.options.problem.as_ref().map(|it| it.version.clone()),
            jury_languages: request.jury_languages(),
            version: request.options.version.clone(),
        }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Extras<'a> {
    pub files: Cow<'a, [Attachment]>,
    pub tests: Cow<'a, Tests>,
}

impl<'a> Extras<'a> {
    pub fn of(request: &'a Request) -> Self {
        Self { files: Cow::Borrowed(&request.files), tests: Cow::Borrowed(&request.tests) }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Details<'a> {
    pub turns: Cow<'a, [usize]>,
    pub build: Cow<'a, Option<Box<Outcome>>>,
}

impl<'a> Details<'a> {
    pub fn of(outcome: &'a Outcome) -> Self {
        Self { turns: Cow::Borrowed(&outcome.turns), build: Cow::Borrowed(&outcome.build) }
    }
}

/// Null stands for the default, which is all that most submissions have.
pub(crate) fn to_column<T>(value: &T) -> Result<Option<String>, Error>
where
    T: Serialize + Default + PartialEq,
{
    Ok((*value != T::default()).then(|| serde_json::to_string(value)).transpose()?)
}

pub(crate) fn from_column<T>(row: &Row, column: &str) -> Result<T, Error>
where
    T: DeserializeOwned + Default,
{
    let json: Option<&str> = row.get(column)?;
    Ok(json.map(serde_json::from_str).transpose()?.unwrap_or_default())
}
