//! What tenants have used, by day in UTC, and the allowance of requests that all servers draw on.

use std::collections::HashMap;
use std::time::Duration;

use gavel_core::TenantId;
use time::Date;

use crate::Store;
use crate::db::{Error, Tables, int, timestamp};

const DAY: i64 = 86_400_000;
const NOW_MICROS: &str = "(SELECT now * 1000 FROM gavel.clock)";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TenantUsage {
    /// The submissions that wait or run, apart from the rejudges.
    pub unfinished: u64,
    pub unfinished_rejudges: u64,
    pub stored_submissions: u64,
    /// The size of its sources, inputs, outputs and test data, before any compression.
    pub stored_bytes: u64,
    /// Today comes first. The earlier days on which nothing ran are left out.
    pub days: Vec<DailyUsage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DailyUsage {
    pub date: Date,
    /// The number that workers finished, whether they were kept or not.
    pub submissions: u64,
    pub cpu_time: Duration,
    /// What the tenant had stored at the day's last run, or for today what it has now.
    pub stored_bytes: u64,
}

impl Store {
    /// Adds to the current day. This step is not safe to repeat, since it would count twice.
    pub async fn record_usage(
        &self,
        tenant: TenantId,
        submissions: u64,
        cpu_time: Duration,
    ) -> Result<(), Error> {
        let sql = format!(
            "INSERT INTO gavel.daily_usage (tenant, day, submissions, cpu_micros, stored_bytes)
             SELECT id, now / {DAY}, $2, $3,
                 (SELECT coalesce(sum(bytes), 0) FROM gavel.tally WHERE tenant = $1)
                     + (SELECT coalesce(sum(size), 0) FROM gavel.problems WHERE tenant = $1)
             FROM gavel.tenants, gavel.clock WHERE id = $1 AND name IS NOT NULL
             ON CONFLICT (tenant, day) DO UPDATE SET submissions = daily_usage.submissions + $2,
                 cpu_micros = daily_usage.cpu_micros + $3, stored_bytes = excluded.stored_bytes
             RETURNING day"
        );
        let query = self.db.query(&sql).bind(tenant.0).bind(int(submissions));
        self.db.write_lazily(query.bind(int(cpu_time.as_micros()))).await.map(drop)
    }

    /// The usage of each of the tenants, in their order, over today and the `days` before it.
    pub async fn usage(&self, tenants: &[TenantId], days: u32) -> Result<Vec<TenantUsage>, Error> {
        if tenants.is_empty() {
            return Ok(Vec::new());
        }
        let ids = Vec::from_iter(tenants.iter().map(TenantId::to_string)).join(", ");
        let mut usage: HashMap<i64, TenantUsage> = HashMap::new();

        let stored = format!(
            "SELECT tenant, CAST(sum(submissions) AS bigint), CAST(sum(bytes) AS bigint) FROM (
                 SELECT tenant, submissions, bytes FROM gavel.tally
                 UNION ALL SELECT tenant, 0, size FROM gavel.problems) stored
             WHERE tenant IN ({ids}) GROUP BY tenant"
        );
        let stored = self.db.read(self.db.query(&stored)).await?;
        for (tenant, submissions, bytes) in stored.all::<(i64, i64, i64)>()? {
            let own = usage.entry(tenant).or_default();
            (own.stored_submissions, own.stored_bytes) = (submissions as u64, bytes as u64);
        }

        for tables @ Tables { jobs, .. } in self.db.all_tables() {
            let sql = format!(
                "SELECT tenant, caller = 'rejudge', count(*) FROM {jobs}
                 WHERE tenant IN ({ids}) GROUP BY 1, 2"
            );
            let counts = tables.read(tables.query(&sql)).await?;
            for (tenant, are_rejudges, count) in counts.all::<(i64, bool, i64)>()? {
                let own = usage.entry(tenant).or_default();
                let sum =
                    if are_rejudges { &mut own.unfinished_rejudges } else { &mut own.unfinished };
                *sum += count as u64;
            }
        }

        // The second half gives each tenant a row for today.
        let by_day = format!(
            "SELECT tenant, day, max(submissions), max(cpu_micros), max(stored_bytes) FROM (
                 SELECT tenant, day, submissions, cpu_micros, stored_bytes FROM gavel.daily_usage
                 WHERE day >= (SELECT now FROM gavel.clock) / {DAY} - $1
                 UNION ALL SELECT id, now / {DAY}, 0, 0, 0 FROM gavel.tenants, gavel.clock) days
             WHERE tenant IN ({ids}) GROUP BY tenant, day ORDER BY day DESC"
        );
        let by_day = self.db.read(self.db.query(&by_day).bind(int(days))).await?;
        for (tenant, day, count, micros, bytes) in by_day.all::<(i64, i64, i64, i64, i64)>()? {
            let own = usage.entry(tenant).or_default();
            own.days.push(DailyUsage {
                date: timestamp(day.saturating_mul(DAY))?.date(),
                submissions: count as u64,
                cpu_time: Duration::from_micros(micros as u64),
                stored_bytes: if own.days.is_empty() { own.stored_bytes } else { bytes as u64 },
            });
        }
        Ok(tenants.iter().map(|tenant| usage.remove(&tenant.0).unwrap_or_default()).collect())
    }

    /// Spends `cost` of the tenant's allowance, which holds one `window` and comes back evenly.
    /// If too little is left, this spends nothing and gives the time until there is enough.
    pub async fn spend_allowance(
        &self,
        tenant: TenantId,
        cost: Duration,
        window: Duration,
    ) -> Result<Result<(), Duration>, Error> {
        let spend = format!(
            "INSERT INTO gavel.request_rates (tenant, restored_at) VALUES ($1, {NOW_MICROS} + $2)
             ON CONFLICT (tenant) DO UPDATE SET restored_at = CASE
                 WHEN request_rates.restored_at > {NOW_MICROS} THEN request_rates.restored_at + $2
                 ELSE excluded.restored_at END
             WHERE request_rates.restored_at + $2 <= {NOW_MICROS} + $3 RETURNING tenant"
        );
        let lacking = format!(
            "SELECT restored_at + $2 - {NOW_MICROS} - $3 FROM gavel.request_rates WHERE tenant = $1"
        );
        let [cost, window] = [cost, window].map(|time| int(time.as_micros()));
        let query = |sql: &str| self.db.query(sql).bind(tenant.0).bind(cost).bind(window);
        if !self.db.write_lazily(query(&spend)).await?.is_empty() {
            return Ok(Ok(()));
        }
        let micros = self
            .db
            .read_one(query(&lacking))
            .await?
            .first()
            .map(|row| row.map(|(it,): (i64,)| it))?;
        Ok(Err(Duration::from_micros(micros.unwrap_or(0).max(1).cast_unsigned())))
    }
}
