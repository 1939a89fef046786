//! The one place where requests, outcomes and tickets are mapped to columns and to stored JSON.
//!
//! In the JSON types a new field needs a default, and no field may be renamed.

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use gavel_core::{
    Artifact, Attachment, Callback, CallbackTarget, Caller, Kilobytes, LanguageId, Options,
    Outcome, Request, Status, TestResults, Tests, Ticket, Timeline, Token, Usage, Verdict,
};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;

use crate::db::{Error, Json, Query, StoredToken, int, narrow, timestamp};

/// The columns of `submissions` that [`bind_request`] fills.
pub(crate) const REQUEST_COLUMNS: &str = "token, language, options, callback_url,
    callback_receiver, callback_private, source, expected_output, archive, stdin, outline, extras";
/// The columns of `results` that [`bind_outcome`] fills.
pub(crate) const OUTCOME_COLUMNS: &str = "status, verdict, exit_code, exit_signal, cpu_nanos,
    wall_nanos, memory_kb, language_version, message, compile_output, stderr, stdout, tests,
    artifacts, details";
/// The placeholders of those two lists, in statements that first bind two other values.
pub(crate) const REQUEST_VALUES: &str = "$3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14";
pub(crate) const OUTCOME_VALUES: &str =
    "$3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17";
/// The columns of `jobs` that [`ticket`] reads.
pub(crate) const TICKET_COLUMNS: &str = "id, token, language, version, jury_languages, caller";

/// What a job and a reply need to know of a request's tests without loading them. The statements
/// in `accept.rs` copy the last three fields to `jobs`.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outline {
    pub cases: usize,
    problem_version: Option<String>,
    jury_languages: Vec<LanguageId>,
    version: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Extras<'a> {
    files: Cow<'a, [Attachment]>,
    tests: Cow<'a, Tests>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Details<'a> {
    turns: Cow<'a, [usize]>,
    build: Cow<'a, Option<Box<Outcome>>>,
}

pub(crate) fn bind_request(
    query: Query,
    token: Token,
    request: &Request,
    callback: Option<&Callback>,
) -> Query {
    // An imported callback's URL may be invalid. It then has no receiver, and is never called.
    let target = callback.and_then(|callback| CallbackTarget::parse(&callback.url).ok());
    let outline = Outline {
        cases: request.case_count(),
        problem_version: request.options.problem.as_ref().map(|it| it.version.clone()),
        jury_languages: request.jury_languages(),
        version: request.options.version.clone(),
    };
    let extras = Extras { files: Cow::from(&request.files), tests: Cow::Borrowed(&request.tests) };
    query
        .bind_token(token)
        .bind(int(request.language.0))
        .bind_json(&request.options)
        .bind(callback.map(|callback| callback.url.as_bytes()))
        .bind(target.map(|target| target.receiver()))
        .bind(callback.is_some_and(|callback| callback.allow_private))
        .bind_bytes(request.source.as_deref())
        .bind_bytes(request.expected_output.as_deref())
        .bind_bytes(request.archive.as_deref())
        .bind_bytes(request.stdin.as_deref())
        .bind_json_unless_default(&outline)
        .bind_json_unless_default(&extras)
}

#[derive(FromRow)]
pub(crate) struct RequestRow {
    #[sqlx(try_from = "i64")]
    language: u32,
    options: Json<Options>,
    source: Option<Vec<u8>>,
    stdin: Option<Vec<u8>>,
    expected_output: Option<Vec<u8>>,
    archive: Option<Vec<u8>>,
    extras: Json<Extras<'static>>,
}

impl RequestRow {
    pub fn into_request(self) -> Request {
        Request {
            language: LanguageId(self.language),
            source: self.source.map(Bytes::from),
            stdin: self.stdin.map(Bytes::from),
            expected_output: self.expected_output.map(Bytes::from),
            archive: self.archive.map(Bytes::from),
            files: self.extras.0.files.into_owned(),
            tests: self.extras.0.tests.into_owned(),
            options: self.options.0,
        }
    }
}

#[derive(FromRow)]
pub(crate) struct CallbackRow {
    callback_url: Option<Vec<u8>>,
    callback_private: bool,
}

impl CallbackRow {
    pub fn into_callback(self) -> Option<Callback> {
        Some(Callback { url: text(self.callback_url?), allow_private: self.callback_private })
    }
}

