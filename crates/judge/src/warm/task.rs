//! One warm-up: what it is made from, and running its command.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gavel_core::{Kilobytes, Limits, shortened};
use gavel_languages::{Runner, Warm};
use gavel_sandbox::{Bundle, Slot};

use super::cache::CacheKey;
use crate::execute::execute;
use crate::fingerprint::Fingerprint;
use crate::program::PreparedProgram;
use crate::tools::Tools;
use crate::{Cancel, Fault};

/// The limit on all that one warm-up leaves.
const MAX_SIZE: Kilobytes = Kilobytes(1024 * 1024);
const MAX_QUOTED_CHARACTERS: usize = 400;

pub(super) struct Task<'a> {
    pub tools: &'a Tools<'a>,
    pub warm: &'a Warm,
    pub options: Vec<String>,
    pub name: CacheKey,
    pub subject: Subject,
    /// Where its result will be, for a command that must write that path down.
    built: Option<PathBuf>,
}

/// What a warm-up is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Toolchain,
    /// A harness or a runner, whose folder is needed even if it holds only the sources.
    Harness,
    Libraries,
}

impl<'a> Task<'a> {
    /// The warm-up for builds with these compiler options, if there can be one.
    pub(super) fn new(tools: &'a Tools<'a>, options: &[String]) -> Option<Self> {
        let warm = tools.recipe.warm.as_ref()?;
        let options = warm.options_for(options)?.to_vec();
        let digest = Fingerprint::of(&(
            tools.language.revision(),
            &tools.toolchain,
            warm.stamps(),
            &options,
        ));
        let name = CacheKey::new(tools.language.slug()?, digest);
        Some(Self { tools, warm, options, name, subject: Subject::Toolchain, built: None })
    }

    /// The warm-up that compiles the language's harness, if it has one.
    pub(super) fn of_harness(tools: &'a Tools<'a>) -> Option<Self> {
        let (language, harness) = (tools.language, tools.language.harness().ok()?);
        let warm = &harness.warm;
        let digest = Fingerprint::of(&(
            language.revision(),
            harness.revision,
            &tools.toolchain,
            warm.stamps(),
        ));
        let name = CacheKey::new(&format!("{}@harness", language.slug()?), digest);
        Some(Self {
            tools,
            warm,
            options: Vec::new(),
            name,
            subject: Subject::Harness,
            built: None,
        })
    }

    /// The warm-up that prepares a framework's runner. It is never queued.
    pub(super) fn of_runner(tools: &'a Tools<'a>, framework: &str, runner: &'a Runner) -> Self {
        let (language, warm) = (tools.language, &runner.warm);
        let revisions = (language.revision(), runner.revision);
        let digest = Fingerprint::of(&(revisions, &tools.toolchain, &tools.framework));
        let folder = format!("{}@{framework}", language.slug().unwrap_or_default());
        let name = CacheKey::new(&folder, digest);
        Self { tools, warm, options: Vec::new(), name, subject: Subject::Harness, built: None }
    }

    /// The warm-up that compiles the libraries, if there are any that need it. It serves only the
    /// cache at `root`.
    pub(super) fn of_libraries<'r>(
        tools: &'a Tools<'a>,
        root: impl FnOnce() -> Option<&'r Path>,
    ) -> Option<Self> {
        let (libraries, ecosystem) = tools.libraries.as_ref().zip(tools.language.ecosystem())?;
        let (warm, root) = (ecosystem.warm.as_ref()?, root()?);
        let revisions = (tools.language.revision(), ecosystem.revision);
        let digest = Fingerprint::of(&(revisions, &tools.toolchain, &libraries.set, root));
        let name = CacheKey::new(&format!("{}@libraries", tools.language.slug()?), digest);
        let built = Some(name.within(root));
        Some(Self { tools, warm, options: Vec::new(), name, subject: Subject::Libraries, built })
    }

    /// What the command leaves, or `None` if it adds nothing to files that only it needs.
    pub(super) fn run(&self, slot: &mut Slot, cancel: &Cancel) -> Result<Option<Bundle>, Fault> {
        let limits = Limits {
            cpu_time: Duration::from_secs(900),
            wall_time: Duration::from_secs(1800),
            memory: Kilobytes(3 * MAX_SIZE.0),
            processes: 256,
            file_size: MAX_SIZE,
            output_bytes: Kilobytes(4096).bytes(),
            ..Limits::default()
        };
        let program = PreparedProgram::of_texts(self.tools, &self.warm.files)?;
        let mut variables = program.variables(slot, &limits);
        variables.set_words("options", self.options.clone());
        self.built.iter().for_each(|folder| variables.set("built", folder.to_string_lossy()));
        let mut command = program.command(&self.warm.command, &variables, &limits, slot);
        command.stderr_to_stdout = true;
        command.keep_box = Some(MAX_SIZE.bytes());
        let report = execute(&command, slot, cancel)?;
        let Some(left) = report.kept else {
            let words = String::from_utf8_lossy(&report.stdout);
            let words = shortened(words.trim(), MAX_QUOTED_CHARACTERS);
            let ending =
                report.exceeded.map_or(format!("{:?}", report.exit), |it| format!("{it:?}"));
            return Err(Fault::WarmUp(format!("it ended with {ending}, saying {words:?}")));
        };
        let is_given =
            |path: &Path| self.warm.files.keys().any(|it| Path::new(it).starts_with(path));
        let adds_nothing = left.entries()?.iter().all(|entry| is_given(&entry.path));
        Ok((!adds_nothing || self.subject == Subject::Harness).then_some(left))
    }
}
