//! How a language's libraries are fetched and used: one file of the `libraries` folder.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Package, Pattern, Template, Warm};

/// A package registry and its tools. Languages that name the same one share their libraries.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ecosystem {
    /// The file's name.
    #[serde(skip)]
    pub name: String,
    /// The names that users may ask for. Without this, only frameworks are fetched.
    pub(crate) names: Option<Names>,
    pub(crate) fetch: Fetch,
    /// The command that compiles what was fetched. It leaves the folder `{built}`.
    pub warm: Option<Warm>,
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    /// Symbolic links to put in the working folder, by name.
    #[serde(default)]
    pub links: BTreeMap<String, Template>,
    /// The entry that is added to `{library_path}`.
    pub library_path: Option<Template>,
    /// The words that are added to a build's `{options}`.
    #[serde(default)]
    pub build_options: Vec<Template>,
    /// The words that are put before a build's command.
    #[serde(default)]
    pub build_wrapper: Vec<Template>,
    #[serde(default)]
    pub(crate) frameworks: BTreeMap<String, Framework>,
    /// The files of the folder beside this file, which both commands get.
    #[serde(skip)]
    pub(crate) scripts: BTreeMap<String, String>,
    /// A digest of the file and the scripts.
    #[serde(skip)]
    pub revision: u64,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Names {
    pub pattern: Pattern,
    pub example: String,
}

/// The one step that has a network. It runs outside the sandbox, so it must run no package's code.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fetch {
    /// It fills its working folder, and writes a line `NAME VERSION` for each package to
    /// `{tmp}/versions`.
    pub command: Vec<Template>,
    /// The command gets those of our environment variables whose names begin with one of these.
    #[serde(default)]
    pub variables: Vec<String>,
    /// The registry's name and the way to name a mirror of it, for messages.
    pub registry: String,
    pub mirror: String,
    /// What the command prints when the registry cannot be reached.
    #[serde(default)]
    pub unreachable: Vec<String>,
    /// What the command prints when the registry lacks a package.
    #[serde(default)]
    pub unknown: Vec<String>,
    pub stand_in: Option<StandIn>,
}

/// A package manager that is borrowed from conda-forge, for a toolchain that came without one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StandIn {
    /// What the command prints when it finds no package manager.
    pub when: String,
    pub conda: Vec<Package>,
}

/// Where a test framework comes from. One with no packages comes with its toolchain.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Framework {
    /// The key of its table.
    #[serde(skip)]
    pub name: String,
    /// The slug of the language whose toolchain fetches it.
    pub(crate) language: String,
    #[serde(default)]
    pub(crate) packages: Vec<String>,
    /// Debian's packages, which put it in one of the `host` places.
    #[serde(default)]
    pub(crate) debian: Vec<Package>,
    /// Its path within the fetched folder. One that ends in `/*` stands for each file there.
    #[serde(default)]
    pub(crate) fetched: String,
    /// How many parts of their versions two toolchains must share to use one copy of it.
    #[serde(default)]
    series_parts: usize,
    /// The places where a host may have it. Each is a list of paths, which must all exist.
    #[serde(default)]
    pub(crate) host: Vec<Vec<Template>>,
    /// Files that a host's folder must hold, each with a pattern that tells a version that will do.
    #[serde(default)]
    pub(crate) marks: BTreeMap<String, Pattern>,
    /// A command that succeeds in the sandbox if the framework works with the toolchain.
    #[serde(default)]
    pub check: Vec<Template>,
}

impl Ecosystem {
    /// The name of its registry, such as `Maven Central`.
    pub fn registry(&self) -> &str {
        &self.fetch.registry
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        let words = [&self.fetch.command, &self.build_options, &self.build_wrapper];
        (words.into_iter().flatten())
            .chain(self.env.values())
            .chain(self.links.values())
            .chain(&self.library_path)
            .chain(self.warm.iter().flat_map(Warm::templates))
            .chain(self.frameworks.values().flat_map(|framework| &framework.check))
    }
}

impl Framework {
    /// Whether it is a name for `gavel languages install`.
    pub fn is_installable(&self) -> bool {
        !self.packages.is_empty()
    }

    /// The first parts of a toolchain's version, such as `3.11`, as far as they matter here.
    pub(crate) fn series(&self, version: Option<&str>) -> String {
        Vec::from_iter(version.unwrap_or_default().split('.').take(self.series_parts)).join(".")
    }

    /// What an operator must do so that suites run with it.
    pub fn install_hint(&self) -> String {
        format!("where a worker runs, run `gavel languages install {}`", self.name)
    }
}
