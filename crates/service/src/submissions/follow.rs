//! Follows one submission as it is judged. A follower holds no thread and no database connection.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use gavel_core::{CaseResult, Disclosure, State, Submission, TenantId, Token};
use gavel_queue::Watch;
use gavel_store::Parts;
use tokio::time::{Instant, sleep_until};

use super::load::{Loaded, read_within};
use crate::error::Result;
use crate::memory::Reservation;
use crate::principal::Principal;
use crate::service::Service;

/// The result of a case takes up to this many times its stored size, once it is ready to be sent.
const CASE_GROWTH: usize = 4;

/// Something that has happened, with no more of hidden cases than their verdicts.
pub enum Update {
    /// The submission is in a state that the reader has not been told of.
    State(Arc<Submission>),
    /// The case with this index has finished.
    Case(usize, Box<CaseResult>),
    Finished(Arc<Submission>),
}

pub struct Follower {
    service: Arc<Service>,
    tenant: TenantId,
    token: Token,
    parts: Parts,
    watch: Watch,
    deadline: Instant,
    last_state: Option<Discriminant<State>>,
    next_case: usize,
    is_over: bool,
    /// This covers the latest updates, which the caller drops before it asks for more.
    memory: Reservation,
}

impl Follower {
    /// The follower tells of the cases from index `next_case` on, and loads `parts` of the result.
    pub fn new(
        service: Arc<Service>,
        reader: &Principal,
        token: Token,
        next_case: usize,
        parts: Parts,
    ) -> Self {
        Self {
            watch: service.queue.watch(&[token]),
            deadline: service.wait_deadline(),
            memory: service.memory.reservation(),
            parts: Parts { tests: true, ..parts },
            last_state: None,
            is_over: false,
            tenant: reader.tenant().id,
            service,
            token,
            next_case,
        }
    }

    /// Waits for updates, or for a few seconds. Gives `None` after the result, or when the
    /// submission is gone or the longest wait is over.
    pub async fn next(&mut self) -> Option<Vec<Update>> {
        self.memory.shrink_to(0);
        if self.is_over {
            return None;
        }
        self.is_over = tokio::select! {
            () = self.watch.progressed(self.token) => false,
            () = sleep_until(self.deadline) => true,
            () = self.service.stopper.hurrying.cancelled() => true,
        };
        // An outage or a lack of memory only makes the wait longer.
        self.poll().await.unwrap_or(Some(Vec::new()))
    }

    /// What has happened since the last call, or `None` if there is no such submission.
    pub async fn poll(&mut self) -> Result<Option<Vec<Update>>> {
        let (service, store) = (&self.service, &self.service.store);
        let Some(mut submission) = store.get(self.tenant, self.token, Parts::NONE).await? else {
            return Ok(None);
        };
        let is_finished = submission.outcome().is_some();
        if is_finished {
            let found =
                store.preview(self.tenant, &[self.token], self.parts).await?.pop().flatten();
            let Some(loaded) = service.load_one(self.tenant, found, self.parts).await? else {
                return Ok(None);
            };
            Loaded { value: submission, memory: self.memory } = loaded;
        }
        let cases = match &submission.state {
            State::Finished(outcome) => outcome
                .tests
                .iter()
                .flat_map(|it| &it.cases)
                .skip(self.next_case)
                .cloned()
                .collect(),
            State::Running if submission.case_count > 0 => {
                match store.progress_size(self.token, self.next_case).await? {
                    0 => Vec::new(),
                    size => {
                        let reading = store.progress(self.token, self.next_case);
                        read_within(&mut self.memory, size as usize * CASE_GROWTH, reading).await?
                    }
                }
            }
            _ => Vec::new(),
        };

        let submission = Arc::new(submission.disclosed(Disclosure::Verdicts).into_owned());
        let (state, mut updates) = (discriminant(&submission.state), Vec::new());
        // A reader always gets a state first. Later, the last one is left to the result.
        if self.last_state.replace(state).is_none_or(|told| told != state && !is_finished) {
            updates.push(Update::State(submission.clone()));
        }
        for case in cases {
            let shown = Box::new(case.disclosed(Disclosure::Verdicts));
            updates.extend(case.run.map(|_| Update::Case(self.next_case, shown)));
            self.next_case += 1;
        }
        updates.extend(is_finished.then_some(Update::Finished(submission)));
        self.is_over |= is_finished;
        Ok(Some(updates))
    }
}
