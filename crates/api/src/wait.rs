//! Waits for results. A waiting request holds no thread and no database connection.

use gavel_core::{Submission, Token};
use gavel_queue::Watch;
use gavel_store::Parts;
use tokio::time::{Instant, sleep_until};

use crate::error::Result;
use crate::service::Service;

impl Service {
    /// The submissions, once all are finished or the longest wait is over.
    pub async fn wait_for(
        &self,
        tokens: &[Token],
        parts: Parts,
    ) -> Result<Vec<Option<Submission>>> {
        let watch = self.queue.watch(tokens);
        let found = self.store.get_many(tokens, parts).await?;
        Ok(self.wait_on(watch, tokens, found, parts).await)
    }

    /// Goes on from `found`: the state of `tokens` at some time after `watch` was set on them.
    ///
    /// An outage only makes the wait longer: the caller still gets the last state that was seen.
    pub async fn wait_on(
        &self,
        mut watch: Watch,
        tokens: &[Token],
        mut found: Vec<Option<Submission>>,
        parts: Parts,
    ) -> Vec<Option<Submission>> {
        let deadline = Instant::now() + self.config.capacity.wait_time;
        let mut is_over = false;
        while !is_over {
            let (mut pending, mut places) = (Vec::new(), Vec::new());
            for (&token, place) in tokens.iter().zip(&mut found) {
                if place.as_ref().is_some_and(|submission| submission.outcome().is_none()) {
                    pending.push(token);
                    places.push(place);
                } else {
                    watch.forget(token);
                }
            }
            if pending.is_empty() {
                break;
            }
            is_over = tokio::select! {
                () = watch.changed() => false,
                () = sleep_until(deadline) => true,
                () = self.stopper.hurried() => true,
            };
            if let Ok(newer) = self.store.get_many(&pending, parts).await {
                places.into_iter().zip(newer).for_each(|(place, newer)| *place = newer);
            }
        }
        found
    }
}
