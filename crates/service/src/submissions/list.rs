//! The submissions that a filter finds, newest first: a page of them, or all.

use std::sync::Arc;

use gavel_core::Submission;
use gavel_store::{Filter, Match, Search, Start};

use super::load::Groups;
use super::read::Selection;
use crate::error::{Result, run_detached};
use crate::principal::Principal;
use crate::service::Service;

/// An export reads this many submissions at a time, and holds no database connection in between.
const EXPORT_STEP: u32 = 256;

/// Every match of a filter, in the memory of one step however many there are.
pub struct Export {
    service: Arc<Service>,
    reader: Principal,
    selection: Selection,
    search: Search,
    /// Where the next step starts, unless the last one has been read.
    next: Option<Start>,
    step: Option<Groups>,
}

/// What becomes of unfinished submissions that cannot be brought to disk.
#[derive(Clone, Copy)]
enum Unsynced {
    /// A full disk must not stop a page from being read.
    LeaveOut,
    /// An export that ends well has every match.
    Fail,
}

impl Service {
    /// A page of the matches, and the number of them on all pages.
    pub async fn list(
        self: &Arc<Self>,
        reader: &Principal,
        filter: &Filter,
        (offset, limit): (u64, u32),
        selection: Selection,
    ) -> Result<(Groups, u64)> {
        let search = self.search(reader, filter).await?;
        let total = self.store.count_matches(&search).await?;
        let matches = match offset < total {
            true => self.store.matches(&search, Start::Offset(offset), limit).await?,
            false => Vec::new(),
        };
        Ok((self.load_matches(reader, &matches, selection, Unsynced::LeaveOut).await?, total))
    }

    pub async fn export(
        self: &Arc<Self>,
        reader: &Principal,
        filter: &Filter,
        selection: Selection,
    ) -> Result<Export> {
        let (search, next) = (self.search(reader, filter).await?, Some(Start::Offset(0)));
        let (service, reader) = (self.clone(), reader.clone());
        let mut export = Export { service, reader, selection, search, next, step: None };
        // What is submitted from now on is newer than the first step, and so is left out.
        export.take_step().await?;
        Ok(export)
    }

    async fn search(&self, reader: &Principal, filter: &Filter) -> Result<Search> {
        self.policy.authorize(reader)?;
        Ok(self.store.search(reader.tenant().id, filter).await?)
    }

    async fn load_matches(
        self: &Arc<Self>,
        reader: &Principal,
        matches: &[Match],
        selection: Selection,
        unsynced: Unsynced,
    ) -> Result<Groups> {
        let (tenant, tokens) =
            (reader.tenant().id, Vec::from_iter(matches.iter().map(|it| it.token)));
        let found = self.store.preview(tenant, &tokens, selection.parts).await?;
        let mut found = Vec::from_iter(found.into_iter().flatten());
        // An unfinished submission may be provisional, and no token is told before it is on disk.
        while let Some(token) = found.iter().find(|it| !it.is_finished).map(|it| it.token) {
            let store = self.store.clone();
            let synced = run_detached(async move { store.sync_to_disk(token).await }).await?;
            match (synced, unsynced) {
                (Ok(true), _) => break,
                (Ok(false), _) => found.retain(|it| it.token != token),
                (Err(_), Unsynced::LeaveOut) => found.retain(|it| it.is_finished),
                (Err(error), Unsynced::Fail) => return Err(error.into()),
            }
        }
        let (tokens, found) = found.into_iter().map(|it| (it.token, Some(it))).unzip();
        Groups::new(self.clone(), tenant, tokens, found, selection.granted_to(reader)).await
    }
}

impl Export {
    /// Up to `limit` names of the matches' labels, with the most common first.
    pub async fn label_names(&self, limit: u32) -> Result<Vec<String>> {
        Ok(self.service.store.label_names(&self.search, limit).await?)
    }

    /// The next submissions, or `None` after the last. The caller must have dropped those before.
    pub async fn next(&mut self) -> Result<Option<Vec<Submission>>> {
        while let Some(step) = &mut self.step {
            if !step.is_at_end() {
                return Ok(Some(step.next().await?.into_iter().flatten().collect()));
            }
            self.take_step().await?;
        }
        Ok(None)
    }

    async fn take_step(&mut self) -> Result<()> {
        self.step = None;
        let Some(start) = self.next else { return Ok(()) };
        let matches = self.service.store.matches(&self.search, start, EXPORT_STEP).await?;
        self.next = matches.get(EXPORT_STEP as usize - 1).copied().map(Start::After);
        let step =
            self.service.load_matches(&self.reader, &matches, self.selection, Unsynced::Fail);
        self.step = Some(step.await?);
        Ok(())
    }
}
