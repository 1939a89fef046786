//! Carries one end of a [`Line`] through Redis.
//!
//! Each side writes to a stream of its own while that has room, empties the other's when it has
//! passed on all that it took before, and wakes the other side after either. Its mark says that it
//! is alive, and how many messages it has sent, so that one which Redis evicted is missed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use gavel_core::Token;
use tokio::time::{Instant, sleep_until};

use super::Redis;
use crate::line::{Line, Message};
use crate::{Error, Event, Watch};

/// The most messages in a stream.
const STREAM_LENGTH: usize = 16;
/// How often a side renews its keys, and how long they outlive it.
const HEARTBEAT: Duration = Duration::from_secs(2);
const LIFETIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Server,
    Worker,
}

pub(crate) struct Relay<In> {
    redis: Arc<Redis>,
    token: Token,
    /// The keys are in the order that `relay.lua` takes.
    keys: Vec<String>,
    has_mark: bool,
    /// Whether the other side must be there. A server may have to wait for a worker.
    expects_other: bool,
    sent: usize,
    received: usize,
    room: usize,
    /// The messages that were taken from Redis, and are yet to be passed on.
    arrived: VecDeque<In>,
}

impl<In: Message> Relay<In> {
    /// Stands in for the other side at `far`, until either side hangs up or is lost.
    pub async fn start<Out: Message>(
        redis: Arc<Redis>,
        watch: Watch,
        token: Token,
        side: Side,
        far: Line<In, Out>,
    ) -> Result<(), Error> {
        let names = if side == Side::Server { ["server", "worker"] } else { ["worker", "server"] };
        let marks = names.map(|name| format!("{}live:{token}:{name}", redis.link.prefix()));
        let mut relay = Self {
            keys: marks.iter().flat_map(|mark| [mark.clone(), format!("{mark}:stream")]).collect(),
            redis,
            token,
            has_mark: false,
            expects_other: side == Side::Worker,
            sent: 0,
            received: 0,
            room: STREAM_LENGTH,
            arrived: VecDeque::new(),
        };
        relay.exchange::<Out>(&[]).await?;
        tokio::spawn(async move {
            if let Err(error @ Error::Unavailable(_)) = relay.carry(far, watch).await {
                tracing::warn!(%token, "the live run is cut off: {error}");
            }
            relay.hang_up().await;
        });
        Ok(())
    }

    async fn carry<Out: Message>(
        &mut self,
        mut far: Line<In, Out>,
        mut watch: Watch,
    ) -> Result<(), Error> {
        let mut next_heartbeat = Instant::now() + HEARTBEAT;
        loop {
            let next = self.arrived.front().cloned();
            let pass_on = async { Some(far.sender.send(next?).await) };
            let mut outgoing = Vec::new();
            tokio::select! {
                biased;
                () = far.sender.closed() => return Ok(()),
                Some(passed) = pass_on => {
                    passed?;
                    self.arrived.pop_front();
                    if !self.arrived.is_empty() {
                        continue;
                    }
                }
                Some(message) = far.receiver.receive(), if self.room > 0 => outgoing.push(message),
                () = watch.progressed(self.token) => {}
                () = sleep_until(next_heartbeat) => {}
            }
            let more = std::iter::from_fn(|| far.receiver.try_receive());
            outgoing.extend(more.take(self.room - outgoing.len()));
            next_heartbeat = Instant::now() + HEARTBEAT;
            self.exchange(&outgoing).await?;
        }
    }

    async fn exchange<Out: Message>(&mut self, outgoing: &[Out]) -> Result<(), Error> {
        let garbled = || Error::Unavailable("a message was lost or cannot be read".to_owned());
        let Redis { link, relay, .. } = &*self.redis;
        let takes = self.arrived.is_empty();
        self.sent += outgoing.len();
        let mut call = relay.key(&self.keys);
        call.arg(link.channel()).arg(Event::Progressed(self.token).to_string());
        call.arg(if self.has_mark { "XX" } else { "NX" }).arg(LIFETIME.as_millis().to_string());
        call.arg(self.sent).arg(u8::from(takes));
        for message in outgoing {
            call.arg(message.encode().ok_or_else(garbled)?);
        }
        let reply: Option<(Option<usize>, usize, Vec<Vec<u8>>)> = link.invoke(&call).await?;
        let (sent_by_other, waiting, taken) = reply.ok_or(Error::LineClosed)?;
        self.has_mark = true;
        self.room = STREAM_LENGTH.saturating_sub(waiting);
        self.received += taken.len();
        match sent_by_other {
            None if self.expects_other => return Err(Error::LineClosed),
            None => {}
            Some(sent) if takes && sent != self.received => return Err(garbled()),
            Some(_) => self.expects_other = true,
        }
        for message in taken {
            self.arrived.push_back(In::decode(message).ok_or_else(garbled)?);
        }
        Ok(())
    }

    /// Deletes the line's keys. If Redis cannot be reached, they expire.
    async fn hang_up(&self) {
        if self.redis.link.query::<()>(redis::cmd("DEL").arg(&self.keys)).await.is_ok() {
            self.redis.publish(Event::Progressed(self.token)).await;
        }
    }
}
