//! The versions of problems that wait to be verified. A worker claims one under a lease, as it does
//! a job, and the first result that is stored stands.

use std::time::Duration;

use gavel_core::{
    LanguageId, Limits, Problem, ProblemState, Solution, TenantId, Timing, Token,
    VerificationLimits,
};
use serde_json::Value;

use crate::Store;
use crate::db::{Durability, Error, Json, Millis, Query, Session, Tables, int, millis};
use crate::format::{Stored, stored_struct};
use crate::problems::ProblemSummary;

/// What a server says of how a problem is to be verified.
#[derive(Clone, Debug, PartialEq)]
pub struct Verification {
    pub limits: VerificationLimits,
    /// The languages of its solutions that some worker has.
    pub languages: Vec<LanguageId>,
}

/// A verification that nobody is working on.
#[derive(Clone, Debug, PartialEq)]
pub struct WaitingVerification {
    pub version: String,
    /// The languages of its checker, its interactor and its grader.
    pub needed: Vec<LanguageId>,
    /// Those of [`Verification::languages`].
    pub wanted: Vec<LanguageId>,
    /// The framework of its suite, if it has one.
    pub framework: Option<String>,
    pub waited: Duration,
    /// A version that has been replaced is verified only by a job that waits for it.
    pub is_current: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerificationLease {
    pub tenant: TenantId,
    pub version: String,
    attempt: i64,
    /// The number of times that it has been tried, this one included.
    pub tries: i64,
}

impl VerificationLease {
    fn bind(&self, query: Query) -> Query {
        query.bind(&self.version).bind(self.attempt)
    }
}

#[derive(PartialEq)]
struct Task {
    solutions: Vec<Solution>,
    timing: Option<Timing>,
    limits: VerificationLimits,
}

stored_struct!(Task { solutions, timing, limits });

pub(crate) async fn add(
    session: &mut Session<'_>,
    version: &str,
    problem: &Problem,
    Verification { limits, languages }: &Verification,
) -> Result<(), Error> {
    let task =
        Task { solutions: problem.solutions.clone(), timing: problem.timing, limits: *limits };
    let sql = "INSERT INTO gavel.verifications (version, queued_at, languages, task)
        SELECT $1, now, $2, $3 FROM gavel.clock";
    let query = session.query(sql).bind(version).bind_json(Some(languages.write()));
    session.fetch(query.bind_json(Some(task.write()))).await.map(drop)
}

impl Store {
    /// The oldest verifications that are free: that of the `only` version, or those of all that are
    /// current.
    pub async fn waiting_verifications(
        &self,
        only: Option<&str>,
    ) -> Result<Vec<WaitingVerification>, Error> {
        let sql = "SELECT version, summary, languages, now - queued_at,
                EXISTS (SELECT 1 FROM gavel.problems p WHERE p.version = v.version)
            FROM gavel.verifications JOIN gavel.problem_versions v USING (version), gavel.clock
            WHERE lease_until <= now AND (version = $1 OR $1 IS NULL
                AND EXISTS (SELECT 1 FROM gavel.problems p WHERE p.version = v.version))
            ORDER BY queued_at LIMIT 1000";
        let rows = self.db.read(self.db.query(sql).bind(only)).await?;
        rows.map(|row: (_, Json<Value>, Json<Value>, Millis, bool)| {
            let (version, summary, wanted, waited, is_current) = row;
            let ProblemSummary { languages: needed, framework, .. } = summary.read("problem")?;
            Ok(WaitingVerification {
                version,
                needed,
                wanted: wanted.read("problem")?,
                framework,
                waited: waited.into(),
                is_current,
            })
        })
    }

    pub async fn is_verifying(&self, version: &str) -> Result<bool, Error> {
        let sql = "SELECT version FROM gavel.verifications WHERE version = $1";
        Ok(!self.db.read_one(self.db.query(sql).bind(version)).await?.is_empty())
    }

