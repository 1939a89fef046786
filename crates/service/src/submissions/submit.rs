//! The one way in which a submission enters: approved, committed to the store, and only then queued.

use std::sync::Arc;
use std::time::Duration;

use gavel_core::{Disclosure, Outcome, Plan, Request, State, Submission, Token};
use gavel_queue::Event;
use gavel_store::{Admission, Batch, Idempotency, NewSubmission, Parts};
use time::OffsetDateTime;
use tokio_util::sync::CancellationToken;

use super::read::Selection;
use crate::error::{Error, Result, run_detached};
use crate::policy::{Draft, Feature};
use crate::principal::Principal;
use crate::service::Service;

/// How long an unkept submission may outlive the longest wait, should its server die.
const GRACE: Duration = Duration::from_secs(60);
/// The time that is allowed for the build of a live run.
const LIVE_BUILD_TIME: Duration = Duration::from_secs(300);

impl Service {
    /// Checks that `count` more submissions would fit now. Submitting checks this by itself.
    pub async fn check_room(&self, count: usize) -> Result<()> {
        let waiting = self.store.waiting().await? + count as u64;
        if waiting > self.policy.capacity.queue.into() { Err(queue_full()) } else { Ok(()) }
    }

    /// Takes all of the drafts or none, and gives their tokens in order once they are on disk.
    pub async fn submit(
        self: &Arc<Self>,
        principal: &Principal,
        drafts: Vec<Draft>,
        idempotency: Option<Idempotency>,
    ) -> Result<Vec<Token>> {
        self.policy.check_batch_size(drafts.len())?;
        let mut submissions = Vec::new();
        for draft in drafts {
            submissions.push(self.new_submission(principal, draft).await?);
        }
        let (service, batch) = (self.clone(), self.batch(principal, submissions, idempotency));
        run_detached(
            async move { service.enqueue(&batch, service.store.accept(&batch).await?).await },
        )
        .await?
    }

    /// Submits, and waits for the result or until the longest wait is over.
    pub async fn submit_and_wait(
        self: &Arc<Self>,
        principal: &Principal,
        draft: Draft,
        idempotency: Option<Idempotency>,
        selection: Selection,
    ) -> Result<Submission> {
        self.policy.require(Feature::Wait)?;
        let new = self.new_submission(principal, draft).await?;
        let (service, sender) = (self.clone(), principal.clone());
        let waited = run_detached(async move {
            let (queued, keep) = (as_queued(&new), new.keep_for.is_none());
            let watch = service.queue.watch(&[queued.token]);
            let tokens = service.admit_provisionally(&sender, new, idempotency).await?;
            let submission = if tokens == [queued.token] {
                let mut found =
                    service.wait_on(watch, &tokens, vec![Some(queued)], selection.parts).await;
                match found.pop().flatten() {
                    // The caller is about to learn the token, so the submission must be on disk.
                    Some(it)
                        if it.outcome().is_some()
                            || service.store.sync_to_disk(it.token).await? =>
                    {
                        it
                    }
                    _ => return Err(lost()),
                }
            } else {
                let mut replayed = service.load_when_finished(&tokens, selection.parts).await?;
                replayed.pop().flatten().ok_or(Error::Deleted)?
            };
            if !keep {
                service.discard(submission.token, submission.outcome().is_some()).await;
            }
            Ok(submission)
        });
        Ok(selection.disclose(principal, waited.await??))
    }

    /// Submits, waits for the outcome, and deletes. Dropping the future cancels the run.
    pub async fn run(self: &Arc<Self>, principal: &Principal, request: Request) -> Result<Outcome> {
        let new = self.new_submission(principal, Draft::transient(request)).await?;
        let selection = Selection { parts: Parts::OUTPUT, disclosure: Disclosure::Verdicts };
        let (service, sender, abandoned) =
            (self.clone(), principal.clone(), CancellationToken::new());
        let _on_drop = abandoned.clone().drop_guard();
        let waited = run_detached(async move {
            let (token, queued) = (new.token, as_queued(&new));
            let watch = service.queue.watch(&[token]);
            let tokens = service.admit_provisionally(&sender, new, None).await?;
            let wait = service.wait_on(watch, &tokens, vec![Some(queued)], selection.parts);
            let found = abandoned.run_until_cancelled(wait).await.and_then(|mut it| it.pop()?);
            service.discard(token, found.as_ref().and_then(Submission::outcome).is_some()).await;
            found.ok_or_else(lost)
        });
        match selection.disclose(principal, waited.await??).state {
            State::Finished(outcome) => Ok(*outcome),
            State::Queued | State::Running => Err(Error::unavailable(
                "the run did not end within MAX_WAIT_TIME, or before the server had to stop",
            )),
        }
    }

