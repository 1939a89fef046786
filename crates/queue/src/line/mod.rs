//! The line between the server and the worker of one live run.
//!
//! Unlike the rest of the queue it loses nothing and keeps order, or else it breaks for good.
//! Whoever drops their [`Receiver`] hangs up, and what is still on its way may then be lost.

mod channel;
mod message;

use std::collections::HashMap;

use gavel_core::{LiveEvent, LiveInput, Token};
use parking_lot::{Mutex, MutexGuard};

pub use self::channel::{Receiver, Sender};
pub use self::message::Message;

/// One end of a line.
pub struct Line<Out, In> {
    pub sender: Sender<Out>,
    pub receiver: Receiver<In>,
}

impl<Out: Message, In: Message> Line<Out, In> {
    pub(crate) fn pair() -> (Self, Line<In, Out>) {
        let ((sender, far_receiver), (far_sender, receiver)) = (channel::new(), channel::new());
        (Self { sender, receiver }, Line { sender: far_sender, receiver: far_receiver })
    }
}

/// The workers' ends of the lines in this process, until they are taken.
#[derive(Default)]
pub(crate) struct UnjoinedLines(Mutex<HashMap<Token, Line<LiveEvent, LiveInput>>>);

impl UnjoinedLines {
    pub(crate) fn lines(&self) -> MutexGuard<'_, HashMap<Token, Line<LiveEvent, LiveInput>>> {
        let mut lines = self.0.lock();
        lines.retain(|_, line| !line.sender.is_closed());
        lines
    }
}
