//! Which workers there are, and what they can run.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::time::Duration;

use gavel_core::InstalledLanguage;

use crate::db::{Row, params};
use crate::extras::from_column;
use crate::{Error, Store};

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
    /// The name of its sandbox level.
    pub sandbox: String,
    /// It has tried out all its languages.
    pub warm: bool,
    pub draining: bool,
    pub languages: Vec<InstalledLanguage>,
    /// It counts as alive for this long. Zero says goodbye.
    pub valid_for: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerStatus {
    pub name: String,
    pub slots: u32,
    /// Slots that are running a job.
    pub busy: u32,
    /// The name of its sandbox level.
    pub sandbox: String,
    /// It has tried out all its languages.
    pub warm: bool,
    pub draining: bool,
}

pub(crate) struct Announcement {
    pub languages: Vec<InstalledLanguage>,
    pub is_alive: bool,
}

impl Store {
    /// Gives a new worker its id.
    ///
    /// The workers of a SQLite file share a host, so a lock can show that there is no other. The
    /// earlier ones and their leases then go at once, and a restart has nothing to wait for.
    pub async fn enlist(&self) -> Result<WorkerId, Error> {
        let id = uuid::Uuid::new_v4().simple().to_string();
        let Some(database) = self.db.sqlite_path() else {
            return Ok(WorkerId { id, _presence: None });
        };
        let path = database.with_extension("workers");
        let cannot_lock =
            |cause| Error::Unavailable(format!("cannot lock {}: {cause}", path.display()));
        let mut options = OpenOptions::new();
        options.append(true).create(true).mode(0o600);
        let presence = options.open(&path).map_err(cannot_lock)?;
        if presence.try_lock().is_ok() {
            let end = "UPDATE gavel.jobs SET lease_until = 0 WHERE worker IS NOT NULL RETURNING id";
            self.db.write_lazily(end, &[]).await?;
            self.expire_leases().await?;
            self.db.write_lazily("DELETE FROM gavel.workers RETURNING id", &[]).await?;
            presence.unlock().map_err(cannot_lock)?;
        }
        presence.try_lock_shared().map_err(|cause| cannot_lock(cause.into()))?;
        Ok(WorkerId { id, _presence: Some(Arc::new(presence)) })
    }

    pub async fn heartbeat(&self, worker: &WorkerId, beat: &Heartbeat) -> Result<(), Error> {
        let sql = "INSERT INTO gavel.workers
                (id, name, slots, sandbox, warm, draining, languages, started_at, alive_until)
            VALUES ($1, $2, $3, $4, $5, $6, $7, gavel.now(), gavel.now() + $8)
            ON CONFLICT (id) DO UPDATE SET warm = $5, draining = $6, languages = $7,
                alive_until = excluded.alive_until
            RETURNING id";
        let params = params![
            worker.as_str(),
            beat.name.as_str(),
            beat.slots,
            beat.sandbox.as_str(),
            beat.warm,
            beat.draining,
            serde_json::to_string(&beat.languages)?,
            beat.valid_for,
        ];
        self.db.write_lazily(sql, &params).await.map(drop)
    }

    /// The workers that are alive, oldest first.
    pub async fn workers(&self) -> Result<Vec<WorkerStatus>, Error> {
        let sql = "SELECT name, slots, sandbox, warm, draining, coalesce(held, 0) AS held
            FROM gavel.workers
            LEFT JOIN (SELECT worker, count(*) AS held FROM gavel.jobs WHERE worker IS NOT NULL
                GROUP BY worker) leases ON worker = id
            WHERE alive_until > gavel.now() ORDER BY started_at, id";
        let status = |row: &Row| {
            let slots = row.number("slots")?;
            // A job is still held, though its slot is free, while its result is being stored.
            let busy = row.number::<u32>("held")?.min(slots);
            Ok(WorkerStatus {
                name: row.get("name")?,
                slots,
                busy,
                sandbox: row.get("sandbox")?,
                warm: row.get("warm")?,
                draining: row.get("draining")?,
            })
        };
        self.db.read(sql, &[]).await?.iter().map(status).collect()
    }

    /// What the workers, alive or not, have announced, by id; `None` if none has. The versions are
    /// those of the live workers, the newest's first, or else those of the newest dead one.
    pub async fn languages(&self) -> Result<Option<Vec<InstalledLanguage>>, Error> {
        let workers = self.announcements().await?;
        let mut by_id = BTreeMap::new();
        for Announcement { languages, is_alive } in &workers {
            for language in languages {
                let merged = by_id.entry(language.id).or_insert_with(|| language.clone());
                merged.add_versions(language.versions().filter(|_| *is_alive));
            }
        }
        Ok((!workers.is_empty()).then(|| by_id.into_values().collect()))
    }

    /// The live workers' first, and among them the newest's.
    pub(crate) async fn announcements(&self) -> Result<Vec<Announcement>, Error> {
        let sql = "SELECT languages, alive_until > gavel.now() AS alive FROM gavel.workers
            ORDER BY alive DESC, started_at DESC, id DESC";
        let announcement = |row: &Row| {
            Ok(Announcement {
                languages: from_column(row, "languages")?,
                is_alive: row.get("alive")?,
            })
        };
        self.db.read(sql, &[]).await?.iter().map(announcement).collect()
    }

    /// Removes the dead workers whose languages a later one has announced too, and all that have
    /// been dead for `dead_for`.
    pub async fn forget_workers(&self, dead_for: Option<Duration>) -> Result<(), Error> {
        let sql = "DELETE FROM gavel.workers WHERE alive_until <= gavel.now() - $1
                OR alive_until <= gavel.now() AND EXISTS (SELECT 1 FROM gavel.workers later
                    WHERE later.languages = workers.languages
                        AND later.alive_until > workers.alive_until)
            RETURNING id";
        self.db.write_lazily(sql, &params![dead_for]).await.map(drop)
    }
}
