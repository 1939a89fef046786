//! Reads submissions. A reader names its tenant, and is given no other's.

use std::collections::HashMap;

use gavel_core::{State, Submission, TenantId, Timeline, Token};
use serde_json::Value;
use sqlx::FromRow;

use crate::Store;
use crate::db::{Error, Json, Query, Sql, StoredToken, Tables, int};
use crate::rows::{CallbackRow, Original, OutcomeRow, RequestRow, TimelineRow};

/// The columns of each query for submissions. Its first ten parameters are the fields of [`Parts`], and
/// the next is the size of the largest text to load. Neither database reads a text to tell its length.
const COLUMNS: &str = "s.token, s.created_at, options, callback_url,
        callback_private, coalesce(r.started_at, j.started_at) AS started_at, finished_at,
        verdict, ending, ending_number, concealed, cpu_nanos, wall_nanos, memory_kb, language_version,
        message, outline, CASE WHEN $1 AND octet_length(source) <= $11 THEN source END AS source,
        CASE WHEN $2 AND octet_length(stdin) <= $11 THEN stdin END AS stdin,
        CASE WHEN $3 AND octet_length(expected_output) <= $11 THEN expected_output END
            AS expected_output,
        CASE WHEN $4 AND octet_length(archive) <= $11 THEN archive END AS archive,
        CASE WHEN $5 AND octet_length(extras) <= $11 THEN extras END AS extras,
        CASE WHEN $6 AND octet_length(stdout) <= $11 THEN stdout END AS stdout,
        CASE WHEN $7 AND octet_length(stderr) <= $11 THEN stderr END AS stderr,
        CASE WHEN $8 AND octet_length(compile_output) <= $11 THEN compile_output END
            AS compile_output,
        CASE WHEN $8 AND octet_length(details) <= $11 THEN details END AS details,
        CASE WHEN $9 AND octet_length(tests) <= $11 THEN tests END AS tests,
        CASE WHEN $10 AND octet_length(artifacts) <= $11 THEN artifacts END AS artifacts,
        CAST(0 AS bigint) + coalesce(CASE WHEN $1 THEN octet_length(source) END, 0)
            + coalesce(CASE WHEN $2 THEN octet_length(stdin) END, 0)
            + coalesce(CASE WHEN $3 THEN octet_length(expected_output) END, 0)
            + coalesce(CASE WHEN $4 THEN octet_length(archive) END, 0)
            + coalesce(CASE WHEN $5 THEN octet_length(extras) END, 0)
            + coalesce(CASE WHEN $6 THEN octet_length(stdout) END, 0)
            + coalesce(CASE WHEN $7 THEN octet_length(stderr) END, 0)
            + coalesce(CASE WHEN $8 THEN octet_length(compile_output) END, 0)
            + coalesce(CASE WHEN $8 THEN octet_length(details) END, 0)
            + coalesce(CASE WHEN $9 THEN octet_length(tests) END, 0)
            + coalesce(CASE WHEN $10 THEN octet_length(artifacts) END, 0) AS size";

/// The submissions of one preview share this many bytes of text.
const PREVIEW_BYTES: usize = 256 << 10;
/// However many they are, each may have this much.
const LEAST_PREVIEW_BYTES: usize = 1 << 10;

/// The condition that a submission has neither expired nor been deleted.
pub(crate) const VISIBLE: &str =
    "(expires_at IS NULL OR expires_at > (SELECT now FROM gavel.clock))";

/// Which of a submission's large texts to load. One that is left out reads as absent or empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    pub source: bool,
    pub stdin: bool,
    pub expected_output: bool,
    pub archive: bool,
    /// The request's files, cases, checker and interactor.
    pub extras: bool,
    pub stdout: bool,
    pub stderr: bool,
    /// The build with its output, and the order of the run's two streams.
    pub compile_output: bool,
    /// The cases' results, and the score.
    pub tests: bool,
    pub artifacts: bool,
}

impl Parts {
    pub const NONE: Self = Self::of(false, false);
    /// What the compiler and the program wrote.
    pub const OUTPUT: Self = Self::of(false, true);
    pub const ALL: Self = Self::of(true, true);

    const fn of(input: bool, output: bool) -> Self {
        Self {
            source: input,
            stdin: input,
            expected_output: input,
            archive: input,
            extras: input,
            stdout: output,
            stderr: output,
            compile_output: output,
            tests: output,
            artifacts: output,
        }
    }

    /// Whether any part of the request is among them.
    pub fn has_input(self) -> bool {
        self.source || self.stdin || self.expected_output || self.archive || self.extras
    }

    fn bind(self, query: Query, most_bytes: usize) -> Query {
        let input = [self.source, self.stdin, self.expected_output, self.archive, self.extras];
        let output = [self.stdout, self.stderr, self.compile_output, self.tests, self.artifacts];
        input.into_iter().chain(output).fold(query, Query::bind).bind(int(most_bytes))
    }
}

/// A submission if it is small, and what it would take to load in any case.
#[derive(Clone, Debug)]
pub struct Preview {
    pub token: Token,
    pub is_finished: bool,
    /// The most results for cases or tests that it can have.
    pub most_results: usize,
    /// The stored bytes of the parts that were asked for.
    pub size: usize,
    pub submission: Option<Box<Submission>>,
}

impl Store {
    /// Loads a submission, however large its parts are.
    pub async fn get(
        &self,
        tenant: TenantId,
        token: Token,
        parts: Parts,
    ) -> Result<Option<Submission>, Error> {
        let found = self.get_if(Some(tenant), token, parts, usize::MAX).await?;
        Ok(found.and_then(|it| Some(*it.submission?)))
    }

