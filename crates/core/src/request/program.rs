//! What to build.

use bytes::Bytes;
use serde::Deserialize;

use super::arguments::Argument;
use crate::{Attachment, FilePath, LanguageId};

/// A program's language and files. Its texts are bytes, which need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub language: LanguageId,
    /// One exact version that a worker has announced. Without it, the language's default runs.
    pub version: Option<String>,
    /// A multi-file program has no source apart from its files.
    pub source: Option<Bytes>,
    /// The source file's name, in place of the language's own.
    pub source_name: Option<FilePath>,
    /// A zip of files to put beside the source.
    pub archive: Option<Bytes>,
    /// Further files to put beside the source, which replace the archive's.
    pub files: Vec<Attachment>,
    pub build: BuildOptions,
    /// The program's command line, unless a case has its own.
    pub arguments: Vec<Argument>,
}

impl Program {
    pub fn new(language: LanguageId, source: impl Into<Bytes>) -> Self {
        Self {
            language,
            version: None,
            source: Some(source.into()),
            source_name: None,
            archive: None,
            files: Vec::new(),
            build: BuildOptions::default(),
            arguments: Vec::new(),
        }
    }
}

/// All that a caller may choose about a build, apart from its files and limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BuildOptions {
    pub arguments: Vec<Argument>,
    /// Those of the program's files that the compiler is given beside the source.
    pub more_sources: Vec<FilePath>,
    /// Whether the compiler is asked for fast code.
    pub optimize: bool,
    pub convention: Convention,
}

impl BuildOptions {
    /// The options with which a problem's solutions are built.
    pub fn for_contest() -> Self {
        Self { optimize: true, convention: Convention::Contest, ..Self::default() }
    }
}

/// The way of building that a caller expects. A language's file says what each one changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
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
