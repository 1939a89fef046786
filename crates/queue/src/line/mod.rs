//! The line between the server and the worker of one live run.
//!
//! Unlike the rest of the queue it loses nothing and keeps order, or else it breaks for good.
//! Whoever drops their [`Receiver`] hangs up, and what is still on its way may then be lost.

mod channel;
mod message;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gavel_core::{LiveEvent, LiveInput, Token};

pub use self::channel::{Receiver, Sender};
pub use self::message::Message;
use crate::redis::{Relay, Side};
use crate::{Backend, Error, Queue};

/// One end of a line.
pub struct Line<Out, In> {
    pub sender: Sender<Out>,
    pub receiver: Receiver<In>,
}

impl<Out: Message, In: Message> Line<Out, In> {
    fn pair() -> (Self, Line<In, Out>) {
        let ((sender, far_receiver), (far_sender, receiver)) = (channel::new(), channel::new());
        (Self { sender, receiver }, Line { sender: far_sender, receiver: far_receiver })
    }
}

/// The workers' ends of the lines in this process, until they are taken.
#[derive(Default)]
pub(crate) struct Ringing(Mutex<HashMap<Token, Line<LiveEvent, LiveInput>>>);

impl Ringing {
    fn lines(&self) -> MutexGuard<'_, HashMap<Token, Line<LiveEvent, LiveInput>>> {
        let mut lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lines.retain(|_, line| !line.sender.is_closed());
        lines
    }
}

impl Queue {
    /// The server's end. Open it before the run is queued. What is sent waits for the worker.
    pub async fn open_line(&self, token: Token) -> Result<Line<LiveInput, LiveEvent>, Error> {
        let (near, far) = Line::pair();
        match &*self.backend {
            Backend::Local(_) => drop(self.ringing.lines().insert(token, far)),
            Backend::Redis(redis) => {
                Relay::start(redis.clone(), self.watch(&[token]), token, Side::Server, far).await?;
            }
        }
        Ok(near)
    }

    /// The worker's end. Only one gets it, and only while the server is there.
    pub async fn join_line(&self, token: Token) -> Result<Line<LiveEvent, LiveInput>, Error> {
        match &*self.backend {
            Backend::Local(_) => self.ringing.lines().remove(&token).ok_or(Error::LineClosed),
            Backend::Redis(redis) => {
                let (near, far) = Line::pair();
                Relay::start(redis.clone(), self.watch(&[token]), token, Side::Worker, far).await?;
                Ok(near)
            }
        }
    }
}
