//! Taking new submissions in: the caps, idempotency keys and the insert, as one atomic step.

use std::time::Duration;

use gavel_core::{Callback, Caller, Request, Ticket, Token};

use crate::db::{Durability, LAZILY, Param, Row, Session, params, placeholders};
use crate::extras::Outline;
use crate::rows::{self, REQUEST_COLUMNS, REQUEST_PARAMS, TICKET_COLUMNS};
use crate::{Error, Store};

const KEY_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// Submissions that are stored together or not at all.
#[derive(Clone, Debug)]
pub struct Batch {
    pub caller: Caller,
    pub submissions: Vec<NewSubmission>,
    /// The most jobs that may be waiting, these included. Running ones do not count.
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
    /// Deletes it after this long, should nobody do so sooner.
    pub keep_for: Option<Duration>,
}

/// Lets a caller repeat a request, for a day, without running it again.
#[derive(Clone, Debug)]
pub struct Idempotency {
    /// At most 1,000 bytes.
    pub key: String,
    /// A digest of the request.
    pub fingerprint: [u8; 32],
}

#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    /// The batch is stored. Its tickets are for the queue; any that miss it are found by the sweep.
    Accepted(Vec<Ticket>),
    /// The same request came before under this key, and was given these tokens.
    Replayed(Vec<Token>),
    /// Another request came before under this key.
    KeyReused,
    QueueFull,
    CallerFull,
}

impl Store {
    /// Whatever tokens this admits or replays are on disk when it returns.
    pub async fn accept(&self, batch: &Batch) -> Result<Admission, Error> {
        if !self.db.is_sqlite() {
            return self.admit(batch, Durability::OnDisk).await;
        }
        // The sync comes apart, so that many requests can share it.
        let admission = self.admit(batch, Durability::Lazy).await?;
        if matches!(admission, Admission::Accepted(_) | Admission::Replayed(_)) {
            self.db.sync_sqlite().await?;
        }
        Ok(admission)
    }

    /// Does not wait for the disk, so a crash of the database may lose the batch. Nobody may be
    /// told a token until it has a result, or has been [secured](Self::secure).
    ///
    /// A batch with an idempotency key does wait, since a repeat of it is told the tokens.
    pub async fn accept_provisionally(&self, batch: &Batch) -> Result<Admission, Error> {
        match batch.idempotency {
            Some(_) => self.accept(batch).await,
            None => self.admit(batch, Durability::Lazy).await,
        }
    }

    /// Waits until a submission is on disk, with all that was stored before this call. False when
    /// there is no such submission.
    pub async fn secure(&self, token: Token) -> Result<bool, Error> {
        if self.db.is_sqlite() {
            self.db.sync_sqlite().await?;
        } else {
            // Any change makes the commit wait. Should the job be gone, its finish has waited.
            let touch = "UPDATE gavel.jobs SET faults = faults WHERE token = $1 RETURNING id";
            if !self.db.write(touch, &params![token]).await?.is_empty() {
                return Ok(true);
            }
        }
        let count = "SELECT count(*) AS count FROM gavel.submissions WHERE token = $1";
        Ok(self.db.count(count, &params![token]).await? > 0)
    }

    async fn admit(&self, batch: &Batch, durability: Durability) -> Result<Admission, Error> {
        if !(1..=Batch::MAX_LEN).contains(&batch.submissions.len()) {
            return Err(Error::Failed(format!("a batch holds 1 to {} items", Batch::MAX_LEN)));
        }
        let mut session = self.db.writer_with(durability).await?;
        match session.is_sqlite() {
            true => batch.insert_in_steps(&mut session).await,
            false => batch.insert_at_once(&mut session, durability).await,
        }
    }
}

const REMEMBER_KEY: &str =
    "INSERT INTO gavel.idempotency_keys (caller, key, fingerprint, tokens, expires_at)";
const REPLACE_EXPIRED_KEY: &str = "ON CONFLICT (caller, key) DO UPDATE SET
    fingerprint = excluded.fingerprint, tokens = excluded.tokens, expires_at = excluded.expires_at";

