//! How many runs ended in each minute of the last hour, by verdict.

use gavel_core::Verdict;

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
    pub async fn record_activity(&self, verdict: Verdict, runs: u64) -> Result<(), Error> {
        let sql = "INSERT INTO gavel.activity (minute, verdict, runs)
            VALUES ((SELECT now FROM gavel.clock) / 60000, $1, $2)
            ON CONFLICT (minute, verdict) DO UPDATE SET runs = activity.runs + excluded.runs
            RETURNING minute";
        let query = self.db.query(sql).bind(verdict.name()).bind(int(runs));
        self.db.write_lazily(query).await.map(drop)
    }

    /// Returns the counts that are above zero, oldest first.
    pub async fn activity(&self) -> Result<Vec<Activity>, Error> {
        let sql = "SELECT now / 60000 - minute, verdict, runs FROM gavel.activity, gavel.clock
            WHERE now / 60000 - minute BETWEEN 0 AND $1 ORDER BY minute, verdict";
        let rows = self.db.read(self.db.query(sql).bind(MINUTES_KEPT - 1)).await?;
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
