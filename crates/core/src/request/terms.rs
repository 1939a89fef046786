//! The terms that a problem sets for its solutions, beside the limits of a run.

use std::time::Duration;

use super::arguments::Argument;
use crate::{Amount, Attachment, FilePath, Kilobytes, LanguageId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// If any are listed, no other language may be used.
    pub languages: Vec<LanguageTerms>,
    /// The file that holds a case's input, in place of standard input.
    pub input_file: Option<FilePath>,
    /// The file that is judged, in place of standard output.
    pub output_file: Option<FilePath>,
    /// The most runs that a checker or an interactor may ask for on one case, if not one.
    pub passes: Option<u32>,
    /// The most that a solution's own files may take together.
    pub code_size: Option<Kilobytes>,
    pub compilation: StepLimits,
    /// The limits of each run of a checker or an interactor.
    pub validation: StepLimits,
}

impl Terms {
    pub const MAX_PASSES: u32 = 1000;
}

/// The limits that a problem states for a step. Where it states none, the server decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepLimits {
    pub cpu_time: Option<Duration>,
    pub memory: Option<Kilobytes>,
    pub output: Option<Kilobytes>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LanguageTerms {
    /// The language's main id. Without one, these terms are for all that are not listed.
    pub language: Option<LanguageId>,
    pub time_factor: Amount,
    pub build_arguments: Vec<Argument>,
    /// These are built with the solution, and replace its files of the same names.
    pub files: Vec<Attachment>,
    /// The name that a grader among the files expects the solution to have.
    pub solution_name: Option<FilePath>,
    pub starter: Option<String>,
}

impl LanguageTerms {
    /// The terms that allow a language, and change nothing about it.
    pub fn new(language: Option<LanguageId>) -> Self {
        Self {
            language,
            time_factor: Amount::ONE,
            build_arguments: Vec::new(),
            files: Vec::new(),
            solution_name: None,
            starter: None,
        }
    }

    /// The terms of the language with this main id, or `None` if it may not be used.
    pub fn among(all: &[Self], language: LanguageId) -> Option<&Self> {
        static PLAIN: std::sync::LazyLock<LanguageTerms> =
            std::sync::LazyLock::new(|| LanguageTerms::new(None));
        let listed = |id| all.iter().find(|terms| terms.language == id);
        listed(Some(language)).or_else(|| listed(None)).or(all.is_empty().then(|| &*PLAIN))
    }
}
