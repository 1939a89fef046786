use std::collections::BTreeSet;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{
    Attachment, BuildLimits, Ceilings, FilePath, LanguageId, Limits, Live, ProblemVersion, Tests,
};

/// Everything a judge needs to reach a verdict. Texts are bytes: none need be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub language: LanguageId,
    /// Absent for a multi-file program, which is all in `archive`.
    pub source: Option<Bytes>,
    pub stdin: Option<Bytes>,
    /// When absent, any output is accepted.
    pub expected_output: Option<Bytes>,
    /// A zip of files to put beside the source.
    pub archive: Option<Bytes>,
    /// More files to put there. They replace the archive's.
    pub files: Vec<Attachment>,
    pub tests: Tests,
    pub options: Options,
}

impl Request {
    /// A request to run `source` once on default limits.
    pub fn new(language: LanguageId, source: impl Into<Bytes>) -> Self {
        Self {
            language,
            source: Some(source.into()),
            stdin: None,
            expected_output: None,
            archive: None,
            files: Vec::new(),
            tests: Tests::default(),
            options: Options::default(),
        }
    }

    /// How many test cases it has, of its own or in its stored problem.
    pub fn case_count(&self) -> usize {
        self.options.problem.as_ref().map_or(self.tests.cases.len(), |problem| problem.cases)
    }

    /// The languages, other than its own, that its checker and interactor need; in order. A live
    /// run has [`LanguageId::LIVE`] among them.
    pub fn jury_languages(&self) -> Vec<LanguageId> {
        let stored = self.options.problem.iter().flat_map(|problem| problem.languages.clone());
        let own = self.tests.programs().map(|it| it.language);
        let live = self.options.live.map(|_| LanguageId::LIVE);
        let all: BTreeSet<_> = own.chain(stored).chain(live).collect();
        all.into_iter().filter(|language| *language != self.language).collect()
    }
}

/// The way of building that a caller expects. A language's file says what each one changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Convention {
    /// The language's compiler, with its usual checks.
    #[default]
    Standard,
    /// As contest judges build and run a solution, with `ONLINE_JUDGE` defined.
    Contest,
    /// The source is taken as the language's own launcher takes a file, as in `java FILE.java`.
    Launcher,
    /// The source is a script that only has to run: types are not checked where the language can
    /// run without that, and common libraries are linked unasked.
    Script,
}

/// How a request is built and run.
///
/// The serialised form is stored: a new field needs a default, and none may be renamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// One exact version that a worker has announced. Without it, the one that the id runs.
    #[serde(default)]
    pub version: Option<String>,
    /// As sent; split into words when used.
    pub compiler_options: Option<String>,
    /// As sent; split into words when used.
    pub arguments: Option<String>,
    pub limits: Limits,
    pub ceilings: Ceilings,
    /// How often the program runs. At least 1.
    pub runs: u32,
    pub stderr_to_stdout: bool,
    pub network: bool,
    /// Whether output leaves the program as it is printed, so that none is lost when it is killed.
    #[serde(default)]
    pub unbuffered: bool,
    #[serde(default)]
    pub live: Option<Live>,
    /// Whether the cases after the first that fails are skipped.
    #[serde(default)]
    pub stop_on_failure: bool,
    /// Whether the compiler is asked for fast code, as contests do.
    #[serde(default)]
    pub optimize: bool,
    /// Read it through [`Self::effective_convention`].
    #[serde(default)]
    pub convention: Convention,
    /// Whether assertions are checked by a runtime that skips them unless it is asked.
    #[serde(default)]
    pub assertions: bool,
    /// Patterns for the files to bring back from the run. Not for a request with test cases.
    #[serde(default)]
    pub output_files: Vec<String>,
    /// The stored problem whose tests a worker puts in the request before it is judged.
    #[serde(default)]
    pub problem: Option<ProblemVersion>,
    /// The source file's name, in place of the language's own.
    #[serde(default)]
    pub source_name: Option<FilePath>,
    /// Those of the request's files that the build is given beside the source.
    #[serde(default)]
    pub more_sources: Vec<FilePath>,
    #[serde(default)]
    pub build_limits: BuildLimits,
    /// Whether the outcome has the build's own, and the order in which output arrived.
    #[serde(default)]
    pub detailed: bool,
}

impl Options {
    /// The convention that applies: a solution to a stored problem always follows contests.
    pub fn effective_convention(&self) -> Convention {
        if self.problem.is_some() { Convention::Contest } else { self.convention }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            version: None,
            compiler_options: None,
            arguments: None,
            limits: Limits::default(),
            ceilings: Ceilings::default(),
            runs: 1,
            stderr_to_stdout: false,
            network: false,
            unbuffered: false,
            live: None,
            stop_on_failure: false,
            optimize: false,
            convention: Convention::default(),
            assertions: false,
            output_files: Vec::new(),
            problem: None,
            source_name: None,
            more_sources: Vec::new(),
            build_limits: BuildLimits::default(),
            detailed: false,
        }
    }
}
