//! How many runs ended in each minute of the last hour, by verdict.

use gavel_core::{TenantId, Verdict};

use crate::db::{Error, int};
use crate::{Store, rows};

const MINUTES_KEPT: i64 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    /// The current minute is number zero.
    pub minutes_ago: u32,
    pub verdict: Verdict,
    pub runs: u64,
}

impl Store {
    /// Adds to the current minute. This step is not safe to repeat, since it would count twice.
    pub async fn record_activity(
        &self,
        tenant: TenantId,
        verdict: Verdict,
        runs: u64,
    ) -> Result<(), Error> {
        let sql = "INSERT INTO gavel.activity (minute, verdict, runs, tenant)
            VALUES ((SELECT now FROM gavel.clock) / 60000, $1, $2, $3)
            ON CONFLICT (tenant, minute, verdict) DO UPDATE SET runs = activity.runs + excluded.runs
            RETURNING minute";
        let query = self.db.query(sql).bind(verdict.name()).bind(int(runs)).bind(tenant.0);
        self.db.write_lazily(query).await.map(drop)
    }

    /// Returns the counts that are above zero, oldest first, of `only` one tenant or of all.
    pub async fn activity(&self, only: Option<TenantId>) -> Result<Vec<Activity>, Error> {
        let sql = "SELECT now / 60000 - minute, verdict, CAST(sum(runs) AS bigint)
            FROM gavel.activity, gavel.clock
            WHERE now / 60000 - minute BETWEEN 0 AND $1 AND tenant = coalesce($2, tenant)
            GROUP BY 1, 2 ORDER BY 1 DESC, 2";
        let query = self.db.query(sql).bind(MINUTES_KEPT - 1).bind(only.map(|it| it.0));
        let rows = self.db.read(query).await?;
        rows.map(|(age, verdict, runs): (i64, String, i64)| {
            let verdict = rows::verdict(&verdict)?;
            Ok(Activity { minutes_ago: age as u32, verdict, runs: runs as u64 })
        })
    }

    pub async fn forget_old_activity(&self) -> Result<(), Error> {
        let sql = "DELETE FROM gavel.activity
            WHERE minute <= (SELECT now FROM gavel.clock) / 60000 - $1 RETURNING minute";
        self.db.write_lazily(self.db.query(sql).bind(MINUTES_KEPT)).await.map(drop)
    }
}
