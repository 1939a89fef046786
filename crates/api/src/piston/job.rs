//! Reads what to run, with Piston's checks in Piston's order.

use std::sync::Arc;

use bytes::Bytes;
use gavel_core::{Options, Request, join_words};
use serde_json::value::RawValue;

use super::fields::{self, Fields};
use super::runtimes::{self, Runtime};
use super::{PistonLimit, files, limits};
use crate::error::{Error, Result};
use crate::languages::Offer;
use crate::service::Service;
use crate::{Config, body};

pub const MAX_ARGUMENTS: usize = 1024;
/// Of all together.
const MAX_ARGUMENT_BYTES: usize = 100_000;

#[derive(Debug)]
pub struct Job {
    pub request: Request,
    /// Piston's own name for it.
    pub language: String,
    pub version: String,
    /// Without it, only a build that fails is shown, and as the run.
    pub shows_build: bool,
}

#[derive(Debug)]
pub enum Rejection {
    Invalid(Error),
    UnknownRuntime { language: String, version: String },
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

pub async fn read(service: &Arc<Service>, json: Bytes, defaults: Options) -> Result<Job> {
    let read_with = |offer: Arc<Offer>| {
        let (service, json, defaults) = (service.clone(), json.clone(), defaults.clone());
        body::crunch(json.len(), move || translate(&json, &offer, &service.config, defaults))
    };
    let mut offer = service.languages.recent().await?;
    let mut job = read_with(offer.clone()).await?;
    if let Err(Rejection::UnknownRuntime { .. }) = job {
        offer = service.languages.current().await?;
        job = read_with(offer.clone()).await?;
    }
    job.map_err(|rejection| match rejection {
        Rejection::Invalid(error) => error,
        Rejection::UnknownRuntime { .. } if !offer.is_announced() => {
            Error::unavailable("no worker has announced its languages yet")
        }
        Rejection::UnknownRuntime { language, version } => {
            if let Some(toolchain) = runtimes::remedy(&offer.catalogue, &language, &version) {
                tracing::info!(
                    "no installed version matches a request to /api/v2; where a worker runs, run \
                     `gavel languages install {toolchain}`"
                );
            }
            Error::bad_request(format!("{language}-{version} runtime is unknown"))
        }
    })
}

pub fn translate(
    json: &[u8],
    offer: &Offer,
    config: &Config,
    defaults: Options,
) -> Result<Job, Rejection> {
    let fields = Fields::of_body(json, |key| {
        matches!(key, "language" | "version" | "files" | "stdin" | "args")
            || PistonLimit::from_name(key).is_some()
    })?;
    let (language, version) = fields.language_and_version()?;
    let sent = files::read(&fields)?;
    let Some(runtime) = Runtime::find(offer, &language, &version) else {
        return Err(Rejection::UnknownRuntime { language, version });
    };

    let options = Options {
        version: runtime.exact.map(str::to_owned),
        convention: gavel_core::Convention::Launcher,
        ..defaults
    };
    let mut request = Request { options, ..Request::new(runtime.language.id(), "") };
    files::arrange(sent, &runtime, &mut request)?;
    limits::apply(&fields, &runtime, config, &mut request.options)?;
    crate::files::check(&request.files, config)
        .map_err(|complaint| Error::bad_request(format!("files {complaint}")))?;
    request.stdin = Some(stdin(&fields)?);
    request.options.arguments = arguments(&fields, config)?;
    Ok(Job {
        request,
        language: runtime.dialect.name.to_owned(),
        version: runtime.version.to_string(),
        shows_build: runtime.dialect.shows_build,
    })
}

/// It always ends in a newline, even when none was sent.
fn stdin(fields: &Fields) -> Result<Bytes> {
    let mut stdin: String = fields.optional("stdin", "a string")?.unwrap_or_default();
    if !stdin.ends_with('\n') {
        stdin.push('\n');
    }
    Ok(stdin.into())
}

/// As one line, quoted so that each comes out as it went in.
fn arguments(fields: &Fields, config: &Config) -> Result<Option<String>> {
    let misshapen = || Error::bad_request("If specified, args must be an array of strings");
    let word = |item: &RawValue| match fields::text(item)? {
        Some(text) => Ok(text),
        None if item.get().starts_with(['[', '{']) => Err(misshapen()),
        None => Ok(item.get().to_owned()),
    };
    let words = match fields.items("args", MAX_ARGUMENTS)? {
        Some(items) => items.into_iter().map(word).collect::<Result<Vec<_>>>()?,
        None if fields.get("args").is_some() => return Err(misshapen()),
        None => Vec::new(),
    };
    let complaint = if words.is_empty() {
        return Ok(None);
    } else if !config.features.arguments {
        "are not allowed on this server (ENABLE_COMMAND_LINE_ARGUMENTS)".to_owned()
    } else if words.iter().map(String::len).sum::<usize>() > MAX_ARGUMENT_BYTES {
        format!("cannot exceed {MAX_ARGUMENT_BYTES} bytes in all")
    } else if words.iter().any(|word| word.contains('\0')) {
        "cannot hold a NUL character".to_owned()
    } else {
        return Ok(Some(join_words(&words)));
    };
    Err(Error::bad_request(format!("args {complaint}")))
}
