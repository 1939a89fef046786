//! Problems, which many submissions are judged against.

use super::cases::Tests;
use super::limits::PartialLimits;
use crate::LanguageId;

/// Tests with the limits that they were made for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    pub name: Option<String>,
    pub tests: Tests,
    pub limits: PartialLimits,
}

/// One upload of a stored problem, with what must be known of it before its tests are loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProblemVersion {
    pub id: String,
    pub version: String,
    /// The number of its test cases.
    pub cases: usize,
    /// The languages of its checker and its interactor.
    pub languages: Vec<LanguageId>,
    /// The framework of its suite, if it has one.
    pub framework: Option<String>,
}
