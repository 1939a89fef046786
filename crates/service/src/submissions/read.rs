//! Reading, cancelling and deleting submissions. Hidden cases are concealed here, for every API.

use std::sync::Arc;

use gavel_core::{Disclosure, State, Submission, Token};
use gavel_store::{Page, Parts};

use crate::error::{Error, Result, run_detached};
use crate::policy::Feature;
use crate::principal::Principal;
use crate::service::Service;

/// What a reader wants of a submission.
#[derive(Clone, Copy, Debug)]
pub struct Selection {
    pub parts: Parts,
    /// A reader who is not authorized gets only verdicts, whatever this says.
    pub disclosure: Disclosure,
}

impl Selection {
    pub(super) fn disclose(self, reader: &Principal, submission: Submission) -> Submission {
        let disclosure =
            if reader.is_authorized() { self.disclosure } else { Disclosure::Verdicts };
        submission.disclosed(disclosure).into_owned()
    }
}

impl Service {
    /// The submissions in the order of `tokens`. With `wait`, they are given once all are finished.
    pub async fn get(
        &self,
        reader: &Principal,
        tokens: &[Token],
        selection: Selection,
        wait: bool,
    ) -> Result<Vec<Option<Submission>>> {
        let found = match wait && self.policy.features.wait {
            true => self.load_when_finished(tokens, selection.parts).await?,
            false => self.store.get_many(tokens, selection.parts).await?,
        };
        Ok(found.into_iter().map(|it| Some(selection.disclose(reader, it?))).collect())
    }

    /// A page of all submissions, newest first.
    pub async fn list(
        &self,
        reader: &Principal,
        offset: u64,
        limit: u32,
        selection: Selection,
    ) -> Result<Page> {
        self.policy.authorize(reader)?;
        let Page { mut submissions, total } =
            self.store.list(offset, limit, selection.parts).await?;
        // An unfinished submission may be provisional, and no token is told before it is on disk.
        // A disk that is too full for that must not stop reads, so those are then left out.
        if let Some(token) = submissions.iter().find(|it| it.outcome().is_none()).map(|it| it.token)
        {
            let store = self.store.clone();
            let synced = run_detached(async move { store.sync_to_disk(token).await }).await?;
            if synced.map_err(Error::from) != Ok(true) {
                submissions.retain(|it| it.outcome().is_some());
            }
        }
        let submissions =
            submissions.into_iter().map(|it| selection.disclose(reader, it)).collect();
        Ok(Page { submissions, total })
    }

    /// Takes a submission from the queue or kills it. A finished one stays as it is.
    pub async fn cancel(self: &Arc<Self>, token: Token) -> Result<()> {
        let service = self.clone();
        run_detached(async move { service.stop(token).await }).await?
    }

    /// Deletes a finished submission, and gives it as it was.
    pub async fn delete(
        &self,
        reader: &Principal,
        token: Token,
        selection: Selection,
    ) -> Result<Option<Submission>> {
        self.policy.check_may_change(reader)?;
        self.policy.require(Feature::Delete)?;
        let Some(submission) = self.store.get(token, selection.parts).await? else {
            return Ok(None);
        };
        if submission.outcome().is_none() {
            return Err(Error::Unfinished { is_running: submission.state == State::Running });
        }
        if !self.store.delete(token).await? {
            return Ok(None);
        }
        tracing::info!(%token, "deleted");
        Ok(Some(selection.disclose(reader, submission)))
    }
}
