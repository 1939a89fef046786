//! Admits connections, and keeps each within the memory that it has reserved.
//!
//! actix-web reads all that has arrived, up to 128 KB, into a buffer that never shrinks. Thousands
//! of waiting requests would each keep such a buffer, so it is given a little at a time.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use gavel_service::{MemoryBudget, Reservation};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep, sleep};

use super::body::SLOWEST_BYTES_PER_SECOND;
use super::connection::Connection;

/// The memory of a connection with its buffers, and of a request that waits on it.
const CONNECTION_BYTES: usize = 36 << 10;
/// The most that is read before a handler gets its turn, which is the size of a new read buffer.
pub const TURN_BYTES: usize = 8 << 10;
/// actix-web makes room for another turn as soon as less than this is free. If that is also all that
/// the buffer then holds, it stays this much larger than a turn, and does not double.
const LOW_WATER: usize = 1 << 10;
/// The most connections that are being refused at once. Further ones wait in the kernel's backlog.
const MAX_REFUSED: usize = 256;
/// The time that a refused connection has to send its request, before it is closed with no reply.
const REFUSAL_TIME: Duration = Duration::from_secs(5);

/// The number of connections that a server has room for.
#[derive(Clone, Copy)]
pub struct ConnectionLimits {
    pub served: usize,
    pub refused: usize,
}

impl ConnectionLimits {
    /// Connections may take all of the `descriptors`, but only two thirds of the memory.
    pub fn new(descriptors: usize, memory: &MemoryBudget) -> Self {
        let refused = MAX_REFUSED.min(descriptors / 4);
        let served = (descriptors - refused).min(memory.total() / 3 * 2 / CONNECTION_BYTES);
        Self { served, refused }
    }
}

#[derive(Clone)]
pub struct Admission {
    places: Arc<Semaphore>,
    memory: MemoryBudget,
    client_timeout: Duration,
}

impl Admission {
    pub fn new(limits: ConnectionLimits, memory: MemoryBudget, client_timeout: Duration) -> Self {
        Self { places: Arc::new(Semaphore::new(limits.served)), memory, client_timeout }
    }

    pub async fn admit(&self, stream: TcpStream) -> Socket {
        // A reply must not wait until the one before it is acknowledged.
        let _ = stream.set_nodelay(true);
        let mut memory = self.memory.reservation();
        let standing = match self.places.clone().try_acquire_owned() {
            Ok(_place) if memory.keep(CONNECTION_BYTES, 0).await.is_ok() => {
                Standing::Served { _place }
            }
            _ => Standing::Refused { end: Box::pin(sleep(REFUSAL_TIME)) },
        };
        let connection = Connection::new(stream, matches!(standing, Standing::Refused { .. }));
        let pace = Pace { allowed: self.client_timeout, lag: Duration::ZERO, blocked_at: None };
        Socket { connection, standing, memory, has_had_turn: false, pace }
    }
}

enum Standing {
    Served { _place: OwnedSemaphorePermit },
    Refused { end: Pin<Box<Sleep>> },
}

/// A connection as actix-web reads and writes it.
pub struct Socket {
    pub connection: Rc<Connection>,
    standing: Standing,
    memory: Reservation,
    has_had_turn: bool,
    pace: Pace,
}

impl Socket {
    fn write_with(
        &mut self,
        write: impl FnOnce(Pin<&mut TcpStream>) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        let written = write(Pin::new(&mut self.connection.stream.borrow_mut()))?;
        match written {
            Poll::Ready(bytes) => self.pace.wrote(bytes),
            Poll::Pending if self.pace.is_too_slow() => Err(io::ErrorKind::TimedOut)?,
            Poll::Pending => {}
        }
        written.map(Ok)
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let Self { connection, standing, memory, has_had_turn, .. } = self.get_mut();
        if let Standing::Refused { end } = standing
            && end.as_mut().poll(context).is_ready()
        {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        if connection.is_paused.get() {
            connection.paused_reader.set(Some(context.waker().clone()));
            return Poll::Pending;
        }
        if std::mem::take(has_had_turn) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        // A long head, or a body that nobody reads yet, makes the buffer double, so half of it is free.
        let space = buffer.remaining();
        if space > 2 * TURN_BYTES {
            memory.try_keep(CONNECTION_BYTES + 2 * space).map_err(io::Error::other)?;
        }

        let most = if space > LOW_WATER { TURN_BYTES.min(space - LOW_WATER) } else { space };
        let mut part = ReadBuf::new(buffer.initialize_unfilled_to(most));
        ready!(Pin::new(&mut *connection.stream.borrow_mut()).poll_read(context, &mut part))?;
        let length = part.filled().len();
        buffer.advance(length);
        *has_had_turn = length == most;
        if length > TURN_BYTES / 2 {
            // The request's head keeps the first buffer, so the rest of its body needs a second.
            memory.correct_to(memory.bytes().max(CONNECTION_BYTES + TURN_BYTES + LOW_WATER));
        }
        if length == 0 && space > 0 {
            connection.hung_up.cancel();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().write_with(|stream| stream.poll_write(context, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().write_with(|stream| stream.poll_write_vectored(context, slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.connection.stream.borrow_mut()).poll_shutdown(context)
    }
}

/// Keeps a client from holding a reply's memory for ever by reading a trickle. One that reads
/// nothing at all is dropped by the kernel.
struct Pace {
    allowed: Duration,
    /// How far the client is behind the slowest pace.
    lag: Duration,
    blocked_at: Option<Instant>,
}

impl Pace {
    fn wrote(&mut self, bytes: usize) {
        let blocked = self.blocked_at.take().map_or(Duration::ZERO, |at| at.elapsed());
        let earned = Duration::from_micros(bytes as u64 * 1_000_000 / SLOWEST_BYTES_PER_SECOND);
        self.lag = (self.lag + blocked).saturating_sub(earned);
    }

    /// Notes that the client takes no more for now.
    fn is_too_slow(&mut self) -> bool {
        self.blocked_at.get_or_insert_with(Instant::now);
        self.lag > self.allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_reader_may_fall_behind_the_slowest_pace_only_by_the_time_out() {
        for (bytes_each_second, expected) in [(16 << 10, None), (8 << 10, Some(21)), (0, Some(11))]
        {
            let allowed = Duration::from_secs(10);
            let mut pace = Pace { allowed, lag: Duration::ZERO, blocked_at: None };
            // What was read quickly earns nothing for later.
            pace.wrote(1 << 30);
            let mut seconds = 0;
            while seconds < 100 && !pace.is_too_slow() {
                tokio::time::advance(Duration::from_secs(1)).await;
                pace.wrote(bytes_each_second);
                seconds += 1;
            }
            assert_eq!((seconds < 100).then_some(seconds), expected);
        }
    }
}
