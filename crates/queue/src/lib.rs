//! Passes jobs and events between servers and workers, through Redis or in process.
//!
//! The queue only says what to do next. Whatever it loses, the workers' sweep puts back from the
//! store, so sending never fails: at worst the work starts a few seconds later.
//!
//! Tenants take turns, and so do the callers within each. A pop serves the tenant that has waited
//! longest since being served, and its caller who has, with that caller's oldest job among those
//! whose needs the worker meets.

mod error;
mod event;
mod line;
mod listeners;
mod local;
mod redis;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

pub use error::Error;
pub use event::{Event, Topic};
use gavel_core::{Capabilities, LiveEvent, LiveInput, Outcome, Ticket, Timeline, Token};
pub use line::{Line, Message, Receiver, Sender};
pub use listeners::Watch;
use tokio::sync::{broadcast, watch};
use tokio::time::timeout;

use self::line::UnjoinedLines;
use self::listeners::Listeners;
use self::local::Local;
pub use self::redis::{ExpectedUrl, RedisUrl};
use self::redis::{Redis, Relay, Side};

/// A busy worker lets this time pass before it asks for a new job, so that an idle one comes first.
const HEAD_START: Duration = Duration::from_millis(50);

/// A handle on the queue. Clones share their connection.
#[derive(Clone)]
pub struct Queue {
    backend: Arc<Backend>,
    listeners: Arc<Listeners>,
    unjoined: Arc<UnjoinedLines>,
}

enum Backend {
    Local(Local),
    Redis(Arc<Redis>),
}

impl Queue {
    pub fn in_process() -> Self {
        let backend = Arc::new(Backend::Local(Local::default()));
        Self { backend, listeners: Arc::default(), unjoined: Arc::default() }
    }

    /// Uses the Redis at a [`RedisUrl`]. Processes share a queue when they have the same
    /// `namespace`. With none, the queue is unavailable until it is [given one](Self::set_namespace).
    ///
    /// A Redis that is down is no error: the connection is made, and made again, in the background.
    pub async fn redis(url: &str, namespace: Option<String>) -> Result<Self, Error> {
        let listeners = Arc::<Listeners>::default();
        let redis = Redis::open(url, namespace, Arc::clone(&listeners)).await?;
        let backend = Arc::new(Backend::Redis(Arc::new(redis)));
        Ok(Self { backend, listeners, unjoined: Arc::default() })
    }

    /// Moves to another namespace, unless it is the present one. The jobs stay behind.
    pub fn set_namespace(&self, namespace: String) {
        if let Backend::Redis(redis) = &*self.backend {
            redis.set_namespace(namespace);
        }
    }

    /// The hosts and ports of Redis: those in its URL first, and then any that they have led to.
    pub fn addresses(&self) -> Vec<(String, u16)> {
        match &*self.backend {
            Backend::Local(_) => Vec::new(),
            Backend::Redis(redis) => redis.addresses(),
        }
    }

    /// Whether other processes may be given the jobs that this one queues.
    pub fn is_shared(&self) -> bool {
        matches!(*self.backend, Backend::Redis(_))
    }

    /// Tries whether jobs can be queued now, and queues none.
    pub async fn probe(&self) -> Result<(), Error> {
        match &*self.backend {
            Backend::Local(_) => Ok(()),
            Backend::Redis(redis) => redis.probe().await,
        }
    }

    /// Queues those of the tickets that are not queued already, and wakes the workers.
    pub async fn push(&self, tickets: &[Ticket]) {
        if tickets.is_empty() {
            return;
        }
        match &*self.backend {
            Backend::Local(local) => {
                local.push(tickets);
                self.listeners.deliver(Event::Changed(Topic::Work));
            }
            Backend::Redis(redis) => redis.push(tickets).await,
        }
    }

    /// Waits for a job whose needs the `worker` meets, or gives `None` once `stop` is ready.
    ///
    /// The future must not be dropped instead, since a token may be on its way from Redis.
    pub async fn pop(
        &self,
        worker: Capabilities<'_>,
        stop: impl Future<Output = ()>,
    ) -> Option<Token> {
        let mut stop = pin!(stop);
        let mut work = self.subscribe(Topic::Work);
        loop {
            let popped = match &*self.backend {
                Backend::Local(local) => local.pop(worker, &self.listeners),
                Backend::Redis(redis) => redis.pop(worker).await,
            };
            if popped.is_some() {
                return popped;
            }
            tokio::select! {
                biased;
                () = &mut stop => return None,
                _ = work.changed() => {}
            }
            if worker.is_busy && self.is_shared() && timeout(HEAD_START, &mut stop).await.is_ok() {
                return None;
            }
        }
    }

    /// Tells every process, this one included.
    pub async fn announce(&self, event: Event) {
        self.listeners.deliver(event);
        if let Backend::Redis(redis) = &*self.backend {
            redis.publish(event).await;
        }
    }

    /// Gives a small, new result to this process's watchers, which then need not read it from the
    /// store. The caller must announce afterwards that the submission is finished.
    pub fn hand_over(&self, token: Token, outcome: &Outcome, timeline: Timeline) {
        self.listeners.hand_over(token, outcome, timeline);
    }

    /// Starts listening for these submissions to finish. Do so before reading them from the store,
    /// and no finish can fall in between.
    pub fn watch(&self, tokens: &[Token]) -> Watch {
        Watch::new(Arc::clone(&self.listeners), tokens)
    }

    /// Changes with each event on `topic`, and whenever one may have been missed.
    pub fn subscribe(&self, topic: Topic) -> watch::Receiver<()> {
        self.listeners.subscribe(topic)
    }

    /// The tokens of submissions as they are cancelled.
    pub fn cancellations(&self) -> broadcast::Receiver<Token> {
        self.listeners.cancellations()
    }

    /// Returns true to one caller in each `period`, and at once after the queue was emptied.
    pub async fn take_turn_to_sweep(&self, period: Duration) -> bool {
        match &*self.backend {
            Backend::Local(_) => true,
            Backend::Redis(redis) => redis.take_turn_to_sweep(period).await,
        }
    }

    /// From now on an in-process queue hands out only jobs that are [watched](Self::watch), so
    /// that a draining process answers its waiting requests and starts nothing else.
    ///
    /// A shared queue is left as it is, since other processes go on serving it.
    pub fn serve_only_awaited(&self) {
        if let Backend::Local(local) = &*self.backend {
            local.serve_only_awaited();
        }
    }

    /// Opens the server's end of a live run's line. This must happen before the run is queued.
    pub async fn open_line(&self, token: Token) -> Result<Line<LiveInput, LiveEvent>, Error> {
        let (near, far) = Line::pair();
        match &*self.backend {
            Backend::Local(_) => drop(self.unjoined.lines().insert(token, far)),
            Backend::Redis(redis) => {
                Relay::start(redis.clone(), self.watch(&[token]), token, Side::Server, far).await?;
            }
        }
        Ok(near)
    }

    /// Takes the worker's end. Only one worker gets it, and only while the server is there.
    pub async fn join_line(&self, token: Token) -> Result<Line<LiveEvent, LiveInput>, Error> {
        match &*self.backend {
            Backend::Local(_) => self.unjoined.lines().remove(&token).ok_or(Error::LineClosed),
            Backend::Redis(redis) => {
                let (near, far) = Line::pair();
                Relay::start(redis.clone(), self.watch(&[token]), token, Side::Worker, far).await?;
                Ok(near)
            }
        }
    }
}
