use std::sync::Arc;

use gavel_core::{BuildOptions, Convention, File, InvalidPath, LanguageId, Limits};
use serde::Deserialize;

use super::java::Outline;
use super::{
    Ecosystem, Framework, Harness, Packages, Recipe, Source, SourceKind, Template, Variables,
};

/// One language file.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Definition {
    /// The name has `{version}` where the version goes.
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The first id is the one that the language's names lead to.
    pub ids: Vec<IdDefinition>,
    pub source_file: Option<String>,
    #[serde(default)]
    pub extensions: Vec<String>,
    #[serde(default)]
    pub source_kind: SourceKind,
    #[serde(default)]
    pub compiled: bool,
    pub recipe: Option<Recipe>,
    /// The name of the harness that calls its functions.
    #[serde(rename = "harness")]
    pub harness_name: Option<String>,
    #[serde(skip)]
    pub harness: Option<Harness>,
    /// The name of the ecosystem that its libraries and test frameworks come from.
    #[serde(rename = "libraries")]
    pub ecosystem_name: Option<String>,
    #[serde(skip)]
    pub ecosystem: Option<Ecosystem>,
    /// The libraries that every toolchain of the language has, besides the standard one.
    #[serde(default)]
    pub comes_with: Vec<String>,
    /// The file's name. An archived language has no file.
    #[serde(skip)]
    pub slug: Option<String>,
    #[serde(skip)]
    pub revision: u64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IdDefinition {
    pub id: LanguageId,
    pub judge0_version: Option<String>,
    /// Judge0's whole name, where it has another compiler.
    pub judge0_name: Option<String>,
}

/// One id in the catalogue. Ids that differ only by version share everything else.
#[derive(Clone, Debug)]
pub struct Language {
    id: IdDefinition,
    definition: Arc<Definition>,
}

impl Language {
    pub(crate) fn new(id: &IdDefinition, definition: &Arc<Definition>) -> Self {
        Self { id: id.clone(), definition: Arc::clone(definition) }
    }

    pub fn id(&self) -> LanguageId {
        self.id.id
    }

    /// The id that stands for all that share this language's toolchain.
    pub fn main_id(&self) -> LanguageId {
        self.definition.ids.first().unwrap_or(&self.id).id
    }

    /// The name for an installed `version`, such as `Python (3.11.2)`, or else Judge0's own.
    pub fn name(&self, version: Option<&str>) -> String {
        let name = &self.definition.name;
        match (version.or(self.id.judge0_version.as_deref()), &self.id.judge0_name) {
            (Some(version), _) => name.replace("{version}", version),
            (None, Some(judge0_name)) => judge0_name.clone(),
            (None, None) => name.replace(" ({version})", "").replace(" {version}", ""),
        }
    }

    /// A short name, such as `cpp`. An archived language has none.
    pub fn slug(&self) -> Option<&str> {
        self.definition.slug.as_deref()
    }

    pub fn aliases(&self) -> &[String] {
        &self.definition.aliases
    }

    /// The usual endings of its files' names, with no dot.
    pub fn extensions(&self) -> &[String] {
        &self.definition.extensions
    }

    pub fn is_archived(&self) -> bool {
        self.definition.slug.is_none()
    }

    /// Whether it takes compiler options.
    pub fn is_compiled(&self) -> bool {
        self.definition.compiled
    }

    /// Whether its programs come as an archive with their own scripts, and with no source.
    pub fn is_multi_file(&self) -> bool {
        self.definition.source_kind == SourceKind::Project
    }

    /// Whether a source's own text decides its file's name.
    pub fn names_its_source(&self) -> bool {
        self.definition.source_kind == SourceKind::Java
    }

    /// Whether `file` is the one among several sources that a program starts with. Where the text
    /// does not tell, that is the language's usual file, or one named `main`, `__main__` or `grader`.
    pub fn starts_program(&self, file: &File) -> bool {
        let name = file.path.as_str();
        let Some((stem, ending)) = name.rsplit_once('.') else { return false };
        match self.definition.source_kind {
            _ if !self.extensions().iter().any(|known| known == ending) => false,
            SourceKind::Java => Outline::of(&String::from_utf8_lossy(&file.content)).has_main(),
            _ => {
                let is_stem = |known: &&str| stem.eq_ignore_ascii_case(known);
                Some(name) == self.source_file()
                    || ["main", "__main__", "grader"].iter().any(is_stem)
            }
        }
    }

