//! The one way in which a submission enters: committed to the store, and only then queued.

use std::sync::Arc;
use std::time::Duration;

use actix_web::http::StatusCode;
use gavel_core::{Callback, Caller, Outcome, Request, State, Submission, Token};
use gavel_queue::Event;
use gavel_store::{Admission, Batch, Idempotency, NewSubmission, Parts};
use time::OffsetDateTime;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::live;
use crate::service::Service;

/// How long an unkept submission may outlive the longest wait, should its server die.
const GRACE: Duration = Duration::from_secs(60);

/// A request that has passed its door's checks.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub request: Request,
    pub callback: Option<Callback>,
    /// Whether it is kept once it has been answered.
    pub keep: bool,
}

/// Who submits, and under which idempotency key.
pub struct Sender {
    pub caller: Caller,
    pub idempotency: Option<Idempotency>,
}

/// What the caller is told first.
pub enum Answer {
    Tokens,
    /// Its commit takes the submission's along to the disk, so only one sync is waited for.
    Result,
}

impl Service {
    pub fn check_open(&self) -> Result<()> {
        if self.config.maintenance {
            let message = self.config.maintenance_message.clone();
            return Err(Error::new(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        Ok(())
    }

    /// Says whether `count` more would fit now. Submitting checks this by itself.
    pub async fn check_room(&self, count: usize) -> Result<()> {
        if self.store.waiting().await? + count as u64 > self.config.capacity.queue.into() {
            return Err(queue_full());
        }
        Ok(())
    }

    /// Takes all the orders or none, and gives their tokens in order.
    pub async fn submit(self: Arc<Self>, sender: Sender, orders: Vec<Order>) -> Result<Vec<Token>> {
        let submissions = orders.into_iter().map(|order| self.name(order)).collect();
        to_the_end(async move { self.admit(sender, submissions, Answer::Tokens).await }).await
    }

    /// Submits, and waits for the result or until the longest wait is over.
    pub async fn run(
        self: Arc<Self>,
        sender: Sender,
        order: Order,
        parts: Parts,
    ) -> Result<Submission> {
        to_the_end(async move {
            let keep = order.keep;
            let new = self.name(order);
            let queued = as_queued(&new);
            let watch = self.queue.watch(&[queued.token]);
            let tokens = self.admit(sender, vec![new], Answer::Result).await?;
            let found = if tokens == [queued.token] {
                let mut found = self.wait_on(watch, &tokens, vec![Some(queued)], parts).await;
                Some(self.secure(found.pop().flatten()).await?)
            } else {
                self.wait_for(&tokens, parts).await?.pop().flatten()
            };
            let submission = found.ok_or_else(deleted)?;
            if !keep {
                self.discard(submission.token, submission.outcome().is_some()).await;
            }
            Ok(submission)
        })
        .await
    }

    /// Submits, waits for the outcome, and deletes. Dropping this cancels the run.
    pub async fn run_once(self: Arc<Self>, caller: Caller, request: Request) -> Result<Outcome> {
        let abandoned = CancellationToken::new();
        let _on_drop = abandoned.clone().drop_guard();
        to_the_end(async move {
            let new = self.name(Order { request, callback: None, keep: false });
            let (tokens, queued) = ([new.token], as_queued(&new));
            let watch = self.queue.watch(&tokens);
            self.admit(Sender { caller, idempotency: None }, vec![new], Answer::Result).await?;
            let wait = self.wait_on(watch, &tokens, vec![Some(queued)], Parts::OUTPUT);
            let found = abandoned.run_until_cancelled(wait).await;
            let state = found.and_then(|mut found| found.pop()?).map(|found| found.state);
            self.discard(tokens[0], matches!(state, Some(State::Finished(_)))).await;
            match state.ok_or_else(lost)? {
                State::Finished(outcome) => Ok(*outcome),
                State::Queued | State::Running => Err(Error::unavailable(
                    "the run did not end within MAX_WAIT_TIME, or before the server had to stop",
                )),
            }
        })
        .await
    }

    /// Unfinished submissions may be provisional. They are synced, or else left out: a disk too
    /// full for that must not stop reads.
    pub async fn keep_only_durable(self: Arc<Self>, listed: &mut Vec<Submission>) {
        let Some(token) = listed.iter().find(|it| it.outcome().is_none()).map(|it| it.token) else {
            return;
        };
        if to_the_end(async move { Ok(self.store.sync_to_disk(token).await?) }).await != Ok(true) {
            listed.retain(|it| it.outcome().is_some());
        }
    }

    /// Takes a submission from the queue or kills it. A finished one stays as it is.
    pub async fn cancel(self: Arc<Self>, token: Token) -> Result<()> {
        to_the_end(async move { self.stop(token).await }).await
    }

    pub fn name(&self, order: Order) -> NewSubmission {
        // A live run may begin at the end of the longest wait, and then last for longer than that.
        let options = &order.request.options;
        let live_time = options.live.map(|_| live::longest(options.limits.wall_time));
        let keep_for = self.config.capacity.wait_time + live_time.unwrap_or_default() + GRACE;
        NewSubmission {
            token: Token::random(),
            request: order.request,
            callback: order.callback,
            keep_for: (!order.keep).then_some(keep_for),
        }
    }

    pub async fn admit(
        &self,
        sender: Sender,
        submissions: Vec<NewSubmission>,
        answer: Answer,
    ) -> Result<Vec<Token>> {
        self.check_open()?;
        let capacity = &self.config.capacity;
        let batch = Batch {
            caller: sender.caller,
            submissions,
            max_waiting: capacity.queue.into(),
            max_per_caller: capacity.unfinished_per_caller.map(|most| most.get().into()),
            idempotency: sender.idempotency,
        };
        let admission = match answer {
            Answer::Tokens => self.store.accept(&batch).await?,
            Answer::Result => self.store.accept_provisionally(&batch).await?,
        };
        match admission {
            Admission::Accepted(tickets) => {
                gavel_metrics::accepted(batch.submissions.len());
                for NewSubmission { token, request, .. } in &batch.submissions {
                    tracing::debug!(%token, language = request.language.0, "accepted");
                }
                self.queue.push(&tickets).await;
                Ok(batch.submissions.iter().map(|submission| submission.token).collect())
            }
            Admission::Replayed(tokens) => Ok(tokens),
            Admission::KeyReused => Err(Error::new(
                StatusCode::CONFLICT,
                "this Idempotency-Key has been used for another request",
            )),
            Admission::QueueFull => Err(queue_full()),
            Admission::CallerFull => {
                let most = batch.max_per_caller.unwrap_or_default();
                let cause = format!("a caller may have {most} unfinished submissions");
                Err(Error::too_many(cause, Duration::from_secs(1)))
            }
        }
    }

    /// Makes sure that a provisional submission is on disk before its token is told.
    async fn secure(&self, found: Option<Submission>) -> Result<Submission> {
        match found {
            Some(it) if it.outcome().is_some() || self.store.sync_to_disk(it.token).await? => {
                Ok(it)
            }
            _ => Err(lost()),
        }
    }

    async fn stop(&self, token: Token) -> Result<()> {
        if self.store.cancel(token).await? {
            tracing::info!(%token, "cancelled");
            self.queue.announce(Event::Cancelled(token)).await;
        }
        Ok(())
    }

    pub async fn discard(&self, token: Token, is_finished: bool) {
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

fn deleted() -> Error {
    Error::new(StatusCode::GONE, "the submission has been deleted")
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
        state: State::Queued,
        created_at: OffsetDateTime::now_utc(),
        started_at: None,
        finished_at: None,
    }
}

/// A handler is dropped when its connection breaks, which must not leave `work` half done.
pub async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work).await.map_err(Error::internal)?
}
