//! Keeps a job with many cases from holding up others.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use gavel_store::Claim;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};

use super::{Attempt, AttemptEnd};

/// After this, a job with many cases no longer keeps others waiting.
const LONG: Duration = Duration::from_secs(1);
/// How long such a job may go on while the room for long jobs is full. Its work is then lost.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(10);

impl Attempt {
    /// Judges a job that may turn out long, and gives it up rather than let it keep others out.
    pub(super) async fn decide_beside_others(
        &self,
        claim: Claim,
        slot: &mut OwnedSemaphorePermit,
    ) -> AttemptEnd {
        let was_handed_back = claim.lease.attempt > 1 + claim.deaths + claim.faults;
        if was_handed_back {
            let Ok(place) = Arc::clone(&self.worker.long_jobs).try_acquire_owned() else {
                return AttemptEnd::NoRoom;
            };
            *slot = place;
            return self.decide(claim).await;
        }
        let mut deciding = pin!(self.decide(claim));
        tokio::select! {
            ending = &mut deciding => return ending,
            () = self.step_aside(slot) => self.hold.cancel.cancel(),
        }
        match deciding.await {
            AttemptEnd::Stopped => {
                tracing::info!("handed back until there is room for another long job");
                AttemptEnd::NoRoom
            }
            ending => ending,
        }
    }

    /// Lets the worker take another job beside a long one. The judge has them take turns, a case
    /// at a time, so no more programs run at once than there are slots.
    ///
    /// Returns only if it finds no room.
    async fn step_aside(&self, slot: &mut OwnedSemaphorePermit) {
        sleep(LONG).await;
        let room = Arc::clone(&self.worker.long_jobs).acquire_owned();
        if let Ok(Ok(place)) = timeout(WAIT_FOR_ROOM, room).await {
            *slot = place;
            pending().await
        }
    }
}
