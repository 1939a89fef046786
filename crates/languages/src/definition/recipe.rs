//! How a language's programs are built and run: the `recipe` table of its file.

use std::collections::BTreeMap;

use gavel_core::{BuildOptions, Convention, Kilobytes, Limits};
use serde::Deserialize;

use super::template::STANDARD_VARIABLES;
use super::{Figures, HeadStart, Packages, Pattern, Search, Template, Variables, Warm};
use crate::version_order;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// A program that prints `hello, world`, to prove a toolchain.
    pub hello: String,
    pub(crate) toolchain: Search,
    #[serde(default)]
    pub(crate) install: Packages,
    #[serde(default)]
    sizes: BTreeMap<String, Size>,
    /// The environment of both the build and the run.
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    /// The variables that turn buffering off, where the runtime does not print through C.
    #[serde(default)]
    pub unbuffered_env: BTreeMap<String, Template>,
    /// Files that the commands need in the working folder, by name.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// The endings of the files that `{library_path}` lists.
    #[serde(default)]
    pub library_extensions: Vec<String>,
    /// Options that a program gets, by its name, when a multi-file program's script starts it.
    #[serde(default)]
    pub script_options: BTreeMap<String, Vec<Template>>,
    pub build: Option<Build>,
    pub run: Run,
    #[serde(default)]
    conventions: BTreeMap<Convention, Variation>,
    pub warm: Option<Warm>,
    pub figures: Option<Figures>,
}

/// What one convention changes in a recipe.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Variation {
    build_command: Option<Vec<Template>>,
    build_options: Vec<String>,
    run_options: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub(crate) command: Vec<Template>,
    /// Options that come first when fast code is asked for.
    #[serde(default)]
    optimize: Vec<String>,
    #[serde(default)]
    defaults: Vec<DefaultOption>,
    #[serde(default)]
    pub at_least: Minimums,
    pub head_start: Option<HeadStart>,
    /// The paths of the files that join `{source}` when a solution is built as in a contest.
    pub other_sources: Option<Pattern>,
}

/// An option that gives way to the request's own, for a compiler that refuses to take both.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct DefaultOption {
    option: String,
    unless: Pattern,
    /// The first version of the toolchain that knows the option.
    #[serde(default)]
    since: String,
}

impl DefaultOption {
    fn applies(&self, version: Option<&str>, sent: &[String]) -> bool {
        version.is_none_or(|version| version_order(version) >= version_order(&self.since))
            && !sent.iter().any(|word| self.unless.is_all_of(word))
    }
}

/// What a compiler needs, where that may be more than a server's maxima.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Minimums {
    pub cpu_seconds: u64,
    pub wall_seconds: u64,
    pub memory: Kilobytes,
    pub processes: u32,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    pub command: Vec<Template>,
    /// The command for an executable that is text with no `#!` line.
    pub bare_script_command: Option<Vec<Template>>,
    /// A command that fails, and says why, if a script does not parse.
    pub syntax_check: Option<Vec<Template>>,
    /// Options that follow the command's first word when assertions are asked for.
    #[serde(default)]
    pub assertions: Vec<String>,
    /// The runtime manages a heap of its own, and cannot start under an address-space limit.
    #[serde(default)]
    pub reserves_address_space: bool,
    /// The lowest limit on a file's size, but not on output, for a runtime that needs large files.
    #[serde(default)]
    pub file_size_at_least: Kilobytes,
    /// The runtime's own memory, where that is too much to charge to the program's limit.
    #[serde(default)]
    pub extra_memory: Kilobytes,
    /// The runtime's own threads, which do not count against the program's limit.
    #[serde(default)]
    pub extra_threads: u32,
    /// The message that the runtime prints when it dies for lack of memory.
    pub out_of_memory: Option<Pattern>,
    /// The message for an error that the program did not catch. A checker that dies of one may
    /// exit with the code for a wrong answer.
    pub uncaught_error: Option<Pattern>,
    pub head_start: Option<HeadStart>,
}

/// A size in kilobytes: the smaller of its shares of a command's limits, within bounds.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Size {
    memory_percent: u64,
    stack_percent: Option<u64>,
    #[serde(default)]
    minus: u64,
    #[serde(default)]
    plus: u64,
    at_least: u64,
    at_most: Option<u64>,
}

