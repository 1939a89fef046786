//! Stored problems. Each upload is a version that only its verification changes, and an id names
//! the current one within its tenant.
//!
//! The id points to a version only once it is complete, so a failed upload changes nothing. A job
//! refers to the version that it was accepted under, so the sweep keeps that version.

use std::path::PathBuf;
use std::time::Duration;

use gavel_core::{
    Blob, Checker, Function, LanguageId, LanguageTerms, MaxScore, PartialLimits, Problem,
    ProblemState, ProblemVersion, Remark, TenantId, Terms, Tests,
};
use serde_json::Value;
use time::OffsetDateTime;

use crate::Store;
use crate::blobs::use_blobs;
use crate::db::{Durability, Error, Json, Sql, Tables, int, millis, timestamp};
use crate::format::{Stored, stored_struct};
use crate::verifications::{self, Verification};

/// How long a version may take to be written. What a dead server left is removed after that.
const WRITING_TIME: Duration = Duration::from_secs(6 * 60 * 60);
/// How long a replaced version is kept for the submissions that have just looked it up.
const GRACE: Duration = Duration::from_secs(15);

const SELECT: &str = "SELECT id, version, created_at, summary
    FROM gavel.problems p JOIN gavel.problem_versions USING (version) WHERE p.tenant = $1";

#[derive(Clone, Debug, PartialEq)]
pub struct StoredProblem {
    pub id: String,
    pub version: String,
    pub created_at: OffsetDateTime,
    pub summary: ProblemSummary,
}

/// The public facts about a problem.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProblemSummary {
    pub name: Option<String>,
    pub limits: PartialLimits,
    pub cases: usize,
    pub hidden_cases: usize,
    pub max_score: MaxScore,
    /// The checker's type.
    pub checker: String,
    pub interactive: bool,
    pub function: Option<Function>,
    /// The framework of its suite, if it has one.
    pub framework: Option<String>,
    /// The languages of the checker and the interactor.
    pub languages: Vec<LanguageId>,
    /// The size of the stored test data, counting identical files once.
    pub bytes: u64,
    /// Of each language's terms, these have only the time factor.
    pub terms: Terms,
    pub state: ProblemState,
    pub warnings: Vec<Remark>,
}

stored_struct!(ProblemSummary {
    name,
    limits,
    cases,
    hidden_cases,
    max_score,
    checker,
    interactive,
    function,
    framework,
    languages,
    bytes,
    terms,
    state = ProblemState::Ready,
    warnings,
});

impl ProblemSummary {
    pub(crate) fn of(
        Problem { name, tests, limits, warnings, .. }: &Problem,
        state: ProblemState,
    ) -> Self {
        let languages = tests.terms.languages.iter().map(|terms| LanguageTerms {
            time_factor: terms.time_factor,
            ..LanguageTerms::new(terms.language)
        });
        let checker = match tests.checker {
            Checker::Lines => "lines",
            Checker::Exact => "exact",
            Checker::Tokens(_) => "tokens",
            Checker::Json(_) => "json",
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
            function: tests.function.clone(),
            framework: tests.suite.as_ref().map(|suite| suite.framework.clone()),
            languages: tests.programs().map(|program| program.language).collect(),
            bytes: tests.blobs().iter().map(|blob| blob.size).sum(),
            terms: Terms { languages: languages.collect(), ..tests.terms.clone() },
            state,
            warnings: warnings.clone(),
        }
    }
}

impl StoredProblem {
    /// The reference that a request carries in place of the problem's tests.
    pub fn reference(&self) -> ProblemVersion {
        ProblemVersion {
            id: self.id.clone(),
            version: self.version.clone(),
            cases: self.summary.cases,
            languages: self.summary.languages.clone(),
            framework: self.summary.framework.clone(),
            pending_time_factor: None,
        }
    }
}

