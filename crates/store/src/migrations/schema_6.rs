//! Rewrites schema 5's rows, each of them once, and leaves their large columns alone.
//!
//! A value that schema 5 could not read either is logged, and left as it is.

use gavel_core::{LanguageId, Step, Verbatim, Verdict};
use serde_json::{Map, Value, json};
use sqlx::FromRow;

use super::{old_requests, old_results};
use crate::db::{Error, Session};
use crate::format::Stored;
use crate::judge0_terms::Judge0Result;
use crate::rows;

/// The last id of the next batch, which has at most 256 rows and ends once it holds 4 MiB of JSON.
const BATCH_END: &str = "SELECT max(id) FROM (
        SELECT id, sum(size) OVER (ORDER BY id) - size AS earlier FROM (
            SELECT id, CAST(octet_length(options) AS bigint) + coalesce(octet_length(extras), 0)
                + coalesce((SELECT octet_length(tests) FROM results WHERE id = s.id), 0) AS size
            FROM submissions s WHERE id > $1 ORDER BY id LIMIT 256) sizes
    ) sums WHERE earlier < 4194304";

/// The script has renamed three columns of `results`, which still have their old values.
const BATCH: &str = r#"SELECT s.id, language, options, outline,
        CASE WHEN extras LIKE '%"arguments":"%' OR extras LIKE '%"compiler_options":"%'
            THEN extras END AS extras,
        verdict, ending AS status, ending_number AS exit_code, imported_status AS exit_signal,
        message, tests, octet_length(compile_output) > 0 AS has_build,
        cpu_nanos IS NOT NULL OR octet_length(stdout) > 0 OR octet_length(stderr) > 0 AS has_run
    FROM submissions s LEFT JOIN results r ON r.id = s.id WHERE s.id > $1 AND s.id <= $2"#;

const REFUSE: &str = "INSERT INTO results
        (id, finished_at, verdict, ending, message, compile_output, stderr, stdout)
    SELECT $1, now, 'internal_error', 0, $2, $3, $3, $3 FROM clock";

#[derive(FromRow)]
struct OldRow {
    id: i64,
    language: i64,
    options: String,
    outline: Option<String>,
    extras: Option<String>,
    verdict: Option<String>,
    status: Option<i64>,
    exit_code: Option<i64>,
    exit_signal: Option<i64>,
    message: Option<Vec<u8>>,
    tests: Option<String>,
    has_build: Option<bool>,
    has_run: Option<bool>,
}

/// A JSON value that is absent here stays as it is in the database.
struct NewRow {
    id: i64,
    options: Option<Map<String, Value>>,
    extras: Option<Value>,
    needs: Option<Value>,
    /// The reason that the request cannot run, if there is one.
    refusal: Option<String>,
    result: Option<NewResult>,
}

struct NewResult {
    run: Option<Step>,
    message: Option<String>,
    tests: Option<Value>,
    has_build: bool,
    /// The old result, if the API would not derive it again.
    kept: Option<Judge0Result>,
}

pub(super) async fn convert(session: &mut Session<'_>) -> Result<(), Error> {
    let mut last = i64::MIN;
    while let (Some(end),) = session.fetch(session.query(BATCH_END).bind(last)).await?.one()? {
        let batch = session.query(BATCH).bind(last).bind(end);
        let batch = session.fetch(batch).await?.map(|old: OldRow| Ok(old.convert()))?;
        write(session, &batch).await?;
        last = end;
    }
    convert_problems(session).await
}

