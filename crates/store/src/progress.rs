//! The cases that a running job has finished. They are deleted with the job, whose result has them.

use gavel_core::{CaseResult, Token};
use serde_json::Value;

use crate::Store;
use crate::db::{Error, Json, Sql, int};
use crate::format::Stored;
use crate::jobs::Lease;

impl Store {
    /// Records `cases`, which start at number `first`, unless the lease has been lost.
    pub async fn add_progress(
        &self,
        lease: Lease,
        first: usize,
        cases: &[CaseResult],
    ) -> Result<(), Error> {
        let sql = Sql {
            postgres: "INSERT INTO gavel.progress (id, attempt, first, next, cases)
                SELECT id, attempt, $3, $4, $5 FROM gavel.jobs WHERE token = $1 AND attempt = $2
                FOR UPDATE ON CONFLICT DO NOTHING RETURNING id",
            sqlite: "INSERT INTO gavel.progress (id, attempt, first, next, cases)
                SELECT id, attempt, $3, $4, $5 FROM gavel.jobs WHERE token = $1 AND attempt = $2
                ON CONFLICT DO NOTHING",
        };
        let query = lease.bind(self.db.query(sql)).bind(int(first)).bind(int(first + cases.len()));
        self.db
            .write_lazily(query.bind_json(Some(Value::from_iter(cases.iter().map(Stored::write)))))
            .await
            .map(drop)
    }

    /// The stored bytes of what [`progress`](Self::progress) would read now.
    pub async fn progress_size(&self, token: Token, from: usize) -> Result<u64, Error> {
        let sql = "SELECT CAST(coalesce(sum(octet_length(cases)), 0) AS bigint)
            FROM gavel.jobs JOIN gavel.progress USING (id, attempt) WHERE token = $1 AND next > $2";
        self.db.read_one(self.db.query(sql).bind_token(token).bind(int(from))).await?.number()
    }

    /// The cases that the job's latest attempt has finished, in order from number `from`.
    pub async fn progress(&self, token: Token, from: usize) -> Result<Vec<CaseResult>, Error> {
        let sql = "SELECT first, cases FROM gavel.jobs JOIN gavel.progress USING (id, attempt)
            WHERE token = $1 AND next > $2 ORDER BY next";
        let rows = self.db.read(self.db.query(sql).bind_token(token).bind(int(from))).await?;
        let mut found = Vec::new();
        for (first, cases) in rows.all::<(i64, Json<Value>)>()? {
            // Rows overlap when a write's reply was lost. Only the database's crash leaves a gap.
            let Some(known) = (from + found.len()).checked_sub(first as usize) else { break };
            found.extend(cases.read::<Vec<_>>("case")?.into_iter().skip(known));
        }
        Ok(found)
    }
}
