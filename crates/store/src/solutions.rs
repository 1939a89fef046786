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
use crate::search::{Condition, Filter, Search};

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
        let search = self.search_solutions(tenant, problem, filter).await?;
        // SQLite would rather read the row, which has these columns behind all of the output.
        let index = if self.db.sqlite_file().is_some() { "INDEXED BY scores" } else { "" };
        let of_result = format!("FROM gavel.results {index} WHERE score IS NOT NULL AND id =");
        let query = self.db.query(&format!(
            "SELECT value, score, attempts, (SELECT max_score {of_result} best.id) AS max_score,
                 (SELECT token FROM gavel.submissions WHERE id = best.id) AS token
             FROM (SELECT id, value, score, count(*) OVER (PARTITION BY value) AS attempts,
                     row_number() OVER (PARTITION BY value ORDER BY coalesce(score, 0) DESC,
                         verdict <> 'accepted', submitted_at, origin) AS place
                 FROM (SELECT standing.*, (SELECT score {of_result} standing.id) AS score,
                         (SELECT value FROM gavel.labels WHERE id = standing.id AND name = $1) AS value
                     FROM "
        ));
        let query = standing(query.bind(by), &search, filter);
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
        let search = self.search_solutions(tenant, &problem.id, filter).await?;
        let query = self.db.query(
            "SELECT origin, submitted_at,
                 (SELECT token FROM gavel.submissions WHERE id = standing.id) AS token,
                 (SELECT (SELECT token FROM gavel.jobs WHERE id = r.id AND problem_version = $1)
                  FROM gavel.solutions r WHERE original = standing.origin ORDER BY id DESC LIMIT 1)
                 AS pending
             FROM ",
        );
        let query = standing(query.bind(&problem.version), &search, filter)
            .append(" AND coalesce(verdict, '') <> 'cancelled'")
            .append_with(" ORDER BY submitted_at, origin LIMIT ", int(limit));
        self.db.read_slowly(query).await?.all()
    }

    /// Plans the search for every submission of the matching attempts. A rejudge has the language
    /// and the labels of its original, but it is younger and may have another verdict.
    async fn search_solutions(
        &self,
        tenant: TenantId,
        problem: &str,
        filter: &Filter,
    ) -> Result<Search, Error> {
        let problem = Some(problem.to_owned());
        self.search(tenant, &Filter { problem, verdict: None, until: None, ..filter.clone() }).await
    }
}

/// Appends the subquery `standing`, which has a row for each matching attempt, and the start of its
/// `WHERE` clause. A submission that is deleted, or that was not to be kept, is no attempt.
fn standing(query: Query, search: &Search, filter: &Filter) -> Query {
    let query = query.append(
        "(SELECT *, row_number() OVER (PARTITION BY origin ORDER BY CASE
                 WHEN verdict NOT IN ('cancelled', 'internal_error', 'judge_error') THEN -id
                 ELSE id END) AS precedence
         FROM (SELECT id,
                 (SELECT coalesce(original, id) FROM gavel.solutions WHERE id = m.id) AS origin,
                 (SELECT submitted_at FROM gavel.solutions WHERE id = m.id) AS submitted_at,
                 (SELECT verdict FROM gavel.results WHERE id = m.id) AS verdict
             FROM ",
    );
    // The filter may name a problem too, which need not be the one that is searched.
    let named = filter.problem.clone().map(Condition::Problem);
    let query = search.walk(query, |range| {
        let kept = " AND id NOT IN (SELECT id FROM gavel.submissions WHERE expires_at >= 0)";
        named.iter().fold(range.append(kept), Condition::look_up)
    });
    let (since, until) = filter.period();
    let query = (query.append(&format!(" LIMIT {}) found", i64::MAX)))
        .append_with(" WHERE submitted_at >= ", since)
        .append_with(" AND submitted_at < ", until)
        .append(") standing WHERE precedence = 1");
    filter
        .verdict
        .into_iter()
        .fold(query, |query, it| query.append_with(" AND verdict = ", it.name()))
}
