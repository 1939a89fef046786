//! Finds a tenant's submissions by the list's filters, newest first.
//!
//! Each condition has an index that gives its matches in that order. A search walks the index of the
//! condition with the fewest, and looks the other conditions up row by row. So its cost does not
//! grow with the history, and does not depend on what either database guesses about the data.

use gavel_core::{Labels, LanguageId, TenantId, Token, Verdict};
use time::OffsetDateTime;

use crate::Store;
use crate::db::{Error, Query, StoredToken, instant, int};

/// The conditions' matches are first counted up to this number, and then up to eight times as many.
const FIRST_COUNT: u64 = 512;
const EXPIRED: &str =
    "SELECT id FROM gavel.clock CROSS JOIN gavel.submissions WHERE expires_at <= now";

/// A submission matches if it meets all that is set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    pub problem: Option<String>,
    pub verdict: Option<Verdict>,
    /// Any of these will do. An empty list allows all.
    pub languages: Vec<LanguageId>,
    pub since: Option<OffsetDateTime>,
    /// This moment itself is left out.
    pub until: Option<OffsetDateTime>,
    pub labels: Labels,
}

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    Problem(String),
    Verdict(Verdict),
    Languages(Vec<LanguageId>),
    Label(String, String),
}

/// A filter, with the choice of the index that answers it.
#[derive(Clone, Debug)]
pub struct Search {
    tenant: TenantId,
    period: (i64, i64),
    /// With no condition at all, the submissions are walked by age.
    walked: Option<Condition>,
    others: Vec<Condition>,
}

/// A submission that was found, and its place in the order.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub token: Token,
    created_at: i64,
    id: i64,
}

#[derive(Clone, Copy, Debug)]
pub enum Start {
    /// This many matches are skipped.
    Offset(u64),
    /// This costs the same however far the search has come.
    After(Match),
}

impl Filter {
    fn conditions(&self) -> Vec<Condition> {
        let labels = self.labels.iter();
        let labels = labels.map(|(name, value)| Condition::Label(name.into(), value.into()));
        let languages = (!self.languages.is_empty()).then(|| self.languages.clone());
        (self.problem.clone().map(Condition::Problem).into_iter())
            .chain(labels)
            .chain(self.verdict.map(Condition::Verdict))
            .chain(languages.map(Condition::Languages))
            .collect()
    }

    pub(crate) fn period(&self) -> (i64, i64) {
        (self.since.map_or(i64::MIN, instant), self.until.map_or(i64::MAX, instant))
    }
}

impl Condition {
    /// Appends the test of whether the submission `d.id` meets this.
    pub(crate) fn look_up(query: Query, condition: &Self) -> Query {
        match condition {
            Self::Problem(id) => query
                .append_with(" AND (SELECT problem FROM gavel.solutions WHERE id = d.id) = ", id),
            Self::Verdict(verdict) => query.append_with(
                " AND (SELECT verdict FROM gavel.results WHERE id = d.id) = ",
                verdict.name(),
            ),
            Self::Languages(ids) => query.append(&format!(
                " AND (SELECT language FROM gavel.submissions WHERE id = d.id) IN ({})",
                Vec::from_iter(ids.iter().map(LanguageId::to_string)).join(", ")
            )),
            Self::Label(name, value) => query
                .append_with(
                    " AND (SELECT value FROM gavel.labels WHERE id = d.id AND name = ",
                    name,
                )
                .append_with(") = ", value),
        }
    }
}

impl Search {
    /// Appends a subquery `m` with the id and the age of each match. `then` goes on with the
    /// `WHERE` clause of each range of the index, of which only a list of languages has several.
    pub(crate) fn walk(&self, mut query: Query, then: impl Fn(Query) -> Query) -> Query {
        let ranges = match &self.walked {
            Some(Condition::Languages(ids)) => ids.len(),
            _ => 1,
        };
        for range in 0..ranges {
            query = query.append(if range == 0 { "(" } else { " UNION ALL " });
            query = query.append("SELECT * FROM (SELECT id, created_at FROM ");
            query = match &self.walked {
                None => query.append("gavel.submissions d WHERE true"),
                Some(Condition::Problem(id)) => {
                    query.append_with("gavel.solutions d WHERE problem = ", id)
                }
                Some(Condition::Verdict(verdict)) => {
                    query.append_with("gavel.results d WHERE verdict = ", verdict.name())
                }
                Some(Condition::Languages(ids)) => {
                    query.append_with("gavel.submissions d WHERE language = ", int(ids[range].0))
                }
                Some(Condition::Label(name, value)) => query
                    .append_with("gavel.labels d WHERE name = ", name)
                    .append_with(" AND value = ", value),
            };
            query = query
                .append_with(" AND tenant = ", self.tenant.0)
                .append_with(" AND created_at >= ", self.period.0)
                .append_with(" AND created_at < ", self.period.1)
                .append(&format!(" AND id NOT IN ({EXPIRED})"));
            query = then(self.others.iter().fold(query, Condition::look_up)).append(") r");
        }
        query.append(") m")
    }
}

