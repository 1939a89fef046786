//! Takes new submissions in. The caps, the idempotency key and the insert are one atomic step.

use std::time::Duration;

use gavel_core::{Callback, Caller, Request, Ticket, Token, Verbatim};
use sqlx::FromRow;

use crate::Store;
use crate::db::{Durability, Error, Query, Session, int, millis};
use crate::rows::{self, REQUEST_COLUMNS, REQUEST_VALUES, TICKET_COLUMNS, bind_request};

const KEY_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// Submissions that are stored together or not at all.
#[derive(Clone, Debug)]
pub struct Batch {
    pub caller: Caller,
    pub submissions: Vec<NewSubmission>,
    /// The most jobs that may be waiting, these included. Running jobs do not count.
    pub max_waiting: u64,
    /// The most jobs that this caller may have waiting or running, these included.
    pub max_per_caller: Option<u64>,
    pub idempotency: Option<Idempotency>,
}

#[derive(Clone, Debug)]
pub struct NewSubmission {
    pub token: Token,
    pub request: Request,
    pub callback: Option<Callback>,
    pub verbatim: Verbatim,
    /// The submission expires after this long, unless it is deleted sooner.
    pub keep_for: Option<Duration>,
}

/// Lets a caller repeat a request, for a day, without running it again.
#[derive(Clone, Debug)]
pub struct Idempotency {
    /// The key may have at most 1,000 bytes.
    pub key: String,
    /// A digest of the request.
    pub fingerprint: [u8; 32],
}

#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    /// The batch is stored. The caller queues its tickets, and the sweep finds any that are lost.
    Accepted(Vec<Ticket>),
    /// The same request came before under this key, and was given these tokens.
    Replayed(Vec<Token>),
    /// Another request came before under this key.
    KeyReused,
    QueueFull,
    CallerFull,
}

/// The state of the queue and of the batch's key, before the batch.
#[derive(FromRow)]
struct AdmissionRow {
    #[sqlx(try_from = "i64")]
    waiting: u64,
    #[sqlx(try_from = "i64")]
    unfinished: u64,
    known_fingerprint: Option<Vec<u8>>,
    known_tokens: Option<String>,
}

impl Store {
    /// Any tokens that this admits or replays are on disk when it returns.
    pub async fn accept(&self, batch: &Batch) -> Result<Admission, Error> {
        let Some(file) = self.db.sqlite_file() else {
            return self.admit(batch, Durability::OnDisk).await;
        };
        // The sync is a step of its own, so that many requests can share it.
        let admission = self.admit(batch, Durability::Lazy).await?;
        if matches!(admission, Admission::Accepted(_) | Admission::Replayed(_)) {
            file.sync().await?;
        }
        Ok(admission)
    }

    /// Does not wait for the disk, so a crash of the database may lose the batch. Nobody may be
    /// told a token until it has a result, or [`sync_to_disk`](Self::sync_to_disk) has found it.
    ///
    /// A batch with an idempotency key does wait, since a repeat of it is told the tokens.
    pub async fn accept_provisionally(&self, batch: &Batch) -> Result<Admission, Error> {
        match batch.idempotency {
            Some(_) => self.accept(batch).await,
            None => self.admit(batch, Durability::Lazy).await,
        }
    }

    /// Waits until a submission is on disk, with all that was stored before this call. Returns
    /// false when there is no such submission.
    pub async fn sync_to_disk(&self, token: Token) -> Result<bool, Error> {
        if let Some(file) = self.db.sqlite_file() {
            file.sync().await?;
        } else {
            // Any change makes the commit wait. If the job is gone, its result's commit has waited.
            let touch = "UPDATE gavel.jobs SET faults = faults WHERE token = $1 RETURNING id";
            if !self.db.write(self.db.query(touch).bind_token(token)).await?.is_empty() {
                return Ok(true);
            }
        }
        let find = self.db.query("SELECT id FROM gavel.submissions WHERE token = $1");
        Ok(!self.db.read_one(find.bind_token(token)).await?.is_empty())
    }

    async fn admit(&self, batch: &Batch, durability: Durability) -> Result<Admission, Error> {
        if !(1..=Batch::MAX_LEN).contains(&batch.submissions.len()) {
            return Err(Error::Failed(format!("a batch holds 1 to {} items", Batch::MAX_LEN)));
        }
        let session = self.db.writer(durability).await?;
        match self.db.sqlite_file() {
            Some(_) => batch.insert_into_sqlite(session).await,
            None => batch.insert_into_postgres(session, durability).await,
        }
    }
}

impl Batch {
    /// PostgreSQL takes at most 65,535 parameters in a statement.
    pub const MAX_LEN: usize = 5000;

