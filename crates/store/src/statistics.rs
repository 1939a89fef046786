use gavel_core::{LanguageId, Status};
use time::Date;

use crate::db::Row;
use crate::{Error, Store, rows};

/// Counts of the stored submissions. A count of zero is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statistics {
    pub total: u64,
    /// Today and the 30 days before it, in UTC, latest first.
    pub by_day: Vec<(Date, u64)>,
    /// Largest count first.
    pub by_language: Vec<(LanguageId, u64)>,
    /// Largest count first.
    pub by_status: Vec<(Status, u64)>,
    pub size_in_bytes: u64,
}

const BY_DAY: &str = "SELECT created_at / 86400000 * 86400000 AS day, count(*) AS count
    FROM gavel.submissions WHERE created_at >= (gavel.now() / 86400000 - 30) * 86400000
    GROUP BY 1 ORDER BY 1 DESC";

const BY_LANGUAGE: &str =
    "SELECT language, count(*) AS count FROM gavel.submissions GROUP BY 1 ORDER BY 2 DESC, 1";

const BY_STATUS: &str = "SELECT status, count(*) AS count FROM gavel.results GROUP BY 1
    UNION ALL
    SELECT CASE WHEN worker IS NULL THEN 1 ELSE 2 END, count(*) FROM gavel.jobs GROUP BY 1
    ORDER BY 2 DESC, 1";

impl Store {
    /// Reads every submission, so callers should keep the answer for a while.
    pub async fn statistics(&self) -> Result<Statistics, Error> {
        let size = if self.db.is_sqlite() {
            "SELECT page_count * page_size AS count FROM pragma_page_count, pragma_page_size"
        } else {
            "SELECT pg_database_size(current_database()) AS count"
        };
        let day = |row: &Row| Ok(row.instant("day")?.ok_or_else(|| Error::corrupt("day"))?.date());
        let by_language =
            self.counts(BY_LANGUAGE, |row| row.number("language").map(LanguageId)).await?;
        Ok(Statistics {
            total: by_language.iter().map(|(_, count)| count).sum(),
            by_day: self.counts(BY_DAY, day).await?,
            by_language,
            by_status: self.counts(BY_STATUS, rows::status).await?,
            size_in_bytes: self.db.count(size, &[]).await?,
        })
    }

    async fn counts<K>(
        &self,
        sql: &str,
        key: fn(&Row) -> Result<K, Error>,
    ) -> Result<Vec<(K, u64)>, Error> {
        let rows = self.db.reader().await?.patient().fetch(sql, &[]).await?;
        rows.iter().map(|row| Ok((key(row)?, row.number("count")?))).collect()
    }
}
