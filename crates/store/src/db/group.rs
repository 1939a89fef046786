//! Lets the changes that wait for SQLite's one writer share a commit, and so a sync of the disk.
//! PostgreSQL does this by itself.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

use super::connection::SqliteStatement;
use super::{Row, Session};
use crate::Error;

type Reply = oneshot::Sender<Result<Vec<Row>, Error>>;

#[derive(Default)]
pub(super) struct Group {
    waiting: Mutex<Vec<(SqliteStatement, Reply)>>,
}

impl Group {
    /// Whoever gets the `turn` first commits all the changes that are waiting by then.
    pub async fn commit<'a>(
        &self,
        change: SqliteStatement,
        turn: impl Future<Output = Result<Session<'a>, Error>>,
    ) -> Result<Vec<Row>, Error> {
        let (reply, mut answer) = oneshot::channel();
        self.waiting().retain(|(_, reply)| !reply.is_closed());
        self.waiting().push((change, reply));
        let answer = tokio::select! {
            biased;
            answer = &mut answer => answer,
            session = turn => {
                self.lead(session?).await;
                answer.await
            }
        };
        answer.map_err(|_| Error::Unavailable("a commit was abandoned".to_owned()))?
    }

    async fn lead(&self, mut session: Session<'_>) {
        let waiting = std::mem::take(&mut *self.waiting());
        let (changes, replies): (Vec<_>, Vec<_>) =
            waiting.into_iter().filter(|(_, reply)| !reply.is_closed()).unzip();
        let mut results = Vec::new();
        let failure = run_together(&mut session, changes, &mut results).await.err();
        let (culprit, mut results) = (results.len(), results.into_iter());
        for (index, reply) in replies.into_iter().enumerate() {
            let _ = reply.send(match &failure {
                None => Ok(results.next().unwrap_or_default()),
                Some(error) if index == culprit || error.is_unavailable() => Err(error.clone()),
                Some(_) => Err(Error::Unavailable("another change in its commit failed".into())),
            });
        }
    }

    fn waiting(&self) -> MutexGuard<'_, Vec<(SqliteStatement, Reply)>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// After a failure none has happened, and `results` ends before the change that failed.
async fn run_together(
    session: &mut Session<'_>,
    changes: Vec<SqliteStatement>,
    results: &mut Vec<Vec<Row>>,
) -> Result<(), Error> {
    let are_several = changes.len() > 1;
    if are_several {
        session.begin().await?;
    }
    for change in changes {
        results.push(session.run(change).await?);
    }
    if are_several {
        session.commit().await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tempfile::TempDir;

    use crate::db::{Db, Durability, params};

    const INSERT: &str = "INSERT INTO numbers VALUES ($1) RETURNING number";

    async fn open(folder: &TempDir) -> Db {
        let db = Db::sqlite(&folder.path().join("gavel.db")).await.unwrap();
        db.write("CREATE TABLE numbers (number INTEGER CHECK (number > 0))", &[]).await.unwrap();
        db
    }

    /// They all wait for the writer before any gets it. Says what became of each.
    async fn insert_at_once(db: &Db, numbers: &[i64]) -> Vec<Result<i64, bool>> {
        let turn = db.writer().await.unwrap();
        let inserts = numbers.iter().map(async |&number| {
            let rows = db.write(INSERT, &params![number]).await;
            rows.map(|rows| rows[0].get("number").unwrap()).map_err(|it| it.is_unavailable())
        });
        tokio::join!(biased; join_all(inserts), async { drop(turn) }).0
    }

    #[tokio::test]
    async fn waiting_changes_share_one_commit_and_each_gets_its_own_rows() {
        let folder = TempDir::new().unwrap();
        let db = open(&folder).await;
        let log_size = || folder.path().join("gavel.db-wal").metadata().unwrap().len();
        let before = log_size();
        assert_eq!(insert_at_once(&db, &[3, 1, 2]).await, [Ok(3), Ok(1), Ok(2)]);
        let one_page = 4096..2 * 4096;
        assert!(one_page.contains(&(log_size() - before)));
    }

    #[tokio::test]
    async fn a_refused_change_undoes_the_others_which_may_be_tried_again() {
        let folder = TempDir::new().unwrap();
        let db = open(&folder).await;
        assert_eq!(insert_at_once(&db, &[1, -1, 2]).await, [Err(true), Err(false), Err(true)]);
        assert_eq!(db.count("SELECT count(*) AS count FROM numbers", &[]).await.unwrap(), 0);
        assert_eq!(insert_at_once(&db, &[1, 2]).await, [Ok(1), Ok(2)]);
    }

    /// SQLite may apply a pragma while it prepares it, and prepared statements are kept.
    #[tokio::test]
    async fn a_statement_that_is_run_again_has_its_own_durability_again() {
        let folder = TempDir::new().unwrap();
        let db = open(&folder).await;
        for (durability, level) in [(Durability::OnDisk, 2), (Durability::Lazy, 1)].repeat(3) {
            let mut session = db.writer_with(durability).await.unwrap();
            session.fetch(INSERT, &params![1_i64]).await.unwrap();
            let rows = session.fetch("PRAGMA synchronous", &[]).await.unwrap();
            assert_eq!(rows[0].get::<i64>("synchronous").unwrap(), level);
        }
    }
}
