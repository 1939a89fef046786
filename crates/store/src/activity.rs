//! How many runs ended in each minute of the last hour, and how.

use gavel_core::Verdict;

use crate::db::{Row, params};
use crate::{Error, Store};

const MINUTES_KEPT: u32 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    /// Zero for the minute that is under way.
    pub minutes_ago: u32,
    pub verdict: Verdict,
    pub runs: u64,
}

impl Store {
    /// Adds to the present minute. Unlike other steps, it counts twice if it is repeated.
    pub async fn record_activity(&self, verdict: Verdict, runs: u64) -> Result<(), Error> {
        let sql = "INSERT INTO gavel.activity (minute, verdict, runs)
            VALUES (gavel.now() / 60000, $1, $2)
            ON CONFLICT (minute, verdict) DO UPDATE SET runs = activity.runs + excluded.runs
            RETURNING minute";
        self.db.write_lazily(sql, &params![verdict.name(), runs]).await.map(drop)
    }

    /// Oldest first. A count of zero is left out.
    pub async fn activity(&self) -> Result<Vec<Activity>, Error> {
        let sql = "SELECT gavel.now() / 60000 - minute AS age, verdict, runs FROM gavel.activity
            WHERE gavel.now() / 60000 - minute BETWEEN 0 AND $1 ORDER BY minute, verdict";
        let entry = |row: &Row| {
            let verdict = Verdict::from_name(row.get("verdict")?);
            Ok(Activity {
                minutes_ago: row.number("age")?,
                verdict: verdict.ok_or_else(|| Error::corrupt("verdict"))?,
                runs: row.number("runs")?,
            })
        };
        self.db.read(sql, &params![MINUTES_KEPT - 1]).await?.iter().map(entry).collect()
    }

    pub async fn forget_old_activity(&self) -> Result<(), Error> {
        let sql = "DELETE FROM gavel.activity WHERE minute <= gavel.now() / 60000 - $1
            RETURNING minute";
        self.db.write_lazily(sql, &params![MINUTES_KEPT]).await.map(drop)
    }
}
