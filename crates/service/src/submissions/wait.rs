//! Waits for results. A waiting request holds no thread and no database connection.

use gavel_core::{Submission, Token};
use gavel_queue::Watch;
use gavel_store::Parts;
use tokio::time::{Instant, sleep_until};

use crate::error::Result;
use crate::service::Service;

impl Service {
    /// The submissions, once all are finished or the longest wait is over.
    pub(crate) async fn load_when_finished(
        &self,
        tokens: &[Token],
        parts: Parts,
    ) -> Result<Vec<Option<Submission>>> {
        let watch = self.queue.watch(tokens);
        let found = self.store.get_many(tokens, parts).await?;
        Ok(self.wait_on(watch, tokens, found, parts).await)
    }

    /// Goes on from `found`: the state of the submissions at some time after `watch` was set on them.
    ///
    /// An outage only makes the wait longer: the caller still gets the last state that was seen.
    pub(super) async fn wait_on(
        &self,
        mut watch: Watch,
        tokens: &[Token],
        mut found: Vec<Option<Submission>>,
        parts: Parts,
    ) -> Vec<Option<Submission>> {
        let deadline = Instant::now() + self.policy.capacity.wait_time;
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
            is_over = tokio::select! {
                () = watch.changed() => false,
                () = sleep_until(deadline) => true,
                () = self.stopper.hurrying.cancelled() => true,
            };
            for submission in found.iter_mut().flatten() {
                if let Some((outcome, timeline)) = watch.take_result(submission.token) {
                    submission.finish(*outcome, timeline);
                }
            }
            let places = tokens.iter().zip(&mut found).filter(|(_, place)| is_pending(place));
            let (pending, places): (Vec<Token>, Vec<_>) = places.unzip();
            if !pending.is_empty()
                && let Ok(newer) = self.store.get_many(&pending, parts).await
            {
                places.into_iter().zip(newer).for_each(|(place, newer)| *place = newer);
            }
        }
        found
    }
}

fn is_pending(found: &Option<Submission>) -> bool {
    found.as_ref().is_some_and(|submission| submission.outcome().is_none())
}
