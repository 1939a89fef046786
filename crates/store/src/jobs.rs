//! A job's life: a worker claims it under a lease, and then finishes it, hands it back or loses it.
//!
//! On PostgreSQL, statements that change many jobs skip the locked ones, so they never deadlock.

use std::time::Duration;

use gavel_core::{Outcome, Request, Ticket, Timeline, Token};
use sqlx::FromRow;

use crate::Store;
use crate::db::{Error, Millis, Query, Sql, Tables, int, millis};
use crate::rows::{
    self, OUTCOME_COLUMNS, OUTCOME_VALUES, RequestRow, TICKET_COLUMNS, TimelineRow, bind_outcome,
};
use crate::workers::WorkerId;

const CLAIM_COLUMNS: &str = "attempt, deaths, faults, started_at - queued_at AS waited,
    jobs.id, jobs.token, jobs.language, jobs.needs, jobs.tenant, jobs.caller,
    options, source, expected_output, archive, stdin, extras";

/// One attempt's right to a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub token: Token,
    pub attempt: u32,
}

impl Lease {
    /// Binds the token and then the attempt.
    pub(crate) fn bind(self, query: Query) -> Query {
        query.bind_token(self.token).bind(int(self.attempt))
    }
}

#[derive(Debug)]
pub struct Claim {
    pub lease: Lease,
    pub ticket: Ticket,
    /// The time since the job was accepted.
    pub waited: Duration,
    /// This is an error when the stored request cannot be read, which no other attempt would mend.
    pub request: Result<Request, Error>,
    /// The number of workers that died while running the job.
    pub deaths: u32,
    /// The number of attempts that ended in a fault.
    pub faults: u32,
}

impl Claim {
    /// After this many deaths a job must run alone. No further death counts against it until
    /// [`Store::mark_alone`] says that it does run alone.
    pub const DEATHS_BEFORE_ALONE: u32 = 2;
}

#[derive(FromRow)]
struct ClaimRow {
    #[sqlx(try_from = "i64")]
    attempt: u32,
    waited: Millis,
    #[sqlx(try_from = "i64")]
    deaths: u32,
    #[sqlx(try_from = "i64")]
    faults: u32,
}

/// What came of storing a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finished {
    /// Whether a callback was recorded with the result, and is now due.
    pub callback: bool,
    pub timeline: Timeline,
}

impl Store {
    /// Claims a waiting job. Returns `None` when it is finished, gone or another worker's.
    ///
    /// A worker may claim its own job again, in case the reply to its first claim was lost.
    pub async fn claim(
        &self,
        token: Token,
        worker: &WorkerId,
        lease_time: Duration,
    ) -> Result<Option<Claim>, Error> {
        let tables @ Tables { submissions, jobs, .. } = self.db.tables_of(token);
        let sql = Sql {
            postgres: &format!(
                "UPDATE {jobs} AS jobs SET worker = $2, attempt = attempt + 1,
                     suspect = deaths < $4, started_at = gavel.now(), lease_until = gavel.now() + $3
                 FROM {submissions} s
                 WHERE s.id = jobs.id AND jobs.token = $1 AND (worker IS NULL OR worker = $2)
                 RETURNING {CLAIM_COLUMNS}"
            ),
            // SQLite would copy the columns of a `RETURNING` into a temporary table.
            sqlite: &format!(
                "UPDATE {jobs} SET worker = $2, attempt = attempt + 1,
                     suspect = deaths < $4, started_at = (SELECT now FROM gavel.clock),
                     lease_until = (SELECT now FROM gavel.clock) + $3
                 WHERE token = $1 AND (worker IS NULL OR worker = $2);
                 SELECT {CLAIM_COLUMNS} FROM {jobs} JOIN {submissions} USING (id)
                 WHERE jobs.token = +$1 AND worker = +$2"
            ),
        };
        let query = tables.query(sql).bind_token(token).bind(worker.as_str());
        let query = query.bind(millis(lease_time)).bind(int(Claim::DEATHS_BEFORE_ALONE));
        let rows = tables.write_lazily(query).await?;
        let Some(ClaimRow { attempt, waited, deaths, faults }) = rows.first()? else {
            return Ok(None);
        };
        Ok(Some(Claim {
            lease: Lease { token, attempt },
            ticket: rows::ticket(rows.one()?)?,
            waited: waited.into(),
            request: rows.one().and_then(RequestRow::into_request),
            deaths,
            faults,
        }))
    }

    /// Records that the job is about to run with no other job on its worker.
    pub async fn mark_alone(&self, lease: Lease) -> Result<(), Error> {
        let tables @ Tables { jobs, .. } = self.db.tables_of(lease.token);
        let sql = &format!(
            "UPDATE {jobs} SET suspect = true
             WHERE token = $1 AND attempt = $2 AND worker IS NOT NULL RETURNING id"
        );
        tables.write_lazily(lease.bind(tables.query(sql))).await.map(drop)
    }

