//! Lets the changes that wait for SQLite's one writer share a commit, and so a sync of the disk.
//! PostgreSQL does this by itself.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

use super::error::Error;
use super::pool::Session;
use super::query::{Query, Rows};

type Reply = oneshot::Sender<Result<Rows, Error>>;

#[derive(Default)]
pub(super) struct GroupCommit {
    waiting: Mutex<Vec<(Query, Reply)>>,
}

impl GroupCommit {
    /// The first caller to get the `writer` commits all the changes that are waiting by then.
    pub async fn commit<'a>(
        &self,
        change: Query,
        writer: impl Future<Output = Result<Session<'a>, Error>>,
    ) -> Result<Rows, Error> {
        let (reply, mut result) = oneshot::channel();
        self.waiting().retain(|(_, reply)| !reply.is_closed());
        self.waiting().push((change, reply));
        let result = tokio::select! {
            biased;
            result = &mut result => result,
            session = writer => {
                self.commit_waiting(session?).await;
                result.await
            }
        };
        result.map_err(|_| Error::Unavailable("a commit was abandoned".to_owned()))?
    }

    async fn commit_waiting(&self, mut session: Session<'_>) {
        let waiting = std::mem::take(&mut *self.waiting());
        let (changes, replies): (Vec<_>, Vec<_>) =
            waiting.into_iter().filter(|(_, reply)| !reply.is_closed()).unzip();
        let mut results = Vec::new();
        let failure = run_together(&mut session, changes, &mut results).await.err();
        let (failed_index, mut results) = (results.len(), results.into_iter());
        for (index, reply) in replies.into_iter().enumerate() {
            let _ = reply.send(match (&failure, results.next()) {
                (None, Some(rows)) => Ok(rows),
                (Some(it), _) if index == failed_index || it.is_unavailable() => Err(it.clone()),
                _ => Err(Error::Unavailable("another change in its commit failed".into())),
            });
        }
    }

    fn waiting(&self) -> MutexGuard<'_, Vec<(Query, Reply)>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A failure undoes every change, and leaves `results` ending before the change that failed.
async fn run_together(
    session: &mut Session<'_>,
    changes: Vec<Query>,
    results: &mut Vec<Rows>,
) -> Result<(), Error> {
    let are_several = changes.len() > 1;
    if are_several {
        session.begin().await?;
    }
    for change in changes {
        results.push(session.fetch(change).await?);
    }
    if are_several {
        session.commit().await?;
    }
    Ok(())
}
