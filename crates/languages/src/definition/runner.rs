//! A runner: the code that runs a suite under one test framework, and reports on each test.

use std::collections::BTreeMap;

use gavel_core::{FilePath, Kilobytes};
use serde::Deserialize;

use super::{HarnessStep, Pattern, Template, Warm};

/// One file of the `frameworks` folder.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    /// The name of the folder beside this file that holds the runner's code.
    pub(crate) sources: String,
    /// Further such folders, each under the name that it has among the sources.
    #[serde(default)]
    pub(crate) subfolders: BTreeMap<String, String>,
    /// The usual path of a solution, without its ending. Without one, the language names the file.
    pub solution_stem: Option<String>,
    /// The endings of the files that are source code.
    extensions: Vec<String>,
    /// The paths of the files that would configure the framework, which a submission cannot bring.
    settings: Pattern,
    /// The framework's own memory, which is added to the limit.
    #[serde(default)]
    pub extra_memory: Kilobytes,
    /// Whether its commands cannot do without the language's own warm-up.
    #[serde(default)]
    pub needs_warm_up: bool,
    /// What is done once with the sources, which are its files. It leaves the folder `{runner}`.
    pub warm: Warm,
    /// Without this, nothing is built, even in a language that has a build.
    pub build: Option<HarnessStep>,
    pub run: HarnessStep,
    /// A digest of the file and the sources.
    #[serde(skip)]
    pub revision: u64,
}

impl Runner {
    pub fn is_setting(&self, path: &FilePath) -> bool {
        self.settings.is_in(path.as_str().as_bytes())
    }

    /// The path without its ending, if it is that of source code.
    pub fn stem_of_source<'a>(&self, path: &'a FilePath) -> Option<&'a str> {
        let (stem, ending) = path.as_str().rsplit_once('.')?;
        self.extensions.iter().any(|known| known == ending).then_some(stem)
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        let steps = self.build.iter().chain([&self.run]);
        steps.flat_map(HarnessStep::templates).chain(self.warm.templates())
    }
}
