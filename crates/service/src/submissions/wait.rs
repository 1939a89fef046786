//! Waits for results. A waiting request holds no thread, no database connection and no large text.

use std::time::Duration;

use gavel_core::{Submission, TenantId, Token};
use gavel_queue::Watch;
use gavel_store::{Parts, Preview};
use tokio::time::{Instant, sleep, sleep_until};

use super::load::{Loaded, ROW_BYTES};
use crate::error::{Error, Result};
use crate::service::Service;

/// A waiter keeps a submission with up to this much text, which saves reading it again.
const KEPT_BYTES: usize = 1 << 10;
const RETRY_DELAY: Duration = Duration::from_secs(1);

impl Service {
    /// The moment at which a wait that begins now is over.
    pub(crate) fn wait_deadline(&self) -> Instant {
        Instant::now() + self.policy.capacity.wait_time
    }

    /// The submissions, once all are finished or the longest wait is over.
    pub(crate) async fn preview_when_finished(
        &self,
        tenant: TenantId,
        tokens: &[Token],
        parts: Parts,
    ) -> Result<Vec<Option<Preview>>> {
        let (mut memory, bytes) =
            (self.memory.reservation(), tokens.len() * (ROW_BYTES + KEPT_BYTES));
        memory.keep(bytes, bytes).await?;
        let watch = self.queue.watch(tokens);
        let found = self.store.preview(tenant, tokens, parts).await?;
        Ok(self.wait_on(tenant, watch, tokens, found, parts, self.wait_deadline()).await)
    }

    /// Goes on from `found`: the state of the submissions at some time after `watch` was set on them.
    ///
    /// An outage only makes the wait longer: the caller still gets the last state that was seen.
    pub(super) async fn wait_on(
        &self,
        tenant: TenantId,
        mut watch: Watch,
        tokens: &[Token],
        mut found: Vec<Option<Preview>>,
        parts: Parts,
        deadline: Instant,
    ) -> Vec<Option<Preview>> {
        let mut is_over = false;
        while !is_over {
            for (&token, place) in tokens.iter().zip(&found) {
                if !is_pending(place) {
                    watch.forget(token);
                }
            }
            if !found.iter().any(is_pending) {
                break;
            }
            for large in found.iter_mut().flatten().filter(|it| it.size > KEPT_BYTES) {
                large.submission = None;
            }
            is_over = tokio::select! {
                () = watch.changed() => false,
                () = sleep_until(deadline) => true,
                () = self.stopper.hurrying.cancelled() => true,
            };
            for preview in found.iter_mut().flatten() {
                if let Some(submission) = &mut preview.submission
                    && let Some((outcome, timeline)) = watch.take_result(preview.token)
                {
                    (preview.is_finished, preview.size) =
                        (true, preview.size + outcome.output_size());
                    submission.finish(*outcome, timeline);
                }
            }
            let places = tokens.iter().zip(&mut found).filter(|(_, place)| is_pending(place));
            let (pending, places): (Vec<Token>, Vec<_>) = places.unzip();
            if !pending.is_empty()
                && let Ok(newer) = Box::pin(self.store.preview(tenant, &pending, parts)).await
            {
                places.into_iter().zip(newer).for_each(|(place, newer)| *place = newer);
            }
        }
        found
    }

    /// Loads what a submitter has waited for. A refusal would have the work done again, so neither
    /// a lack of memory nor an outage ends this before the deadline.
    pub(super) async fn load_for_submitter(
        &self,
        tenant: TenantId,
        mut found: Preview,
        parts: Parts,
        deadline: Instant,
    ) -> Result<Option<Loaded<Submission>>> {
        loop {
            let preview = Preview { submission: found.submission.take(), ..found };
            match Box::pin(self.load_one(tenant, Some(preview), parts)).await {
                Err(Error::Unavailable(_))
                    if Instant::now() < deadline && !self.stopper.hurrying.is_cancelled() =>
                {
                    sleep(RETRY_DELAY).await;
                }
                loaded => return loaded,
            }
        }
    }
}

fn is_pending(found: &Option<Preview>) -> bool {
    found.as_ref().is_some_and(|preview| !preview.is_finished)
}
