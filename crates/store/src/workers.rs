//! Which workers there are, and what they can run.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use gavel_core::{InstalledLanguage, Kilobytes, LanguageId, TenantId};
use sqlx::FromRow;

use crate::Store;
use crate::db::{Error, Json, Tables, int, millis};

/// Names one worker process for as long as it lives.
#[derive(Clone, Debug)]
pub struct WorkerId {
    id: String,
    /// On SQLite, a shared lock that shows other processes that this worker is alive.
    _presence: Option<Arc<File>>,
}

impl WorkerId {
    pub(crate) fn as_str(&self) -> &str {
        &self.id
    }
}

impl fmt::Display for WorkerId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(formatter)
    }
}

/// What a worker says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heartbeat {
    pub name: String,
    pub slots: u32,
    /// The memory that its runs share.
    pub memory: Kilobytes,
    /// The name of the worker's sandbox level.
    pub sandbox: String,
    /// Whether the worker has tried out all its languages.
    pub warm: bool,
    pub draining: bool,
    pub languages: Vec<InstalledLanguage>,
    /// How long the worker counts as alive. A duration of zero removes it from the list.
    pub valid_for: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, FromRow)]
pub struct WorkerStatus {
    pub name: String,
    #[sqlx(try_from = "i64")]
    pub slots: u32,
    /// The number of slots that are running a job. A live run holds none.
    #[sqlx(try_from = "i64")]
    pub busy: u32,
    #[sqlx(try_from = "i64")]
    pub live_runs: u32,
    /// The name of the worker's sandbox level.
    pub sandbox: String,
    /// Whether the worker has tried out all its languages.
    pub warm: bool,
    pub draining: bool,
}

/// What one worker has said that it can run.
#[derive(FromRow)]
pub(crate) struct Announcement {
    pub languages: Json<Vec<InstalledLanguage>>,
    #[sqlx(try_from = "i64")]
    pub memory_kb: u64,
    pub is_alive: bool,
}

/// What all workers have said. Live workers come before dead ones, and newer before older.
pub struct Announcements(pub(crate) Vec<Announcement>);

impl Announcements {
    /// The languages that any worker, alive or not, has announced, or `None` if no worker has. A
    /// language has the live workers' versions and frameworks, or else those of the newest dead worker.
    pub fn languages(&self) -> Option<Vec<InstalledLanguage>> {
        let mut by_id = BTreeMap::new();
        for Announcement { languages, is_alive, .. } in &self.0 {
            for language in &languages.0 {
                let merged = by_id.entry(language.id).or_insert_with(|| language.clone());
                if *is_alive {
                    merged.merge(language);
                }
            }
        }
        (!self.0.is_empty()).then(|| by_id.into_values().collect())
    }

    /// The languages of each live worker.
    pub fn of_live_workers(&self) -> impl Iterator<Item = &[InstalledLanguage]> {
        self.0.iter().filter(|it| it.is_alive).map(|it| it.languages.0.as_slice())
    }

    /// For each language, the most memory of the live workers that have it, or else of the dead.
    pub fn most_memory(&self) -> BTreeMap<LanguageId, Kilobytes> {
        let mut by_id = BTreeMap::new();
        for Announcement { languages, memory_kb, is_alive } in &self.0 {
            for language in &languages.0 {
                let most = by_id.entry(language.id).or_default();
                *most = (*is_alive, *memory_kb).max(*most);
            }
        }
        by_id.into_iter().map(|(id, (_, memory))| (id, Kilobytes(memory))).collect()
    }
}