    async fn insert_into_postgres(
        &self,
        mut session: Session<'_>,
        durability: Durability,
    ) -> Result<Admission, Error> {
        let before_rows = &format!("WITH given (keep_for, {REQUEST_COLUMNS}) AS (VALUES");
        let after_rows = &format!(
            "), state AS (SELECT * FROM gavel.admission($1, $6, $7, $8, $2)),
             admitted AS (
                 SELECT FROM state WHERE known_tokens IS NULL AND waiting + $6 <= $7
                     AND coalesce(unfinished + $6 <= $8, true)),
             stored AS (
                 INSERT INTO gavel.submissions (created_at, expires_at, {REQUEST_COLUMNS})
                 SELECT gavel.now(), gavel.now() + keep_for, {REQUEST_COLUMNS} FROM admitted, given
                 ON CONFLICT (token) DO NOTHING RETURNING id, token, language, outline::json),
             queued AS (
                 INSERT INTO gavel.jobs (id, token, language, caller, problem_version, needs)
                 SELECT id, token, language, $1, outline ->> 'problem_version', outline ->> 'needs'
                 FROM stored RETURNING {TICKET_COLUMNS}),
             remembered AS (
                 INSERT INTO gavel.idempotency_keys (caller, key, fingerprint, tokens, expires_at)
                 SELECT $1, $2, $3, $4, gavel.now() + $5 FROM admitted WHERE $2 IS NOT NULL
                 ON CONFLICT (caller, key) DO UPDATE SET
                     fingerprint = $3, tokens = $4, expires_at = excluded.expires_at)
             SELECT id IS NOT NULL, *,
                 CASE WHEN $9 THEN set_config('synchronous_commit', 'off', true) END
             FROM state LEFT JOIN queued ON true ORDER BY id"
        );
        let query = (self.bind_key(session.query(before_rows)))
            .bind(int(self.submissions.len()))
            .bind(int(self.max_waiting))
            .bind(self.max_per_caller.map(int))
            .bind(durability == Durability::Lazy)
            .values(&self.submissions, NewSubmission::bind)
            .append(after_rows);
        let rows = session.fetch(query).await?;
        if let Some(refusal) = self.refusal(rows.one()?)? {
            return Ok(refusal);
        }
        // No ticket comes back when this repeats a statement whose reply was lost.
        let (has_tickets,) = rows.one()?;
        Ok(Admission::Accepted(if has_tickets { rows.map(rows::ticket)? } else { Vec::new() }))
    }

    async fn insert_into_sqlite(&self, mut session: Session<'_>) -> Result<Admission, Error> {
        let state = "SELECT fingerprint AS known_fingerprint, tokens AS known_tokens,
                (SELECT waiting FROM gavel.queue_length) AS waiting,
                iif($3, (SELECT count(*) FROM gavel.jobs WHERE caller = +$1), 0) AS unfinished
            FROM gavel.clock LEFT JOIN gavel.idempotency_keys
                ON caller = +$1 AND key = +$2 AND expires_at > now";
        let remember = "REPLACE INTO gavel.idempotency_keys
            (caller, key, fingerprint, tokens, expires_at)
            VALUES ($1, $2, $3, $4, (SELECT now FROM gavel.clock) + $5)";
        // The first insert uses `VALUES`, since SQLite copies a `SELECT` into a temporary table.
        let insert = &format!(
            "INSERT INTO gavel.submissions (created_at, expires_at, {REQUEST_COLUMNS}) VALUES (
                 (SELECT now FROM gavel.clock), (SELECT now FROM gavel.clock) + $2,
                 {REQUEST_VALUES});
             INSERT INTO gavel.jobs (id, token, language, caller, problem_version, needs)
             SELECT id, token, language, $1, outline ->> 'problem_version', outline ->> 'needs'
             FROM gavel.submissions WHERE token = $3 RETURNING {TICKET_COLUMNS}"
        );

        session.begin().await?;
        let state = session.query(state).bind(&self.caller.0).bind(self.key());
        let state = session.fetch(state.bind(self.max_per_caller.is_some())).await?.one()?;
        if let Some(refusal) = self.refusal(state)? {
            session.commit().await?;
            return Ok(refusal);
        }
        if self.idempotency.is_some() {
            session.fetch(self.bind_key(session.query(remember))).await?;
        }
        let mut tickets = Vec::new();
        for (number, new) in (1..).zip(&self.submissions) {
            let query = NewSubmission::bind(session.query(insert).bind(&self.caller.0), new);
            let rows = match number == self.submissions.len() {
                true => session.commit_after(query).await?,
                false => session.fetch(query).await?,
            };
            tickets.extend(rows.map(rows::ticket)?);
        }
        Ok(Admission::Accepted(tickets))
    }

    /// The reason that the batch is not stored, if there is one.
    fn refusal(&self, state: AdmissionRow) -> Result<Option<Admission>, Error> {
        if let Some(tokens) = state.known_tokens {
            if state.known_fingerprint.as_deref() != self.fingerprint() {
                return Ok(Some(Admission::KeyReused));
            }
            let tokens: Result<_, _> = tokens.split(' ').map(str::parse).collect();
            return Ok(Some(Admission::Replayed(tokens.map_err(|_| Error::corrupt("token"))?)));
        }
        let added = self.submissions.len() as u64;
        if self.max_per_caller.is_some_and(|max| state.unfinished + added > max) {
            return Ok(Some(Admission::CallerFull));
        }
        Ok((state.waiting + added > self.max_waiting).then_some(Admission::QueueFull))
    }

    /// Binds the five values of a row of `idempotency_keys`.
    fn bind_key(&self, query: Query) -> Query {
        let tokens = Vec::from_iter(self.submissions.iter().map(|new| new.token.to_string()));
        let query = query.bind(&self.caller.0).bind(self.key()).bind(self.fingerprint());
        query.bind(tokens.join(" ")).bind(millis(KEY_LIFETIME))
    }

    fn key(&self) -> Option<&[u8]> {
        self.idempotency.as_ref().map(|idempotency| idempotency.key.as_bytes())
    }

    fn fingerprint(&self) -> Option<&[u8]> {
        self.idempotency.as_ref().map(|idempotency| &idempotency.fingerprint[..])
    }
}

impl NewSubmission {
    fn bind(query: Query, new: &Self) -> Query {
        let query = query.bind(new.keep_for.map(millis));
        bind_request(query, new.token, &new.request, &new.verbatim, new.callback.as_ref())
    }
}
