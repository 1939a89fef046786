//! What a handler may know of, and do to, the connection that its request came on.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Waker;

use actix_web::HttpRequest;
use rustix::net::{Shutdown, shutdown};
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use super::error::{Error, Result};

/// The handlers share this with the [`Socket`](super::socket::Socket) that actix-web reads and
/// writes, so a connection takes one descriptor.
pub struct Connection {
    pub(super) stream: RefCell<TcpStream>,
    /// Whether the server had no room for it, and so only tells it to come back.
    pub(super) is_refused: bool,
    /// This is cancelled once the client has closed its side.
    pub(super) hung_up: CancellationToken,
    pub(super) is_paused: Cell<bool>,
    /// The reader that the pause holds up.
    pub(super) paused_reader: Cell<Option<Waker>>,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, is_refused: bool) -> Rc<Self> {
        let (hung_up, is_paused, paused_reader) = Default::default();
        Rc::new(Self { stream: stream.into(), is_refused, hung_up, is_paused, paused_reader })
    }

    /// A request that is made in process has no connection.
    pub fn of(request: &HttpRequest) -> Option<&Rc<Self>> {
        request.conn_data()
    }

    pub fn is_refused(request: &HttpRequest) -> bool {
        Self::of(request).is_some_and(|connection| connection.is_refused)
    }

    /// Leaves what the client sends with the kernel, which slows the client, until the guard is dropped.
    pub fn pause(&self) -> Pause<'_> {
        self.is_paused.set(true);
        Pause(self)
    }

    pub fn end_writing(&self) -> Option<()> {
        shutdown(&*self.stream.borrow(), Shutdown::Write).ok()
    }
}

pub struct Pause<'a>(&'a Connection);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.is_paused.set(false);
        if let Some(reader) = self.0.paused_reader.take() {
            reader.wake();
        }
    }
}

/// Drops `work` if the client hangs up, as far as that can be told.
///
/// actix-web takes that for a half-close, which Judge0's clients may do and still get their reply.
pub async fn unless_closed<T>(request: &HttpRequest, work: impl Future<Output = T>) -> Result<T> {
    let Some(connection) = Connection::of(request) else { return Ok(work.await) };
    let done = connection.hung_up.run_until_cancelled(work).await;
    done.ok_or_else(|| Error::bad_request("the connection was closed before the run ended"))
}
