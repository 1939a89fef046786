//! Takes new submissions in. The caps, the idempotency key and the insert are one atomic step.

mod postgres;
mod sqlite;

use std::sync::atomic::Ordering;
use std::time::Duration;

use gavel_core::{Callback, Caller, Request, Ticket, Token, Verbatim};
use sqlx::FromRow;

use crate::Store;
use crate::db::{Durability, Error, Query, int, millis};
use crate::rows::{Filing, bind_request};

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
    pub quota: Quota,
    pub idempotency: Option<Idempotency>,
}

/// What the caller's tenant may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    /// The most jobs that it may have waiting or running, these included and rejudges left out.
    pub max_unfinished: Option<u64>,
    pub cpu_time_per_day: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct NewSubmission {
    /// A submission with a [transient](Token::is_transient) token must expire. It can have no
    /// callback, no idempotency key and no other in its batch.
    pub token: Token,
    pub request: Request,
    pub callback: Option<Callback>,
    pub verbatim: Verbatim,
    pub filing: Filing,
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
    TenantFull,
    /// The tenant has used up this day's CPU time.
    CpuTimeSpent,
}

/// The state of the queue and of the batch's key, before the batch.
#[derive(FromRow)]
struct AdmissionRow {
    #[sqlx(try_from = "i64")]
    waiting: u64,
    #[sqlx(try_from = "i64")]
    of_caller: u64,
    #[sqlx(try_from = "i64")]
    of_tenant: u64,
    cpu_micros: i64,
    known_fingerprint: Option<Vec<u8>>,
    known_tokens: Option<String>,
}

impl Store {
    /// Whether a worker can reach a transient submission. On SQLite only one in this process can,
    /// so the queue must not offer the job to any other.
    pub fn takes_transient(&self, queue_is_shared: bool) -> bool {
        let file = self.db.sqlite_file();
        file.is_none_or(|file| file.has_worker.load(Ordering::Relaxed) && !queue_is_shared)
    }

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
        match (self.db.sqlite_file(), batch.transient()?) {
            (Some(file), Some(new)) => batch.insert_temporarily(&self.db, file, new).await,
            (Some(file), None) => batch.insert_into_file(file, durability).await,
            (None, Some(_)) => {
                let tables = self.db.transient_tables();
                batch.insert_into_postgres(tables, Durability::Lazy).await
            }
            (None, None) => batch.insert_into_postgres(self.db.durable_tables(), durability).await,
        }
    }
}

impl Batch {
    /// PostgreSQL takes at most 65,535 parameters in a statement.
    pub const MAX_LEN: usize = 5000;

    /// The batch's submission, if it is a transient one.
    fn transient(&self) -> Result<Option<&NewSubmission>, Error> {
        match (&self.submissions[..], &self.idempotency) {
            (all, _) if !all.iter().any(|new| new.token.is_transient()) => Ok(None),
            ([new @ NewSubmission { callback: None, keep_for: Some(_), .. }], None) => {
                Ok(Some(new))
            }
            _ => Err(Error::Failed("this batch cannot be transient".to_owned())),
        }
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
        let is_passed = |max: Option<u64>, count| max.is_some_and(|max| count + added > max);
        let is_spent = self.max_cpu_micros().is_some_and(|max| state.cpu_micros >= max);
        let refusals = [
            (is_spent, Admission::CpuTimeSpent),
            (is_passed(self.quota.max_unfinished, state.of_tenant), Admission::TenantFull),
            (is_passed(self.max_per_caller, state.of_caller), Admission::CallerFull),
            (is_passed(Some(self.max_waiting), state.waiting), Admission::QueueFull),
        ];
        Ok(refusals.into_iter().find_map(|(applies, refusal)| applies.then_some(refusal)))
    }

    /// Binds the tenant, and then the caps on the queue, the caller, the tenant and its CPU time.
    fn bind_caps(&self, query: Query) -> Query {
        let query = query.bind(self.caller.tenant.0).bind(int(self.max_waiting));
        let query = query.bind(self.max_per_caller.map(int));
        query.bind(self.quota.max_unfinished.map(int)).bind(self.max_cpu_micros())
    }

    fn max_cpu_micros(&self) -> Option<i64> {
        self.quota.cpu_time_per_day.map(|time| int(time.as_micros()))
    }

    /// Binds the five values of a row of `idempotency_keys`.
    fn bind_key(&self, query: Query) -> Query {
        let tokens = Vec::from_iter(self.submissions.iter().map(|new| new.token.to_string()));
        let query = query.bind(&self.caller.name).bind(self.key()).bind(self.fingerprint());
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
        bind_request(
            query,
            new.token,
            &new.request,
            &new.verbatim,
            new.callback.as_ref(),
            &new.filing,
        )
    }
}
