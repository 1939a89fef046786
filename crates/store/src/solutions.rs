//! The submissions to one stored problem: their best scores, and those that a rejudge takes.
//!
//! An original and its rejudges count as one attempt, which was made when the original was. The
//! newest of them with a verdict on the program stands for it, or else the oldest.

use gavel_core::{Amount, TenantId, Token};
use sqlx::FromRow;

use crate::Store;
use crate::db::{Error, Query, StoredToken, int};
use crate::problems::StoredProblem;
use crate::rows::Original;
use crate::search::{Condition, Filter};

/// The best attempt among those with one value of a label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Score {
    pub value: String,
    pub score: Amount,
    /// There is none if the score has no bound, or the attempt could not be judged.
    pub max_score: Option<Amount>,
    pub attempts: u64,
    pub token: Token,
}

#[derive(FromRow)]
struct ScoreRow {
    value: String,
    score: Option<f64>,
    max_score: Option<f64>,
    #[sqlx(try_from = "i64")]
    attempts: u64,
    token: StoredToken,
}

/// An attempt that is to be judged again.
#[derive(Clone, Copy, Debug, FromRow)]
pub struct Attempt {
    /// The submission that stands for it.
    #[sqlx(try_from = "StoredToken")]
    pub token: Token,
    pending: Option<StoredToken>,
    origin: i64,
    submitted_at: i64,
}

impl Attempt {
    /// The rejudge on the problem's current version that has yet to finish, if there is one.
    pub fn pending_rejudge(&self) -> Option<Token> {
        self.pending.map(Token::from)
    }

    /// `token` is that of the attempt's first submission.
    pub fn original(&self, token: Token) -> Original {
        Original { token, id: self.origin, submitted_at: self.submitted_at }
    }
}

impl Store {
    /// Up to `limit` scores for the values of the label `by`, in their order and starting `after`
    /// one. Only finished attempts count, and no cancelled one.
    pub async fn scores(
        &self,
        (tenant, problem): (TenantId, &str),
        filter: &Filter,
        by: &str,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Score>, Error> {
        let query = self.db.query(
            "SELECT value, score, attempts, max_score,
                 (SELECT token FROM gavel.submissions WHERE id = best.id) AS token
             FROM (SELECT id, value, score, max_score, count(*) OVER (PARTITION BY value) AS attempts,
                     row_number() OVER (PARTITION BY value ORDER BY coalesce(score, 0) DESC,
                         verdict <> 'accepted', submitted_at, origin) AS place
                 FROM (SELECT standing.*,
                         (SELECT value FROM gavel.labels WHERE id = standing.id AND name = $1) AS value
                     FROM ",
        );
        let query = self.standing(query.bind(by), tenant, problem, filter).await?;
        // The limit keeps either database from repeating the lookups wherever they are named.
        let query =
            query.append(&format!(" AND verdict <> 'cancelled' LIMIT {}) judged", i64::MAX));
        let query = match after {
            Some(value) => query.append_with(" WHERE value > ", value),
            None => query.append(" WHERE value IS NOT NULL"),
        };
        let query = query.append_with(") best WHERE place = 1 ORDER BY value LIMIT ", int(limit));
        let amount = |number: f64| Amount::new(number).map_err(|_| Error::corrupt("score"));
        self.db.read_slowly(query).await?.map(|row: ScoreRow| {
            Ok(Score {
                value: row.value,
                score: amount(row.score.unwrap_or(0.0))?,
                max_score: row.max_score.map(amount).transpose()?,
                attempts: row.attempts,
                token: row.token.0,
            })
        })
    }

    /// Up to `limit` attempts, oldest first. Those that were cancelled are left out.
    pub async fn attempts(
        &self,
        (tenant, problem): (TenantId, &StoredProblem),
        filter: &Filter,
        limit: u32,
    ) -> Result<Vec<Attempt>, Error> {
        let query = self.db.query(
            "SELECT origin, submitted_at,
                 (SELECT token FROM gavel.submissions WHERE id = standing.id) AS token,
                 (SELECT (SELECT token FROM gavel.jobs WHERE id = r.id AND problem_version = $1)
                  FROM gavel.solutions r WHERE original = standing.origin ORDER BY id DESC LIMIT 1)
                 AS pending
             FROM ",
        );
        let query =
            (self.standing(query.bind(&problem.version), tenant, &problem.id, filter).await?)
                .append(" AND coalesce(verdict, '') <> 'cancelled'")
                .append_with(" ORDER BY submitted_at, origin LIMIT ", int(limit));
        self.db.read_slowly(query).await?.all()
    }

    /// Appends the subquery `standing`, which has a row for each matching attempt, and the start of
    /// its `WHERE` clause. A submission that is deleted, or that was not to be kept, is no attempt.
    async fn standing(
        &self,
        query: Query,
        tenant: TenantId,
        problem: &str,
        filter: &Filter,
    ) -> Result<Query, Error> {
        // A rejudge has the language and the labels of its original, but it is younger and may have
        // another verdict.
        let (verdict, until) = (None, None);
        let of_all = Filter { problem: Some(problem.into()), verdict, until, ..filter.clone() };
        let search = self.search(tenant, &of_all).await?;
        let query = query.append(
            "(SELECT s.id, coalesce(original, s.id) AS origin, submitted_at, verdict, score, max_score,
                 row_number() OVER (PARTITION BY coalesce(original, s.id) ORDER BY CASE
                     WHEN verdict NOT IN ('cancelled', 'internal_error', 'judge_error') THEN -s.id
                     ELSE s.id END) AS precedence
             FROM ",
        );
        // The filter may name a problem too, which need not be the one that is searched.
        let named = filter.problem.clone().map(Condition::Problem);
        let query = search.walk(query, |range| {
            let kept = " AND id NOT IN (SELECT id FROM gavel.submissions WHERE expires_at >= 0)";
            // The limit keeps either database from merging the walk with the join below.
            let range = named.iter().fold(range.append(kept), Condition::look_up);
            range.append(&format!(" LIMIT {}", i64::MAX))
        });
        // SQLite would rather look each row up by its id, which reads a page for each.
        let index = self.db.sqlite_file().map_or("", |_| "INDEXED BY solutions_by_problem");
        let (since, until) = filter.period();
        let query = (query.append(&format!(" CROSS JOIN gavel.solutions s {index}")))
            .append_with(
                " WHERE s.id = m.id AND s.created_at = m.created_at AND tenant = ",
                tenant.0,
            )
            .append_with(" AND problem = ", problem)
            .append_with(" AND submitted_at >= ", since)
            .append_with(" AND submitted_at < ", until)
            .append(") standing WHERE precedence = 1");
        Ok(match filter.verdict {
            Some(verdict) => query.append_with(" AND verdict = ", verdict.name()),
            None => query,
        })
    }
}