impl Store {
    /// Makes `problem` the current version under `id`, and says whether it replaced one.
    /// `file_of` says where each of its blobs can be read. Without a `verification`, it is ready.
    pub async fn put_problem(
        &self,
        tenant: TenantId,
        id: &str,
        problem: &Problem,
        verification: Option<&Verification>,
        file_of: impl Fn(Blob) -> PathBuf,
    ) -> Result<(StoredProblem, bool), Error> {
        let version = uuid::Uuid::new_v4().simple().to_string();
        let derives_time_limit = problem.pending_timing().is_some();
        let state = verification.map(|_| ProblemState::Verifying { derives_time_limit });
        let summary = ProblemSummary::of(problem, state.unwrap_or_default());
        let created_at =
            self.begin_version(tenant, &version, &summary, problem, verification).await?;
        let published = async {
            self.fill_blobs(&version, file_of).await?;
            let replaces = self.hold_current_version(tenant, id).await?;
            let sql =
                "INSERT INTO gavel.problems (tenant, id, version, size) VALUES ($1, $2, $3, $4)
                ON CONFLICT (tenant, id) DO UPDATE SET version = $3, size = $4";
            let query = self.db.query(sql).bind(tenant.0).bind(id).bind(&version);
            self.db.write(query.bind(int(summary.bytes))).await?;
            Ok::<_, Error>(replaces)
        };
        let published = published.await;
        let release = "UPDATE gavel.problem_versions
            SET held_until = (SELECT now FROM gavel.clock) + $2
            WHERE version = $1 RETURNING version";
        // If this fails, the longer hold runs out by itself.
        let release = self.db.query(release).bind(&version).bind(millis(GRACE));
        let _ = self.db.write_lazily(release).await;
        Ok((StoredProblem { id: id.to_owned(), version, created_at, summary }, published?))
    }

    async fn begin_version(
        &self,
        tenant: TenantId,
        version: &str,
        summary: &ProblemSummary,
        problem: &Problem,
        verification: Option<&Verification>,
    ) -> Result<OffsetDateTime, Error> {
        let tests = &problem.tests;
        let sql = "INSERT INTO gavel.problem_versions
                (version, created_at, held_until, summary, tests, tenant)
            SELECT $1, now, now + $2, $3, $4, $5 FROM gavel.clock RETURNING created_at";
        let query = self.db.query(sql).bind(version).bind(millis(WRITING_TIME));
        let query = query.bind_json(Some(summary.write())).bind_json(Some(tests.write()));
        let mut session = self.db.writer(Durability::OnDisk).await?;
        session.begin().await?;
        let (created_at,) = session.fetch(query.bind(tenant.0)).await?.one()?;
        use_blobs(&mut session, tenant, version, &Vec::from_iter(tests.blobs())).await?;
        if let Some(verification) = verification {
            verifications::add(&mut session, version, problem, verification).await?;
        }
        session.commit().await?;
        timestamp(created_at)
    }

    /// Keeps the problem's current version for [`GRACE`], and says whether it has one.
    async fn hold_current_version(&self, tenant: TenantId, id: &str) -> Result<bool, Error> {
        let sql =
            "UPDATE gavel.problem_versions SET held_until = (SELECT now FROM gavel.clock) + $2
            WHERE version = (SELECT version FROM gavel.problems WHERE id = $1 AND tenant = $3)
            RETURNING version";
        let query = self.db.query(sql).bind(id).bind(millis(GRACE)).bind(tenant.0);
        Ok(!self.db.write_lazily(query).await?.is_empty())
    }

