//! The one way in which a submission enters: approved, committed to the store, and only then queued.
//!
//! Each way in takes `body`, the reservation that covers the drafts, and ends it once they are stored.
//! Thousands of requests may wait at once, so the steps that they do not wait in are boxed.

use std::sync::Arc;
use std::time::Duration;

use gavel_core::{Disclosure, Outcome, Plan, Request, State, Submission, Tests, Token};
use gavel_queue::Event;
use gavel_store::{Admission, Batch, Filing, Idempotency, NewSubmission, Parts, Preview, Quota};
use time::OffsetDateTime;
use tokio_util::sync::CancellationToken;

use super::load::Loaded;
use super::read::Selection;
use crate::error::{Error, Result, run_detached};
use crate::memory::Reservation;
use crate::policy::{Draft, Feature};
use crate::principal::Principal;
use crate::service::Service;
use crate::tenants::cpu_time_spent;

/// How long an unkept submission may outlive the longest wait, should its server die.
const GRACE: Duration = Duration::from_secs(60);
/// The time that is allowed for the build of a live run.
const LIVE_BUILD_TIME: Duration = Duration::from_secs(300);

impl Service {
    /// Checks that `count` more submissions would fit now. Submitting checks this by itself.
    pub async fn check_room(&self, count: usize) -> Result<()> {
        let waiting = self.store.queue_length().await? + count as u64;
        if waiting > self.policy.capacity.queue.into() { Err(queue_full()) } else { Ok(()) }
    }

    /// Takes all of the drafts or none, and gives their tokens in order once they are on disk.
    pub async fn submit(
        self: &Arc<Self>,
        principal: &Principal,
        drafts: Vec<Draft>,
        body: Reservation,
        idempotency: Option<Idempotency>,
    ) -> Result<Vec<Token>> {
        self.policy.check_batch_size(drafts.len())?;
        let mut submissions = Vec::new();
        for draft in drafts {
            submissions.push(self.new_submission(principal, draft).await?);
        }
        let (service, batch) = (self.clone(), self.batch(principal, submissions, idempotency));
        let sender = principal.clone();
        run_detached(async move {
            let _body = body;
            let _turn = service.admissions.acquire().await;
            let admission = Box::pin(service.store.accept(&batch)).await?;
            Box::pin(service.enqueue(&sender, &batch, admission)).await
        })
        .await?
    }

    /// Submits, and waits for the result or until the longest wait is over.
    pub async fn submit_and_wait(
        self: &Arc<Self>,
        principal: &Principal,
        draft: Draft,
        body: Reservation,
        idempotency: Option<Idempotency>,
        selection: Selection,
    ) -> Result<Loaded<Submission>> {
        self.policy.require(Feature::Wait)?;
        let mut new = Box::new(Box::pin(self.new_submission(principal, draft)).await?);
        // An idempotency key outlasts the request, and names its submission.
        if idempotency.is_none() {
            self.make_transient_if_unkept(&mut new);
        }
        let (service, sender, parts) = (self.clone(), principal.clone(), selection.parts);
        let waited = run_detached(async move {
            let (queued, keep) = (as_queued(&new, parts), new.keep_for.is_none());
            let watch = service.queue.watch(&[queued.token]);
            let tokens = Box::pin(service.admit_provisionally(&sender, *new, idempotency)).await?;
            drop(body);
            let (deadline, is_replay) = (service.wait_deadline(), tokens != [queued.token]);
            let tenant = sender.tenant().id;
            let gone = || if is_replay { Error::Deleted } else { lost() };
            let mut found = match is_replay {
                true => Box::pin(service.preview_when_finished(tenant, &tokens, parts)).await?,
                false => {
                    service
                        .wait_on(tenant, watch, &tokens, vec![Some(queued)], parts, deadline)
                        .await
                }
            };
            let found = found.pop().flatten().ok_or_else(gone)?;
            let (token, is_finished) = (found.token, found.is_finished);
            // The caller is about to learn the token, so the submission must be on disk.
            let needs_sync = !is_replay && !is_finished && !token.is_transient();
            if needs_sync && !Box::pin(service.store.sync_to_disk(token)).await? {
                return Err(lost());
            }
            let loaded = service.load_for_submitter(tenant, found, parts, deadline).await;
            if !keep {
                Box::pin(service.discard(token, is_finished)).await;
            }
            loaded?.ok_or_else(gone)
        });
        Ok(selection.disclose(principal, waited.await??))
    }

    /// Submits, waits for the outcome, and deletes. Dropping the future cancels the run.
    pub async fn run(
        self: &Arc<Self>,
        principal: &Principal,
        request: Request,
        body: Reservation,
    ) -> Result<Loaded<Outcome>> {
        let new = Box::new(Box::pin(self.new_run(principal, request)).await?);
        let selection = Selection { parts: Parts::OUTPUT, disclosure: Disclosure::Verdicts };
        let (service, sender, abandoned) =
            (self.clone(), principal.clone(), CancellationToken::new());
        let _on_drop = abandoned.clone().drop_guard();
        let waited = run_detached(async move {
            let (tenant, token, parts) = (sender.tenant().id, new.token, selection.parts);
            let (queued, watch) = (as_queued(&new, parts), service.queue.watch(&[token]));
            let tokens = Box::pin(service.admit_provisionally(&sender, *new, None)).await?;
            drop(body);
            let (deadline, mut is_finished) = (service.wait_deadline(), false);
            let result = abandoned.run_until_cancelled(async {
                let wait =
                    service.wait_on(tenant, watch, &tokens, vec![Some(queued)], parts, deadline);
                let found = wait.await.pop().flatten().ok_or_else(lost)?;
                is_finished = found.is_finished;
                if !is_finished {
                    return Err(not_in_time());
                }
                service.load_for_submitter(tenant, found, parts, deadline).await?.ok_or_else(lost)
            });
            let result = result.await.unwrap_or_else(|| Err(lost()));
            if is_finished {
                // The caller has no token that could find the submission, so the reply need not wait.
                tokio::spawn(async move { service.discard(token, true).await });
            } else {
                Box::pin(service.discard(token, false)).await;
            }
            result
        });
        let Loaded { value, memory } = selection.disclose(principal, waited.await??);
        match value.state {
            State::Finished(outcome) => Ok(Loaded { value: *outcome, memory }),
            State::Queued | State::Running => Err(not_in_time()),
        }
    }

