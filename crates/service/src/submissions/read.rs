//! Reading, cancelling and deleting submissions. Hidden cases are concealed here, for every API.

use std::sync::Arc;

use gavel_core::{Disclosure, State, Submission, TenantId, Token};
use gavel_store::{Parts, Preview};

use super::load::{Groups, Loaded};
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
    pub(super) fn granted_to(self, reader: &Principal) -> (Parts, Disclosure) {
        (self.parts, if reader.is_authorized() { self.disclosure } else { Disclosure::Verdicts })
    }

    pub(super) fn disclose(
        self,
        reader: &Principal,
        Loaded { value, memory }: Loaded<Submission>,
    ) -> Loaded<Submission> {
        Loaded { value: value.disclosed(self.granted_to(reader).1).into_owned(), memory }
    }
}

impl Service {
    /// A submission. With `wait`, it is given once it is finished.
    pub async fn get(
        &self,
        reader: &Principal,
        token: Token,
        selection: Selection,
        wait: bool,
    ) -> Result<Option<Loaded<Submission>>> {
        let tenant = reader.tenant().id;
        let found = self.preview(tenant, &[token], selection.parts, wait).await?.pop().flatten();
        Ok(self
            .load_one(tenant, found, selection.parts)
            .await?
            .map(|it| selection.disclose(reader, it)))
    }

    /// The submissions in the order of `tokens`. With `wait`, they are given once all are finished.
    pub async fn get_many(
        self: &Arc<Self>,
        reader: &Principal,
        tokens: Vec<Token>,
        selection: Selection,
        wait: bool,
    ) -> Result<Groups> {
        let tenant = reader.tenant().id;
        let found = self.preview(tenant, &tokens, selection.parts, wait).await?;
        Groups::new(self.clone(), tenant, tokens, found, selection.granted_to(reader)).await
    }

    async fn preview(
        &self,
        tenant: TenantId,
        tokens: &[Token],
        parts: Parts,
        wait: bool,
    ) -> Result<Vec<Option<Preview>>> {
        match wait && self.policy.features.wait {
            true => self.preview_when_finished(tenant, tokens, parts).await,
            false => Ok(self.store.preview(tenant, tokens, parts).await?),
        }
    }

    /// Takes a submission from the queue or kills it. A finished one stays as it is.
    pub async fn cancel(self: &Arc<Self>, principal: &Principal, token: Token) -> Result<()> {
        if self.store.get(principal.tenant().id, token, Parts::NONE).await?.is_none() {
            return Ok(());
        }
        let service = self.clone();
        run_detached(async move { service.stop(token).await }).await?
    }

    /// Deletes a finished submission, and gives it as it was.
    pub async fn delete(
        &self,
        reader: &Principal,
        token: Token,
        selection: Selection,
    ) -> Result<Option<Loaded<Submission>>> {
        self.policy.check_may_change(reader)?;
        self.policy.require(Feature::Delete)?;
        let Some(found) = self.get(reader, token, selection, false).await? else {
            return Ok(None);
        };
        if found.value.outcome().is_none() {
            return Err(Error::Unfinished { is_running: found.value.state == State::Running });
        }
        if !self.store.delete(token).await? {
            return Ok(None);
        }
        tracing::info!(%token, "deleted");
        Ok(Some(found))
    }
}
