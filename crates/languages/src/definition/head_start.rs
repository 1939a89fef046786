//! The `head_start` table of a build or a run: how its runtime is started before its program comes.

use std::collections::BTreeMap;

use gavel_core::Kilobytes;
use serde::Deserialize;

use super::Template;
use crate::version_order;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeadStart {
    pub method: StartMethod,
    /// A command in place of the step's own.
    pub command: Option<Vec<Template>>,
    /// These are added to the step's environment.
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    /// Files that only a template sees, by name.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// The name of a folder in `head-starts` with more such files.
    pub(crate) sources: Option<String>,
    /// The first version of the toolchain that it works with.
    #[serde(default)]
    since: String,
    /// The names that a source may have, besides the language's own.
    #[serde(default)]
    pub source_names: Vec<String>,
    /// Whether a program that brings files besides its source starts cold.
    #[serde(default)]
    pub source_only: bool,
    /// A program that holds any of these words starts cold, since it could tell the difference.
    #[serde(default)]
    pub unless: Vec<String>,
    /// A step with a lower memory limit starts cold.
    #[serde(default)]
    pub memory_at_least: Kilobytes,
    /// The first of these that suits a program adds to the above.
    #[serde(default)]
    pub variants: Vec<StartVariant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartMethod {
    /// The runtime is started once, and each run is a copy of it.
    Fork,
    /// The runtime is started in the next sandbox, and waits there.
    Wait,
}

/// A head start for programs that are one source, which holds the word `when` and none of `unless`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartVariant {
    pub when: String,
    #[serde(default)]
    pub unless: Vec<String>,
    #[serde(default)]
    pub memory_at_least: Kilobytes,
    pub env: BTreeMap<String, Template>,
}

impl HeadStart {
    pub fn works_with(&self, version: Option<&str>) -> bool {
        version_order(version.unwrap_or_default()) >= version_order(&self.since)
    }

    /// Whether it leads to what the language's warm-up left.
    pub fn needs_warm_up(&self) -> bool {
        self.templates().flat_map(Template::variables).any(|name| name == "warm")
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        let of_variants = self.variants.iter().flat_map(|variant| variant.env.values());
        self.command.iter().flatten().chain(self.env.values()).chain(of_variants)
    }
}
