//! Receives a request's body within limits on its size, its pace and the server's memory.

use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::http::header::CONTENT_LENGTH;
use bytes::Bytes;
use futures_util::StreamExt;
use gavel_core::Kilobytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::Config;
use crate::error::{Error, Result};

/// Bodies count against the memory budget in whole units, so small ones always get through.
const UNIT: usize = 256 * 1024;
/// The budget holds this many bodies of the largest size, or of the default size if that is more.
const LARGEST_BODIES_AT_ONCE: usize = 8;
/// For all WebSockets together. They last long, so they do not draw on the bodies' budget.
const SOCKETS_BYTES: usize = 128 << 20;
/// Each such amount earns a sender another second, so a trickle cannot last for ever.
const SLOWEST_BYTES_PER_SECOND: u64 = 16 * 1024;
/// Work on more bytes than this would keep a thread's other connections waiting.
const LARGE: usize = 64 * 1024;

#[derive(Clone)]
pub struct Receiver {
    bounds: Bounds,
    budget: Arc<Semaphore>,
    /// For bodies that may yet turn out to hold a token, so that they cannot crowd out the rest.
    strangers_budget: Arc<Semaphore>,
    sockets_budget: Arc<Semaphore>,
}

/// A body's share of the memory budget, to be held as long as anything made from it.
#[derive(Debug)]
pub struct Share {
    budget: Arc<Semaphore>,
    units: Vec<OwnedSemaphorePermit>,
}

impl Share {
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        while self.units.len() < bytes / UNIT {
            let unit = self.budget.clone().try_acquire_owned();
            self.units.push(unit.map_err(|_| {
                Error::unavailable("the server is receiving too many large requests")
            })?);
        }
        Ok(())
    }
}

impl Receiver {
    pub fn new(config: &Config) -> Self {
        let max_size = config.capacity.request_size;
        let largest = max_size.max(Config::default().capacity.request_size).bytes();
        let units = usize::try_from(largest).unwrap_or(usize::MAX) / UNIT;
        let patience = config.client_timeout;
        Self {
            bounds: Bounds { max_size, setting: "MAX_REQUEST_SIZE", patience },
            budget: Arc::new(Semaphore::new(units * LARGEST_BODIES_AT_ONCE)),
            strangers_budget: Arc::new(Semaphore::new(units * 2)),
            sockets_budget: Arc::new(Semaphore::new(SOCKETS_BYTES / UNIT)),
        }
    }

    /// The same budget, for bodies that are also no larger than `max_size`.
    pub fn at_most(&self, max_size: Kilobytes, setting: &'static str) -> Self {
        let mut smaller = self.clone();
        if max_size < self.bounds.max_size {
            smaller.bounds = Bounds { max_size, setting, ..self.bounds };
        }
        smaller
    }

    pub fn share_for_socket(&self) -> Share {
        Share { budget: self.sockets_budget.clone(), units: Vec::new() }
    }

    /// `is_admitted` says whether the sender has already shown a token, or needs none.
    pub async fn receive(
        &self,
        request: &HttpRequest,
        payload: Payload,
        is_admitted: bool,
    ) -> Result<(Bytes, Share)> {
        let mut inflow = Inflow::new(request, payload, self.bounds)?;
        let budget = if is_admitted { &self.budget } else { &self.strangers_budget };
        let (mut body, mut share) =
            (Vec::new(), Share { budget: budget.clone(), units: Vec::new() });
        while let Some(chunk) = inflow.next().await? {
            share.grow_to(body.len() + chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        Ok((body.into(), share))
    }
}

/// How large a body may be, and how long it may stall.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub max_size: Kilobytes,
    /// The name of the setting that `max_size` comes from.
    pub setting: &'static str,
    pub patience: Duration,
}

impl Bounds {
    fn check_size(&self, bytes: u64) -> Result<()> {
        if bytes <= self.max_size.bytes() {
            return Ok(());
        }
        let cause = format!("the request is larger than {} KB ({})", self.max_size, self.setting);
        Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, cause))
    }
}

/// A body as it arrives.
pub struct Inflow {
    payload: Payload,
    bounds: Bounds,
    started: Instant,
    received: u64,
}

impl Inflow {
    pub fn new(request: &HttpRequest, payload: Payload, bounds: Bounds) -> Result<Self> {
        let length = request.headers().get(CONTENT_LENGTH);
        if let Some(length) = length.and_then(|length| length.to_str().ok()?.parse().ok()) {
            bounds.check_size(length)?;
        }
        Ok(Self { payload, bounds, started: Instant::now(), received: 0 })
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let earned = Duration::from_secs(self.received / SLOWEST_BYTES_PER_SECOND);
        let deadline = Instant::now().min(self.started + earned) + self.bounds.patience;
        let chunk = timeout_at(deadline, self.payload.next()).await.map_err(|_| {
            Error::new(StatusCode::REQUEST_TIMEOUT, "the request's body came too slowly")
        })?;
        let chunk = chunk.transpose().map_err(|error| {
            Error::bad_request(format!("the request's body cannot be read: {error}"))
        })?;
        self.received += chunk.as_ref().map_or(0, Bytes::len) as u64;
        self.bounds.check_size(self.received)?;
        Ok(chunk)
    }
}

/// Does `work` on about `size` bytes: here if they are few, else on a thread that may block.
pub async fn crunch<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if size <= LARGE {
        return Ok(work());
    }
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}