    /// Records the limits of a submission that was accepted before its problem had a time limit.
    pub async fn set_limits(&self, token: Token, limits: &Limits) -> Result<(), Error> {
        let tables @ Tables { submissions, .. } = self.db.tables_of(token);
        let sql = &format!("SELECT options FROM {submissions} WHERE token = $1");
        let rows = tables.read_one(tables.query(sql).bind_token(token)).await?;
        let Some((Json(mut options),)) = rows.first::<(Json<Value>,)>()? else { return Ok(()) };
        let request = options.get_mut("request").and_then(Value::as_object_mut);
        request
            .ok_or_else(|| Error::corrupt("request"))?
            .insert("limits".to_owned(), limits.write());
        let sql = &format!("UPDATE {submissions} SET options = $2 WHERE token = $1 RETURNING id");
        let query = tables.query(sql).bind_token(token).bind_json(Some(options));
        tables.write_lazily(query).await.map(drop)
    }

    /// Returns `None` when the version is verified, gone or another worker's.
    pub async fn claim_verification(
        &self,
        version: &str,
        lease_time: Duration,
    ) -> Result<Option<VerificationLease>, Error> {
        let sql = "UPDATE gavel.verifications SET attempt = attempt + 1, tries = tries + 1,
                lease_until = (SELECT now FROM gavel.clock) + $2
            WHERE version = $1 AND lease_until <= (SELECT now FROM gavel.clock)
            RETURNING attempt, tries,
                (SELECT tenant FROM gavel.problem_versions WHERE version = $1) AS tenant";
        let rows =
            self.db.write_lazily(self.db.query(sql).bind(version).bind(millis(lease_time))).await?;
        let version = version.to_owned();
        Ok(rows.first()?.map(|(attempt, tries, tenant)| VerificationLease {
            tenant: TenantId(tenant),
            version,
            attempt,
            tries,
        }))
    }

    /// The problem that is to be verified, with its solutions.
    pub async fn problem_to_verify(
        &self,
        lease: &VerificationLease,
    ) -> Result<(Problem, VerificationLimits), Error> {
        let (ProblemSummary { name, limits, warnings, .. }, tests) =
            self.problem_version(&lease.version).await?;
        let sql = "SELECT task FROM gavel.verifications WHERE version = $1";
        let (task,): (Json<Value>,) =
            self.db.read_one(self.db.query(sql).bind(&lease.version)).await?.one()?;
        let task: Task = task.read("problem")?;
        let (solutions, timing) = (task.solutions, task.timing);
        Ok((Problem { name, tests, limits, solutions, timing, warnings }, task.limits))
    }

    /// Extends the lease, and says whether it still holds.
    pub async fn renew_verification(
        &self,
        lease: &VerificationLease,
        lease_time: Duration,
    ) -> Result<bool, Error> {
        let sql = "UPDATE gavel.verifications SET lease_until = (SELECT now FROM gavel.clock) + $3
            WHERE version = $1 AND attempt = $2 RETURNING version";
        let query = lease.bind(self.db.query(sql)).bind(millis(lease_time));
        Ok(!self.db.write_lazily(query).await?.is_empty())
    }

    /// Frees the verification for any worker. The try counts only if it ended in a `fault`.
    pub async fn hand_back_verification(
        &self,
        lease: &VerificationLease,
        fault: bool,
    ) -> Result<(), Error> {
        let sql = "UPDATE gavel.verifications SET lease_until = 0, tries = $3
            WHERE version = $1 AND attempt = $2 RETURNING version";
        let tries = lease.tries - int(u8::from(!fault));
        self.db.write_lazily(lease.bind(self.db.query(sql)).bind(tries)).await.map(drop)
    }

    /// Stores what a verification made of the problem, unless the lease has been lost.
    pub async fn finish_verification(
        &self,
        lease: &VerificationLease,
        problem: &Problem,
        state: &ProblemState,
    ) -> Result<(), Error> {
        let summary = ProblemSummary::of(problem, state.clone());
        let mut session = self.db.writer(Durability::OnDisk).await?;
        session.begin().await?;
        let end =
            "DELETE FROM gavel.verifications WHERE version = $1 AND attempt = $2 RETURNING version";
        if !session.fetch(lease.bind(session.query(end))).await?.is_empty() {
            let sql =
                "UPDATE gavel.problem_versions SET summary = $2, tests = $3 WHERE version = $1";
            let query = session.query(sql).bind(&lease.version).bind_json(Some(summary.write()));
            session.fetch(query.bind_json(Some(problem.tests.write()))).await?;
        }
        session.commit().await
    }
}