    /// Extends the worker's leases on these jobs, and says which of them are still its own.
    pub async fn renew(
        &self,
        tokens: &[Token],
        worker: &WorkerId,
        lease_time: Duration,
    ) -> Result<Vec<Token>, Error> {
        let mut kept = Vec::new();
        for tables @ Tables { jobs, .. } in self.db.all_tables() {
            let sql = Sql {
                postgres: &format!(
                    "UPDATE {jobs} SET lease_until = gavel.now() + $3
                     WHERE token = ANY($1) AND worker = $2 RETURNING token"
                ),
                sqlite: &format!(
                    "UPDATE {jobs} SET lease_until = (SELECT now FROM gavel.clock) + $3
                     WHERE token IN (SELECT value FROM json_each($1)) AND worker = $2
                     RETURNING token"
                ),
            };
            let query = tables.query(sql).bind_tokens(tokens).bind(worker.as_str());
            let renewed = tables.write_lazily(query.bind(millis(lease_time))).await?;
            kept.extend(renewed.map(rows::token)?);
        }
        Ok(kept)
    }

    /// Stores the result, unless a newer attempt has claimed the job or it has a result already.
    /// The trigger `end_job` then deletes the job and records its callback.
    pub async fn finish(&self, lease: Lease, outcome: &Outcome) -> Result<Option<Finished>, Error> {
        // The job's attempt is lower than the lease's if the database lost the claim in a crash.
        let lock = if self.db.sqlite_file().is_some() { "" } else { "FOR UPDATE" };
        let tables @ Tables { submissions, jobs, results, .. } = self.db.tables_of(lease.token);
        let sql = format!(
            "INSERT INTO {results} AS results
                 (id, tenant, created_at, started_at, finished_at, {OUTCOME_COLUMNS})
             SELECT id, tenant, (SELECT created_at FROM {submissions} s WHERE s.id = j.id),
                 started_at, (SELECT now FROM gavel.clock), {OUTCOME_VALUES}
             FROM {jobs} j WHERE token = $1 AND attempt <= $2 {lock}
             RETURNING (SELECT callback_receiver IS NOT NULL
                     FROM {submissions} WHERE id = results.id) AS has_callback,
                 created_at, started_at, finished_at"
        );
        let rows = tables.write(bind_outcome(lease.bind(tables.query(&sql)), outcome)).await?;
        let Some((callback,)) = rows.first()? else { return Ok(None) };
        Ok(Some(Finished { callback, timeline: rows.one::<TimelineRow>()?.into_timeline()? }))
    }

    /// Finishes a job whoever holds it. Returns false when it is finished already, or gone.
    pub async fn abort(&self, token: Token, outcome: &Outcome) -> Result<bool, Error> {
        Ok(self.finish(Lease { token, attempt: u32::MAX }, outcome).await?.is_some())
    }

    /// [Aborts](Self::abort) a job as cancelled.
    pub async fn cancel(&self, token: Token) -> Result<bool, Error> {
        self.abort(token, &Outcome::cancelled()).await
    }

    /// Makes the job wait again, counting a fault against it if there was one.
    pub async fn hand_back(&self, lease: Lease, fault: bool) -> Result<Option<Ticket>, Error> {
        let tables @ Tables { jobs, .. } = self.db.tables_of(lease.token);
        let sql = &format!(
            "UPDATE {jobs} SET faults = faults + $3,
                 worker = NULL, started_at = NULL, lease_until = NULL, suspect = false
             WHERE token = $1 AND attempt = $2 AND worker IS NOT NULL RETURNING {TICKET_COLUMNS}"
        );
        let query = lease.bind(tables.query(sql)).bind(i64::from(fault));
        Ok(tables.write_lazily(query).await?.map(rows::ticket)?.pop())
    }

    /// Makes the jobs whose leases ran out wait again, counting a death against each.
    pub async fn expire_leases(&self) -> Result<Vec<Ticket>, Error> {
        let mut tickets = Vec::new();
        for tables @ Tables { jobs, .. } in self.db.all_tables() {
            let sql = Sql {
                postgres: &format!(
                    "UPDATE {jobs} SET deaths = deaths + suspect::integer,
                         worker = NULL, started_at = NULL, lease_until = NULL, suspect = false
                     WHERE id IN (SELECT id FROM {jobs} WHERE worker IS NOT NULL
                         AND lease_until <= gavel.now() FOR UPDATE SKIP LOCKED)
                     RETURNING {TICKET_COLUMNS}"
                ),
                sqlite: &format!(
                    "UPDATE {jobs} SET deaths = deaths + suspect,
                         worker = NULL, started_at = NULL, lease_until = NULL, suspect = false
                     WHERE worker IS NOT NULL AND lease_until <= (SELECT now FROM gavel.clock)
                     RETURNING {TICKET_COLUMNS}"
                ),
            };
            tickets.extend(tables.write_lazily(tables.query(sql)).await?.map(rows::ticket)?);
        }
        Ok(tickets)
    }

    /// Takes back a death that was counted against a job whose worker turned out to be alive.
    pub async fn pardon(&self, token: Token) -> Result<(), Error> {
        let tables @ Tables { jobs, .. } = self.db.tables_of(token);
        let sql = &format!(
            "UPDATE {jobs} SET deaths = deaths - 1 WHERE token = $1 AND deaths > 0 RETURNING id"
        );
        tables.write_lazily(tables.query(sql).bind_token(token)).await.map(drop)
    }
}
