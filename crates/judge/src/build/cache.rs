//! Finished builds, under a digest of all that went into them.
//!
//! A build comes back from its sandbox sealed, and runs get copies. So what is kept under a
//! digest is what those inputs give, whoever sent them. Tenants still share no build, since a quick
//! answer would tell one what another has sent.

use std::time::{Duration, Instant};

use gavel_core::{Ending, JuryProgram};

use super::compile::{Build, BuildSpec};
use crate::cache::{Cache, Retention};
use crate::fingerprint::Fingerprint;
use crate::program::{Layout, PreparedProgram};
use crate::tools::Tools;
use crate::{Fault, Hooks};

const JURY_BYTES: u64 = 256 << 20;
/// A failed build is kept only long enough for a batch, in case the host was the true cause.
const FAILURE_LIFE: Duration = Duration::from_secs(10);
/// A source with one of these macros builds into a different program each time.
const CLOCK_MACROS: [&str; 3] = ["__TIME__", "__DATE__", "__TIMESTAMP__"];

/// The two caches are separate, so that a flood of submissions does not evict a problem's checker.
pub(crate) struct Builds {
    submissions: Cache<Build<Layout>>,
    validators: Cache<Build<Layout>>,
}

type Built<'a> = Result<Build<PreparedProgram<'a>>, Fault>;

impl Builds {
    pub(crate) fn new(submission_bytes: u64) -> Self {
        Self {
            submissions: Cache::new(gavel_metrics::Cache::Builds, submission_bytes),
            validators: Cache::new(gavel_metrics::Cache::Checkers, JURY_BYTES),
        }
    }

    pub(crate) fn submission<'a>(
        &self,
        program: PreparedProgram<'a>,
        spec: &BuildSpec,
        hooks: &Hooks,
        build: impl FnOnce(PreparedProgram<'a>) -> Built<'a>,
    ) -> Built<'a> {
        match key(&program, spec)? {
            Some(key) => cached(&self.submissions, key, program.tools, hooks, || build(program)),
            None => build(program),
        }
    }

    pub(crate) fn validator<'a>(
        &self,
        program: &JuryProgram,
        tools: &'a Tools,
        hooks: &Hooks,
        build: impl FnOnce() -> Built<'a>,
    ) -> Built<'a> {
        cached(&self.validators, Fingerprint::of(&(program, tools)), tools, hooks, build)
    }
}

/// There is no key if there is nothing to build, or if the program must be built each time.
fn key(
    PreparedProgram { tools, layout }: &PreparedProgram,
    spec: &BuildSpec,
) -> Result<Option<Fingerprint>, Fault> {
    // A multi-file program's build is a script of its own, and so a run.
    if tools.build().is_none()
        || tools.language.is_multi_file()
        || spec.options.arguments.iter().any(|argument| has_clock_macro(argument.text.as_bytes()))
    {
        return Ok(None);
    }
    let mut contents = Vec::new();
    for file in layout.files.entries()? {
        let content = layout.files.read(&file)?;
        if has_clock_macro(&content) {
            return Ok(None);
        }
        contents.push((file.path, file.kind as u8, Fingerprint::of(&content)));
    }
    Ok(Some(Fingerprint::of(&(tools, &layout.source, &layout.entry, contents, spec))))
}

fn has_clock_macro(text: &[u8]) -> bool {
    CLOCK_MACROS.iter().any(|name| memchr::memmem::find(text, name.as_bytes()).is_some())
}

fn cached<'a>(
    cache: &Cache<Build<Layout>>,
    key: Fingerprint,
    tools: &'a Tools,
    hooks: &Hooks,
    build: impl FnOnce() -> Built<'a>,
) -> Built<'a> {
    let key = Fingerprint::of(&(hooks.tenant(), key));
    let Build { program, step } = cache.get_or_make(key, hooks.cancel, || {
        let Build { program, step } = build()?;
        let built = Build { program: program.map(|program| program.layout), step };
        let retention = retention(&built)?;
        Ok((built, retention))
    })?;
    Ok(Build { program: program.map(|layout| PreparedProgram { tools, layout }), step })
}

/// A compiler that did not end by itself may do better on another try, so its build is not kept.
fn retention(Build { program, step }: &Build<Layout>) -> Result<Option<Retention>, Fault> {
    let files = program.as_ref().map(|layout| layout.files.size()).transpose()?;
    let streams = step.as_ref().map_or(0, |step| step.stdout.len() + step.stderr.len());
    let until = files.is_none().then(|| Instant::now() + FAILURE_LIFE);
    let has_exited = step.as_ref().is_none_or(|step| matches!(step.ending, Ending::Exited(_)));
    Ok(has_exited.then_some(Retention { bytes: files.unwrap_or(0) + streams as u64, until }))
}
