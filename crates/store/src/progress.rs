//! The cases that a running job has finished. They go with the job, whose result then has them.

use gavel_core::{CaseResult, Token};

use crate::db::params;
use crate::extras::from_column;
use crate::{Error, Lease, Store};

impl Store {
    /// Records `cases`, which start at number `first`, unless the lease has been lost.
    pub async fn add_progress(
        &self,
        lease: Lease,
        first: usize,
        cases: &[CaseResult],
    ) -> Result<(), Error> {
        let sql = "INSERT INTO gavel.progress (id, attempt, first, next, cases)
            SELECT id, attempt, $3, $4, $5 FROM gavel.jobs WHERE token = $1 AND attempt = $2
            FOR UPDATE ON CONFLICT DO NOTHING RETURNING id";
        let (first, next) = (first as u64, (first + cases.len()) as u64);
        let cases = serde_json::to_string(cases)?;
        let params = params![lease.token, lease.attempt, first, next, cases];
        self.db.write_lazily(sql, &params).await.map(drop)
    }

    /// The cases that the job's latest attempt has finished, in order from number `from`.
    pub async fn progress(&self, token: Token, from: usize) -> Result<Vec<CaseResult>, Error> {
        let sql = "SELECT first, cases FROM gavel.jobs JOIN gavel.progress USING (id, attempt)
            WHERE token = $1 AND next > $2 ORDER BY next";
        let mut found = Vec::new();
        for row in self.db.read(sql, &params![token, from as u64]).await? {
            // Rows overlap when a write's reply was lost. Only the database's crash leaves a gap.
            let Some(known) = (from + found.len()).checked_sub(row.number("first")?) else { break };
            found.extend(from_column::<Vec<_>>(&row, "cases")?.into_iter().skip(known));
        }
        Ok(found)
    }
}
