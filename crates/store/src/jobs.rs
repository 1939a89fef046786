//! A job's life: claimed under a lease, then finished, handed back or taken away.
//!
//! Statements that change many jobs skip those that are locked, so they never deadlock.

use std::time::Duration;

use gavel_core::{LanguageId, Outcome, Request, Ticket, Timeline, Token};

use crate::db::{Row, params};
use crate::rows::{self, OUTCOME_COLUMNS, TICKET_COLUMNS};
use crate::workers::Announcement;
use crate::{Error, Store, WorkerId};

/// One attempt's right to a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub token: Token,
    pub attempt: u32,
}

#[derive(Debug)]
pub struct Claim {
    pub lease: Lease,
    pub language: LanguageId,
    /// Since it was accepted.
    pub waited: Duration,
    /// An error when the stored request cannot be read, which no other attempt would mend.
    pub request: Result<Request, Error>,
    /// How many workers died while running it.
    pub deaths: u32,
    /// How many sandboxes failed while running it.
    pub faults: u32,
}

impl Claim {
    /// After this many deaths a job must run alone, and is blamed for no further one until
    /// [`Store::mark_alone`] says that it does.
    pub const DEATHS_BEFORE_ALONE: u32 = 2;
}

/// A result was stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finished {
    /// A callback was recorded with it, and is now due.
    pub callback: bool,
    pub timeline: Timeline,
}

const RELEASE: &str = "worker = NULL, started_at = NULL, lease_until = NULL, suspect = false";

impl Store {
    /// Takes a waiting job. `None` when it is finished, gone or another worker's.
    ///
    /// A worker may claim its own job anew, in case it never heard that the first claim worked.
    pub async fn claim(
        &self,
        token: Token,
        worker: &WorkerId,
        lease_time: Duration,
    ) -> Result<Option<Claim>, Error> {
        let take =
            "UPDATE gavel.jobs SET worker = $2, attempt = attempt + 1, suspect = deaths < $4,
            started_at = gavel.now(), lease_until = gavel.now() + $3";
        let is_free = "jobs.token = $1 AND (worker IS NULL OR worker = $2)";
        let columns = "attempt, deaths, faults, jobs.language, started_at - queued_at AS waited,
            options, source, expected_output, archive, stdin, extras";
        let sql = match self.db.is_sqlite() {
            // SQLite would copy all that is `RETURNING` into a temporary table.
            true => format!(
                "{take} WHERE {is_free};
                 SELECT {columns} FROM jobs JOIN submissions USING (id)
                 WHERE jobs.token = $1 AND worker = $2"
            ),
            false => format!(
                "{take} FROM gavel.submissions s WHERE s.id = jobs.id AND {is_free}
                 RETURNING {columns}"
            ),
        };
        let params = params![token, worker.as_str(), lease_time, Claim::DEATHS_BEFORE_ALONE];
        let Some(row) = self.db.write_lazily(&sql, &params).await?.pop() else { return Ok(None) };
        Ok(Some(Claim {
            lease: Lease { token, attempt: row.number("attempt")? },
            language: LanguageId(row.number("language")?),
            waited: row.elapsed("waited")?,
            request: rows::request(&row),
            deaths: row.number("deaths")?,
            faults: row.number("faults")?,
        }))
    }

    /// Records that the job is about to run with no other on its worker.
    pub async fn mark_alone(&self, lease: Lease) -> Result<(), Error> {
        let sql = "UPDATE gavel.jobs SET suspect = true
            WHERE token = $1 AND attempt = $2 AND worker IS NOT NULL RETURNING id";
        self.db.write_lazily(sql, &params![lease.token, lease.attempt]).await.map(drop)
    }

    /// Extends the worker's leases on these jobs, and says which of them are still its own.
    pub async fn renew(
        &self,
        tokens: &[Token],
        worker: &WorkerId,
        lease_time: Duration,
    ) -> Result<Vec<Token>, Error> {
        let sql = "UPDATE gavel.jobs SET lease_until = gavel.now() + $3
            WHERE token = ANY($1) AND worker = $2 RETURNING token";
        let rows = self.db.write_lazily(sql, &params![tokens, worker.as_str(), lease_time]).await?;
        rows.iter().map(Row::token).collect()
    }

    /// Stores the result and records its callback, unless a newer attempt has claimed the job or
    /// it has a result already.
    pub async fn finish(&self, lease: Lease, outcome: &Outcome) -> Result<Option<Finished>, Error> {
        // The job's attempt is lower than the lease's when a crash made the database forget the
        // claim. The trigger `end_job` does the rest.
        let sql = format!(
            "INSERT INTO gavel.results ({OUTCOME_COLUMNS}, id, started_at, finished_at)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15,
                 id, started_at, gavel.now()
             FROM gavel.jobs WHERE token = $16 AND attempt <= $17 FOR UPDATE
             RETURNING started_at, finished_at, (SELECT created_at {asked}) AS created_at,
                 (SELECT callback_receiver IS NOT NULL {asked}) AS callback",
            asked = "FROM gavel.submissions s WHERE s.id = results.id",
        );
        let params = rows::outcome_params(outcome, params![lease.token, lease.attempt])?;
        let Some(row) = self.db.write(&sql, &params).await?.pop() else { return Ok(None) };
        Ok(Some(Finished { callback: row.get("callback")?, timeline: rows::timeline(&row)? }))
    }

