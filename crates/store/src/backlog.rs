use std::time::Duration;

use crate::{Error, Store};

/// What waits for a worker. Reading it costs nothing for finished submissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backlog {
    pub submissions: u64,
    /// Zero when none waits.
    pub oldest_wait: Duration,
    pub callbacks: u64,
}

impl Store {
    pub async fn backlog(&self) -> Result<Backlog, Error> {
        let sql = "SELECT count(*) AS submissions,
                coalesce(gavel.now() - min(queued_at), 0) AS oldest_wait,
                (SELECT count(*) FROM gavel.callbacks) AS callbacks
            FROM gavel.jobs WHERE worker IS NULL";
        let row = self.db.read(sql, &[]).await?.pop().ok_or_else(|| Error::corrupt("count"))?;
        Ok(Backlog {
            submissions: row.number("submissions")?,
            oldest_wait: row.elapsed("oldest_wait")?,
            callbacks: row.number("callbacks")?,
        })
    }
}
