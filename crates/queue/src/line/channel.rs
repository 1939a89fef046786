//! A channel that is bounded in bytes, so that it takes many keystrokes but few large chunks.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::Message;
use crate::Error;

const CAPACITY_BYTES: u32 = 1 << 20;

pub struct Sender<T> {
    messages: mpsc::UnboundedSender<(T, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
}

pub struct Receiver<T>(mpsc::UnboundedReceiver<(T, OwnedSemaphorePermit)>);

pub(super) fn new<T>() -> (Sender<T>, Receiver<T>) {
    let (messages, receiver) = mpsc::unbounded_channel();
    let room = Arc::new(Semaphore::new(CAPACITY_BYTES as usize));
    (Sender { messages, room }, Receiver(receiver))
}

impl<T: Message> Sender<T> {
    /// Waits for room. A receiver that is dropped gives all its room back.
    pub async fn send(&self, message: T) -> Result<(), Error> {
        let size = message.size().min(CAPACITY_BYTES as usize) as u32;
        let room = Arc::clone(&self.room).acquire_many_owned(size).await;
        let room = room.map_err(|_| Error::LineClosed)?;
        self.messages.send((message, room)).map_err(|_| Error::LineClosed)
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.messages.is_closed()
    }

    pub(crate) async fn closed(&self) {
        self.messages.closed().await;
    }
}

impl<T> Receiver<T> {
    /// Returns `None` once the other end is gone.
    pub async fn receive(&mut self) -> Option<T> {
        self.0.recv().await.map(|(message, _)| message)
    }

    /// A message that has already arrived.
    pub fn try_receive(&mut self) -> Option<T> {
        self.0.try_recv().ok().map(|(message, _)| message)
    }
}
