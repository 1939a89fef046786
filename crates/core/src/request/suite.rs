//! Unit tests, which a framework runs in the solution's own process.

use super::cases::{CaseKind, TestCase, Tests};
use crate::{Attachment, FilePath, Outcome, Verdict};

/// The files of a test suite. The tests that count are the cases of its [`Tests`] or, if there are
/// none, all that the framework finds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suite {
    pub framework: String,
    /// The tests and their helpers. Without any, the solution's source holds the tests.
    pub files: Vec<Attachment>,
    /// The path that the solution's source is saved under, in place of the framework's usual one.
    pub solution_file: Option<FilePath>,
    /// Whether the tests are hidden, if they are not listed.
    pub hidden: bool,
}

impl Suite {
    /// The message of a test that failed because the framework skipped it.
    pub const SKIPPED: &str = "The test was skipped, which counts as a failure";
    /// All that is said of a broken suite that has hidden tests.
    pub const BROKEN: &str = "The test suite is broken";
    /// The folder in which a runner is told whose each file is.
    pub const RUNNER_FOLDER: &str = ".gavel";

    /// Whether a file with this path can be listed for a runner, and named in a command line.
    pub fn may_hold(path: &FilePath) -> bool {
        let breaks_line = |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}');
        path.names().next() != Some(Self::RUNNER_FOLDER)
            && !path.as_str().starts_with(['-', '@'])
            && !path.as_str().contains(breaks_line)
    }
}

impl TestCase {
    /// One of a suite's tests, by a name that its framework gives it.
    pub fn of_suite(name: impl Into<String>, hidden: bool) -> Self {
        Self { kind: CaseKind::UnitTest, name: Some(name.into()), hidden, ..Self::default() }
    }
}

impl Tests {
    /// Whether there is a suite with a hidden test, whose files must then stay out of all results.
    pub fn hides_suite(&self) -> bool {
        self.suite.as_ref().is_some_and(|suite| match self.cases.as_slice() {
            [] => suite.hidden,
            listed => listed.iter().any(|test| test.hidden),
        })
    }

    /// Makes the tests that a solution passed the ones that count in the suite.
    pub fn list_passed(&mut self, outcome: &Outcome) {
        let Some(suite) = &self.suite else { return };
        let results = outcome.tests.iter().flat_map(|tests| &tests.cases);
        let passed = results
            .filter(|test| test.run.as_ref().is_some_and(|run| run.verdict == Verdict::Accepted));
        let names = passed.filter_map(|test| test.name.as_ref());
        self.cases = names.map(|name| TestCase::of_suite(name, suite.hidden)).collect();
    }
}
