//! How a toolchain is recognised: the `recipe.toolchain` table of a language's file.

use std::path::PathBuf;

use serde::Deserialize;

use super::{Pattern, Template};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    pub programs: Vec<String>,
    /// Folders to search last. `~/` is the home folder.
    #[serde(default)]
    pub search: Vec<PathBuf>,
    /// This query asks a program, which may be a shim, where the real one is.
    pub locate: Option<Query>,
    pub version: Option<Query>,
    /// Further folders to show, where they exist. `{major}` is the version's first number.
    #[serde(default)]
    pub folders: Vec<Template>,
}

impl Search {
    pub(crate) fn display_name(&self) -> &str {
        let located = self.locate.as_ref().and_then(|locate| locate.append.as_ref());
        let path = located.or(self.programs.first());
        path.and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }
}

/// A question that a program answers about itself.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    pub arguments: Vec<String>,
    /// The pattern's first group is the answer.
    pub pattern: Pattern,
    /// A path to join to the answer.
    pub append: Option<String>,
}
