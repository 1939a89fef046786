//! Receives a request's body within limits on its size, its pace and the server's memory.

use std::rc::Rc;
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use bytes::Bytes;
use futures_util::StreamExt;
use gavel_core::Kilobytes;
use gavel_service::Reservation;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::connection::Connection;
use super::error::{Error, Result};

/// This many copies of a body are in memory while it is parsed and stored.
const COPIES: usize = 5;
/// Up to this much of the room for those copies is reserved with the body, so that most bodies wait once.
const COPIES_RESERVED_AT_ONCE: usize = 4 << 20;
/// Each such amount earns a client another second, so a trickle cannot last for ever.
pub const SLOWEST_BYTES_PER_SECOND: u64 = 16 * 1024;
/// What a parser makes is measured only afterwards, so only this many work on large input at once.
const BLOCKING_AT_ONCE: usize = 4;
/// Work on more bytes than this would keep a thread's other connections waiting.
const LARGE: usize = 64 * 1024;

/// The largest size of a body, and the setting that it comes from.
pub type MaxSize = (Kilobytes, &'static str);

/// A body as it arrives.
pub struct BodyReader {
    payload: Payload,
    connection: Option<Rc<Connection>>,
    /// The length that the sender announced, or zero.
    length: u64,
    most: MaxSize,
    /// The longest that the sender may stall.
    timeout: Duration,
    started: Instant,
    received: u64,
}

impl BodyReader {
    pub fn new(
        payload: Payload,
        connection: Option<Rc<Connection>>,
        length: u64,
        most: MaxSize,
        timeout: Duration,
    ) -> Result<Self> {
        let started = Instant::now();
        let reader = Self { payload, connection, length, most, timeout, started, received: 0 };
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

    /// Has `memory` cover the body, and all that is made from it until that is stored.
    pub async fn read_all(mut self, memory: &mut Reservation) -> Result<Bytes> {
        let mut body = Vec::new();
        self.make_room(&mut body, self.length, memory).await?;
        while let Some(chunk) = self.next().await? {
            if body.len() + chunk.len() > body.capacity() {
                let doubled = (2 * self.received).min(self.most.0.bytes());
                self.make_room(&mut body, doubled, memory).await?;
            }
            body.extend_from_slice(&chunk);
        }
        memory.work(COPIES * body.len()).await?;
        Ok(body.into())
    }

    async fn make_room(
        &mut self,
        body: &mut Vec<u8>,
        length: u64,
        memory: &mut Reservation,
    ) -> Result<()> {
        let (length, since) = (length as usize, Instant::now());
        let pause = self.connection.as_deref().map(Connection::pause);
        let peak = length.saturating_mul(COPIES);
        let kept = memory.keep(peak.min(length + COPIES_RESERVED_AT_ONCE), peak).await;
        drop(pause);
        // The wait was not the sender's fault.
        self.started += since.elapsed();
        if kept.is_ok() {
            body.reserve_exact(length - body.len());
            return Ok(());
        }
        // Most clients read no reply until they have sent all, and would see a broken connection.
        *body = Vec::new();
        memory.shrink_to(0);
        while self.next().await?.is_some() {}
        Ok(kept?)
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
    static TURNS: Semaphore = Semaphore::const_new(BLOCKING_AT_ONCE);
    let turn = TURNS.acquire().await.map_err(Error::internal)?;
    let working = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    working.await.map_err(Error::internal)
}