    pub fn source_file(&self) -> Option<&str> {
        self.definition.source_file.as_deref()
    }

    /// Whether Gavel can run it once its toolchain is installed.
    pub fn can_run(&self) -> bool {
        self.recipe().is_some()
    }

    pub fn recipe(&self) -> Option<&Recipe> {
        self.definition.recipe.as_ref()
    }

    /// What calls its functions. The error says that it has nothing that can.
    pub fn harness(&self) -> Result<&Harness, String> {
        self.definition.harness.as_ref().ok_or_else(|| {
            let name = self.slug().map_or_else(|| self.name(None), str::to_owned);
            format!("{name} has no harness, so its functions can't be called")
        })
    }

    /// Where its libraries come from, if it takes any.
    pub fn ecosystem(&self) -> Option<&Ecosystem> {
        self.definition.ecosystem.as_ref()
    }

    /// The libraries that each of its toolchains has, besides the standard one.
    pub fn comes_with(&self) -> &[String] {
        &self.definition.comes_with
    }

    /// The test frameworks that can run on its toolchains, whether or not they are installed.
    pub fn frameworks(&self) -> impl Iterator<Item = &Framework> {
        self.ecosystem().into_iter().flat_map(|ecosystem| ecosystem.frameworks.values())
    }

    pub fn framework(&self, name: &str) -> Option<&Framework> {
        self.ecosystem()?.frameworks.get(name)
    }

    /// A digest of the language's file, which changes when the file does.
    pub fn revision(&self) -> u64 {
        self.definition.revision
    }

    /// The packages that hold its toolchain, if Gavel can install it.
    pub fn install(&self) -> Option<&Packages> {
        Some(&self.recipe()?.install).filter(|sources| !sources.is_empty())
    }

    /// What an operator must do so that this language runs.
    pub fn install_hint(&self) -> String {
        let slug = self.slug().unwrap_or_default();
        match (self.install(), self.recipe()) {
            (Some(_), _) => format!("where a worker runs, run `gavel languages install {slug}`"),
            (None, Some(recipe)) => format!(
                "Gavel knows no package of it, so put `{}` on a worker's PATH",
                recipe.toolchain.display_name()
            ),
            (None, None) => "it is archived, so choose a current one".to_owned(),
        }
    }

    /// Turns a source, as it was sent, into the file that the toolchain is given.
    pub fn source(&self, sent: &[u8]) -> Result<Source, InvalidPath> {
        self.source_under(Convention::Standard, sent)
    }

    /// Prepares a source under any convention. The file's name does not depend on the convention.
    pub fn source_under(&self, convention: Convention, sent: &[u8]) -> Result<Source, InvalidPath> {
        let name = self.source_file().unwrap_or_default();
        self.definition.source_kind.prepare(name, sent, convention)
    }

    /// The build command on default limits, for display. `%s` marks where options go.
    pub fn compile_command(&self) -> Option<String> {
        let recipe = self.recipe()?;
        let options = recipe.build_options(&BuildOptions::default(), None, vec!["%s".to_owned()]);
        self.display(&recipe.build.as_ref()?.command, options)
    }

    /// The run command on default limits, for display.
    pub fn run_command(&self) -> Option<String> {
        self.display(&self.recipe()?.run.command, Vec::new())
    }

    fn display(&self, command: &[Template], options: Vec<String>) -> Option<String> {
        let recipe = self.recipe()?;
        let source = self.source(b"").ok()?;
        let mut variables = Variables::default();
        variables.set("program", recipe.toolchain.display_name());
        variables.set("bin", "");
        variables.set("source", source.file.path.as_str());
        variables.set_entry(&source.entry);
        variables.set("box", "/box");
        variables.set("tmp", "/tmp");
        variables.set("library_path", ".");
        variables.set_words("options", options);
        variables.set_words("arguments", Vec::new());
        recipe.set_sizes(&mut variables, &Limits::default());
        let line = variables.command(command).join(" ");
        Some(line.trim_start_matches("/usr/bin/env ").trim_start_matches('/').to_owned())
    }
}