    /// The current versions of those of the problems that exist, in any order.
    pub async fn problems(
        &self,
        tenant: TenantId,
        ids: &[String],
    ) -> Result<Vec<StoredProblem>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sql = Sql {
            postgres: &format!("{SELECT} AND id = ANY($2)"),
            sqlite: &format!("{SELECT} AND id IN (SELECT value FROM json_each($2))"),
        };
        self.db.read(self.db.query(sql).bind(tenant.0).bind_texts(ids)).await?.map(stored_problem)
    }

    /// A page of the tenant's problems in the order of their ids, and the number on all pages.
    pub async fn list_problems(
        &self,
        tenant: TenantId,
        offset: u64,
        limit: u32,
    ) -> Result<(Vec<StoredProblem>, u64), Error> {
        let count = self.db.query("SELECT count(*) FROM gavel.problems WHERE tenant = $1");
        let total = self.db.read_one(count.bind(tenant.0)).await?.number()?;
        let page = self.db.query(SELECT).append(" ORDER BY id LIMIT $2 OFFSET $3");
        let page = self.db.read(page.bind(tenant.0).bind(int(limit)).bind(int(offset))).await?;
        Ok((page.map(stored_problem)?, total))
    }

    /// The tests of a version, which is kept for as long as a job refers to it.
    pub async fn problem_tests(&self, problem: &ProblemVersion) -> Result<Tests, Error> {
        Ok(self.problem_version(&problem.version).await?.1)
    }

    /// The summary and the tests of a version, as they were at one moment.
    pub async fn problem_version(&self, version: &str) -> Result<(ProblemSummary, Tests), Error> {
        let sql = "SELECT summary, tests FROM gavel.problem_versions WHERE version = $1";
        let rows = self.db.read_one(self.db.query(sql).bind(version)).await?;
        match rows.first::<(Json<Value>, Json<Value>)>()? {
            Some((summary, tests)) => Ok((summary.read("problem")?, tests.read("problem")?)),
            None => Err(Error::Failed("the problem is gone".to_owned())),
        }
    }

    /// Deletes a problem, and says whether there was one. Its waiting jobs are still judged.
    pub async fn delete_problem(&self, tenant: TenantId, id: &str) -> Result<bool, Error> {
        self.hold_current_version(tenant, id).await?;
        let sql = "DELETE FROM gavel.problems WHERE tenant = $1 AND id = $2 RETURNING id";
        Ok(!self.db.write(self.db.query(sql).bind(tenant.0).bind(id)).await?.is_empty())
    }

    /// Takes one small step in removing the versions and data that nothing refers to, and says
    /// whether there was anything to remove.
    pub async fn remove_unused_problem_data(&self) -> Result<bool, Error> {
        // A version that a transient job asks for after this is still held, as its request found it.
        let tables @ Tables { jobs, .. } = self.db.transient_tables();
        let in_use = &format!(
            "SELECT DISTINCT problem_version FROM {jobs} WHERE problem_version IS NOT NULL"
        );
        let in_use = tables.read(tables.query(in_use)).await?.map(|(version,)| Ok(version))?;
        let sql = Sql {
            postgres: "DELETE FROM gavel.problem_versions WHERE version IN (
                SELECT version FROM gavel.problem_versions v WHERE held_until <= gavel.now()
                    AND NOT EXISTS (SELECT 1 FROM gavel.problems p WHERE p.version = v.version)
                    AND NOT EXISTS (SELECT 1 FROM gavel.jobs WHERE problem_version = v.version)
                    AND version <> ALL($1)
                LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING version",
            sqlite: "DELETE FROM gavel.problem_versions WHERE version IN (
                SELECT version FROM gavel.problem_versions v, gavel.clock WHERE held_until <= now
                    AND NOT EXISTS (SELECT 1 FROM gavel.problems p WHERE p.version = v.version)
                    AND NOT EXISTS (SELECT 1 FROM gavel.jobs WHERE problem_version = v.version)
                    AND version NOT IN (SELECT value FROM json_each($1))
                LIMIT 1) RETURNING version",
        };
        let versions = self.db.delete_lazily(self.db.query(sql).bind_texts(&in_use)).await?;
        Ok(self.remove_unused_blobs().await? || versions > 0)
    }
}

fn stored_problem(
    (id, version, created_at, summary): (String, String, i64, Json<Value>),
) -> Result<StoredProblem, Error> {
    let summary = summary.read("problem")?;
    Ok(StoredProblem { id, version, created_at: timestamp(created_at)?, summary })
}
