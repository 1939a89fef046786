//! Counts of a tenant's stored submissions.

use gavel_core::{Ending, LanguageId, TenantId, Verdict};
use time::Date;

use crate::db::{Error, Sql, narrow, timestamp};
use crate::{Store, rows};

/// Each list leaves out the counts of zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statistics {
    pub total: u64,
    /// The counts of today and of the 30 days before it, in UTC, latest first.
    pub by_day: Vec<(Date, u64)>,
    /// The largest count comes first, here and in `by_result`.
    pub by_language: Vec<(LanguageId, u64)>,
    pub by_result: Vec<(Tally, u64)>,
}

/// A group of submissions that are counted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    Queued,
    Running,
    /// Every exit code but 0, and every error number, counts as 1. The ending is unknown if the run
    /// is concealed or nothing ran.
    Finished {
        verdict: Verdict,
        ending: Ending,
        imported_status: Option<u8>,
    },
}

const BY_DAY: &str = "SELECT created_at / 86400000 * 86400000, count(*) FROM gavel.submissions
    WHERE tenant = $1 AND created_at >= ((SELECT now FROM gavel.clock) / 86400000 - 30) * 86400000
    GROUP BY 1 ORDER BY 1 DESC";

const BY_LANGUAGE: &str = "SELECT language, count(*) FROM gavel.submissions
    WHERE tenant = $1 GROUP BY 1 ORDER BY 2 DESC, 1";

/// The kinds of ending 1 and 3 are the unknown one and a signal. A job is a row with no verdict.
const BY_RESULT: &str = "SELECT verdict, CASE WHEN concealed OR ending = 0 THEN 1 ELSE ending END,
        CASE WHEN concealed THEN 1 WHEN ending = 3 OR ending_number = 0 THEN ending_number ELSE 1 END,
        imported_status, false, count(*) FROM gavel.results WHERE tenant = $1 GROUP BY 1, 2, 3, 4
    UNION ALL
    SELECT NULL, 0, NULL, NULL, worker IS NULL, count(*) FROM gavel.jobs WHERE tenant = $1
    GROUP BY 5
    ORDER BY 6 DESC, 5 DESC, 1, 2, 3, 4";

const SIZE: Sql = Sql {
    postgres: "SELECT pg_database_size(current_database())",
    sqlite: "SELECT page_count * page_size
        FROM pragma_page_count('gavel'), pragma_page_size('gavel')",
};

impl Store {
    /// Reads every submission of the tenant, so callers should keep the answer for a while.
    pub async fn statistics(&self, tenant: TenantId) -> Result<Statistics, Error> {
        let scan = |sql: &str| self.db.read_slowly(self.db.query(sql).bind(tenant.0));
        let by_language = scan(BY_LANGUAGE).await?;
        let by_language =
            by_language.map(|(id, count): (i64, i64)| Ok((LanguageId(id as u32), count as u64)))?;
        Ok(Statistics {
            total: by_language.iter().map(|(_, count)| count).sum(),
            by_day: (scan(BY_DAY).await?)
                .map(|(day, count): (i64, i64)| Ok((timestamp(day)?.date(), count as u64)))?,
            by_language,
            by_result: scan(BY_RESULT).await?.map(tally)?,
        })
    }

    /// The bytes that the whole database takes.
    pub async fn size(&self) -> Result<u64, Error> {
        self.db.read_one(self.db.query(SIZE)).await?.number()
    }
}

type TallyRow = (Option<String>, i64, Option<i64>, Option<i64>, bool, i64);

fn tally((verdict, kind, number, status, waits, count): TallyRow) -> Result<(Tally, u64), Error> {
    let tally = match verdict {
        None if waits => Tally::Queued,
        None => Tally::Running,
        Some(name) => Tally::Finished {
            verdict: rows::verdict(&name)?,
            ending: rows::ending(kind, number)?.unwrap_or_default(),
            imported_status: narrow(status)?,
        },
    };
    Ok((tally, count as u64))
}
