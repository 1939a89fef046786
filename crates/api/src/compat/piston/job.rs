//! Reads what to run, with Piston's checks in Piston's order.

use std::sync::Arc;

use bytes::Bytes;
use gavel_core::{Argument, Convention, Live, Plan, Program, Request};
use gavel_service::{AvailableLanguages, Policy};
use serde_json::value::RawValue;

use super::fields::{self, Fields};
use super::runtimes::{self, Runtime};
use super::{files, limits};
use crate::config::PistonLimits;
use crate::http::{Context, Error, Result, run_blocking};

pub const MAX_ARGUMENTS: usize = 1024;
/// The most bytes in all arguments together.
const MAX_ARGUMENT_BYTES: usize = 100_000;

#[derive(Debug)]
pub struct Job {
    pub request: Request,
    /// Piston's own name for the language.
    pub language: String,
    pub version: String,
    /// Unless this is set, only a build that fails is shown, and as the run.
    pub shows_build: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error(transparent)]
    Invalid(#[from] Error),
    #[error("{language}-{version} runtime is unknown")]
    UnknownRuntime { language: String, version: String },
}

pub async fn read(context: &Arc<Context>, json: Bytes, live: Option<Live>) -> Result<Job> {
    let read_with = |languages: Arc<AvailableLanguages>| {
        let (context, json) = (context.clone(), json.clone());
        run_blocking(json.len(), move || {
            translate(&json, &languages, &context.service.policy, &context.config.piston, live)
        })
    };
    let mut languages = context.service.languages.recent().await?;
    let mut job = read_with(languages.clone()).await?;
    if let Err(Rejection::UnknownRuntime { .. }) = job {
        languages = context.service.languages.current().await?;
        job = read_with(languages.clone()).await?;
    }
    job.map_err(|rejection| match rejection {
        Rejection::Invalid(error) => error,
        _ if !languages.is_announced() => {
            Error::unavailable("no worker has announced its languages yet")
        }
        Rejection::UnknownRuntime { ref language, ref version } => {
            if let Some(toolchain) = runtimes::remedy(&languages.catalogue, language, version) {
                tracing::info!(
                    "no installed version matches a request to /api/v2; where a worker runs, run \
                     `gavel languages install {toolchain}`"
                );
            }
            Error::bad_request(rejection.to_string())
        }
    })
}

pub fn translate(
    json: &[u8],
    languages: &AvailableLanguages,
    policy: &Policy,
    settings: &PistonLimits,
    live: Option<Live>,
) -> Result<Job, Rejection> {
    let fields = Fields::of_body(json)?;
    let (language, version) = fields.language_and_version()?;
    let sent = files::read(&fields)?;
    let Some(runtime) = Runtime::find(languages, &language, &version) else {
        return Err(Rejection::UnknownRuntime { language, version });
    };

    let mut program = Program::new(runtime.language.id(), "");
    (program.version, program.build.convention) =
        (runtime.exact.map(Into::into), Convention::Launcher);
    files::arrange(sent, &runtime, &mut program)?;
    let mut request = policy.request(program);
    let memory = languages.most_memory(runtime.language.id());
    limits::apply(&fields, &runtime, policy, memory, settings, live.is_some(), &mut request)?;
    let files = policy.check_files(&request.program.files);
    files.map_err(|complaint| Error::bad_request(format!("files {complaint}")))?;
    // The input always ends in a newline, even when none was sent.
    let mut stdin: String = fields.optional("stdin", "a string")?.unwrap_or_default();
    stdin.extend((!stdin.ends_with('\n')).then_some('\n'));
    request.plan = live.map_or(Plan::once(Some(stdin.into())), Plan::Live);
    request.program.arguments = arguments(&fields, policy)?;
    let (language, shows_build) = (runtime.dialect.name.to_owned(), runtime.dialect.shows_build);
    Ok(Job { request, language, version: runtime.version.to_string(), shows_build })
}

fn arguments(fields: &Fields, policy: &Policy) -> Result<Vec<Argument>> {
    let misshapen = || Error::bad_request("If specified, args must be an array of strings");
    let word = |item: &RawValue| match fields::open(item, '"')? {
        Some(text) => Ok(text),
        None if item.get().starts_with(['[', '{']) => Err(misshapen()),
        None => Ok(item.get().to_owned()),
    };
    let words = match fields.items("args", MAX_ARGUMENTS)? {
        Some(items) => items.into_iter().map(word).collect::<Result<Vec<String>>>()?,
        None if fields.get("args").is_some() => return Err(misshapen()),
        None => Vec::new(),
    };
    let complaint = if !words.is_empty() && !policy.features.arguments {
        "are not allowed on this server (ENABLE_COMMAND_LINE_ARGUMENTS)".to_owned()
    } else if words.iter().map(String::len).sum::<usize>() > MAX_ARGUMENT_BYTES {
        format!("cannot exceed {MAX_ARGUMENT_BYTES} bytes in all")
    } else if words.iter().any(|word| word.contains('\0')) {
        "cannot hold a NUL character".to_owned()
    } else {
        return Ok(words.into_iter().map(Argument::literal).collect());
    };
    Err(Error::bad_request(format!("args {complaint}")))
}
