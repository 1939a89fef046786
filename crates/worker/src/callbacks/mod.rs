//! Delivers the callbacks that the store has recorded, whichever worker made their results.
//!
//! Deliveries hold no slot, and each receiver gets only so many at once, so a slow one delays
//! nobody else.

mod budget;
mod delivery;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gavel_metrics::{CallbackTry, callback_tried};
use gavel_queue::Topic;
use gavel_store::{ClaimedCallback, Error};
use tokio::task::{self, JoinSet};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::budget::Budget;
use self::delivery::{Failure, PreparedCallback};
use crate::retry::{RETRY_DELAY, retry};
use crate::state::Worker;

const MAX_PER_RECEIVER: usize = 16;
/// The second half of these deliveries is only for receivers that have no delivery under way.
const MAX_IN_FLIGHT: usize = 512;
const PAGE: u32 = 64;

/// Delivers callbacks until `stop`, and then gives those that are due one last try.
pub(crate) async fn run(worker: &Arc<Worker>, stop: &CancellationToken) {
    let mut announced = worker.queue.subscribe(Topic::Callbacks);
    let mut sender = Sender {
        worker,
        deliveries: JoinSet::new(),
        receivers: HashMap::new(),
        budget: Arc::default(),
    };
    loop {
        let stopping = stop.is_cancelled();
        let wait = sender.start_due().await.unwrap_or_else(|error| {
            if !error.is_unavailable() {
                tracing::error!("cannot read the pending callbacks: {error}");
            }
            worker.config.heartbeat_interval()
        });
        if stopping {
            break;
        }
        tokio::select! {
            () = worker.callback_due.notified() => {}
            _ = announced.changed() => {}
            Some(ended) = sender.deliveries.join_next_with_id() => sender.ended(ended),
            () = sleep(wait) => {}
            () = stop.cancelled() => {}
        }
        while let Some(ended) = sender.deliveries.try_join_next_with_id() {
            sender.ended(ended);
        }
    }
    let last_tries = async { while sender.deliveries.join_next().await.is_some() {} };
    // A delivery that is cut short here falls due again when its lease ends.
    let limit = worker.config.callbacks.timeout + worker.config.heartbeat_interval();
    let _ =
        tokio::time::timeout(limit, worker.shutdown.handing_back.run_until_cancelled(last_tries))
            .await;
}

struct Sender<'a> {
    worker: &'a Arc<Worker>,
    deliveries: JoinSet<()>,
    receivers: HashMap<task::Id, String>,
    budget: Arc<Budget>,
}

impl Sender<'_> {
    fn ended(&mut self, ended: Result<(task::Id, ()), task::JoinError>) {
        self.receivers.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
    }

    /// Starts the deliveries that are due and have room, and says when to look again.
    async fn start_due(&mut self) -> Result<Duration, Error> {
        let Worker { store, config, .. } = &**self.worker;
        // A callback that another worker recorded, and did not live to send, brings no event.
        let recheck = 2 * config.heartbeat_interval();
        let mut load = Load::default();
        self.receivers.values().for_each(|receiver| load.add(receiver));
        if load.total >= MAX_IN_FLIGHT {
            return Ok(recheck);
        }

        let pending = store.pending_callbacks(&load.without_room(), PAGE).await?;
        let (due, later) = pending.split_at(pending.partition_point(|next| next.due_in.is_zero()));
        let mut tokens = Vec::new();
        for callback in due {
            if load.has_room_for(&callback.receiver) {
                load.add(&callback.receiver);
                tokens.push(callback.token);
            }
        }
        let mut claimed = Vec::new();
        // A delivery that starts by then ends within its claim.
        let start_by = Instant::now() + config.lease;
        if !tokens.is_empty() {
            let lease_time = config.callbacks.timeout + config.lease;
            claimed = store.claim_callbacks(&tokens, lease_time).await?;
        }
        let wait = match later.first() {
            Some(next) => next.due_in.min(recheck),
            None if due.len() < PAGE as usize => recheck,
            // More callbacks are due. The next page is read at once, unless others took this one.
            None if claimed.is_empty() => RETRY_DELAY,
            None => Duration::ZERO,
        };
        for callback in claimed {
            let receiver = callback.receiver.clone();
            let span = tracing::error_span!("callback", token = %callback.token, receiver);
            let (worker, budget) = (Arc::clone(self.worker), Arc::clone(&self.budget));
            let delivery = try_once(worker, budget, callback, start_by).instrument(span);
            self.receivers.insert(self.deliveries.spawn(delivery).id(), receiver);
        }
        Ok(wait)
    }
}

/// The numbers of deliveries that are under way.
#[derive(Default)]
struct Load {
    by_receiver: HashMap<String, usize>,
    total: usize,
}