    /// A submission with its output, even one that was deleted and is kept only for its callback.
    pub async fn get_for_callback(&self, token: Token) -> Result<Option<Submission>, Error> {
        let found = self.get_if(None, token, Parts::OUTPUT, usize::MAX).await?;
        Ok(found.and_then(|it| Some(*it.submission?)))
    }

    /// With no `reader`, any submission is found.
    async fn get_if(
        &self,
        reader: Option<TenantId>,
        token: Token,
        parts: Parts,
        most_bytes: usize,
    ) -> Result<Option<Preview>, Error> {
        let tables = self.db.tables_of(token);
        let select = select(tables);
        let condition =
            reader.map_or("true".to_owned(), |_| format!("+s.tenant = $13 AND {VISIBLE}"));
        let sql = Sql {
            postgres: &format!("{select} WHERE s.token = $12 AND {condition}"),
            sqlite: &format!("{select} WHERE s.token = +$12 AND {condition}"),
        };
        let query = parts.bind(tables.query(sql), most_bytes).bind_token(token);
        let query = reader.into_iter().fold(query, |query, tenant| query.bind(tenant.0));
        Ok(tables.read_one(query).await?.map(|row| preview(row, most_bytes))?.pop())
    }

    /// Returns one entry for each token, in order, repeats included. This takes little memory
    /// whatever is stored, and is all that a reader of small submissions needs.
    pub async fn preview(
        &self,
        tenant: TenantId,
        tokens: &[Token],
        parts: Parts,
    ) -> Result<Vec<Option<Preview>>, Error> {
        self.preview_up_to(tenant, tokens, parts, preview_bytes(tokens.len())).await
    }

    /// The same, but with every submission whose size is at most `most_bytes`.
    pub async fn preview_up_to(
        &self,
        tenant: TenantId,
        tokens: &[Token],
        parts: Parts,
        most_bytes: usize,
    ) -> Result<Vec<Option<Preview>>, Error> {
        if let [token] = tokens {
            return Ok(vec![self.get_if(Some(tenant), *token, parts, most_bytes).await?]);
        }
        // A transient submission is only ever read by itself, by the request that waits for it.
        let select = select(self.db.durable_tables());
        // The plus sign keeps either database from walking the tenant's index in place of the tokens'.
        let select = format!("{select} WHERE +s.tenant = $13 AND {VISIBLE}");
        let sql = Sql {
            postgres: &format!("{select} AND s.token = ANY($12)"),
            sqlite: &format!("{select} AND s.token IN (SELECT value FROM json_each($12))"),
        };
        let query = parts.bind(self.db.query(sql), most_bytes).bind_tokens(tokens).bind(tenant.0);
        let found = self.db.read(query).await?.map(|row| preview(row, most_bytes))?;
        let found: HashMap<_, _> = found.into_iter().map(|it| (it.token, it)).collect();
        Ok(tokens.iter().map(|token| found.get(token).cloned()).collect())
    }
}

fn select(Tables { submissions, jobs, results, .. }: Tables) -> String {
    format!(
        "SELECT {COLUMNS} FROM {submissions} s
         LEFT JOIN {jobs} j ON j.id = s.id LEFT JOIN {results} r ON r.id = s.id"
    )
}

fn preview_bytes(submissions: usize) -> usize {
    (PREVIEW_BYTES / submissions.max(1)).max(LEAST_PREVIEW_BYTES)
}

#[derive(FromRow)]
struct SubmissionRow {
    token: StoredToken,
    outline: Json<Value>,
    #[sqlx(try_from = "i64")]
    size: usize,
    #[sqlx(flatten)]
    request: RequestRow,
    #[sqlx(flatten)]
    callback: CallbackRow,
    #[sqlx(flatten)]
    outcome: OutcomeRow,
    #[sqlx(flatten)]
    timeline: TimelineRow,
}

fn preview(row: SubmissionRow, most_bytes: usize) -> Result<Preview, Error> {
    let (size, submission) = (row.size, submission(row)?);
    Ok(Preview {
        token: submission.token,
        is_finished: submission.outcome().is_some(),
        most_results: match submission.case_count {
            // A suite that does not list its tests has a result for each one that is found, and
            // those can be counted only once they are loaded.
            0 if submission.has_cases() && size > most_bytes => gavel_core::Tests::MAX_CASES,
            0 => {
                submission.outcome().and_then(|it| it.tests.as_ref()).map_or(0, |it| it.cases.len())
            }
            count => count,
        },
        size,
        submission: (size <= most_bytes).then(|| Box::new(submission)),
    })
}

fn submission(row: SubmissionRow) -> Result<Submission, Error> {
    let Timeline { created_at, started_at, finished_at } = row.timeline.into_timeline()?;
    let state = match row.outcome.into_outcome()? {
        Some(outcome) => State::Finished(Box::new(outcome)),
        None if started_at.is_some() => State::Running,
        None => State::Queued,
    };
    Ok(Submission {
        token: row.token.0,
        verbatim: row.request.options.field("verbatim")?,
        request: row.request.into_request()?,
        labels: row.outline.field("labels")?,
        rejudge_of: row.outline.field::<Option<Original>>("original")?.map(|it| it.token),
        case_count: row.outline.field("cases")?,
        callback: row.callback.into_callback(),
        state,
        created_at,
        started_at,
        finished_at,
    })
}