pub(crate) fn bind_outcome(query: Query, outcome: &Outcome) -> Query {
    let details =
        Details { turns: Cow::from(&outcome.turns), build: Cow::Borrowed(&outcome.build) };
    query
        .bind(int(outcome.status.id()))
        .bind(outcome.verdict.name())
        .bind(outcome.exit_code.map(int))
        .bind(outcome.exit_signal.map(int))
        .bind(outcome.usage.map(|usage| int(usage.cpu_time.as_nanos())))
        .bind(outcome.usage.map(|usage| int(usage.wall_time.as_nanos())))
        .bind(outcome.usage.map(|usage| int(usage.memory.0)))
        .bind(outcome.language_version.as_deref())
        .bind(outcome.message.as_deref().map(str::as_bytes))
        .bind_bytes(Some(&outcome.compile_output))
        .bind_bytes(Some(&outcome.stderr))
        .bind_bytes(Some(&outcome.stdout))
        .bind_json_unless_default(&outcome.tests)
        .bind_json_unless_default(&outcome.artifacts)
        .bind_json_unless_default(&details)
}

/// Every column is null for a submission that has no result yet.
#[derive(FromRow)]
pub(crate) struct OutcomeRow {
    verdict: Option<String>,
    status: Option<i64>,
    stdout: Option<Vec<u8>>,
    stderr: Option<Vec<u8>>,
    compile_output: Option<Vec<u8>>,
    message: Option<Vec<u8>>,
    exit_code: Option<i64>,
    exit_signal: Option<i64>,
    #[sqlx(flatten)]
    usage: UsageRow,
    language_version: Option<String>,
    tests: Json<Option<TestResults>>,
    artifacts: Json<Vec<Artifact>>,
    details: Json<Details<'static>>,
}

impl OutcomeRow {
    pub fn into_outcome(self) -> Result<Option<Outcome>, Error> {
        let (Some(name), Some(id)) = (self.verdict, self.status) else { return Ok(None) };
        Ok(Some(Outcome {
            verdict: verdict(&name)?,
            status: status(id)?,
            stdout: self.stdout.unwrap_or_default().into(),
            stderr: self.stderr.unwrap_or_default().into(),
            compile_output: self.compile_output.unwrap_or_default().into(),
            message: self.message.map(text),
            exit_code: narrow(self.exit_code)?,
            exit_signal: narrow(self.exit_signal)?,
            usage: self.usage.into_usage()?,
            language_version: self.language_version,
            tests: self.tests.0,
            artifacts: self.artifacts.0,
            turns: self.details.0.turns.into_owned(),
            build: self.details.0.build.into_owned(),
        }))
    }
}

#[derive(FromRow)]
pub(crate) struct UsageRow {
    cpu_nanos: Option<i64>,
    wall_nanos: Option<i64>,
    memory_kb: Option<i64>,
}

impl UsageRow {
    pub fn into_usage(self) -> Result<Option<Usage>, Error> {
        let Some(cpu_nanos) = narrow(self.cpu_nanos)? else { return Ok(None) };
        Ok(Some(Usage {
            cpu_time: Duration::from_nanos(cpu_nanos),
            wall_time: Duration::from_nanos(narrow(self.wall_nanos)?.unwrap_or_default()),
            memory: Kilobytes(narrow(self.memory_kb)?.unwrap_or_default()),
        }))
    }
}

#[derive(FromRow)]
pub(crate) struct TimelineRow {
    created_at: i64,
    started_at: Option<i64>,
    finished_at: Option<i64>,
}

impl TimelineRow {
    pub fn into_timeline(self) -> Result<Timeline, Error> {
        Ok(Timeline {
            created_at: timestamp(self.created_at)?,
            started_at: self.started_at.map(timestamp).transpose()?,
            finished_at: self.finished_at.map(timestamp).transpose()?,
        })
    }
}

#[derive(FromRow)]
pub(crate) struct TicketRow {
    id: i64,
    token: StoredToken,
    #[sqlx(try_from = "i64")]
    language: u32,
    version: Option<String>,
    jury_languages: Json<Vec<LanguageId>>,
    caller: String,
}

pub(crate) fn ticket(row: TicketRow) -> Result<Ticket, Error> {
    Ok(Ticket {
        token: row.token.0,
        language: LanguageId(row.language),
        version: row.version,
        jury_languages: row.jury_languages.0,
        caller: Caller(row.caller),
        order: row.id,
    })
}

pub(crate) fn token((token,): (StoredToken,)) -> Result<Token, Error> {
    Ok(token.0)
}

pub(crate) fn verdict(name: &str) -> Result<Verdict, Error> {
    Verdict::from_name(name).ok_or_else(|| Error::corrupt("verdict"))
}

pub(crate) fn status(id: i64) -> Result<Status, Error> {
    Status::from_id(id).ok_or_else(|| Error::corrupt("status"))
}

/// Some texts are stored as bytes, because PostgreSQL's text cannot hold a NUL.
fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