    /// The longest that a live run with this wall time can take, with its wait in the queue.
    pub fn longest_live_run(&self, wall_time: Duration) -> Duration {
        // Waiting for a core earns a program up to as much time again.
        self.policy.capacity.wait_time + LIVE_BUILD_TIME + wall_time * 2
    }

    /// Has the policy approve a draft. Nothing else in the server makes a [`NewSubmission`].
    pub(super) async fn new_submission(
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

        let Draft { request, callback_url, verbatim, labels, keep, .. } = draft;
        let callback = callback_url
            .map(|url| self.policy.callback(url, &self.own_addresses, principal.tenant()))
            .transpose()?;
        let longest = match request.plan {
            Plan::Live(_) => self.longest_live_run(request.limits.wall_time),
            _ => self.policy.capacity.wait_time,
        };
        let keep_for = (!keep).then_some(longest + GRACE);
        let filing = Filing { labels, original: None };
        Ok(NewSubmission { token: Token::random(), request, callback, verbatim, filing, keep_for })
    }

    /// Has the policy approve a request whose sender gets no token.
    pub(crate) async fn new_run(
        &self,
        principal: &Principal,
        request: Request,
    ) -> Result<NewSubmission> {
        let mut new = self.new_submission(principal, Draft::transient(request)).await?;
        self.make_transient_if_unkept(&mut new);
        Ok(new)
    }

    /// Keeps a submission off the disk if nothing needs it once its request has ended.
    fn make_transient_if_unkept(&self, new: &mut NewSubmission) {
        let is_unkept = new.keep_for.is_some() && new.callback.is_none();
        if is_unkept && self.store.takes_transient(self.queue.is_shared()) {
            new.token = Token::transient();
        }
    }

    /// Does not wait for the disk, since the commit of the result takes the submission along.
    pub(crate) async fn admit_provisionally(
        &self,
        principal: &Principal,
        new: NewSubmission,
        idempotency: Option<Idempotency>,
    ) -> Result<Vec<Token>> {
        let batch = self.batch(principal, vec![new], idempotency);
        let _turn = self.admissions.acquire().await;
        let admission = Box::pin(self.store.accept_provisionally(&batch)).await?;
        Box::pin(self.enqueue(principal, &batch, admission)).await
    }

    fn batch(
        &self,
        principal: &Principal,
        submissions: Vec<NewSubmission>,
        idempotency: Option<Idempotency>,
    ) -> Batch {
        let (caller, capacity) = (principal.caller().clone(), &self.policy.capacity);
        let max_per_caller = capacity.unfinished_per_caller.map(|most| most.get().into());
        let settings = &principal.tenant().settings;
        let max_unfinished = settings.max_unfinished.map(|most| most.get().into());
        Batch {
            caller,
            submissions,
            max_waiting: capacity.queue.into(),
            max_per_caller,
            quota: Quota { max_unfinished, cpu_time_per_day: settings.cpu_time_per_day },
            idempotency,
        }
    }

    pub(super) async fn enqueue(
        &self,
        sender: &Principal,
        batch: &Batch,
        admission: Admission,
    ) -> Result<Vec<Token>> {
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
            Admission::TenantFull => {
                let (name, most) =
                    (&sender.tenant().name, batch.quota.max_unfinished.unwrap_or_default());
                let cause = format!("the tenant {name} may have {most} unfinished submissions");
                Err(Error::OverQuota { cause, retry_after: Duration::from_secs(1) })
            }
            Admission::CpuTimeSpent => Err(cpu_time_spent(sender.tenant())),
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
    Error::unavailable("the database restarted, and the submission was not on its disk")
}

fn queue_full() -> Error {
    Error::unavailable("queue is full")
}

fn not_in_time() -> Error {
    Error::unavailable("the run did not end within MAX_WAIT_TIME, or before the server had to stop")
}

/// What the store would say of a new submission. Its texts are left for the store alone to hold.
fn as_queued(new: &NewSubmission, parts: Parts) -> Preview {
    let (token, case_count) = (new.token, new.request.case_count());
    let submission = (!parts.has_input()).then(|| {
        let (program, plan) = (new.request.program.clone(), new.request.plan.clone());
        let mut request = Request { program, plan, tests: Tests::default(), ..new.request };
        let program = &mut request.program;
        (program.source, program.archive) = (None, None);
        (program.files, program.arguments) = (Vec::new(), Vec::new());
        if let Plan::Once(run) = &mut request.plan {
            (run.input, run.answer) = (None, None);
        }
        Box::new(Submission {
            token,
            request,
            case_count,
            callback: new.callback.clone(),
            verbatim: new.verbatim.clone(),
            labels: new.filing.labels.clone(),
            rejudge_of: None,
            state: State::Queued,
            created_at: OffsetDateTime::now_utc(),
            started_at: None,
            finished_at: None,
        })
    });
    Preview { token, is_finished: false, most_results: case_count, size: 0, submission }
}