    /// The longest that a live run with this wall time can take, with its wait in the queue.
    pub fn longest_live_run(&self, wall_time: Duration) -> Duration {
        // Waiting for a core earns a program up to as much time again.
        self.policy.capacity.wait_time + LIVE_BUILD_TIME + wall_time * 2
    }

    /// Has the policy approve a draft. Nothing else in the server makes a [`NewSubmission`].
    pub(crate) async fn new_submission(
        &self,
        principal: &Principal,
        mut draft: Draft,
    ) -> Result<NewSubmission> {
        self.policy.check_open()?;
        let (languages, id) = (self.languages.recent().await?, draft.request.program.language);
        self.policy.approve(&mut draft, principal.is_authorized(), languages.catalogue.get(id))?;
        let (memory, most) = (draft.request.limits.memory, languages.most_memory(id));
        if memory > most {
            let cause = format!("no worker has {memory} KB of memory; the most is {most} KB");
            return Err(Error::Violation(cause));
        }

        let Draft { request, callback_url, verbatim, keep, .. } = draft;
        let callback =
            callback_url.map(|url| self.policy.callback(url, &self.own_addresses)).transpose()?;
        let longest = match request.plan {
            Plan::Live(_) => self.longest_live_run(request.limits.wall_time),
            _ => self.policy.capacity.wait_time,
        };
        let keep_for = (!keep).then_some(longest + GRACE);
        Ok(NewSubmission { token: Token::random(), request, callback, verbatim, keep_for })
    }

    /// Does not wait for the disk, since the commit of the result takes the submission along.
    pub(crate) async fn admit_provisionally(
        &self,
        principal: &Principal,
        new: NewSubmission,
        idempotency: Option<Idempotency>,
    ) -> Result<Vec<Token>> {
        let batch = self.batch(principal, vec![new], idempotency);
        self.enqueue(&batch, self.store.accept_provisionally(&batch).await?).await
    }

    fn batch(
        &self,
        principal: &Principal,
        submissions: Vec<NewSubmission>,
        idempotency: Option<Idempotency>,
    ) -> Batch {
        let (caller, capacity) = (principal.caller().clone(), &self.policy.capacity);
        let max_per_caller = capacity.unfinished_per_caller.map(|most| most.get().into());
        Batch {
            caller,
            submissions,
            max_waiting: capacity.queue.into(),
            max_per_caller,
            idempotency,
        }
    }

    async fn enqueue(&self, batch: &Batch, admission: Admission) -> Result<Vec<Token>> {
        match admission {
            Admission::Accepted(tickets) => {
                gavel_metrics::accepted(batch.submissions.len());
                for NewSubmission { token, request, .. } in &batch.submissions {
                    tracing::debug!(%token, language = request.program.language.0, "accepted");
                }
                self.queue.push(&tickets).await;
                Ok(batch.submissions.iter().map(|submission| submission.token).collect())
            }
            Admission::Replayed(tokens) => Ok(tokens),
            Admission::KeyReused => Err(Error::KeyReused),
            Admission::QueueFull => Err(queue_full()),
            Admission::CallerFull => {
                let most = batch.max_per_caller.unwrap_or_default();
                let cause = format!("a caller may have {most} unfinished submissions");
                Err(Error::OverQuota { cause, retry_after: Duration::from_secs(1) })
            }
        }
    }

    pub(super) async fn stop(&self, token: Token) -> Result<()> {
        if self.store.cancel(token).await? {
            tracing::info!(%token, "cancelled");
            self.queue.announce(Event::Cancelled(token)).await;
        }
        Ok(())
    }

    /// Stops and deletes a submission that was not to be kept.
    pub(crate) async fn discard(&self, token: Token, is_finished: bool) {
        let discarded = async {
            if !is_finished {
                self.stop(token).await?;
            }
            Ok::<_, Error>(self.store.discard(token).await?)
        };
        if let Err(error) = discarded.await {
            tracing::warn!(%token, %error, "left for the sweep to delete");
        }
    }
}

fn lost() -> Error {
    Error::unavailable("the database restarted before it had the submission on disk")
}

fn queue_full() -> Error {
    Error::unavailable("queue is full")
}

fn as_queued(new: &NewSubmission) -> Submission {
    Submission {
        token: new.token,
        request: new.request.clone(),
        case_count: new.request.case_count(),
        callback: new.callback.clone(),
        verbatim: new.verbatim.clone(),
        state: State::Queued,
        created_at: OffsetDateTime::now_utc(),
        started_at: None,
        finished_at: None,
    }
}
