//! Has the workers install or remove a toolchain. A server never does that itself.

use std::time::Duration;

use gavel_core::Token;
use gavel_queue::{Event, Topic};
use gavel_store::{Change, Changed, OrderStatus};
use tokio::time::timeout;

use crate::error::{Error, Result};
use crate::principal::Principal;
use crate::service::Service;

/// How often to look for an answer whose event was lost, or a worker that has died.
const RECHECK: Duration = Duration::from_secs(5);

impl Service {
    /// Orders every running worker to make the change, and waits for them all.
    ///
    /// They go on with it if the caller leaves or the longest wait is over.
    pub async fn change_toolchain(&self, principal: &Principal, change: Change) -> Result<Changed> {
        self.policy.check_may_operate(principal)?;
        let id = Token::random();
        let workers = self.store.order(id, &change).await?;
        if workers == 0 {
            return Err(Error::unavailable("no worker is running"));
        }
        self.queue.announce(Event::Changed(Topic::Installs)).await;
        let answer = tokio::select! {
            answer = timeout(self.policy.capacity.wait_time, self.wait_for_workers(id, workers)) => answer.ok(),
            () = self.stopper.hurrying.cancelled() => None,
        };
        let answer = answer.ok_or_else(|| Error::unavailable("the workers are still at it"))??;
        self.store.forget_order(id).await?;
        self.languages.current().await?;
        Ok(answer)
    }

    async fn wait_for_workers(&self, id: Token, workers: usize) -> Result<Changed> {
        let mut changes = self.queue.subscribe(Topic::Installs);
        loop {
            if let Some(answer) = combined(self.store.order_status(id).await?, workers) {
                return Ok(answer);
            }
            let _ = timeout(RECHECK, changes.changed()).await;
        }
    }
}

/// The workers' answers as one, or `None` while a worker may yet answer.
fn combined(statuses: Vec<OrderStatus>, workers: usize) -> Option<Changed> {
    if statuses.iter().any(|status| status.answer.is_none() && status.worker_is_alive) {
        return None;
    }
    let answers: Vec<_> = statuses.into_iter().filter_map(|status| status.answer).collect();
    let failed = |cause: &str| Some(Changed::Failed(cause.to_owned()));
    match answers.iter().max() {
        _ if answers.len() < workers => failed("a worker stopped before it was done"),
        Some(Changed::Declined) => failed("every worker's WORKER_LANGUAGES leaves it out"),
        answer => answer.cloned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_done_once_every_worker_has_answered_and_none_has_failed() {
        let of = |answers: &[(bool, Option<&Changed>)], workers| {
            let status = |&(worker_is_alive, answer): &(_, Option<&Changed>)| OrderStatus {
                worker_is_alive,
                answer: answer.cloned(),
            };
            combined(answers.iter().map(status).collect(), workers)
        };
        let (done, failed) = (Changed::Done { version: None }, Changed::Failed("full".into()));
        let said = |answer| (true, Some(answer));
        let unchanged = Changed::Unchanged { version: None };
        assert_eq!(of(&[said(&done), (true, None)], 2), None);
        assert_eq!(
            of(&[said(&unchanged), said(&done), said(&Changed::Declined)], 3).unwrap(),
            done
        );
        assert_eq!(of(&[said(&done), said(&failed)], 2).unwrap(), failed);
        for unfinished in [
            of(&[said(&done), (false, None)], 2),
            of(&[said(&done)], 2),
            of(&[said(&Changed::Declined)], 1),
        ] {
            assert!(matches!(unfinished, Some(Changed::Failed(_))));
        }
    }
}