    /// Finishes a job whoever holds it. False when it has a result already, or does not exist.
    pub async fn abort(&self, token: Token, outcome: &Outcome) -> Result<bool, Error> {
        Ok(self.finish(Lease { token, attempt: u32::MAX }, outcome).await?.is_some())
    }

    /// [Aborts](Self::abort) a job as cancelled.
    pub async fn cancel(&self, token: Token) -> Result<bool, Error> {
        self.abort(token, &Outcome::cancelled()).await
    }

    /// Makes the job wait again, counting a sandbox fault against it if there was one.
    pub async fn hand_back(&self, lease: Lease, fault: bool) -> Result<Option<Ticket>, Error> {
        let sql = format!(
            "UPDATE gavel.jobs SET {RELEASE}, faults = faults + $3
             WHERE token = $1 AND attempt = $2 AND worker IS NOT NULL RETURNING {TICKET_COLUMNS}"
        );
        let params = params![lease.token, lease.attempt, u32::from(fault)];
        self.db.write_lazily(&sql, &params).await?.first().map(rows::ticket).transpose()
    }

    /// Makes the jobs whose leases ran out wait again, counting a death against each.
    pub async fn expire_leases(&self) -> Result<Vec<Ticket>, Error> {
        let sql = format!(
            "UPDATE gavel.jobs SET {RELEASE}, deaths = deaths + CASE WHEN suspect THEN 1 ELSE 0 END
             WHERE id IN (SELECT id FROM gavel.jobs
                 WHERE worker IS NOT NULL AND lease_until <= gavel.now() FOR UPDATE SKIP LOCKED)
             RETURNING {TICKET_COLUMNS}"
        );
        self.db.write_lazily(&sql, &[]).await?.iter().map(rows::ticket).collect()
    }

    /// Takes back a death that was counted against a job whose worker turned out to be alive.
    pub async fn pardon(&self, token: Token) -> Result<(), Error> {
        let sql = "UPDATE gavel.jobs SET deaths = deaths - 1 WHERE token = $1 AND deaths > 0 RETURNING id";
        self.db.write_lazily(sql, &params![token]).await.map(drop)
    }

    /// Up to `limit` waiting jobs, in order, from after the ticket numbered `after`.
    pub async fn waiting_tickets(&self, after: i64, limit: u32) -> Result<Vec<Ticket>, Error> {
        let sql = format!(
            "SELECT {TICKET_COLUMNS} FROM gavel.jobs WHERE worker IS NULL AND id > $1
             ORDER BY id LIMIT $2"
        );
        self.db.read(&sql, &params![after, limit]).await?.iter().map(rows::ticket).collect()
    }

    /// Up to `limit` jobs that have waited for `waited`, and whose languages no
    /// [remembered](Self::languages) worker has all of.
    pub async fn stranded(&self, waited: Duration, limit: u32) -> Result<Vec<Ticket>, Error> {
        self.beyond(&self.announcements().await?, waited, limit).await
    }

    /// Up to `limit` waiting jobs whose languages no live worker has all of.
    pub async fn unserved(&self, limit: u32) -> Result<Vec<Ticket>, Error> {
        let mut workers = self.announcements().await?;
        workers.retain(|worker| worker.is_alive);
        self.beyond(&workers, Duration::ZERO, limit).await
    }

    async fn beyond(
        &self,
        workers: &[Announcement],
        waited: Duration,
        limit: u32,
    ) -> Result<Vec<Ticket>, Error> {
        if workers.is_empty() {
            return Ok(Vec::new());
        }
        let old = "FROM gavel.jobs WHERE worker IS NULL AND queued_at <= gavel.now() - $1";
        let kinds = format!(
            "SELECT {TICKET_COLUMNS} FROM gavel.jobs
             WHERE id IN (SELECT min(id) {old} GROUP BY language, version, jury_languages)
             ORDER BY id"
        );
        let of_kind = format!(
            "SELECT {TICKET_COLUMNS} {old} AND language = $2
                 AND coalesce(version, '') = coalesce($3, '')
                 AND coalesce(jury_languages, '') = coalesce($4, '') LIMIT $5"
        );
        let mut tickets = Vec::new();
        for row in self.db.read(&kinds, &params![waited]).await? {
            let kind = rows::ticket(&row)?;
            let needs = kind.toolchains();
            if !workers.iter().any(|it| needs.iter().all(|need| need.is_met_by(&it.languages))) {
                let jury: Option<&str> = row.get("jury_languages")?;
                let room = limit - tickets.len() as u32;
                let params = params![waited, kind.language.0, kind.version.as_deref(), jury, room];
                for row in self.db.read(&of_kind, &params).await? {
                    tickets.push(rows::ticket(&row)?);
                }
            }
        }
        Ok(tickets)
    }

    /// How many jobs wait for a worker.
    pub async fn waiting(&self) -> Result<u64, Error> {
        self.db.count("SELECT count(*) AS count FROM gavel.jobs WHERE worker IS NULL", &[]).await
    }
}
