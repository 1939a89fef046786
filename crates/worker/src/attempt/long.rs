//! Keeps a job with many cases from holding up others.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use gavel_store::Claim;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};

use super::{Attempt, AttemptEnd};

/// After this time, a job with many cases no longer keeps others waiting.
const LONG: Duration = Duration::from_secs(1);
/// Such a job may go on this long without a permit for long jobs. Its work is then lost.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(10);

impl Attempt {
    /// Judges a job that may turn out long, and gives it up rather than let it keep others out.
    pub(super) async fn decide_long_job(
        &self,
        claim: Claim,
        slot: &mut OwnedSemaphorePermit,
    ) -> AttemptEnd {
        let was_handed_back = claim.lease.attempt > 1 + claim.deaths + claim.faults;
        if was_handed_back {
            let Ok(permit) = Arc::clone(&self.worker.long_jobs).try_acquire_owned() else {
                return AttemptEnd::NoRoom;
            };
            *slot = permit;
            return self.decide(claim).await;
        }
        let mut deciding = pin!(self.decide(claim));
        tokio::select! {
            end = &mut deciding => return end,
            () = self.release_slot_when_long(slot) => self.job.cancel.cancel(),
        }
        match deciding.await {
            AttemptEnd::Stopped => {
                tracing::info!("handed back until there is room for another long job");
                AttemptEnd::NoRoom
            }
            end => end,
        }
    }

    /// Lets the worker take another job beside a long one. The judge has them take turns, a case
    /// at a time, so no more programs run at once than there are slots.
    ///
    /// This returns only if no permit becomes free in time.
    async fn release_slot_when_long(&self, slot: &mut OwnedSemaphorePermit) {
        sleep(LONG).await;
        let room = Arc::clone(&self.worker.long_jobs).acquire_owned();
        if let Ok(Ok(permit)) = timeout(WAIT_FOR_ROOM, room).await {
            *slot = permit;
            pending().await
        }
    }
}
