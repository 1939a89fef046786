//! Reads submissions.

use std::collections::HashMap;

use gavel_core::{State, Submission, Timeline, Token};
use serde_json::Value;
use sqlx::FromRow;

use crate::Store;
use crate::db::{Error, Json, Query, Sql, StoredToken};
use crate::rows::{CallbackRow, OutcomeRow, RequestRow, TimelineRow};

/// The start of each query for submissions. Its ten parameters are the fields of [`Parts`].
const SELECT: &str = "SELECT s.token, created_at, options, callback_url,
        callback_private, coalesce(r.started_at, j.started_at) AS started_at, finished_at,
        verdict, ending, ending_number, concealed, cpu_nanos, wall_nanos, memory_kb, language_version,
        message, outline, CASE WHEN $1 THEN source END AS source,
        CASE WHEN $2 THEN stdin END AS stdin,
        CASE WHEN $3 THEN expected_output END AS expected_output,
        CASE WHEN $4 THEN archive END AS archive, CASE WHEN $5 THEN extras END AS extras,
        CASE WHEN $6 THEN stdout END AS stdout, CASE WHEN $7 THEN stderr END AS stderr,
        CASE WHEN $8 THEN compile_output END AS compile_output,
        CASE WHEN $8 THEN details END AS details, CASE WHEN $9 THEN tests END AS tests,
        CASE WHEN $10 THEN artifacts END AS artifacts
    FROM gavel.submissions s
    LEFT JOIN gavel.jobs j ON j.id = s.id LEFT JOIN gavel.results r ON r.id = s.id";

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

    fn bind(self, query: Query) -> Query {
        let input = [self.source, self.stdin, self.expected_output, self.archive, self.extras];
        let output = [self.stdout, self.stderr, self.compile_output, self.tests, self.artifacts];
        input.into_iter().chain(output).fold(query, Query::bind)
    }
}

#[derive(Debug)]
pub struct Page {
    pub submissions: Vec<Submission>,
    /// The number of submissions on all pages.
    pub total: u64,
}

impl Store {
    pub async fn get(&self, token: Token, parts: Parts) -> Result<Option<Submission>, Error> {
        self.get_if(VISIBLE, token, parts).await
    }

    /// A submission with its output, even one that was deleted and is kept only for its callback.
    pub async fn get_for_callback(&self, token: Token) -> Result<Option<Submission>, Error> {
        self.get_if("true", token, Parts::OUTPUT).await
    }

    async fn get_if(
        &self,
        condition: &str,
        token: Token,
        parts: Parts,
    ) -> Result<Option<Submission>, Error> {
        let sql = Sql {
            postgres: &format!("{SELECT} WHERE s.token = $11 AND {condition}"),
            sqlite: &format!("{SELECT} WHERE s.token = +$11 AND {condition}"),
        };
        let query = parts.bind(self.db.query(sql)).bind_token(token);
        Ok(self.db.read_one(query).await?.map(submission)?.pop())
    }

    /// Returns one entry for each token, in order, repeats included.
    pub async fn get_many(
        &self,
        tokens: &[Token],
        parts: Parts,
    ) -> Result<Vec<Option<Submission>>, Error> {
        if let [token] = tokens {
            return Ok(vec![self.get(*token, parts).await?]);
        }
        let sql = Sql {
            postgres: &format!("{SELECT} WHERE s.token = ANY($11) AND {VISIBLE}"),
            sqlite: &format!(
                "{SELECT} WHERE s.token IN (SELECT value FROM json_each($11)) AND {VISIBLE}"
            ),
        };
        let query = parts.bind(self.db.query(sql)).bind_tokens(tokens);
        let found = self.db.read(query).await?.map(submission)?;
        let found: HashMap<_, _> = found.into_iter().map(|it| (it.token, it)).collect();
        Ok(tokens.iter().map(|token| found.get(token).cloned()).collect())
    }

    /// Lists submissions, newest first.
    pub async fn list(&self, offset: u64, limit: u32, parts: Parts) -> Result<Page, Error> {
        let count = "SELECT CAST(coalesce(sum(submissions), 0) AS bigint)
                - (SELECT count(*) FROM gavel.clock CROSS JOIN gavel.submissions
                   WHERE expires_at <= now)
            FROM gavel.tally";
        let total = self.db.read_one(self.db.query(count)).await?.number()?;
        if offset >= total {
            return Ok(Page { submissions: Vec::new(), total });
        }
        // The page is found in the index alone, so skipped rows are never read. The offset is part
        // of the text, because as a parameter it would make PostgreSQL plan each call anew.
        let sql = format!(
            "{SELECT} WHERE s.id IN (SELECT id FROM gavel.submissions WHERE id NOT IN (
                 SELECT id FROM gavel.clock CROSS JOIN gavel.submissions WHERE expires_at <= now)
                 ORDER BY created_at DESC, id DESC LIMIT {limit} OFFSET {offset})
             ORDER BY created_at DESC, s.id DESC"
        );
        let query = parts.bind(self.db.query(&sql));
        Ok(Page { submissions: self.db.read(query).await?.map(submission)?, total })
    }
}

#[derive(FromRow)]
struct SubmissionRow {
    token: StoredToken,
    outline: Json<Value>,
    #[sqlx(flatten)]
    request: RequestRow,
    #[sqlx(flatten)]
    callback: CallbackRow,
    #[sqlx(flatten)]
    outcome: OutcomeRow,
    #[sqlx(flatten)]
    timeline: TimelineRow,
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
        case_count: row.outline.field("cases")?,
        callback: row.callback.into_callback(),
        state,
        created_at,
        started_at,
        finished_at,
    })
}