impl Batch {
    /// PostgreSQL takes 65,535 parameters in a statement.
    pub const MAX_LEN: usize = 5000;

    async fn insert_at_once(
        &self,
        session: &mut Session<'_>,
        durability: Durability,
    ) -> Result<Admission, Error> {
        let mut params = Vec::from(params![
            self.caller.0.as_str(),
            self.len(),
            self.max_waiting,
            self.max_per_caller,
            self.key(),
            self.fingerprint(),
            self.token_list(),
            KEY_LIFETIME,
        ]);
        let rows = self.rows()?;
        let values = placeholders(params.len() + 1, rows.len(), REQUEST_PARAMS);
        params.extend(rows.into_iter().flatten());
        let sql = format!(
            "WITH state AS (SELECT * FROM gavel.admission($1, $2, $3, $4, $5)),
             admitted AS (
                 SELECT FROM state WHERE known_tokens IS NULL AND waiting + $2 <= $3
                     AND coalesce(unfinished + $2 <= $4, true)),
             stored AS (
                 {insert} SELECT new.*, gavel.now() FROM admitted, ({new}) new
                 ON CONFLICT (token) DO NOTHING RETURNING id, token, language, outline),
             queued AS (
                 {queue} FROM stored RETURNING {TICKET_COLUMNS}),
             remembered AS (
                 {REMEMBER_KEY} SELECT $1, $5, $6, $7, gavel.now() + $8 FROM admitted
                 WHERE $5 IS NOT NULL {REPLACE_EXPIRED_KEY})
             SELECT * FROM state LEFT JOIN queued ON true{lazily} ORDER BY id",
            insert = insert_submissions(),
            new = with_expiry(&values),
            queue = insert_jobs("$1"),
            lazily =
                if durability == Durability::Lazy { format!(", {LAZILY}") } else { String::new() },
        );
        let rows = session.fetch(&sql, &params).await?;
        if let Some(refusal) = self.refusal(&rows)? {
            return Ok(refusal);
        }
        // No ticket comes back when this repeats a statement whose reply was lost.
        let queued = rows.iter().filter(|row| row.number::<i64>("id").is_ok());
        Ok(Admission::Accepted(queued.map(rows::ticket).collect::<Result<_, _>>()?))
    }

    async fn insert_in_steps(&self, session: &mut Session<'_>) -> Result<Admission, Error> {
        let caller = self.caller.0.as_str();
        session.begin().await?;
        let state = "SELECT fingerprint AS known_fingerprint, tokens AS known_tokens,
                (SELECT count(*) FROM jobs) - (SELECT count(*) FROM jobs WHERE worker IS NOT NULL)
                    AS waiting,
                iif($3, (SELECT count(*) FROM jobs WHERE caller = $1), 0) AS unfinished
            FROM (SELECT 1) LEFT JOIN idempotency_keys
                ON caller = $1 AND key = $2 AND expires_at > gavel.now()";
        let params = params![caller, self.key(), self.max_per_caller.is_some()];
        if let Some(refusal) = self.refusal(&session.fetch(state, &params).await?)? {
            session.commit().await?;
            return Ok(refusal);
        }
        if self.idempotency.is_some() {
            let remember = format!(
                "{REMEMBER_KEY} VALUES ($1, $2, $3, $4, gavel.now() + $5) {REPLACE_EXPIRED_KEY}"
            );
            let params =
                params![caller, self.key(), self.fingerprint(), self.token_list(), KEY_LIFETIME];
            session.fetch(&remember, &params).await?;
        }

        // Plain `VALUES`: SQLite would copy what a `SELECT` gives into a temporary table.
        let values: String = (1..REQUEST_PARAMS).map(|index| format!("${index}, ")).collect();
        let insert = format!(
            "{} VALUES ({values}gavel.now() + ${REQUEST_PARAMS}, gavel.now());
             {} FROM submissions WHERE token = $1 RETURNING {TICKET_COLUMNS}",
            insert_submissions(),
            insert_jobs(&format!("${}", REQUEST_PARAMS + 1)),
        );
        let (mut rows, mut queued) = (self.rows()?.into_iter().peekable(), Vec::new());
        while let Some(row) = rows.next() {
            let params: Vec<_> = row.into_iter().chain(params![caller]).collect();
            queued.extend(match rows.peek() {
                Some(_) => session.fetch(&insert, &params).await?,
                None => session.commit_after(&insert, &params).await?,
            });
        }
        Ok(Admission::Accepted(queued.iter().map(rows::ticket).collect::<Result<_, _>>()?))
    }

