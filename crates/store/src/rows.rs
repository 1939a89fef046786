//! How the core types map to columns.

use std::time::Duration;

use gavel_core::{
    Callback, CallbackTarget, Caller, Kilobytes, LanguageId, Outcome, Request, Status, Ticket,
    Timeline, Token, Usage, Verdict,
};

use crate::Error;
use crate::db::{Param, Row, params};
use crate::extras::{Details, Extras, Outline, from_column, to_column};

/// The columns that [`request_params`] fills.
pub(crate) const REQUEST_COLUMNS: &str = "token, language, options, callback_url, \
    callback_receiver, callback_private, source, expected_output, archive, stdin, outline, extras";
/// Those, and one more.
pub(crate) const REQUEST_PARAMS: usize = 13;

/// A row of `submissions`, followed by one more value.
pub(crate) fn request_params<'a>(
    token: Token,
    request: &'a Request,
    callback: Option<&'a Callback>,
    last: Param<'a>,
) -> Result<[Param<'a>; REQUEST_PARAMS], Error> {
    // An imported URL may be no URL. It is kept, but has no receiver and is never called.
    let target = callback.and_then(|callback| CallbackTarget::parse(&callback.url).ok());
    Ok(params![
        token,
        request.language.0,
        serde_json::to_string(&request.options)?,
        callback.map(|callback| callback.url.as_bytes()),
        target.map(|target| target.receiver()),
        callback.is_some_and(|callback| callback.allow_private),
        request.source.as_deref(),
        request.expected_output.as_deref(),
        request.archive.as_deref(),
        request.stdin.as_deref(),
        to_column(&Outline::of(request))?,
        to_column(&Extras::of(request))?,
        last,
    ])
}

pub(crate) fn request(row: &Row) -> Result<Request, Error> {
    let Extras { files, tests } = from_column(row, "extras")?;
    Ok(Request {
        language: LanguageId(row.number("language")?),
        source: row.bytes("source")?,
        stdin: row.bytes("stdin")?,
        expected_output: row.bytes("expected_output")?,
        archive: row.bytes("archive")?,
        files: files.into_owned(),
        tests: tests.into_owned(),
        options: serde_json::from_str(row.get("options")?)?,
    })
}

pub(crate) fn callback(row: &Row) -> Result<Option<Callback>, Error> {
    let allow_private = row.get("callback_private")?;
    Ok(row.text_from_bytes("callback_url")?.map(|url| Callback { url, allow_private }))
}

/// The columns that [`outcome_params`] fills.
pub(crate) const OUTCOME_COLUMNS: &str = "status, verdict, exit_code, exit_signal, cpu_nanos, \
    wall_nanos, memory_kb, language_version, message, compile_output, stderr, stdout, tests, \
    artifacts, details";

/// A row of `results`, followed by two more values.
pub(crate) fn outcome_params<'a>(
    outcome: &'a Outcome,
    last: [Param<'a>; 2],
) -> Result<[Param<'a>; 17], Error> {
    let nanos = |span: Duration| u64::try_from(span.as_nanos()).unwrap_or(u64::MAX);
    let [second_last, last] = last;
    Ok(params![
        u32::from(outcome.status.id()),
        outcome.verdict.name(),
        outcome.exit_code,
        outcome.exit_signal,
        outcome.usage.map(|usage| nanos(usage.cpu_time)),
        outcome.usage.map(|usage| nanos(usage.wall_time)),
        outcome.usage.map(|usage| usage.memory.0),
        outcome.language_version.as_deref(),
        outcome.message.as_deref().map(str::as_bytes),
        &outcome.compile_output[..],
        &outcome.stderr[..],
        &outcome.stdout[..],
        to_column(&outcome.tests)?,
        to_column(&outcome.artifacts)?,
        to_column(&Details::of(outcome))?,
        second_last,
        last,
    ])
}

/// `None` when the row was joined with no result.
pub(crate) fn outcome(row: &Row) -> Result<Option<Outcome>, Error> {
    let Some(verdict) = row.get::<Option<&str>>("verdict")? else { return Ok(None) };
    let Details { turns, build } = from_column(row, "details")?;
    Ok(Some(Outcome {
        verdict: Verdict::from_name(verdict).ok_or_else(|| Error::corrupt("verdict"))?,
        status: status(row)?,
        stdout: row.bytes("stdout")?.unwrap_or_default(),
        stderr: row.bytes("stderr")?.unwrap_or_default(),
        compile_output: row.bytes("compile_output")?.unwrap_or_default(),
        message: row.text_from_bytes("message")?,
        exit_code: row.maybe_number("exit_code")?,
        exit_signal: row.maybe_number("exit_signal")?,
        usage: usage(row)?,
        language_version: row.get("language_version")?,
        tests: from_column(row, "tests")?,
        artifacts: from_column(row, "artifacts")?,
        turns: turns.into_owned(),
        build: build.into_owned(),
    }))
}

pub(crate) fn timeline(row: &Row) -> Result<Timeline, Error> {
    Ok(Timeline {
        created_at: row.instant("created_at")?.ok_or_else(|| Error::corrupt("created_at"))?,
        started_at: row.instant("started_at")?,
        finished_at: row.instant("finished_at")?,
    })
}

pub(crate) fn status(row: &Row) -> Result<Status, Error> {
    Status::from_id(row.get("status")?).ok_or_else(|| Error::corrupt("status"))
}

pub(crate) fn usage(row: &Row) -> Result<Option<Usage>, Error> {
    let Some(cpu_nanos) = row.maybe_number("cpu_nanos")? else { return Ok(None) };
    Ok(Some(Usage {
        cpu_time: Duration::from_nanos(cpu_nanos),
        wall_time: Duration::from_nanos(row.maybe_number("wall_nanos")?.unwrap_or_default()),
        memory: Kilobytes(row.maybe_number("memory_kb")?.unwrap_or_default()),
    }))
}

/// The columns of `jobs` that [`ticket`] reads.
pub(crate) const TICKET_COLUMNS: &str = "id, token, language, version, jury_languages, caller";

pub(crate) fn ticket(row: &Row) -> Result<Ticket, Error> {
    Ok(Ticket {
        token: row.token()?,
        language: LanguageId(row.number("language")?),
        version: row.get("version")?,
        jury_languages: from_column(row, "jury_languages")?,
        caller: Caller(row.get("caller")?),
        order: row.get("id")?,
    })
}
