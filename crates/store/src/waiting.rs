//! The jobs that wait for a worker. Finished submissions add nothing to the cost of these queries.

use std::time::Duration;

use gavel_core::{Capabilities, Kilobytes, TenantId, Ticket};
use sqlx::FromRow;

use crate::Store;
use crate::db::{Error, Millis, Sql, Tables, int, millis};
use crate::rows::{self, TICKET_COLUMNS};
use crate::workers::Announcement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRow)]
pub struct Backlog {
    #[sqlx(try_from = "i64")]
    pub submissions: u64,
    /// The age of the oldest waiting job, or zero when none waits.
    #[sqlx(try_from = "Millis")]
    pub oldest_wait: Duration,
    #[sqlx(try_from = "i64")]
    pub callbacks: u64,
}

impl Store {
    /// The number of jobs that wait for a worker.
    pub async fn waiting(&self) -> Result<u64, Error> {
        let mut waiting = 0;
        for tables @ Tables { jobs, .. } in self.db.all_tables() {
            let sql = &format!("SELECT count(*) FROM {jobs} WHERE worker IS NULL");
            waiting += tables.read_one(tables.query(sql)).await?.number()?;
        }
        Ok(waiting)
    }

    /// The same number as admission sees it, without rejudges, which costs the same for any queue.
    /// On PostgreSQL it includes changes that are not committed, and may be off until
    /// [`Self::correct_counts`].
    pub async fn queue_length(&self) -> Result<u64, Error> {
        let sql = Sql {
            postgres: "SELECT waiting FROM gavel.queue_length",
            sqlite: "SELECT (SELECT waiting FROM gavel.queue_length) + waiting
                FROM main.queue_length",
        };
        // On SQLite, only the connection to the transient tables sees both counts.
        self.db.transient_tables().read_one(self.db.query(sql)).await?.number()
    }

    /// Mends PostgreSQL's count of the queue, and adds up its tally. SQLite needs neither.
    pub async fn correct_counts(&self) -> Result<(), Error> {
        if self.db.sqlite_file().is_none() {
            self.db.write(self.db.query("SELECT gavel.correct_counts()")).await?;
        }
        Ok(())
    }

    /// The backlog of `only` one tenant, or of all.
    pub async fn backlog(&self, only: Option<TenantId>) -> Result<Backlog, Error> {
        let durable = backlog_of(self.db.durable_tables(), only).await?;
        let transient = backlog_of(self.db.transient_tables(), only).await?;
        Ok(Backlog {
            submissions: durable.submissions + transient.submissions,
            oldest_wait: durable.oldest_wait.max(transient.oldest_wait),
            callbacks: durable.callbacks,
        })
    }

    /// Up to `limit` waiting jobs, in order, starting after the ticket numbered `after`.
    pub async fn waiting_tickets(&self, after: i64, limit: u32) -> Result<Vec<Ticket>, Error> {
        let mut tickets = Vec::new();
        for tables @ Tables { jobs, .. } in self.db.all_tables() {
            let sql = &format!(
                "SELECT {TICKET_COLUMNS} FROM {jobs}
                 WHERE worker IS NULL AND id > $1 ORDER BY id LIMIT $2"
            );
            let query = tables.query(sql).bind(after).bind(int(limit));
            tickets.extend(tables.read(query).await?.map(rows::ticket)?);
        }
        tickets.sort_by_key(|ticket| ticket.order);
        tickets.truncate(limit as usize);
        Ok(tickets)
    }

    /// Up to `limit` jobs that have waited for `waited`, and that no worker, alive or
    /// [remembered](crate::Announcements::languages), meets the needs of.
    pub async fn stranded(&self, waited: Duration, limit: u32) -> Result<Vec<Ticket>, Error> {
        self.unrunnable_by(&self.announcements().await?.0, waited, limit).await
    }

    /// Up to `limit` waiting jobs that no live worker meets the needs of.
    pub async fn unserved(&self, limit: u32) -> Result<Vec<Ticket>, Error> {
        let mut workers = self.announcements().await?.0;
        workers.retain(|worker| worker.is_alive);
        self.unrunnable_by(&workers, Duration::ZERO, limit).await
    }

    async fn unrunnable_by(
        &self,
        workers: &[Announcement],
        waited: Duration,
        limit: u32,
    ) -> Result<Vec<Ticket>, Error> {
        let mut tickets = Vec::new();
        if workers.is_empty() {
            return Ok(tickets);
        }
        for tables @ Tables { jobs, .. } in self.db.all_tables() {
            let one_of_each_kind = &format!(
                "SELECT {TICKET_COLUMNS} FROM {jobs} WHERE id IN (SELECT min(id) FROM {jobs}
                     WHERE worker IS NULL AND queued_at <= (SELECT now FROM gavel.clock) - $1
                     GROUP BY language, needs) ORDER BY id"
            );
            let all_of_its_kind = &format!(
                "SELECT {TICKET_COLUMNS} FROM {jobs}
                 WHERE worker IS NULL AND queued_at <= (SELECT now FROM gavel.clock) - $1
                     AND (language, coalesce(needs, '')) = (
                         SELECT language, coalesce(needs, '') FROM {jobs} WHERE token = $2)
                 LIMIT $3"
            );
            let query = |sql| tables.query(sql).bind(millis(waited));
            for sample in tables.read(query(one_of_each_kind)).await?.map(rows::ticket)? {
                if !workers.iter().any(|worker| can_run(worker, &sample)) {
                    let room = int(limit) - int(tickets.len());
                    let query = query(all_of_its_kind).bind_token(sample.token).bind(room);
                    tickets.extend(tables.read(query).await?.map(rows::ticket)?);
                }
            }
        }
        Ok(tickets)
    }
}

fn can_run(worker: &Announcement, job: &Ticket) -> bool {
    let idle = Capabilities::when_idle(&worker.languages.0, Kilobytes(worker.memory_kb));
    idle.meet(&job.needs, &job.caller)
}

async fn backlog_of(tables: Tables<'_>, only: Option<TenantId>) -> Result<Backlog, Error> {
    let sql = &format!(
        "SELECT count(*) AS submissions,
             coalesce((SELECT now FROM gavel.clock) - min(queued_at), 0) AS oldest_wait,
             (SELECT count(*) FROM gavel.callbacks c WHERE CAST($1 AS bigint) IS NULL
                 OR (SELECT tenant FROM gavel.submissions WHERE id = c.id) = $1) AS callbacks
         FROM {} WHERE worker IS NULL AND tenant = coalesce($1, tenant)",
        tables.jobs
    );
    tables.read_one(tables.query(sql).bind(only.map(|it| it.0))).await?.one()
}
