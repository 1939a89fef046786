//! Decides whether a submission's build or run is started ahead, and in which way.
//!
//! A head start outlives the request that caused it. So it is made only of the language's own files
//! and words, and of limits. A program with arguments or options of its own starts cold.

use std::collections::BTreeMap;

use gavel_core::{Limits, Request};
use gavel_languages::{HeadStart, StartMethod, Variables};
use gavel_sandbox::{Command, EntryKind, Method};
use memchr::memmem;

use crate::Fault;
use crate::program::PreparedProgram;

/// A larger program starts cold, and is not searched for words.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;

/// What a program's files allow for each step. The default is a cold start.
#[derive(Clone, Default)]
pub(crate) struct Eligibility {
    build: Option<Variants>,
    run: Option<Variants>,
}

/// The indices of the variants that suit a program.
type Variants = Vec<usize>;

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Build,
    Run,
}

impl PreparedProgram<'_> {
    /// Looks through a submission's files once, for all of its runs.
    pub(crate) fn with_head_starts(mut self, request: &Request) -> Result<Self, Fault> {
        let [build, run] = [Stage::Build, Stage::Run].map(|stage| self.head_start(stage));
        let (files, options) = (&self.layout.files, &request.program.build);
        let Some(source) = self.layout.source.as_ref().filter(|_| build.or(run).is_some()) else {
            return Ok(self);
        };
        if files.size()? > MAX_SEARCHED_BYTES {
            return Ok(self);
        }
        let mut entries = files.entries()?;
        let is_languages = |name: &str| self.tools.recipe.files.contains_key(name);
        // Only the operator's libraries come as links.
        entries
            .retain(|it| it.kind != EntryKind::Link && !it.path.to_str().is_some_and(is_languages));
        let texts = entries.iter().map(|entry| files.read(entry)).collect::<Result<Vec<_>, _>>()?;
        let holds =
            |word: &String| texts.iter().any(|it| memmem::find(it, word.as_bytes()).is_some());
        let is_one_file = texts.len() == 1;

        let usual = self.tools.language.source(b"").ok();
        let has_usual_names =
            usual.is_some_and(|it| it.file.path == *source && it.entry == self.layout.entry);
        let variants = |head_start: &HeadStart| {
            let is_listed = self.layout.entry == source.as_str()
                && head_start.source_names.contains(&self.layout.entry);
            let is_eligible = (has_usual_names || is_listed)
                && (is_one_file || !head_start.source_only)
                && !head_start.unless.iter().any(holds);
            let suiting = head_start.variants.iter().enumerate().filter(|(_, variant)| {
                is_one_file && holds(&variant.when) && !variant.unless.iter().any(holds)
            });
            is_eligible.then(|| suiting.map(|(index, _)| index).collect())
        };
        let is_plain_build = options.arguments.is_empty() && options.more_sources.is_empty();
        let build = build.filter(|_| is_plain_build).and_then(variants);
        let run = run.and_then(variants);
        self.layout.head_starts = Eligibility { build, run };
        Ok(self)
    }

    /// Gives `command` its head start, if it has one. No word of `variables` may be a caller's own.
    pub(crate) fn start_ahead(
        &self,
        stage: Stage,
        command: &mut Command,
        variables: &Variables,
        limits: &Limits,
    ) {
        let suiting = match stage {
            Stage::Build => &self.layout.head_starts.build,
            Stage::Run => &self.layout.head_starts.run,
        };
        let Some((head_start, suiting)) = self.head_start(stage).zip(suiting.as_ref()) else {
            return;
        };
        if limits.memory < head_start.memory_at_least {
            return;
        }
        let mut variants = suiting.iter().filter_map(|&index| head_start.variants.get(index));
        let variant = variants.find(|variant| limits.memory >= variant.memory_at_least);
        let mut env = head_start.env.iter().collect::<BTreeMap<_, _>>();
        env.extend(variant.into_iter().flat_map(|variant| &variant.env));

        let files = self.tools.recipe.files.iter().chain(&head_start.files);
        let files = files.map(|(name, text)| (name.clone(), text.clone().into_bytes()));
        let own_command = head_start.command.as_ref().map(|it| variables.command(it));
        command.head_start = Some(gavel_sandbox::HeadStart {
            method: match head_start.method {
                StartMethod::Fork => Method::Fork,
                StartMethod::Wait => Method::Wait,
            },
            replaces: command.argv.clone(),
            argv: own_command
                .map_or(command.argv.clone(), |it| it.iter().map(Into::into).collect()),
            env: env
                .iter()
                .map(|(name, value)| (name.into(), variables.text(value).into()))
                .collect(),
            files: files.collect(),
        });
    }

    fn head_start(&self, stage: Stage) -> Option<&HeadStart> {
        let (tools, recipe) = (self.tools, self.tools.recipe);
        let harness = tools.harness.as_ref().map(|(harness, _)| harness);
        let (head_start, of_harness) = match stage {
            Stage::Build => (&recipe.build.as_ref()?.head_start, harness.map(|it| &it.build)),
            Stage::Run => (&recipe.run.head_start, harness.map(|it| &it.run)),
        };
        head_start.as_ref().filter(|head_start| {
            head_start.works_with(tools.toolchain.version.as_deref())
                && (tools.warm.is_some() || !head_start.needs_warm_up())
                && tools.runner.is_none()
                && of_harness.is_none_or(|step| step.command.is_none())
        })
    }
}
