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
/// Each such amount earns a sender another second, so a trickle cannot last for ever.
const SLOWEST_BYTES_PER_SECOND: usize = 16 * 1024;
/// Work on more bytes than this would keep a thread's other connections waiting.
const LARGE: usize = 64 * 1024;

pub struct Receiver {
    max_size: Kilobytes,
    patience: Duration,
    budget: Arc<Semaphore>,
    /// For bodies that may yet turn out to hold a token, so that they cannot crowd out the rest.
    strangers_budget: Arc<Semaphore>,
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
        Self {
            max_size,
            patience: config.client_timeout,
            budget: Arc::new(Semaphore::new(units * LARGEST_BODIES_AT_ONCE)),
            strangers_budget: Arc::new(Semaphore::new(units * 2)),
        }
    }

    /// `is_admitted` says whether the sender has already shown a token, or needs none.
    pub async fn receive(
        &self,
        request: &HttpRequest,
        mut payload: Payload,
        is_admitted: bool,
    ) -> Result<(Bytes, Share)> {
        let length = request.headers().get(CONTENT_LENGTH);
        if let Some(length) = length.and_then(|length| length.to_str().ok()?.parse().ok()) {
            self.check_size(length)?;
        }

        let started = Instant::now();
        let budget = if is_admitted { &self.budget } else { &self.strangers_budget };
        let (mut body, mut share) =
            (Vec::new(), Share { budget: budget.clone(), units: Vec::new() });
        loop {
            let earned = Duration::from_secs((body.len() / SLOWEST_BYTES_PER_SECOND) as u64);
            let deadline = Instant::now().min(started + earned) + self.patience;
            let chunk = timeout_at(deadline, payload.next()).await.map_err(|_| {
                Error::new(StatusCode::REQUEST_TIMEOUT, "the request's body came too slowly")
            })?;
            let Some(chunk) = chunk else { return Ok((body.into(), share)) };
            let chunk = chunk.map_err(|error| {
                Error::bad_request(format!("the request's body cannot be read: {error}"))
            })?;

            let size = body.len() + chunk.len();
            self.check_size(size as u64)?;
            share.grow_to(size)?;
            body.extend_from_slice(&chunk);
        }
    }

    fn check_size(&self, bytes: u64) -> Result<()> {
        if bytes <= self.max_size.bytes() {
            return Ok(());
        }
        let cause = format!("the request is larger than {} KB (MAX_REQUEST_SIZE)", self.max_size);
        Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, cause))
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