impl Store {
    /// Gives a new worker its id.
    ///
    /// The workers of a SQLite file share a host, so a lock can show that no other is alive. The
    /// earlier workers and their leases are then removed at once, so a restart need not wait.
    pub async fn enlist(&self) -> Result<WorkerId, Error> {
        let id = uuid::Uuid::new_v4().simple().to_string();
        let Some(file) = self.db.sqlite_file() else {
            return Ok(WorkerId { id, _presence: None });
        };
        let path = file.path.with_extension("workers");
        let cannot_lock =
            |cause| Error::Unavailable(format!("cannot lock {}: {cause}", path.display()));
        let mut options = OpenOptions::new();
        options.append(true).create(true).mode(0o600);
        let presence = options.open(&path).map_err(cannot_lock)?;
        if presence.try_lock().is_ok() {
            let end = "UPDATE gavel.jobs SET lease_until = 0 WHERE worker IS NOT NULL";
            self.db.write_lazily(self.db.query(end)).await?;
            self.expire_leases().await?;
            self.db.write_lazily(self.db.query("DELETE FROM gavel.workers")).await?;
            presence.unlock().map_err(cannot_lock)?;
        }
        presence.try_lock_shared().map_err(|cause| cannot_lock(cause.into()))?;
        file.has_worker.store(true, Ordering::Relaxed);
        Ok(WorkerId { id, _presence: Some(Arc::new(presence)) })
    }

    pub async fn heartbeat(&self, worker: &WorkerId, beat: &Heartbeat) -> Result<(), Error> {
        let sql = "INSERT INTO gavel.workers
                (id, name, slots, sandbox, warm, draining, languages, started_at, alive_until,
                memory_kb)
            VALUES ($1, $2, $3, $4, $5, $6, $7,
                (SELECT now FROM gavel.clock), (SELECT now FROM gavel.clock) + $8, $9)
            ON CONFLICT (id) DO UPDATE SET warm = $5, draining = $6, languages = $7,
                alive_until = excluded.alive_until
            RETURNING id";
        let query = self.db.query(sql).bind(worker.as_str()).bind(&beat.name).bind(int(beat.slots));
        let query = query.bind(&beat.sandbox).bind(beat.warm).bind(beat.draining);
        let query = query.bind_json(Some(&beat.languages)).bind(millis(beat.valid_for));
        self.db.write_lazily(query.bind(int(beat.memory.0))).await.map(drop)
    }

    /// The workers that are alive, oldest first. With `only`, just that tenant's jobs make them busy.
    pub async fn workers(&self, only: Option<TenantId>) -> Result<Vec<WorkerStatus>, Error> {
        let tables @ Tables { jobs, .. } = self.db.transient_tables();
        let sql = &format!(
            "SELECT name, slots, sandbox, warm, draining, coalesce(held - live, 0) AS busy,
                 coalesce(live, 0) AS live_runs
             FROM gavel.workers
             LEFT JOIN (SELECT worker, count(*) AS held,
                     count(*) FILTER (WHERE needs LIKE '%\"live_slot\"%') AS live
                 FROM (
                     SELECT worker, needs, tenant FROM gavel.jobs WHERE worker IS NOT NULL
                     UNION ALL SELECT worker, needs, tenant FROM {jobs} WHERE worker IS NOT NULL
                 ) held
                 WHERE tenant = coalesce($1, tenant) GROUP BY worker) leases ON worker = id
             WHERE alive_until > (SELECT now FROM gavel.clock) ORDER BY started_at, id"
        );
        let rows = tables.read(tables.query(sql).bind(only.map(|it| it.0))).await?;
        // A job is still held, though its slot is free, while its result is being stored.
        rows.map(|it: WorkerStatus| Ok(WorkerStatus { busy: it.busy.min(it.slots), ..it }))
    }

    pub async fn announcements(&self) -> Result<Announcements, Error> {
        let sql = "SELECT languages, memory_kb, alive_until > now AS is_alive
            FROM gavel.workers, gavel.clock ORDER BY is_alive DESC, started_at DESC, id DESC";
        self.db.read(self.db.query(sql)).await?.all().map(Announcements)
    }

    /// Removes the dead workers whose languages a later one has announced too, and all that have
    /// been dead for `dead_for`.
    pub async fn forget_workers(&self, dead_for: Option<Duration>) -> Result<(), Error> {
        let sql =
            "DELETE FROM gavel.workers WHERE alive_until <= (SELECT now FROM gavel.clock) - $1
                OR alive_until <= (SELECT now FROM gavel.clock)
                AND EXISTS (SELECT 1 FROM gavel.workers later
                    WHERE later.languages = workers.languages
                        AND later.alive_until > workers.alive_until)
            RETURNING id";
        self.db.write_lazily(self.db.query(sql).bind(dead_for.map(millis))).await.map(drop)
    }
}