impl Load {
    fn add(&mut self, receiver: &str) {
        *self.by_receiver.entry(receiver.to_owned()).or_default() += 1;
        self.total += 1;
    }

    fn has_room_for(&self, receiver: &str) -> bool {
        match self.by_receiver.get(receiver) {
            None => self.total < MAX_IN_FLIGHT,
            Some(&count) => count < MAX_PER_RECEIVER && self.total < MAX_IN_FLIGHT / 2,
        }
    }

    fn without_room(&self) -> Vec<String> {
        self.by_receiver.keys().filter(|receiver| !self.has_room_for(receiver)).cloned().collect()
    }
}

/// Returns `None` when no try was made, through no fault of the receiver's. The callback then falls
/// due again when its claim ends, unless its submission is gone.
async fn deliver(
    worker: &Worker,
    budget: &Budget,
    callback: &ClaimedCallback,
    start_by: Instant,
) -> Option<Result<(), Failure>> {
    let take = |bytes| budget.try_take(&callback.receiver, bytes);
    let mut share = None;
    loop {
        let (store, token) = (&worker.store, callback.token);
        let found = async {
            Ok((store.get_for_callback(token).await?, store.callback_terms(token).await?))
        };
        let prepared = match found.await {
            Ok((submission, Some(terms))) => PreparedCallback::of(worker, submission?, terms)?,
            Ok((submission, None)) => {
                return submission
                    .map(|_| Err(Failure::Permanent("its tenant is gone".to_owned())));
            }
            Err(Error::Unavailable(_)) => return None,
            Err(error) => return Some(Err(Failure::Temporary(error.to_string()))),
        };
        let bytes = prepared.size();
        share = share.or_else(|| take(bytes));
        // A worker that was frozen past its claim must not send what another has sent.
        if Instant::now() >= start_by {
            return None;
        }
        if share.is_some() {
            return Some(prepared.send(worker).await);
        }
        // The body is read again once there is room, so that waiting takes no memory.
        drop(prepared);
        while share.is_none() && Instant::now() < start_by {
            sleep(RETRY_DELAY).await;
            share = take(bytes);
        }
    }
}

async fn try_once(
    worker: Arc<Worker>,
    budget: Arc<Budget>,
    callback: ClaimedCallback,
    start_by: Instant,
) {
    let Worker { store, config, .. } = &*worker;
    let Some(delivered) = deliver(&worker, &budget, &callback, start_by).await else { return };
    let (tries, max_tries) = (callback.failures + 1, config.callbacks.max_tries);
    let pause = match delivered {
        Err(Failure::Deferred(_, pause)) => pause,
        _ => Duration::ZERO,
    };
    let next_try = match delivered {
        Ok(()) => {
            callback_tried(CallbackTry::Delivered);
            tracing::debug!("delivered");
            None
        }
        Err(Failure::Temporary(cause) | Failure::Deferred(cause, _)) if tries < max_tries => {
            callback_tried(CallbackTry::Failed);
            let delay = backoff(tries).max(pause);
            tracing::warn!("try {tries} of {max_tries} failed, next in {delay:.1?}: {cause}");
            Some(delay)
        }
        Err(
            Failure::Temporary(cause) | Failure::Deferred(cause, _) | Failure::Permanent(cause),
        ) => {
            callback_tried(CallbackTry::GivenUp);
            tracing::error!("try {tries} of {max_tries} failed, giving up: {cause}");
            None
        }
    };
    let recorded = match next_try {
        Some(delay) => retry(|| store.postpone_callback(&callback, delay)).await,
        None => retry(|| store.settle_callback(callback.token)).await,
    };
    if let Err(error) = recorded {
        tracing::error!("cannot record the try: {error}");
    }
}

/// The delay starts at a second and triples up to 16 hours, give or take a tenth.
fn backoff(failures: u32) -> Duration {
    let seconds = 3_u64.pow(failures.saturating_sub(1).min(10));
    Duration::from_millis(seconds * fastrand::u64(900..=1100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twelve_tries_start_a_second_apart_and_take_about_a_day() {
        assert!((900..=1100).contains(&backoff(1).as_millis()));
        let hours = (1..12).map(backoff).sum::<Duration>().as_secs() / 3600;
        assert!((22..=27).contains(&hours), "{hours}");
        assert!(backoff(u32::MAX) < Duration::from_secs(19 * 3600));
    }

    #[test]
    fn many_stuck_receivers_leave_room_for_a_new_one() {
        let mut load = Load::default();
        for receiver in (0..200).map(|number| number.to_string()) {
            while load.has_room_for(&receiver) {
                load.add(&receiver);
            }
        }
        assert_eq!(load.without_room().len(), 200);
        assert!(load.has_room_for("new"));
    }
}
