//! The one place where requests, outcomes and tickets are mapped to columns.

use std::time::Duration;

use bytes::Bytes;
use gavel_core::{
    Callback, CallbackTarget, Caller, Ending, Kilobytes, Labels, LanguageId, Limit, Need, Outcome,
    Plan, Request, Step, TenantId, Ticket, Timeline, Token, Usage, Verbatim, Verdict,
};
use serde_json::{Map, Value};
use sqlx::FromRow;

use crate::db::{Error, Json, Query, StoredToken, int, narrow, timestamp};
use crate::format::{Object, Stored, field, stored_struct};

/// The columns of `submissions` that [`bind_request`] fills.
pub(crate) const REQUEST_COLUMNS: &str = "token, language, options, callback_url,
    callback_receiver, callback_private, source, expected_output, archive, stdin, outline, extras";
/// The columns of `results` that [`bind_outcome`] fills.
pub(crate) const OUTCOME_COLUMNS: &str = "verdict, ending, ending_number, concealed, cpu_nanos,
    wall_nanos, memory_kb, language_version, message, compile_output, stderr, stdout, tests,
    artifacts, details, score, max_score";
/// The placeholders of those two lists, in statements that first bind two other values.
pub(crate) const REQUEST_VALUES: &str = "$3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14";
pub(crate) const OUTCOME_VALUES: &str =
    "$3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19";
/// The columns of `jobs` that [`ticket`] reads.
pub(crate) const TICKET_COLUMNS: &str = "id, token, language, needs, tenant, caller";

/// The submission that a rejudge stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Original {
    pub token: Token,
    pub(crate) id: i64,
    pub(crate) submitted_at: i64,
}

stored_struct!(Original { token, id, submitted_at });

/// What a submission is found by, beyond its request.
#[derive(Clone, Debug, Default)]
pub struct Filing {
    pub labels: Labels,
    pub original: Option<Original>,
}

pub(crate) fn bind_request(
    query: Query,
    token: Token,
    request: &Request,
    verbatim: &Verbatim,
    callback: Option<&Callback>,
    filing: &Filing,
) -> Query {
    let Request { program, plan, tests, .. } = request;
    // An imported callback's URL may be invalid. It then has no receiver, and is never called.
    let target = callback.and_then(|callback| CallbackTarget::parse(&callback.url).ok());
    // The outline is what a job and a reply need to know of the tests without loading them. The
    // trigger `index_outline` reads its last three keys.
    let outline = Object::default()
        .with("cases", &request.case_count())
        .with("problem_version", &plan.problem().map(|it| it.version.clone()))
        .with_unless("needs", &request.needs(), Some(usual_needs(program.language)))
        .with("problem", &plan.problem().map(|it| it.id.clone()))
        .with("labels", &filing.labels)
        .with("original", &filing.original);
    let extras = Object::default().with("files", &program.files).with("tests", tests);
    query
        .bind_token(token)
        .bind(int(program.language.0))
        .bind_json(Some(options(request, verbatim)))
        .bind(callback.map(|callback| callback.url.as_bytes()))
        .bind(target.map(|target| target.receiver()))
        .bind(callback.is_some_and(|callback| callback.allow_private))
        .bind_bytes(program.source.as_deref())
        .bind_bytes(plan.single_run().and_then(|run| run.answer.as_deref()))
        .bind_bytes(program.archive.as_deref())
        .bind_bytes(plan.single_run().and_then(|run| run.input.as_deref()))
        .bind_json(outline.unless_empty())
        .bind_json(extras.unless_empty())
}

/// The column `options`, which has all of a submission's request that is small.
pub(crate) fn options(request: &Request, verbatim: &Verbatim) -> Map<String, Value> {
    Object::default().with("request", request).with("verbatim", verbatim).0
}

/// The needs that a null in `jobs.needs` stands for.
fn usual_needs(language: LanguageId) -> Vec<Need> {
    vec![Need::Toolchain { language, version: None }]
}

#[derive(FromRow)]
pub(crate) struct RequestRow {
    pub options: Json<Value>,
    source: Option<Vec<u8>>,
    stdin: Option<Vec<u8>>,
    expected_output: Option<Vec<u8>>,
    archive: Option<Vec<u8>>,
    extras: Json<Value>,
}

impl RequestRow {
    pub fn into_request(self) -> Result<Request, Error> {
        let mut request: Request = self.options.field("request")?;
        request.program.source = self.source.map(Bytes::from);
        request.program.archive = self.archive.map(Bytes::from);
        request.program.files = self.extras.field("files")?;
        request.tests = self.extras.field("tests")?;
        if let Plan::Once(run) = &mut request.plan {
            run.input = self.stdin.map(Bytes::from);
            run.answer = self.expected_output.map(Bytes::from);
        }
        Ok(request)
    }
}

impl Json<Value> {
    pub(crate) fn read<T: Stored>(&self, what: &str) -> Result<T, Error> {
        T::read(&self.0).ok_or_else(|| Error::corrupt(what))
    }

