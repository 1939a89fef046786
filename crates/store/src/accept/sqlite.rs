//! Admission on SQLite, to the file or to the temporary database. The caps count the jobs in both.

use gavel_core::Ticket;

use super::{Admission, AdmissionRow, Batch, NewSubmission};
use crate::db::{Db, Durability, Error, Query, SqliteFile, TemporarySession, int};
use crate::rows::{self, REQUEST_COLUMNS, REQUEST_VALUES, TICKET_COLUMNS};

/// The id of a new submission, where `$15` is the last one that this process gave out.
const NEXT_ID: &str = "max((SELECT coalesce(max(id), 0) FROM gavel.submissions), $15) + 1";

impl Batch {
    pub(super) async fn insert_into_file(
        &self,
        file: &SqliteFile,
        durability: Durability,
    ) -> Result<Admission, Error> {
        let state = "SELECT fingerprint AS known_fingerprint, tokens AS known_tokens,
                (SELECT waiting FROM gavel.queue_length) AS waiting,
                iif($3, (SELECT count(*) FROM gavel.jobs WHERE caller = +$1), 0) AS unfinished
            FROM gavel.clock LEFT JOIN gavel.idempotency_keys
                ON caller = +$1 AND key = +$2 AND expires_at > now";
        let transient_state = "SELECT EXISTS (SELECT 1 FROM main.jobs), waiting,
                iif($2, (SELECT count(*) FROM main.jobs WHERE caller = +$1), 0)
            FROM main.queue_length";
        let remember = "REPLACE INTO gavel.idempotency_keys
            (caller, key, fingerprint, tokens, expires_at)
            VALUES ($1, $2, $3, $4, (SELECT now FROM gavel.clock) + $5)";
        // The first insert uses `VALUES`, since SQLite copies a `SELECT` into a temporary table.
        let insert = &format!(
            "INSERT INTO gavel.submissions (id, created_at, expires_at, {REQUEST_COLUMNS}) VALUES (
                 {NEXT_ID}, (SELECT now FROM gavel.clock), (SELECT now FROM gavel.clock) + $2,
                 {REQUEST_VALUES});
             INSERT INTO gavel.jobs (id, token, language, caller, problem_version, needs)
             SELECT id, token, language, $1, outline ->> 'problem_version', outline ->> 'needs'
             FROM gavel.submissions WHERE token = $3 RETURNING {TICKET_COLUMNS}"
        );

        let mut session = file.writer(durability).await?;
        session.begin().await?;
        let mut temporary = file.temporary.session().await;
        let has_cap = self.max_per_caller.is_some();
        let state = session.query(state).bind(&self.caller.0).bind(self.key()).bind(has_cap);
        let mut state: AdmissionRow = session.fetch(state).await?.one()?;
        if temporary.may_have_jobs {
            let query = session.query(transient_state).bind(&self.caller.0).bind(has_cap);
            let (has_jobs, waiting, unfinished): (_, i64, i64) =
                temporary.fetch(query).await?.one()?;
            temporary.may_have_jobs = has_jobs;
            state.waiting += waiting.cast_unsigned();
            state.unfinished += unfinished.cast_unsigned();
        }
        if let Some(refusal) = self.refusal(state)? {
            session.commit().await?;
            return Ok(refusal);
        }
        if self.idempotency.is_some() {
            session.fetch(self.bind_key(session.query(remember))).await?;
        }
        let mut tickets = Vec::new();
        for (number, new) in (1..).zip(&self.submissions) {
            let query = self.bind_row(session.query(insert), new, &temporary);
            let rows = match number == self.submissions.len() {
                true => session.commit_after(query).await?,
                false => session.fetch(query).await?,
            };
            tickets.extend(rows.map(rows::ticket)?);
        }
        Ok(accepted(tickets, &mut temporary))
    }

    /// The insert checks the caps itself, so that a run that is admitted costs one trip to SQLite.
    pub(super) async fn insert_temporarily(
        &self,
        db: &Db,
        file: &SqliteFile,
        new: &NewSubmission,
    ) -> Result<Admission, Error> {
        let unfinished = "(SELECT count(*) FROM gavel.jobs WHERE caller = +$1)
            + (SELECT count(*) FROM main.jobs WHERE caller = +$1)";
        // A row can only have this id already if its admission was abandoned midway.
        let insert = &format!(
            "REPLACE INTO main.submissions (id, created_at, expires_at, {REQUEST_COLUMNS})
             SELECT {NEXT_ID}, now, now + $2, {REQUEST_VALUES} FROM gavel.clock
             WHERE (SELECT waiting FROM gavel.queue_length)
                     + (SELECT waiting FROM main.queue_length) < $16
                 AND ($17 IS NULL OR {unfinished} < $17);
             INSERT INTO main.jobs (id, token, language, caller, problem_version, needs)
             SELECT id, token, language, $1, outline ->> 'problem_version', outline ->> 'needs'
             FROM main.submissions WHERE token = $3 RETURNING {TICKET_COLUMNS}"
        );
        let mut temporary = file.temporary.session().await;
        temporary.may_have_jobs = true;
        let query = self.bind_row(db.query(insert), new, &temporary);
        let query = query.bind(int(self.max_waiting)).bind(self.max_per_caller.map(int));
        let tickets = temporary.fetch(query).await?.map(rows::ticket)?;
        if !tickets.is_empty() {
            return Ok(accepted(tickets, &mut temporary));
        }
        let Some(most) = self.max_per_caller else { return Ok(Admission::QueueFull) };
        let count = db.query(&format!("SELECT {unfinished}")).bind(&self.caller.0);
        let is_at_cap = temporary.fetch(count).await?.number()? >= most;
        Ok(if is_at_cap { Admission::CallerFull } else { Admission::QueueFull })
    }

    /// Binds the first fifteen values of an insert.
    fn bind_row(&self, query: Query, new: &NewSubmission, temporary: &TemporarySession) -> Query {
        NewSubmission::bind(query.bind(&self.caller.0), new).bind(temporary.last_id)
    }
}

fn accepted(tickets: Vec<Ticket>, temporary: &mut TemporarySession) -> Admission {
    temporary.last_id = tickets.last().map_or(temporary.last_id, |ticket| ticket.order);
    Admission::Accepted(tickets)
}
