//! Notices that a client has closed its connection while it waits for a reply.
//!
//! actix-web takes that for a half-close, which Judge0's clients may do and still get their reply.

use std::any::Any;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use actix_web::HttpRequest;
use actix_web::dev::Extensions;
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::error::{Error, Result};

/// A second descriptor of a connection's socket, since handlers cannot reach the first.
struct Socket(OwnedFd);

pub fn remember(connection: &dyn Any, data: &mut Extensions) {
    let stream = connection.downcast_ref::<TcpStream>();
    if let Some(Ok(socket)) = stream.map(|stream| stream.as_fd().try_clone_to_owned()) {
        data.insert(Socket(socket));
    }
}

pub fn socket(request: &HttpRequest) -> Option<&OwnedFd> {
    request.conn_data().map(|Socket(socket)| socket)
}

/// Drops `work` if the client hangs up, as far as that can be told.
pub async fn unless_closed<T>(request: &HttpRequest, work: impl Future<Output = T>) -> Result<T> {
    tokio::select! {
        done = work => Ok(done),
        Some(()) = async { closed(socket(request)?).await.ok() } => {
            Err(Error::bad_request("the connection was closed before the run ended"))
        }
    }
}

async fn closed(socket: &OwnedFd) -> io::Result<()> {
    let socket = TcpStream::from_std(socket.try_clone()?.into())?;
    while !socket.ready(Interest::READABLE).await?.is_read_closed() {
        // Whatever came is the server's to read. This only makes the next wait a real one.
        let _ =
            socket.try_io(Interest::READABLE, || Err::<(), _>(io::ErrorKind::WouldBlock.into()));
    }
    Ok(())
}
