//! Copies the submissions of a Judge0 database into the default tenant.
//!
//! Tokens that the store already has are skipped, so an import can be stopped and run again.

use std::collections::{HashMap, HashSet};

use gavel_core::Token;

use crate::Store;
use crate::db::{Durability, Error, Sql, StoredToken, int};
use crate::judge0::{ImportOptions, Imported, Judge0Database};
use crate::rows::{self, Filing, OUTCOME_COLUMNS, REQUEST_COLUMNS, bind_outcome, bind_request};

/// Rows are copied this many at a time, or fewer once they hold `STEP_BYTES`.
const STEP_ROWS: i64 = 500;
const STEP_BYTES: i64 = 4 << 20;
/// Short statements are reused, where each length of a long one would be prepared and kept.
const ROWS_PER_INSERT: usize = 100;

/// What has become of the rows read so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImportProgress {
    pub copied: u64,
    /// The copied rows that had not finished, and now wait to be run.
    pub queued: u64,
    /// The rows whose tokens the store already had.
    pub present: u64,
    /// The rows that had no token, or held what Judge0 never writes. Each is logged.
    pub skipped: u64,
}

impl ImportProgress {
    pub fn rows_read(&self) -> u64 {
        self.copied + self.present + self.skipped
    }
}

impl Store {
    /// Copies every submission that the store lacks, calling `report` after each step.
    pub async fn import(
        &self,
        source: &Judge0Database,
        options: ImportOptions,
        mut report: impl FnMut(&ImportProgress),
    ) -> Result<ImportProgress, Error> {
        let mut progress = ImportProgress::default();
        let mut last_id = i64::MIN;
        loop {
            let summaries = source.summaries_after(last_id, STEP_ROWS).await?;
            let Some(last) = summaries.last() else { return Ok(progress) };
            last_id = last.id;

            let tokens: Vec<_> = summaries.iter().filter_map(|row| row.token).collect();
            let mut seen = self.known_tokens(&tokens).await?;
            let (mut ids, mut bytes) = (Vec::new(), 0);
            for row in &summaries {
                if row.token.is_some_and(|token| !seen.insert(token)) {
                    progress.present += 1;
                } else {
                    ids.push(row.id);
                    bytes += row.size;
                }
                if bytes >= STEP_BYTES || row.id == last_id {
                    if !ids.is_empty() {
                        let (readable, skipped) = source.submissions(&ids, options).await?;
                        self.insert_imported(&readable, &mut progress).await?;
                        progress.skipped += skipped;
                    }
                    report(&progress);
                    (ids, bytes) = (Vec::new(), 0);
                }
            }
        }
    }

    async fn known_tokens(&self, tokens: &[Token]) -> Result<HashSet<Token>, Error> {
        let sql = Sql {
            postgres: "SELECT token FROM gavel.submissions WHERE token = ANY($1)",
            sqlite: "SELECT token FROM gavel.submissions
                WHERE token IN (SELECT value FROM json_each($1))",
        };
        let rows = self.db.read(self.db.query(sql).bind_tokens(tokens)).await?;
        Ok(rows.map(rows::token)?.into_iter().collect())
    }

    async fn insert_imported(
        &self,
        submissions: &[Imported],
        progress: &mut ImportProgress,
    ) -> Result<(), Error> {
        let requests =
            &format!("INSERT INTO gavel.submissions (created_at, {REQUEST_COLUMNS}) VALUES");
        let results = &format!(
            "INSERT INTO gavel.results (id, created_at, finished_at, imported_status,
                 {OUTCOME_COLUMNS}) VALUES"
        );
        let jobs = "INSERT INTO gavel.jobs (id, token, language, caller) VALUES";

        let mut session = self.db.writer(Durability::OnDisk).await?;
        session.begin().await?;
        for chunk in submissions.chunks(ROWS_PER_INSERT) {
            let query = session.query(requests).values(chunk, |row, it| {
                let row = row.bind(it.created_at);
                let (callback, filing) = (it.callback.as_ref(), &Filing::default());
                bind_request(row, it.token, &it.request, &it.verbatim, callback, filing)
            });
            let query = query.append(" ON CONFLICT (token) DO NOTHING RETURNING token, id");
            let ids = session.fetch(query).await?.map(|(StoredToken(it), id)| Ok((it, id)))?;
            let ids: HashMap<Token, i64> = ids.into_iter().collect();

            let (mut finished, mut unfinished) = (Vec::new(), Vec::new());
            for submission in chunk {
                match (ids.get(&submission.token), &submission.outcome) {
                    (Some(&id), Some(it)) => finished.push((id, submission, it)),
                    (Some(&id), None) => unfinished.push((id, submission)),
                    (None, _) => progress.present += 1,
                }
            }
            progress.copied += ids.len() as u64;
            progress.queued += unfinished.len() as u64;
            if !finished.is_empty() {
                let query = session.query(results).values(finished, |row, (id, it, outcome)| {
                    let row = row.bind(id).bind(it.created_at);
                    bind_outcome(row.bind(it.finished_at).bind(it.status), outcome)
                });
                session.fetch(query).await?;
            }
            if !unfinished.is_empty() {
                let query = session.query(jobs).values(unfinished, |row, (id, it)| {
                    row.bind(id)
                        .bind_token(it.token)
                        .bind(int(it.request.program.language.0))
                        .bind("import")
                });
                session.fetch(query).await?;
            }
        }
        session.commit().await
    }
}
