//! A harness: the code that calls a solution's function, and the rules that join the two.

mod glue;
mod outline;
mod starter;

use std::collections::BTreeMap;

use serde::Deserialize;

use self::glue::Glue;
use self::starter::Starter;
use super::{Template, Variables, Warm};

/// One file of the `harnesses` folder.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harness {
    /// The name of the folder beside this file that holds the harness's code.
    pub(crate) sources: String,
    /// The name that a solution is saved under.
    pub source_file: String,
    /// What is done once with the sources, which are its files. It leaves the folder `{harness}`.
    pub warm: Warm,
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    #[serde(default)]
    pub build: HarnessStep,
    #[serde(default)]
    pub run: HarnessStep,
    pub glue: Glue,
    pub starter: Option<Starter>,
    /// A digest of the file and the sources.
    #[serde(skip)]
    pub revision: u64,
}

/// What a harness or a runner changes in the language's build or run.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HarnessStep {
    /// A command in place of the language's own.
    pub command: Option<Vec<Template>>,
    /// New values for the command's variables, which may use the old ones.
    variables: BTreeMap<String, Vec<Template>>,
}

impl HarnessStep {
    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        self.command.iter().chain(self.variables.values()).flatten()
    }

    pub fn apply(&self, variables: &mut Variables) {
        let old = variables.clone();
        for (name, words) in &self.variables {
            variables.set_words(name, old.command(words));
        }
    }
}

impl Harness {
    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        let of_steps = [&self.build, &self.run].into_iter().flat_map(HarnessStep::templates);
        of_steps.chain(self.env.values()).chain(self.warm.templates())
    }
}

/// Replaces each `${name}` that has a value. Code is full of braces, so these have a dollar sign.
fn fill(text: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = text.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| {
            values.iter().find(|(known, _)| *known == name).map(|(_, value)| [*value, rest])
        });
        filled.extend(known.unwrap_or(["${", piece]));
    }
    filled
}