impl Store {
    /// Plans a search. Transient submissions are never found.
    pub async fn search(&self, tenant: TenantId, filter: &Filter) -> Result<Search, Error> {
        let by = |walked| Search { tenant, period: filter.period(), walked, others: Vec::new() };
        let mut others = filter.conditions();
        let rarest = match others.len() {
            0 => return Ok(by(None)),
            1 => 0,
            _ => self.rarest(&Vec::from_iter(others.iter().cloned().map(Some).map(by))).await?,
        };
        let walked = others.remove(rarest);
        Ok(Search { others, ..by(Some(walked)) })
    }

    /// The index of the search with the fewest matches. None is counted much further than that one.
    async fn rarest(&self, searches: &[Search]) -> Result<usize, Error> {
        let mut most = FIRST_COUNT;
        loop {
            let (mut query, limit) = (self.db.query(""), first(most));
            for (index, search) in searches.iter().enumerate() {
                let union = if index == 0 { "" } else { " UNION ALL " };
                let count = format!("{union}SELECT count(*), CAST({index} AS bigint) FROM ");
                query = search.walk(query.append(&count), |range| range.append(&limit));
            }
            let fewest = self.db.read_slowly(query.append(" ORDER BY 1, 2")).await?;
            let (count, index): (i64, i64) = fewest.one()?;
            if count < int(most) {
                return Ok(index as usize);
            }
            most *= 8;
        }
    }

    pub async fn count_matches(&self, search: &Search) -> Result<u64, Error> {
        let everything = "SELECT CAST(coalesce(sum(submissions), 0) AS bigint)
                - (SELECT count(*) FROM gavel.clock CROSS JOIN gavel.submissions
                   WHERE expires_at <= now AND +submissions.tenant = $1)
            FROM gavel.tally WHERE tenant = $1";
        let query = match search {
            Search { walked: None, period: (i64::MIN, i64::MAX), tenant, .. } => {
                self.db.query(everything).bind(tenant.0)
            }
            _ => search.walk(self.db.query("SELECT count(*) FROM "), |range| range),
        };
        self.db.read_slowly(query).await?.number()
    }

    /// Up to `limit` matches. Those that are skipped are read in the index alone.
    pub async fn matches(
        &self,
        search: &Search,
        start: Start,
        limit: u32,
    ) -> Result<Vec<Match>, Error> {
        let (mut search, mut offset, mut last) = (search.clone(), 0, None);
        match start {
            Start::Offset(skipped) => offset = skipped,
            Start::After(found) => (search.period.1, last) = (found.created_at + 1, Some(found)),
        }
        let query = self.db.query(
            "SELECT (SELECT token FROM gavel.submissions WHERE id = page.id), created_at, id
             FROM (SELECT * FROM ",
        );
        let query = search.walk(query, |range| {
            let range = last.into_iter().fold(range, |range, last| {
                let range = range.append_with(" AND (created_at < ", last.created_at);
                range.append_with(" OR id < ", last.id).append(")")
            });
            range.append(&first(offset.saturating_add(limit.into())))
        });
        let page = format!(
            "{} OFFSET {} ) page ORDER BY created_at DESC, id DESC",
            first(limit.into()),
            int(offset)
        );
        let rows = self.db.read_slowly(query.append(&page)).await?;
        rows.map(|(StoredToken(token), created_at, id)| Ok(Match { token, created_at, id }))
    }

    /// Up to `limit` names of the matches' labels, with the most common first.
    pub async fn label_names(&self, search: &Search, limit: u32) -> Result<Vec<String>, Error> {
        let query =
            search.walk(self.db.query("SELECT name FROM "), |range| range).append(&format!(
                " CROSS JOIN gavel.labels l WHERE l.id = m.id
             GROUP BY name ORDER BY count(*) DESC, name LIMIT {limit}"
            ));
        self.db.read_slowly(query).await?.map(|(name,)| Ok(name))
    }
}

/// The number is part of the text, because as a parameter it would make PostgreSQL plan each call anew.
fn first(count: u64) -> String {
    format!(" ORDER BY created_at DESC, id DESC LIMIT {}", int(count))
}
