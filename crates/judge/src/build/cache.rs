//! Finished builds, under a digest of all that went into them.
//!
//! A build comes back from its sandbox sealed, and runs get copies. So what is kept under a
//! digest is what those inputs give, whoever sent them.

use std::time::{Duration, Instant};

use bytes::Bytes;
use gavel_core::{FilePath, JuryProgram, Limits, Options, Outcome};
use gavel_sandbox::Bundle;

use super::Build;
use crate::cache::{Cache, Keep};
use crate::digest::Digest;
use crate::program::Program;
use crate::tools::Tools;
use crate::{Cancel, Fault};

const JURY_BYTES: u64 = 256 << 20;
/// Long enough for a batch, and short in case the host was the true cause.
const REFUSAL_LIFE: Duration = Duration::from_secs(10);
/// A source with one of these builds into another program each time.
const CLOCK_MACROS: [&str; 3] = ["__TIME__", "__DATE__", "__TIMESTAMP__"];

/// Apart, so that a flood of submissions does not push a problem's checker out.
pub(crate) struct Builds {
    submissions: Cache<Built>,
    jurors: Cache<Built>,
}

/// A [`Build`] without its tools.
#[derive(Clone)]
struct Built {
    program: Option<Parts>,
    output: Bytes,
    outcome: Option<Box<Outcome>>,
    was_stopped: bool,
}

#[derive(Clone)]
struct Parts {
    files: Bundle,
    source: Option<FilePath>,
    entry: String,
    is_bare_script: bool,
    library_path: String,
}

impl Builds {
    pub(crate) fn new(submission_bytes: u64) -> Self {
        Self {
            submissions: Cache::new(gavel_metrics::Cache::Builds, submission_bytes),
            jurors: Cache::new(gavel_metrics::Cache::Checkers, JURY_BYTES),
        }
    }

    pub(crate) fn submission<'a>(
        &self,
        program: Program<'a>,
        options: &Options,
        cancel: &Cancel,
        build: impl FnOnce(Program<'a>) -> Result<Build<'a>, Fault>,
    ) -> Result<Build<'a>, Fault> {
        match key(&program, options)? {
            Some(key) => through(&self.submissions, key, program.tools, cancel, || build(program)),
            None => build(program),
        }
    }

    pub(crate) fn juror<'a>(
        &self,
        spec: &JuryProgram,
        tools: &'a Tools,
        cancel: &Cancel,
        build: impl FnOnce() -> Result<Build<'a>, Fault>,
    ) -> Result<Build<'a>, Fault> {
        through(&self.jurors, Digest::of(&(spec, tools)), tools, cancel, build)
    }
}

/// `None` if there is nothing to build, or it must be built each time.
fn key(program: &Program, options: &Options) -> Result<Option<Digest>, Fault> {
    let Program { tools, files, source, entry, .. } = program;
    // A multi-file program's build is a script of its own, and so a run.
    if tools.recipe.build.is_none() || tools.language.is_multi_file() {
        return Ok(None);
    }
    let mut contents = Vec::new();
    for file in files.entries()? {
        let content = files.read(&file)?;
        if tells_the_time(&content) {
            return Ok(None);
        }
        contents.push((file.path, file.kind as u8, Digest::of(&content)));
    }
    // Any option that is not known to be for the run alone counts.
    let for_build = Options {
        arguments: None,
        limits: Limits::default(),
        runs: 1,
        stop_on_failure: false,
        output_files: Vec::new(),
        problem: None,
        convention: options.effective_convention(),
        ..options.clone()
    };
    let for_build = format!("{for_build:?}");
    let key = Digest::of(&(tools, source, entry, contents, &for_build));
    Ok((!tells_the_time(for_build.as_bytes())).then_some(key))
}

fn tells_the_time(text: &[u8]) -> bool {
    CLOCK_MACROS.iter().any(|name| memchr::memmem::find(text, name.as_bytes()).is_some())
}

fn through<'a>(
    cache: &Cache<Built>,
    key: Digest,
    tools: &'a Tools,
    cancel: &Cancel,
    build: impl FnOnce() -> Result<Build<'a>, Fault>,
) -> Result<Build<'a>, Fault> {
    let built = cache.get_or_make(key, cancel, || {
        let built = Built::from(build()?);
        let keep = built.keep()?;
        Ok((built, keep))
    })?;
    Ok(built.with(tools))
}

impl Built {
    fn keep(&self) -> Result<Option<Keep>, Fault> {
        let files = self.program.as_ref().map(|parts| parts.files.size()).transpose()?;
        let streams = self.outcome.as_ref().map_or(0, |it| it.stdout.len() + it.stderr.len());
        let bytes = files.unwrap_or(0) + (self.output.len() + streams) as u64;
        let until = files.is_none().then(|| Instant::now() + REFUSAL_LIFE);
        Ok((!self.was_stopped).then_some(Keep { bytes, until }))
    }

    fn with<'a>(self, tools: &'a Tools) -> Build<'a> {
        let Self { program, output, outcome, was_stopped } = self;
        let program =
            program.map(|Parts { files, source, entry, is_bare_script, library_path }| Program {
                tools,
                files,
                source,
                entry,
                is_bare_script,
                library_path,
            });
        Build { program, output, outcome, was_stopped }
    }
}

impl From<Build<'_>> for Built {
    fn from(Build { program, output, outcome, was_stopped }: Build) -> Self {
        let program = program.map(
            |Program { files, source, entry, is_bare_script, library_path, .. }| Parts {
                files,
                source,
                entry,
                is_bare_script,
                library_path,
            },
        );
        Self { program, output, outcome, was_stopped }
    }
}