    pub(crate) fn field<T: Stored>(&self, key: &str) -> Result<T, Error> {
        field(&self.0, key).ok_or_else(|| Error::corrupt(key))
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
    let run = outcome.run.clone().unwrap_or_default();
    let mut build = outcome.build.clone();
    let compile_output = build.as_mut().map(|build| std::mem::take(&mut build.stdout));
    let details = Object::default().with("turns", &run.turns).with("build", &build);
    bind_ending(query.bind(outcome.verdict.name()), outcome.run.as_ref())
        .bind(run.usage.map(|usage| int(usage.cpu_time.as_nanos())))
        .bind(run.usage.map(|usage| int(usage.wall_time.as_nanos())))
        .bind(run.usage.map(|usage| int(usage.memory.0)))
        .bind(outcome.language_version.as_deref())
        .bind(outcome.message.as_deref().map(str::as_bytes))
        .bind_bytes(Some(&compile_output.unwrap_or_default()))
        .bind_bytes(Some(&run.stderr))
        .bind_bytes(Some(&run.stdout))
        .bind_json(outcome.tests.as_ref().map(Stored::write))
        .bind_json((!outcome.artifacts.is_empty()).then(|| outcome.artifacts.write()))
        .bind_json(details.unless_empty())
        .bind(outcome.tests.as_ref().map(|tests| tests.score.get()))
        .bind(outcome.tests.as_ref().and_then(|tests| tests.max_score.bound()).map(f64::from))
}

/// Binds the columns `ending`, `ending_number` and `concealed`.
pub(crate) fn bind_ending(query: Query, run: Option<&Step>) -> Query {
    let (kind, number): (i64, _) = match run.map(|run| run.ending) {
        None => (0, None),
        Some(Ending::Unknown) => (1, None),
        Some(Ending::Exited(code)) => (2, Some(code)),
        Some(Ending::Signalled(signal)) => (3, Some(signal)),
        Some(Ending::NotStarted(errno)) => (4, Some(errno)),
        Some(Ending::NothingToRun) => (5, None),
        Some(Ending::Overruled) => (6, None),
        Some(Ending::Exceeded(Limit::CpuTime)) => (7, None),
        Some(Ending::Exceeded(Limit::WallTime)) => (8, None),
        Some(Ending::Exceeded(Limit::Memory)) => (9, None),
        Some(Ending::Exceeded(Limit::Stdout)) => (10, None),
        Some(Ending::Exceeded(Limit::Stderr)) => (11, None),
        Some(Ending::Exceeded(Limit::FileSize)) => (12, None),
    };
    query.bind(kind).bind(number.map(int)).bind(run.is_some_and(|run| run.is_concealed))
}

/// Reads what [`bind_ending`] wrote. There is no ending if nothing ran.
pub(crate) fn ending(kind: i64, number: Option<i64>) -> Result<Option<Ending>, Error> {
    Ok(Some(match (kind, narrow(number)?) {
        (0, _) => return Ok(None),
        (1, _) => Ending::Unknown,
        (2, Some(code)) => Ending::Exited(code),
        (3, Some(signal)) => Ending::Signalled(signal),
        (4, Some(errno)) => Ending::NotStarted(errno),
        (5, _) => Ending::NothingToRun,
        (6, _) => Ending::Overruled,
        (7, _) => Ending::Exceeded(Limit::CpuTime),
        (8, _) => Ending::Exceeded(Limit::WallTime),
        (9, _) => Ending::Exceeded(Limit::Memory),
        (10, _) => Ending::Exceeded(Limit::Stdout),
        (11, _) => Ending::Exceeded(Limit::Stderr),
        (12, _) => Ending::Exceeded(Limit::FileSize),
        _ => return Err(Error::corrupt("ending")),
    }))
}

/// Every column is null for a submission that has no result yet.
#[derive(FromRow)]
pub(crate) struct OutcomeRow {
    verdict: Option<String>,
    ending: Option<i64>,
    ending_number: Option<i64>,
    concealed: Option<bool>,
    stdout: Option<Vec<u8>>,
    stderr: Option<Vec<u8>>,
    compile_output: Option<Vec<u8>>,
    message: Option<Vec<u8>>,
    #[sqlx(flatten)]
    usage: UsageRow,
    language_version: Option<String>,
    tests: Json<Value>,
    artifacts: Json<Value>,
    details: Json<Value>,
}

impl OutcomeRow {
    pub fn into_outcome(self) -> Result<Option<Outcome>, Error> {
        let (Some(name), Some(kind)) = (self.verdict, self.ending) else { return Ok(None) };
        let run = Step {
            ending: Ending::Unknown,
            usage: self.usage.into_usage()?,
            stdout: self.stdout.unwrap_or_default().into(),
            stderr: self.stderr.unwrap_or_default().into(),
            turns: self.details.field("turns")?,
            is_concealed: self.concealed.unwrap_or_default(),
        };
        let build: Option<Step> = self.details.field("build")?;
        let stdout = self.compile_output.unwrap_or_default().into();
        Ok(Some(Outcome {
            verdict: verdict(&name)?,
            message: self.message.map(text),
            build: build.map(|build| Step { stdout, ..build }),
            run: ending(kind, self.ending_number)?.map(|ending| Step { ending, ..run }),
            language_version: self.language_version,
            tests: self.tests.read("list of results")?,
            artifacts: self.artifacts.read("list of artifacts")?,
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
    needs: Json<Value>,
    tenant: i64,
    caller: String,
}

pub(crate) fn ticket(row: TicketRow) -> Result<Ticket, Error> {
    let language = LanguageId(row.language);
    let needs = row.needs.read::<Option<_>>("need")?.unwrap_or_else(|| usual_needs(language));
    let caller = Caller::new(TenantId(row.tenant), row.caller);
    Ok(Ticket { token: row.token.0, language, needs, caller, order: row.id })
}

pub(crate) fn token((token,): (StoredToken,)) -> Result<Token, Error> {
    Ok(token.0)
}

pub(crate) fn verdict(name: &str) -> Result<Verdict, Error> {
    Verdict::from_name(name).ok_or_else(|| Error::corrupt("verdict"))
}

/// Some texts are stored as bytes, because PostgreSQL's text cannot hold a NUL.
pub(crate) fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
