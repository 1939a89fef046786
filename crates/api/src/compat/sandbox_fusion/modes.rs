//! SandboxFusion's `language` names a language, or a test framework that runs the code.

use gavel_core::{FilePath, Request, Suite};
use gavel_service::AvailableLanguages;

use super::rust_source::RustSource;
use crate::native::snippets::{self, Selected};

/// A framework that finds the tests in the code itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Framework {
    pub name: &'static str,
    /// A name that it takes for a file of tests. A Java source names its own file.
    pub test_file: Option<&'static str>,
}

pub const JEST: Framework = Framework { name: "jest", test_file: Some("gavel_main.test.ts") };
pub const JUNIT: Framework = Framework { name: "junit", test_file: None };
const GO: Framework = Framework { name: "go", test_file: Some("gavel_main_test.go") };
const PYTEST: Framework = Framework { name: "pytest", test_file: Some("test_script.py") };
const RUST: Framework = Framework { name: "rust", test_file: Some("src/main.rs") };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Program,
    Tests(Framework),
    /// Some data sets check a Rust solution in `main`, and others in tests beside an empty `main`.
    TestsThenProgram(Framework),
}

impl Framework {
    /// The same request, with its code run as tests.
    pub fn testing(self, mut request: Request) -> Request {
        let solution_file = self.test_file.and_then(|name| FilePath::new(name).ok());
        let framework = self.name.to_owned();
        request.tests.suite = Some(Suite { framework, solution_file, ..Suite::default() });
        // Each framework's runner turns assertions on for itself.
        (request.program.source_name, request.run.assertions) = (None, false);
        request
    }
}

/// Finds what runs `code`, or says what is missing.
pub fn select<'a>(
    languages: &'a AvailableLanguages,
    sent: &str,
    code: &str,
) -> Result<(Selected<'a>, Mode), String> {
    // A run must not wait for one language to be installed, where another would do.
    let has = |name| languages.catalogue.by_name(name).is_some_and(|it| languages.is_installed(it));
    let (name, version) = sent.split_at(sent.find('@').unwrap_or(sent.len()));
    let in_mode = |language: &str, mode| {
        let (language, exact) = snippets::select(languages, &format!("{language}{version}"))?;
        if let Mode::Tests(framework) = mode {
            languages.check_framework(language, exact.as_deref(), framework.name)?;
        }
        Ok(((language, exact), mode))
    };
    match name {
        "go_test" => in_mode("go", Mode::Tests(GO)),
        "jest" => in_mode("javascript", Mode::Tests(JEST)),
        "junit" => in_mode("java", Mode::Tests(JUNIT)),
        // The language of this name prints pytest's own report, so it comes first.
        "pytest" if version.is_empty() && !has("pytest") && has("python") => {
            in_mode("python", Mode::Tests(PYTEST)).or_else(|_: String| in_mode(name, Mode::Program))
        }
        "nodejs" => in_mode("javascript", Mode::Program),
        _ if languages.catalogue.by_name(name).is_some_and(|it| it.slug() == Some("rust")) => {
            in_mode(name, of_rust(code))
        }
        _ => in_mode(name, Mode::Program),
    }
}

fn of_rust(code: &str) -> Mode {
    match RustSource::scan(code) {
        RustSource { has_tests: false, .. } => Mode::Program,
        RustSource { has_main: false, .. } => Mode::Tests(RUST),
        _ => Mode::TestsThenProgram(RUST),
    }
}