async fn write(session: &mut Session<'_>, batch: &[NewRow]) -> Result<(), Error> {
    let set = "options = coalesce(new.options, submissions.options),
        extras = coalesce(new.extras, submissions.extras)";
    let query = session.update("submissions", "id, options, extras", set, batch, |query, new| {
        query.bind(new.id).bind_json(new.options.as_ref()).bind_json(new.extras.as_ref())
    });
    session.fetch(query).await?;

    let finished = Vec::from_iter(batch.iter().filter_map(|it| Some((it.id, it.result.as_ref()?))));
    if !finished.is_empty() {
        let columns = "id, ending, number, concealed, status, message, tests, details";
        let set = "ending = new.ending, ending_number = new.number, concealed = new.concealed,
            imported_status = new.status, message = new.message,
            tests = coalesce(new.tests, results.tests), details = new.details";
        let query = session.update("results", columns, set, &finished, |query, (id, new)| {
            rows::bind_ending(query.bind(*id), new.run.as_ref())
                .bind(new.kept.as_ref().map(|old| old.status))
                .bind(new.message.as_deref().map(str::as_bytes))
                .bind_json(new.tests.as_ref())
                .bind_json(new.has_build.then(|| json!({ "build": {} })))
        });
        session.fetch(query).await?;
    }

    for job in batch.iter().filter(|it| it.result.is_none()) {
        let query = match &job.refusal {
            Some(reason) => {
                session.query(REFUSE).bind(job.id).bind(reason.as_bytes()).bind(&[0_u8; 0][..])
            }
            None => (session.query("UPDATE jobs SET needs = $2 WHERE id = $1"))
                .bind(job.id)
                .bind_json(job.needs.as_ref()),
        };
        session.fetch(query).await?;
    }
    Ok(())
}

impl OldRow {
    fn convert(self) -> NewRow {
        let language = LanguageId(self.language as u32);
        let outline = self.read(self.outline.as_deref(), Some).unwrap_or_default();
        let result = self.result();
        let kept = result.as_ref().and_then(|result| result.kept.as_ref());
        let request =
            self.read(Some(&self.options), |old| old_requests::request(language, &old, &outline));
        let (options, refusal) = request.map_or((None, None), |(request, sent, refusal)| {
            let kept = kept.into_iter().flat_map(Judge0Result::verbatim);
            (Some(rows::options(&request, &Verbatim::from_iter(kept.chain(sent)))), refusal)
        });
        let extras = self.read(self.extras.as_deref(), |mut extras| {
            old_requests::split_lines(extras.get_mut("tests")?);
            Some(extras)
        });
        let needs = old_requests::needs(language, &outline).filter(|_| !outline.is_null());
        NewRow { id: self.id, options, extras, needs: needs.map(|it| it.write()), refusal, result }
    }

    fn result(&self) -> Option<NewResult> {
        let verdict = Verdict::from_name(self.verdict.as_ref()?).unwrap_or(Verdict::InternalError);
        let old = Judge0Result {
            status: self.status?,
            exit_code: self.exit_code.map(|code| code as i32),
            exit_signal: self.exit_signal.map(|signal| signal as i32),
            message: self.message.clone().map(rows::text),
        };
        let tests = self.read(self.tests.as_deref(), |tests| old_results::tests(&tests));
        let is_hidden = tests.as_ref().is_some_and(old_results::was_decided_by_hidden_case);
        let new = old_results::run(verdict, &old, is_hidden);
        Some(NewResult {
            run: Some(new.step).filter(|run| self.has_run == Some(true) || *run != Step::default()),
            message: new.message,
            tests: tests.map(|tests| tests.write()),
            has_build: self.has_build == Some(true) || verdict == Verdict::CompileError,
            kept: (!new.is_exact).then_some(old),
        })
    }

    fn read<T>(&self, json: Option<&str>, convert: impl FnOnce(Value) -> Option<T>) -> Option<T> {
        let converted = serde_json::from_str(json?).ok().and_then(convert);
        if converted.is_none() {
            tracing::warn!("submission number {} is damaged, and stays unreadable", self.id);
        }
        converted
    }
}

async fn convert_problems(session: &mut Session<'_>) -> Result<(), Error> {
    let next = r#"SELECT version, tests FROM problem_versions WHERE version > $1
        AND (tests LIKE '%"arguments":"%' OR tests LIKE '%"compiler_options":"%')
        ORDER BY version LIMIT 1"#;
    let mut last = String::new();
    while let Some(row) = session.fetch(session.query(next).bind(&last)).await?.first()? {
        let (version, tests): (String, String) = row;
        if let Ok(mut tests) = serde_json::from_str(&tests) {
            old_requests::split_lines(&mut tests);
            let update = session.query("UPDATE problem_versions SET tests = $2 WHERE version = $1");
            session.fetch(update.bind(&version).bind_json(Some(tests))).await?;
        } else {
            tracing::warn!("the problem version {version} is damaged, and stays unreadable");
        }
        last = version;
    }
    Ok(())
}
