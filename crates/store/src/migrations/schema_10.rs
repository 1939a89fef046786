//! Indexes the earlier submissions to stored problems, and gives their scores columns of their own.
//!
//! A row whose JSON cannot be read is left out, as no reader could be shown it either.

use serde_json::Value;

use crate::db::{Error, Session};

/// Only a submission to a stored problem has this key in its outline.
const BATCH: &str = r#"SELECT id, created_at, options FROM submissions
    WHERE id > $1 AND outline LIKE '%"problem_version":"%' ORDER BY id LIMIT 256"#;
const INSERT: &str = "INSERT INTO solutions (id, problem, tenant, created_at, submitted_at) VALUES";
const RESULTS: &str = "SELECT tests FROM results WHERE id = $1 AND tests IS NOT NULL";
const UPDATE: &str = "UPDATE results SET score = $2, max_score = $3 WHERE id = $1";
const COPY_TO_SOLUTIONS: &str = "UPDATE solutions SET (verdict, score, max_score) =
    (SELECT verdict, score, max_score FROM results WHERE id = solutions.id)";

pub(super) async fn convert(session: &mut Session<'_>) -> Result<(), Error> {
    let mut last = i64::MIN;
    loop {
        let batch: Vec<(i64, i64, String)> =
            session.fetch(session.query(BATCH).bind(last)).await?.all()?;
        let Some((end, ..)) = batch.last() else {
            return session.fetch(session.query(COPY_TO_SOLUTIONS)).await.map(drop);
        };
        last = *end;

        let solutions = Vec::from_iter(batch.iter().filter_map(|(id, created_at, options)| {
            let options: Value = serde_json::from_str(options).ok()?;
            let problem = options.pointer("/request/plan/problem/version/id")?.as_str()?;
            Some((*id, problem.to_owned(), *created_at))
        }));
        if solutions.is_empty() {
            continue;
        }
        let insert = session.query(INSERT).values(&solutions, |row, (id, problem, created_at)| {
            row.bind(id).bind(problem).bind(0_i64).bind(created_at).bind(created_at)
        });
        session.fetch(insert).await?;
        for (id, ..) in solutions {
            copy_score(session, id).await?;
        }
    }
}

/// The cases' results can be megabytes, so they are read one at a time.
async fn copy_score(session: &mut Session<'_>, id: i64) -> Result<(), Error> {
    let tests = session.fetch(session.query(RESULTS).bind(id)).await?.first::<(String,)>()?;
    let Some(tests) = tests.and_then(|(json,)| serde_json::from_str::<Value>(&json).ok()) else {
        return Ok(());
    };
    // The JSON leaves out a zero, and has a word for a maximum with no bound.
    let [score, most] =
        ["score", "max_score"].map(|key| tests.get(key).map_or(Some(0.0), Value::as_f64));
    session.fetch(session.query(UPDATE).bind(id).bind(score).bind(most)).await.map(drop)
}
