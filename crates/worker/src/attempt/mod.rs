//! An attempt is one try at one job, from its claim to its result or its return to the queue.

mod stall;

use std::sync::Arc;
use std::time::Duration;

use gavel_core::{Caller, Outcome, Request, Ticket};
use gavel_metrics::Retry;
use gavel_queue::Event;
use gavel_store::{Claim, Lease};
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use crate::judging::Judging;
use crate::retry::retry;
use crate::room::Place;
use crate::running::RunningJob;
use crate::state::Worker;

/// A job is tried this many times before a fault becomes its result.
const MAX_TRIES: u32 = 3;
/// A worker takes no job for this long after a fault.
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);

pub(crate) struct Attempt {
    pub worker: Arc<Worker>,
    pub job: RunningJob,
}

enum AttemptEnd {
    Result(Box<Outcome>),
    /// The job was cancelled, handed back, or taken by another worker.
    Stopped,
    /// The server failed in a way that another try may not.
    Fault(String),
}

impl Attempt {
    pub async fn run(self, claim: Claim, place: Place) {
        let (lease, ticket) = (claim.lease, claim.ticket.clone());
        if lease.attempt == 1 {
            gavel_metrics::waited(claim.waited);
        }
        let end = self.decide(claim).await;
        let Self { worker, job } = self;
        if let AttemptEnd::Fault(cause) = &end {
            tracing::warn!("will be tried again: {cause}");
            worker.paused_until.send_replace(Instant::now() + PAUSE_AFTER_FAULT);
        }
        drop(place);
        let was_ours = match end {
            AttemptEnd::Result(outcome) => finish(&worker, lease, &ticket, &outcome).await,
            AttemptEnd::Stopped => hand_back(&worker, lease, job, false).await,
            AttemptEnd::Fault(_) => hand_back(&worker, lease, job, true).await,
        };
        let settled = match was_ours {
            Ok(true) => Ok(()),
            Ok(false) => {
                tracing::info!("dropped: it was cancelled, or its lease went to another worker");
                retry(|| worker.store.pardon(lease.token)).await
            }
            Err(error) => Err(error),
        };
        if let Err(error) = settled {
            tracing::error!("left to its lease: {error}");
        }
    }

    async fn decide(&self, claim: Claim) -> AttemptEnd {
        let Claim { lease, ticket, request, deaths, faults, .. } = claim;
        let failed = |cause: String| {
            tracing::error!("given up: {cause}");
            AttemptEnd::Result(Box::new(Outcome::internal_error(cause)))
        };
        let request = match request {
            Ok(request) => request,
            Err(error) => return failed(error.to_string()),
        };
        if deaths > Claim::DEATHS_BEFORE_ALONE {
            return failed(format!(
                "{deaths} workers died while running this submission, the last with no other job"
            ));
        }
        if deaths == Claim::DEATHS_BEFORE_ALONE {
            tracing::warn!("runs alone, because {deaths} workers died while running it");
            if let Err(error) = retry(|| self.worker.store.mark_alone(lease)).await {
                return failed(error.to_string());
            }
        }

        match self.judge(lease, ticket.caller, request).await {
            AttemptEnd::Fault(cause) if faults + 1 >= MAX_TRIES => failed(cause),
            end => end,
        }
    }

    async fn judge(&self, lease: Lease, caller: Caller, request: Request) -> AttemptEnd {
        let judging =
            Judging::start(Arc::clone(&self.worker), lease, &request, self.job.cancel.clone());
        let span = tracing::Span::current();
        let judging =
            async { spawn_blocking(move || span.in_scope(|| judging.run(&caller, request))).await };
        let (judged, stalled) = stall::watch(judging).await;
        match judged {
            Ok(Ok(outcome)) if stalled && stall::may_have_changed(&outcome) => AttemptEnd::Fault(
                "the worker was suspended while it judged, which may have cost the program time"
                    .to_owned(),
            ),
            Ok(Ok(outcome)) => AttemptEnd::Result(Box::new(outcome)),
            _ if self.job.cancel.is_cancelled() => AttemptEnd::Stopped,
            Ok(Err(fault)) => AttemptEnd::Fault(fault.to_string()),
            Err(_) => AttemptEnd::Fault("the judge panicked".to_owned()),
        }
    }
}

/// Stores the result, waiting through any outage. Returns false if the job is no longer this attempt's.
pub(crate) async fn finish(
    worker: &Worker,
    lease: Lease,
    ticket: &Ticket,
    outcome: &Outcome,
) -> Result<bool, gavel_store::Error> {
    worker.activity.report_if_costly(&worker.store, ticket.caller.tenant).await;
    let replacement;
    let (finished, outcome) = match retry(|| worker.store.finish(lease, outcome)).await {
        Err(error) => {
            tracing::error!("cannot store its result: {error}");
            replacement =
                Outcome::internal_error(format!("the result could not be stored: {error}"));
            (retry(|| worker.store.finish(lease, &replacement)).await?, &replacement)
        }
        Ok(finished) => (finished, outcome),
    };
    if let Some(finished) = finished {
        let verdict = outcome.verdict;
        worker.count_finished(ticket, verdict);
        tracing::debug!(%verdict, attempt = lease.attempt, "finished");
        // Points are stored as JSON, and must be told with the last digit that it gives them.
        if outcome.tests.is_none() {
            worker.queue.hand_over(lease.token, outcome, finished.timeline);
        }
    }
    // A refusal may only mean that an earlier try, whose reply was lost, went through.
    worker.queue.announce(Event::Finished(lease.token)).await;
    if finished.is_none_or(|finished| finished.callback) {
        worker.callback_due.notify_one();
    }
    Ok(finished.is_some())
}

/// Puts the job back in the queue. Returns false if it is no longer this attempt's.
async fn hand_back(
    worker: &Worker,
    lease: Lease,
    job: RunningJob,
    fault: bool,
) -> Result<bool, gavel_store::Error> {
    let ticket = retry(|| worker.store.hand_back(lease, fault)).await?;
    if ticket.is_some() {
        gavel_metrics::retried(if fault { Retry::Fault } else { Retry::Shutdown });
    }
    // This worker may pop the job again, and would skip it if it were still listed as running.
    drop(job);
    worker.queue.push(ticket.as_slice()).await;
    Ok(ticket.is_some())
}