impl Size {
    fn kilobytes(&self, limits: &Limits) -> u64 {
        let share = |limit: Kilobytes, percent| limit.0.saturating_mul(percent) / 100;
        let of_stack = self.stack_percent.map_or(u64::MAX, |percent| share(limits.stack, percent));
        let size = share(limits.memory, self.memory_percent).min(of_stack);
        let size = size.saturating_add(self.plus).saturating_sub(self.minus);
        size.max(self.at_least).min(self.at_most.unwrap_or(u64::MAX))
    }
}

/// The memory that this host has, without swap.
pub fn host_memory() -> Kilobytes {
    let host = rustix::system::sysinfo();
    Kilobytes((host.totalram as u128 * u128::from(host.mem_unit) / 1024) as u64)
}

impl Recipe {
    /// The command that builds a program under `convention`. It is empty if there is no build.
    pub fn build_command(&self, convention: Convention) -> &[Template] {
        let own = self.conventions.get(&convention).and_then(|it| it.build_command.as_deref());
        self.build.as_ref().map_or(&[], |build| own.unwrap_or(&build.command))
    }

    /// The build's `{options}`: the recipe's own for this request, then the words that it `sent`.
    pub fn build_options(
        &self,
        options: &BuildOptions,
        version: Option<&str>,
        sent: Vec<String>,
    ) -> Vec<String> {
        let Some(build) = &self.build else { return Vec::new() };
        let defaults = build.defaults.iter().filter(|it| it.applies(version, &sent));
        let variation = self.conventions.get(&options.convention);
        let own = (defaults.map(|it| &it.option))
            .chain(build.optimize.iter().filter(|_| options.optimize))
            .chain(variation.into_iter().flat_map(|it| &it.build_options));
        own.chain(&sent).cloned().collect()
    }

    /// The run's `{options}`.
    pub fn run_options(&self, convention: Convention) -> Vec<String> {
        self.conventions.get(&convention).map(|it| it.run_options.clone()).unwrap_or_default()
    }

    /// Sets `{NAME_kb}` and `{NAME_mb}` for each of the recipe's sizes.
    pub fn set_sizes(&self, variables: &mut Variables, limits: &Limits) {
        // A runtime that maps its whole heap at once cannot start with more than the host has.
        let limits = Limits { memory: limits.memory.min(host_memory()), ..*limits };
        for (name, size) in &self.sizes {
            let kilobytes = size.kilobytes(&limits);
            variables.set(format!("{name}_kb"), kilobytes.to_string());
            variables.set(format!("{name}_mb"), (kilobytes / 1024).to_string());
        }
    }

    /// Whether `command`, or its environment, leads to what the warm-up left.
    pub fn uses_warm_up(&self, command: &[Template]) -> bool {
        let own = self.warm.iter().flat_map(|warm| warm.env.values());
        let templates = command.iter().chain(self.env.values()).chain(own);
        templates.flat_map(Template::variables).any(|name| matches!(name, "warm" | "when_warm"))
    }

    fn head_starts(&self) -> impl Iterator<Item = &HeadStart> {
        self.build.iter().flat_map(|build| &build.head_start).chain(&self.run.head_start)
    }

    /// The first variable that does not exist, in the recipe's own templates or in the `others`.
    pub(crate) fn unknown_variable<'a>(
        &'a self,
        others: impl IntoIterator<Item = &'a Template>,
    ) -> Option<(&'a Template, &'a str)> {
        let is_size = |name: &str| {
            let size = name.strip_suffix("_kb").or_else(|| name.strip_suffix("_mb"));
            size.is_some_and(|size| self.sizes.contains_key(size))
        };
        (self.build.iter().flat_map(|build| &build.command))
            .chain(self.conventions.values().flat_map(|it| it.build_command.iter().flatten()))
            .chain(self.script_options.values().flatten())
            .chain(&self.run.command)
            .chain(self.run.bare_script_command.iter().flatten())
            .chain(self.run.syntax_check.iter().flatten())
            .chain(self.env.values())
            .chain(self.unbuffered_env.values())
            .chain(self.figures.iter().flat_map(|figures| figures.env.values()))
            .chain(self.warm.iter().flat_map(Warm::templates))
            .chain(self.head_starts().flat_map(HeadStart::templates))
            .chain(others)
            .flat_map(|template| template.variables().map(move |name| (template, name)))
            .find(|(_, name)| !STANDARD_VARIABLES.contains(name) && !is_size(name))
    }
}