    /// Why the batch is not stored, given the state of the queue and of its key.
    fn refusal(&self, state: &[Row]) -> Result<Option<Admission>, Error> {
        let state = state.first().ok_or_else(|| Error::corrupt("count"))?;
        if let Some(tokens) = state.get::<Option<&str>>("known_tokens")? {
            if state.get::<Option<&[u8]>>("known_fingerprint")? != self.fingerprint() {
                return Ok(Some(Admission::KeyReused));
            }
            let tokens: Result<_, _> = tokens.split(' ').map(str::parse).collect();
            return Ok(Some(Admission::Replayed(tokens.map_err(|_| Error::corrupt("token"))?)));
        }
        let unfinished = state.number::<u64>("unfinished")? + self.len();
        if self.max_per_caller.is_some_and(|max| unfinished > max) {
            return Ok(Some(Admission::CallerFull));
        }
        let waiting = state.number::<u64>("waiting")? + self.len();
        Ok((waiting > self.max_waiting).then_some(Admission::QueueFull))
    }

    fn rows(&self) -> Result<Vec<[Param<'_>; REQUEST_PARAMS]>, Error> {
        let submissions = self.submissions.iter();
        submissions
            .map(|NewSubmission { token, request, callback, keep_for }| {
                rows::request_params(*token, request, callback.as_ref(), Param::from(*keep_for))
            })
            .collect()
    }

    fn len(&self) -> u64 {
        self.submissions.len() as u64
    }

    fn key(&self) -> Option<&[u8]> {
        self.idempotency.as_ref().map(|idempotency| idempotency.key.as_bytes())
    }

    fn fingerprint(&self) -> Option<&[u8]> {
        self.idempotency.as_ref().map(|idempotency| &idempotency.fingerprint[..])
    }

    fn token_list(&self) -> String {
        self.submissions.iter().map(|new| new.token.to_string()).collect::<Vec<_>>().join(" ")
    }
}

fn insert_submissions() -> String {
    format!("INSERT INTO gavel.submissions ({REQUEST_COLUMNS}, expires_at, created_at)")
}

/// Lacks only the `FROM` that names the submissions.
fn insert_jobs(caller: &str) -> String {
    format!(
        "INSERT INTO gavel.jobs
             (id, token, language, caller, problem_version, jury_languages, version)
         SELECT id, token, language, {caller}, {}",
        Outline::FOR_JOB
    )
}

/// Selects `values`, with the last of each row turned from a span into an instant.
fn with_expiry(values: &str) -> String {
    format!(
        "WITH given ({REQUEST_COLUMNS}, keep_for) AS (VALUES {values})
         SELECT {REQUEST_COLUMNS}, gavel.now() + keep_for FROM given"
    )
}

/// Makes a waiting job of each of these stored submissions.
pub(crate) async fn create_jobs(
    session: &mut Session<'_>,
    tokens: &[Token],
    caller: &Caller,
) -> Result<Vec<Ticket>, Error> {
    let sql = format!(
        "{} FROM gavel.submissions WHERE token = ANY($1) ORDER BY id RETURNING {TICKET_COLUMNS}",
        insert_jobs("$2")
    );
    let rows = session.fetch(&sql, &params![tokens, caller.0.as_str()]).await?;
    rows.iter().map(rows::ticket).collect()
}
