//! Stored problems. Each upload is a version that never changes; an id names the current one.
//!
//! A version is written while nothing names it, so a failed upload changes nothing. A job refers to
//! the version it was accepted under, and that keeps it from the sweep.

use std::path::PathBuf;
use std::time::Duration;

use gavel_core::{
    Amount, Blob, Checker, LanguageId, Problem, ProblemLimits, ProblemVersion, Tests,
};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use crate::blobs::use_blobs;
use crate::db::{Row, params};
use crate::extras::from_column;
use crate::{Error, Store};

/// How long a version may take to be written. What a dead server left is removed after that.
const WRITING_TIME: Duration = Duration::from_secs(6 * 60 * 60);
/// How long a replaced version waits for the submissions that have just looked it up.
const GRACE: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq)]
pub struct StoredProblem {
    pub id: String,
    pub version: String,
    pub created_at: OffsetDateTime,
    pub summary: ProblemSummary,
}

/// What may be told of a problem to anyone. It is stored: a new field needs a default, and none
/// may be renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProblemSummary {
    pub name: Option<String>,
    pub limits: ProblemLimits,
    pub cases: usize,
    pub hidden_cases: usize,
    pub max_score: Amount,
    /// The checker's type.
    pub checker: String,
    pub interactive: bool,
    /// Those of its checker and interactor.
    pub languages: Vec<LanguageId>,
    /// Of its stored data, counting what is repeated once.
    pub bytes: u64,
}

impl ProblemSummary {
    fn of(Problem { name, tests, limits }: &Problem) -> Self {
        let checker = match tests.checker {
            Checker::Lines => "lines",
            Checker::Exact => "exact",
            Checker::Tokens(_) => "tokens",
            Checker::Program(_) => "program",
        };
        Self {
            name: name.clone(),
            limits: *limits,
            cases: tests.cases.len(),
            hidden_cases: tests.cases.iter().filter(|case| case.hidden).count(),
            max_score: tests.max_score(),
            checker: checker.to_owned(),
            interactive: tests.interactor.is_some(),
            languages: tests.programs().map(|program| program.language).collect(),
            bytes: tests.blobs().iter().map(|blob| blob.size).sum(),
        }
    }
}

impl StoredProblem {
    /// What a request carries in the place of its tests.
    pub fn reference(&self) -> ProblemVersion {
        ProblemVersion {
            id: self.id.clone(),
            version: self.version.clone(),
            cases: self.summary.cases,
            languages: self.summary.languages.clone(),
        }
    }
}

impl Store {
    /// Makes `problem` the current version under `id`, and says whether it replaced one.
    /// `file_of` says where each of its blobs can be read.
    pub async fn put_problem(
        &self,
        id: &str,
        problem: &Problem,
        file_of: impl Fn(Blob) -> PathBuf,
    ) -> Result<(StoredProblem, bool), Error> {
        let version = uuid::Uuid::new_v4().simple().to_string();
        let summary = ProblemSummary::of(problem);
        let created_at = self.begin_version(&version, &summary, &problem.tests).await?;
        let published = async {
            self.fill_blobs(&version, file_of).await?;
            let replaces = self.hold_current_version(id).await?;
            let sql = "INSERT INTO gavel.problems (id, version) VALUES ($1, $2)
                ON CONFLICT (id) DO UPDATE SET version = excluded.version";
            self.db.write(sql, &params![id, version.as_str()]).await?;
            Ok::<_, Error>(replaces)
        };
        let published = published.await;
        let release = "UPDATE gavel.problem_versions SET held_until = gavel.now() + $2
            WHERE version = $1 RETURNING version";
        // If this fails, the hold runs out by itself.
        let _ = self.db.write_lazily(release, &params![version.as_str(), GRACE]).await;
        Ok((StoredProblem { id: id.to_owned(), version, created_at, summary }, published?))
    }

    async fn begin_version(
        &self,
        version: &str,
        summary: &ProblemSummary,
        tests: &Tests,
    ) -> Result<OffsetDateTime, Error> {
        let sql =
            "INSERT INTO gavel.problem_versions (version, created_at, held_until, summary, tests)
            VALUES ($1, gavel.now(), gavel.now() + $2, $3, $4) RETURNING created_at";
        let (summary, json) = (serde_json::to_string(summary)?, serde_json::to_string(tests)?);
        let mut session = self.db.writer().await?;
        session.begin().await?;
        let rows = session.fetch(sql, &params![version, WRITING_TIME, summary, json]).await?;
        use_blobs(&mut session, version, tests.blobs()).await?;
        session.commit().await?;
        created_at(rows.first().ok_or_else(|| Error::corrupt("version"))?)
    }

    /// False when there is none.
    async fn hold_current_version(&self, id: &str) -> Result<bool, Error> {
        let sql = "UPDATE gavel.problem_versions SET held_until = gavel.now() + $2
            WHERE version = (SELECT version FROM gavel.problems WHERE id = $1) RETURNING version";
        Ok(!self.db.write_lazily(sql, &params![id, GRACE]).await?.is_empty())
    }

    /// The current versions of those of the problems that exist, in any order.
    pub async fn problems(&self, ids: &[String]) -> Result<Vec<StoredProblem>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT id, version, created_at, summary
            FROM gavel.problems JOIN gavel.problem_versions USING (version) WHERE id = ANY($1)";
        let stored = |row: &Row| {
            Ok(StoredProblem {
                id: row.get("id")?,
                version: row.get("version")?,
                created_at: created_at(row)?,
                summary: from_column(row, "summary")?,
            })
        };
        self.db.read(sql, &params![ids]).await?.iter().map(stored).collect()
    }

    /// The tests of a version, which is there for as long as a job refers to it.
    pub async fn problem_tests(&self, problem: &ProblemVersion) -> Result<Tests, Error> {
        let sql = "SELECT tests FROM gavel.problem_versions WHERE version = $1";
        match self.db.read(sql, &params![problem.version.as_str()]).await?.first() {
            Some(row) => from_column(row, "tests"),
            None => Err(Error::Failed(format!("the problem {} is gone", problem.id))),
        }
    }

    /// Says whether there was one. Submissions that were accepted under it are still judged.
    pub async fn delete_problem(&self, id: &str) -> Result<bool, Error> {
        self.hold_current_version(id).await?;
        let sql = "DELETE FROM gavel.problems WHERE id = $1 RETURNING id";
        Ok(!self.db.write(sql, &params![id]).await?.is_empty())
    }

    /// Takes one small step in removing the versions and data that nothing refers to, and says
    /// whether there was anything to remove.
    pub async fn remove_unused_problem_data(&self) -> Result<bool, Error> {
        let sql = "DELETE FROM gavel.problem_versions WHERE version IN (
                SELECT version FROM gavel.problem_versions v WHERE held_until <= gavel.now()
                    AND NOT EXISTS (SELECT 1 FROM gavel.problems p WHERE p.version = v.version)
                    AND NOT EXISTS (SELECT 1 FROM gavel.jobs WHERE problem_version = v.version)
                LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING version";
        let versions = self.db.write_lazily(sql, &[]).await?;
        let removed = self.remove_unused_blobs().await? || !versions.is_empty();
        if removed {
            self.db.erase_soon();
        }
        Ok(removed)
    }
}

fn created_at(row: &Row) -> Result<OffsetDateTime, Error> {
    row.instant("created_at")?.ok_or_else(|| Error::corrupt("created_at"))
}
