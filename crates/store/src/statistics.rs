//! Counts of the stored submissions.

use gavel_core::{LanguageId, Status};
use time::Date;

use crate::db::{Error, Sql, timestamp};
use crate::{Store, rows};

/// Each list leaves out the counts of zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statistics {
    pub total: u64,
    /// The counts of today and of the 30 days before it, in UTC, latest first.
    pub by_day: Vec<(Date, u64)>,
    /// The largest count comes first, here and in `by_status`.
    pub by_language: Vec<(LanguageId, u64)>,
    pub by_status: Vec<(Status, u64)>,
    pub size_in_bytes: u64,
}

const BY_DAY: &str = "SELECT created_at / 86400000 * 86400000, count(*) FROM gavel.submissions
    WHERE created_at >= ((SELECT now FROM gavel.clock) / 86400000 - 30) * 86400000
    GROUP BY 1 ORDER BY 1 DESC";

const BY_LANGUAGE: &str =
    "SELECT language, count(*) FROM gavel.submissions GROUP BY 1 ORDER BY 2 DESC, 1";

const BY_STATUS: &str = "SELECT status, count(*) FROM gavel.results GROUP BY 1
    UNION ALL
    SELECT CASE WHEN worker IS NULL THEN 1 ELSE 2 END, count(*) FROM gavel.jobs GROUP BY 1
    ORDER BY 2 DESC, 1";

const SIZE: Sql = Sql {
    postgres: "SELECT pg_database_size(current_database())",
    sqlite: "SELECT page_count * page_size
        FROM pragma_page_count('gavel'), pragma_page_size('gavel')",
};

impl Store {
    /// Reads every submission, so callers should keep the answer for a while.
    pub async fn statistics(&self) -> Result<Statistics, Error> {
        let by_language = self.counts(BY_LANGUAGE, |id| Ok(LanguageId(id as u32))).await?;
        Ok(Statistics {
            total: by_language.iter().map(|(_, count)| count).sum(),
            by_day: self.counts(BY_DAY, |day| Ok(timestamp(day)?.date())).await?,
            by_language,
            by_status: self.counts(BY_STATUS, rows::status).await?,
            size_in_bytes: self.db.read_one(self.db.query(SIZE)).await?.number()?,
        })
    }

    async fn counts<K>(
        &self,
        sql: &'static str,
        key: fn(i64) -> Result<K, Error>,
    ) -> Result<Vec<(K, u64)>, Error> {
        let rows = self.db.reader().await?.with_long_timeout().fetch(self.db.query(sql)).await?;
        rows.map(|(number, count): (i64, i64)| Ok((key(number)?, count as u64)))
    }
}
