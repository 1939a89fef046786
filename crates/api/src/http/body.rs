//! Receives a request's body within limits on its size, its pace and the server's memory.

use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use bytes::Bytes;
use futures_util::StreamExt;
use gavel_core::Kilobytes;
use gavel_service::policy::Capacity;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::error::{Error, Result};

/// Bodies count against the memory budget in whole units, so small ones always get through.
const UNIT: usize = 256 * 1024;
/// The budget holds this many bodies of the largest size, or of the default size if that is more.
const LARGEST_BODIES_AT_ONCE: usize = 8;
/// WebSockets last long, so they share a budget of this size apart from the bodies'.
const SOCKETS_BYTES: usize = 128 << 20;
/// Each such amount earns a sender another second, so a trickle cannot last for ever.
const SLOWEST_BYTES_PER_SECOND: u64 = 16 * 1024;
/// Work on more bytes than this would keep a thread's other connections waiting.
const LARGE: usize = 64 * 1024;

/// The largest size of a body, and the setting that it comes from.
pub type MaxSize = (Kilobytes, &'static str);

pub struct Budgets {
    bodies: Arc<Semaphore>,
    /// Bodies that may yet turn out to hold an API key use this, so they cannot crowd out the rest.
    unauthenticated: Arc<Semaphore>,
    sockets: Arc<Semaphore>,
}

impl Budgets {
    pub fn new(request_size: Kilobytes) -> Self {
        let largest = request_size.max(Capacity::default().request_size).bytes();
        let units = usize::try_from(largest).unwrap_or(usize::MAX) / UNIT;
        let sizes = [units * LARGEST_BODIES_AT_ONCE, units * 2, SOCKETS_BYTES / UNIT];
        let [bodies, unauthenticated, sockets] = sizes.map(Semaphore::new).map(Arc::new);
        Self { bodies, unauthenticated, sockets }
    }

    pub fn for_body(&self, is_authenticated: bool) -> Share {
        let budget = if is_authenticated { &self.bodies } else { &self.unauthenticated };
        Share { budget: budget.clone(), units: Vec::new() }
    }

    pub fn for_socket(&self) -> Share {
        Share { budget: self.sockets.clone(), units: Vec::new() }
    }
}

/// A body's share of the memory budget, which is held as long as anything made from the body.
pub struct Share {
    budget: Arc<Semaphore>,
    units: Vec<OwnedSemaphorePermit>,
}

impl Share {
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        let is_spent = |_| Error::unavailable("the server is receiving too many large requests");
        while self.units.len() < bytes / UNIT {
            self.units.push(self.budget.clone().try_acquire_owned().map_err(is_spent)?);
        }
        Ok(())
    }
}

/// A body as it arrives.
pub struct BodyReader {
    payload: Payload,
    most: MaxSize,
    /// The longest that the sender may stall.
    timeout: Duration,
    started: Instant,
    received: u64,
}

impl BodyReader {
    pub fn new(payload: Payload, length: u64, most: MaxSize, timeout: Duration) -> Result<Self> {
        let reader = Self { payload, most, timeout, started: Instant::now(), received: 0 };
        reader.check_size(length).map(|()| reader)
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let earned = Duration::from_secs(self.received / SLOWEST_BYTES_PER_SECOND);
        let deadline = Instant::now().min(self.started + earned) + self.timeout;
        let chunk = timeout_at(deadline, self.payload.next()).await.map_err(|_| {
            Error::new(StatusCode::REQUEST_TIMEOUT, "the request's body came too slowly")
        })?;
        let chunk = chunk.transpose().map_err(|error| {
            Error::bad_request(format!("the request's body cannot be read: {error}"))
        })?;
        self.received += chunk.as_ref().map_or(0, Bytes::len) as u64;
        self.check_size(self.received).map(|()| chunk)
    }

    pub async fn read_all(mut self, share: &mut Share) -> Result<Bytes> {
        let mut body = Vec::new();
        while let Some(chunk) = self.next().await? {
            share.grow_to(body.len() + chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        Ok(body.into())
    }

    fn check_size(&self, bytes: u64) -> Result<()> {
        let (most, setting) = self.most;
        if bytes <= most.bytes() {
            return Ok(());
        }
        let cause = format!("the request is larger than {most} KB ({setting})");
        Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, cause))
    }
}

/// Does `work` on about `size` bytes: here if they are few, and else on a thread that may block.
pub async fn run_blocking<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if size <= LARGE {
        return Ok(work());
    }
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}
