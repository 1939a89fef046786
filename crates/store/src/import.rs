//! Copies the submissions of a Judge0 database.
//!
//! The source is only read, a short statement at a time. Tokens that the store has are passed over,
//! so an import can be stopped at any point and run again.

mod judge0_row;

use std::collections::{HashMap, HashSet};

use gavel_core::{Caller, Ceilings, Token};

use self::judge0_row::Imported;
use crate::accept::create_jobs;
use crate::db::{Param, Pool, Row, Target, params};
use crate::rows::{self, OUTCOME_COLUMNS, REQUEST_COLUMNS};
use crate::{Error, Store};

/// Rows are copied this many at a time, or fewer once they hold `STEP_BYTES`.
const STEP_ROWS: u32 = 500;
const STEP_BYTES: u64 = 4 << 20;

/// What Judge0 did not store, and unfinished submissions need in order to run.
#[derive(Clone, Copy, Debug, Default)]
pub struct ImportOptions {
    pub ceilings: Ceilings,
    pub allow_private_callbacks: bool,
}

/// What has become of the rows read so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImportProgress {
    pub copied: u64,
    /// Those of the copied that had not finished, and now wait to be run.
    pub queued: u64,
    /// The store had their tokens already.
    pub present: u64,
    /// They had no token, or held what Judge0 never writes. Each is logged.
    pub skipped: u64,
}

impl ImportProgress {
    pub fn rows_read(&self) -> u64 {
        self.copied + self.present + self.skipped
    }
}

/// A database to import from.
pub struct Judge0Database(Pool);

impl Judge0Database {
    pub fn new(url: &str) -> Result<Self, Error> {
        Ok(Self(Pool::new(Target::postgres(url)?, 1)))
    }

    pub async fn count(&self) -> Result<u64, Error> {
        let rows = self.read("SELECT count(*) FROM public.submissions", &[]).await?;
        rows.first().ok_or_else(|| Error::corrupt("count"))?.number("count")
    }

    async fn read(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, Error> {
        let rows = async { self.0.session().await?.patient().fetch(sql, params).await };
        rows.await.map_err(|cause| Error::Failed(format!("cannot read Judge0's data: {cause}")))
    }

    /// The next rows, without their contents.
    async fn entries_after(&self, id: i64) -> Result<Vec<Entry>, Error> {
        let sql = "SELECT id::bigint, token::text,
                coalesce(octet_length(source_code), 0)::bigint + coalesce(octet_length(stdin), 0)
                + coalesce(octet_length(expected_output), 0) + coalesce(octet_length(stdout), 0)
                + coalesce(octet_length(stderr), 0) + coalesce(octet_length(compile_output), 0)
                + coalesce(octet_length(additional_files), 0) AS size
            FROM public.submissions old WHERE id > $1 ORDER BY old.id LIMIT $2";
        let entry = |row: &Row| {
            let token = row.get::<Option<&str>>("token")?.and_then(|text| text.parse().ok());
            Ok(Entry { id: row.get("id")?, token, size: row.number("size")? })
        };
        self.read(sql, &params![id, STEP_ROWS]).await?.iter().map(entry).collect()
    }
}

struct Entry {
    id: i64,
    token: Option<Token>,
    size: u64,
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
            let entries = source.entries_after(last_id).await?;
            let Some(last) = entries.last() else { return Ok(progress) };
            last_id = last.id;

            let tokens: Vec<_> = entries.iter().filter_map(|entry| entry.token).collect();
            let mut seen = self.known(&tokens).await?;
            let (mut ids, mut bytes) = (Vec::new(), 0);
            for entry in &entries {
                if entry.token.is_some_and(|token| !seen.insert(token)) {
                    progress.present += 1;
                } else {
                    ids.push(entry.id);
                    bytes += entry.size;
                }
                if bytes >= STEP_BYTES || entry.id == last_id {
                    self.copy(source, &ids, options, &mut progress).await?;
                    report(&progress);
                    (ids, bytes) = (Vec::new(), 0);
                }
            }
        }
    }

    async fn known(&self, tokens: &[Token]) -> Result<HashSet<Token>, Error> {
        let sql = "SELECT token FROM gavel.submissions WHERE token = ANY($1)";
        self.db.read(sql, &params![tokens]).await?.iter().map(Row::token).collect()
    }

    async fn copy(
        &self,
        source: &Judge0Database,
        ids: &[i64],
        options: ImportOptions,
        progress: &mut ImportProgress,
    ) -> Result<(), Error> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut submissions = Vec::new();
        for row in source.read(judge0_row::SELECT, &params![ids]).await? {
            match Imported::read(&row, options) {
                Ok(submission) => submissions.push(submission),
                Err(cause) => {
                    tracing::warn!("skipped Judge0's row {}: {cause}", row.get::<i64>("id")?);
                    progress.skipped += 1;
                }
            }
        }
        let (copied, queued) = self.insert_imported(&submissions).await?;
        progress.copied += copied;
        progress.queued += queued;
        progress.present += submissions.len() as u64 - copied;
        Ok(())
    }

    /// Returns how many were new, and how many of those are unfinished.
    async fn insert_imported(&self, submissions: &[Imported]) -> Result<(u64, u64), Error> {
        let mut requests = Vec::new();
        for Imported { token, request, callback, created_at, .. } in submissions {
            let created_at = Param::from(*created_at);
            requests.push(rows::request_params(*token, request, callback.as_ref(), created_at)?);
        }
        let mut session = self.db.writer().await?;
        session.begin().await?;
        let into = format!("gavel.submissions ({REQUEST_COLUMNS}, created_at)");
        let then = "ON CONFLICT (token) DO NOTHING RETURNING id, token";
        let mut ids = HashMap::new();
        for row in session.insert(&into, &requests, then).await? {
            ids.insert(row.token()?, row.get::<i64>("id")?);
        }

        let (mut results, mut unfinished) = (Vec::new(), Vec::new());
        for submission in submissions {
            match (ids.get(&submission.token), &submission.outcome) {
                (Some(&id), Some(outcome)) => {
                    results
                        .push(rows::outcome_params(outcome, params![id, submission.finished_at])?);
                }
                (Some(_), None) => unfinished.push(submission.token),
                (None, _) => {}
            }
        }
        let into = format!("gavel.results ({OUTCOME_COLUMNS}, id, finished_at)");
        session.insert(&into, &results, "").await?;
        create_jobs(&mut session, &unfinished, &Caller("import".to_owned())).await?;
        session.commit().await?;
        Ok((ids.len() as u64, unfinished.len() as u64))
    }
}
