//! Hands events to those in this process who wait for them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use gavel_core::{Outcome, Timeline, Token};
use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

use crate::{Event, Topic};

/// A waiter reads the store this often, in case an event was lost.
const RECHECK: Duration = Duration::from_secs(5);
/// Waiters pause one `RECHECK` for each this many watched submissions, so that thousands of them
/// do not keep the store busy.
const WATCHED_PER_RECHECK: usize = 1000;
/// The longest pause is this many times `RECHECK`.
const MAX_RECHECK_FACTOR: usize = 12;
/// A larger result is left to be read from the store, which a server does within its memory budget.
const MAX_HANDED_OVER_BYTES: usize = 64 << 10;

/// What is known of a watched submission.
#[derive(Default)]
struct News {
    is_finished: bool,
    result: Option<(Box<Outcome>, Timeline)>,
}

pub(crate) struct Listeners {
    watched: Mutex<HashMap<Token, watch::Sender<News>>>,
    topics: [watch::Sender<()>; Topic::ALL.len()],
    cancellations: broadcast::Sender<Token>,
    gaps: watch::Sender<()>,
}

impl Default for Listeners {
    fn default() -> Self {
        Self {
            watched: Mutex::default(),
            topics: Default::default(),
            cancellations: broadcast::Sender::new(256),
            gaps: watch::Sender::default(),
        }
    }
}

impl Listeners {
    pub fn deliver(&self, event: Event) {
        match event {
            Event::Progressed(token) => {
                if let Some(news) = self.watched.lock().get(&token) {
                    news.send_modify(|_| ());
                }
            }
            Event::Finished(token) => {
                if let Some(news) = self.watched.lock().get(&token) {
                    news.send_modify(|news| news.is_finished = true);
                }
            }
            Event::Cancelled(token) => {
                // Sending fails only in a process that has no worker.
                let _ = self.cancellations.send(token);
                self.deliver(Event::Finished(token));
                self.deliver(Event::Changed(Topic::Callbacks));
            }
            Event::Changed(topic) => self.topics[topic as usize].send_replace(()),
        }
    }

    /// Leaves a result for the watchers. The event that follows wakes them.
    pub fn hand_over(&self, token: Token, outcome: &Outcome, timeline: Timeline) {
        if outcome.output_size() <= MAX_HANDED_OVER_BYTES
            && let Some(news) = self.watched.lock().get(&token)
        {
            news.send_if_modified(|news| {
                news.result = Some((Box::new(outcome.clone()), timeline));
                false
            });
        }
    }

    /// Wakes everyone, after a time in which events could not arrive.
    pub fn report_gap(&self) {
        for sender in self.topics.iter().chain([&self.gaps]) {
            sender.send_replace(());
        }
    }

    pub fn subscribe(&self, topic: Topic) -> watch::Receiver<()> {
        self.topics[topic as usize].subscribe()
    }

    pub fn cancellations(&self) -> broadcast::Receiver<Token> {
        self.cancellations.subscribe()
    }

    pub fn is_watched(&self, token: Token) -> bool {
        self.watched.lock().contains_key(&token)
    }
}

/// Waits for submissions to finish, at the cost of an entry in a map.
pub struct Watch {
    listeners: Arc<Listeners>,
    pending: HashMap<Token, watch::Receiver<News>>,
    results: HashMap<Token, (Box<Outcome>, Timeline)>,
    gaps: watch::Receiver<()>,
}

impl Watch {
    pub(crate) fn new(listeners: Arc<Listeners>, tokens: &[Token]) -> Self {
        let mut watched = listeners.watched.lock();
        let subscribe = |&token| (token, watched.entry(token).or_default().subscribe());
        let pending = tokens.iter().map(subscribe).collect();
        drop(watched);
        Self { gaps: listeners.gaps.subscribe(), listeners, pending, results: HashMap::new() }
    }

    /// Stops waiting for a submission that the store shows to be finished, or does not have.
    pub fn forget(&mut self, token: Token) {
        let Some(receiver) = self.pending.remove(&token) else { return };
        self.results.extend(receiver.borrow().result.clone().map(|result| (token, result)));
        let mut watched = self.listeners.watched.lock();
        drop(receiver);
        if watched.get(&token).is_some_and(watch::Sender::is_closed) {
            watched.remove(&token);
        }
    }

    /// The stored result, if a worker of this process [handed it over](crate::Queue::hand_over)
    /// before [`changed`](Self::changed) saw all the submissions finished.
    pub fn take_result(&mut self, token: Token) -> Option<(Box<Outcome>, Timeline)> {
        self.results.remove(&token)
    }

    /// Returns when the store is worth reading again: all the submissions have finished, events
    /// may have been missed, or five seconds have passed, or more if thousands wait.
    pub async fn changed(&mut self) {
        let crowds = self.listeners.watched.lock().len() / WATCHED_PER_RECHECK;
        let recheck = RECHECK * crowds.clamp(1, MAX_RECHECK_FACTOR) as u32;
        let anything_pending = !self.pending.is_empty();
        let finishes = self.pending.values_mut().map(|news| async {
            // The sender stays in the map for as long as it has a receiver.
            let _ = news.wait_for(|news| news.is_finished).await;
        });
        tokio::select! {
            _ = join_all(finishes), if anything_pending => self.forget_all(),
            _ = self.gaps.changed() => {}
            () = tokio::time::sleep(recheck) => {}
        }
    }

    /// Like [`changed`](Self::changed), but for one submission, and also when it makes progress.
    pub async fn progressed(&mut self, token: Token) {
        let news = async { self.pending.get_mut(&token)?.changed().await.ok() };
        tokio::select! {
            Some(()) = news => {}
            _ = self.gaps.changed() => {}
            () = tokio::time::sleep(RECHECK) => {}
        }
    }

    fn forget_all(&mut self) {
        for token in self.pending.keys().copied().collect::<Vec<_>>() {
            self.forget(token);
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.forget_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_watched_until_its_last_watch_ends() {
        let listeners = Arc::<Listeners>::default();
        let token = Token::random();
        let first = Watch::new(Arc::clone(&listeners), &[token, token]);
        let second = Watch::new(Arc::clone(&listeners), &[token]);
        drop(first);
        assert!(listeners.is_watched(token));
        drop(second);
        assert!(listeners.watched.lock().is_empty());
    }
}
