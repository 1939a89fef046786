//! Admission on SQLite, to the file or to the temporary database. The caps count the jobs in both.
//!
//! Every statement here takes the caller as `$1`, and the values of [`Batch::bind_caps`] last.

use gavel_core::Ticket;

use super::{Admission, AdmissionRow, Batch, NewSubmission};
use crate::db::{Db, Durability, Error, Query, SqliteFile, TemporarySession};
use crate::rows::{self, REQUEST_COLUMNS, REQUEST_VALUES, TICKET_COLUMNS};

/// The id of a new submission, where `$15` is the last one that this process gave out.
const NEXT_ID: &str = "max((SELECT coalesce(max(id), 0) FROM gavel.submissions), $15) + 1";

/// The expressions for the figures that the caps are compared with. One that no cap needs is zero.
struct Figures {
    waiting: String,
    of_caller: String,
    of_tenant: String,
    cpu_micros: String,
}

impl Batch {
    pub(super) async fn insert_into_file(
        &self,
        file: &SqliteFile,
        durability: Durability,
    ) -> Result<Admission, Error> {
        let remember = "REPLACE INTO gavel.idempotency_keys
            (caller, key, fingerprint, tokens, expires_at)
            VALUES ($1, $2, $3, $4, (SELECT now FROM gavel.clock) + $5)";
        // The first insert uses `VALUES`, since SQLite copies a `SELECT` into a temporary table.
        let insert = &format!(
            "INSERT INTO gavel.submissions (id, tenant, created_at, expires_at, {REQUEST_COLUMNS})
             VALUES ({NEXT_ID}, $16, (SELECT now FROM gavel.clock),
                 (SELECT now FROM gavel.clock) + $2, {REQUEST_VALUES});
             {}",
            insert_job("gavel")
        );

        let mut session = file.writer(durability).await?;
        session.begin().await?;
        let mut temporary = file.temporary.session().await;
        let state = self.bind_state(session.query(&self.state_in(&["gavel"])));
        let mut state: AdmissionRow = session.fetch(state).await?.one()?;
        if temporary.may_have_jobs {
            let Figures { waiting, of_caller, of_tenant, .. } = self.figures(&["main"], "+$3");
            let sql = format!(
                "SELECT EXISTS (SELECT 1 FROM main.jobs), {waiting}, {of_caller}, {of_tenant}"
            );
            let (has_jobs, waiting, of_caller, of_tenant): (_, i64, i64, i64) =
                temporary.fetch(self.bind_state(session.query(&sql))).await?.one()?;
            temporary.may_have_jobs = has_jobs;
            state.waiting += waiting.cast_unsigned();
            state.of_caller += of_caller.cast_unsigned();
            state.of_tenant += of_tenant.cast_unsigned();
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
        let both = ["gavel", "main"];
        let Figures { waiting, of_caller, of_tenant, cpu_micros } = self.figures(&both, "+$16");
        // A row can only have this id already if its admission was abandoned midway.
        let insert = &format!(
            "REPLACE INTO main.submissions (id, tenant, created_at, expires_at, {REQUEST_COLUMNS})
             SELECT {NEXT_ID}, $16, now, now + $2, {REQUEST_VALUES} FROM gavel.clock
             WHERE {waiting} < $17 AND coalesce({of_caller} < $18, true)
                 AND coalesce({of_tenant} < $19, true) AND coalesce({cpu_micros} < $20, true);
             {}",
            insert_job("main")
        );
        let mut temporary = file.temporary.session().await;
        temporary.may_have_jobs = true;
        let query = self.bind_row(db.query(insert), new, &temporary);
        let tickets = temporary.fetch(query).await?.map(rows::ticket)?;
        if !tickets.is_empty() {
            return Ok(accepted(tickets, &mut temporary));
        }
        let state = temporary.fetch(self.bind_state(db.query(&self.state_in(&both)))).await?;
        // A job may have ended meanwhile, and then the reason is no longer known.
        Ok(self.refusal(state.one()?)?.unwrap_or(Admission::QueueFull))
    }

    /// The figures for the jobs in these `databases`, where `tenant` is the tenant's placeholder.
    fn figures(&self, databases: &[&str], tenant: &str) -> Figures {
        let sum = |is_needed: bool, of_one: &dyn Fn(&str) -> String| match is_needed {
            true => Vec::from_iter(databases.iter().map(|name| of_one(name))).join(" + "),
            false => "0".to_owned(),
        };
        let jobs = |database: &str, caller: &str| {
            format!("(SELECT count(*) FROM {database}.jobs WHERE tenant = {tenant} AND {caller})")
        };
        // The two ranges let the index skip the rejudges.
        let all_but_rejudges =
            |it: &str| jobs(it, "caller < 'rejudge'") + " + " + &jobs(it, "caller > 'rejudge'");
        Figures {
            waiting: sum(true, &|it| format!("(SELECT waiting FROM {it}.queue_length)")),
            of_caller: sum(self.max_per_caller.is_some(), &|it| jobs(it, "caller = +$1")),
            of_tenant: sum(self.quota.max_unfinished.is_some(), &all_but_rejudges),
            cpu_micros: match self.quota.cpu_time_per_day {
                None => "0".to_owned(),
                Some(_) => format!(
                    "coalesce((SELECT cpu_micros FROM gavel.daily_usage WHERE tenant = {tenant}
                         AND day = (SELECT now FROM gavel.clock) / 86400000), 0)"
                ),
            },
        }
    }

    /// The statement that reads an [`AdmissionRow`].
    fn state_in(&self, databases: &[&str]) -> String {
        let Figures { waiting, of_caller, of_tenant, cpu_micros } = self.figures(databases, "+$3");
        format!(
            "SELECT fingerprint AS known_fingerprint, tokens AS known_tokens, {waiting} AS waiting,
                 {of_caller} AS of_caller, {of_tenant} AS of_tenant, {cpu_micros} AS cpu_micros
             FROM gavel.clock LEFT JOIN gavel.idempotency_keys
                 ON caller = +$1 AND key = +$2 AND expires_at > now"
        )
    }

    fn bind_state(&self, query: Query) -> Query {
        self.bind_caps(query.bind(&self.caller.name).bind(self.key()))
    }

    /// Binds the twenty values of an insert.
    fn bind_row(&self, query: Query, new: &NewSubmission, temporary: &TemporarySession) -> Query {
        let query = NewSubmission::bind(query.bind(&self.caller.name), new);
        self.bind_caps(query.bind(temporary.last_id))
    }
}

/// The statement that queues the submission which was just inserted.
fn insert_job(database: &str) -> String {
    format!(
        "INSERT INTO {database}.jobs (id, token, language, tenant, caller, problem_version, needs)
         SELECT id, token, language, $16, $1, outline ->> 'problem_version', outline ->> 'needs'
         FROM {database}.submissions WHERE token = $3 RETURNING {TICKET_COLUMNS}"
    )
}

fn accepted(tickets: Vec<Ticket>, temporary: &mut TemporarySession) -> Admission {
    temporary.last_id = tickets.last().map_or(temporary.last_id, |ticket| ticket.order);
    Admission::Accepted(tickets)
}
