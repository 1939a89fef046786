//! A loopback of its own for a run with no network, made when the run first asks for a socket.
//!
//! A network namespace is the costliest part of a sandbox, and few programs want one. So programs
//! stay in the slot's, which never holds an internet socket: the filter passes each request for one
//! to the init. At the first, the init moves into a new namespace. It makes the sockets there and
//! hands them over. A socket belongs for life to the namespace that it was made in, and this one
//! ends with the run, so no later run meets its ports or its counters.
//!
//! No cgroup holds these sockets to the memory limit. Version 1 counts their buffers apart, and
//! neither version counts a connection that has not been accepted. So their buffers have a fixed
//! size, and each socket counts as if they were full.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;

use rustix::event::PollFlags;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use rustix::thread::UnshareFlags;

use super::identity;
use crate::error::{Error, Result, Step};
use crate::sys::{self, Listener, PendingCall, SingleThreaded};

/// The kernel doubles these two. An accepted socket inherits them, and the filter ignores a change.
const RECEIVE_BUFFER_BYTES: usize = 64 << 10;
const SEND_BUFFER_BYTES: usize = 32 << 10;
/// Both buffers, and the last segment, which may pass their size.
const BYTES_PER_SOCKET: u64 = 256 << 10;
/// What the kernel keeps of a closed connection, in the state `TIME_WAIT`.
const BYTES_PER_CLOSED_CONNECTION: u64 = 256;

pub struct Loopback {
    single_threaded: SingleThreaded,
    /// This is `None` once the last process under the filter has begun to end.
    listener: Option<Listener>,
    /// A call whose thread has not yet had a core to take its socket.
    unanswered: Option<PendingCall>,
    /// The namespace's `sockstat`, once there is a namespace.
    socket_counts: Option<File>,
}

impl Loopback {
    /// `listener` is that of the filter which the run's program is under.
    pub fn new(single_threaded: SingleThreaded, listener: Listener) -> Self {
        Self { single_threaded, listener: Some(listener), unanswered: None, socket_counts: None }
    }

    /// What to poll for requests.
    pub fn requests(&self) -> Option<BorrowedFd<'_>> {
        self.listener.as_ref().map(AsFd::as_fd)
    }

    pub fn is_in_use(&self) -> bool {
        self.socket_counts.is_some()
    }

    /// Whether [`Self::serve`] has work that no poll will show.
    pub fn owes_an_answer(&self) -> bool {
        self.unanswered.is_some()
    }

    /// Answers one call of `socket`: one that is owed, or one that the `events` of a poll announce.
    pub fn serve(&mut self, events: PollFlags) -> Result<()> {
        if events.contains(PollFlags::HUP) {
            // Every poll would return at once, for as long as the program takes to free its memory.
            self.listener = None;
        }
        let mut call = self.unanswered.take();
        let Some(listener) = &self.listener else { return Ok(()) };
        if call.is_none() && events.contains(PollFlags::IN) {
            call = listener.receive().step("hear a request for a socket")?;
        }
        let Some(call) = call else { return Ok(()) };
        if !self.is_in_use() {
            self.socket_counts = Some(self.enter_new_namespace()?);
        }
        let [_, kind, protocol, ..] = call.arguments.map(|argument| argument as i32);
        let given = new_socket(kind, protocol)
            .and_then(|socket| listener.give(&call, socket, kind & libc::SOCK_CLOEXEC != 0));
        match given.map_err(|error| error.raw_os_error()) {
            Ok(()) => {}
            Err(Some(libc::EINTR)) => self.unanswered = Some(call),
            Err(errno) => listener.refuse(&call, errno.unwrap_or(libc::ENOBUFS)),
        }
        Ok(())
    }

    /// The most memory that the run's sockets can hold now.
    pub fn memory(&self) -> Result<u64> {
        let Some(file) = &self.socket_counts else { return Ok(0) };
        let mut buffer = [0; 512];
        let length = file.read_at(&mut buffer, 0).step("count the run's sockets")?;
        let text = String::from_utf8_lossy(&buffer[..length]);
        memory_of(&text).ok_or_else(|| Error::fault(format!("no count of sockets in {text:?}")))
    }

    fn enter_new_namespace(&self) -> Result<File> {
        identity::with_network_rights(|| {
            self.single_threaded.unshare(UnshareFlags::NEWNET).step("make a network namespace")?;
            let any_socket = new_socket(libc::SOCK_DGRAM, 0).step("make a socket")?;
            sys::bring_up_loopback(any_socket.as_fd()).step("bring the loopback up")
        })?;
        File::open("/proc/self/net/sockstat").step("count the run's sockets")
    }
}

/// Takes the arguments of `socket`, which the filter has already narrowed to TCP and UDP.
fn new_socket(kind: i32, protocol: i32) -> std::io::Result<OwnedFd> {
    let mut flags = SocketFlags::CLOEXEC;
    flags.set(SocketFlags::NONBLOCK, kind & libc::SOCK_NONBLOCK != 0);
    let kind = match (kind & !(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC), protocol) {
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => SocketType::STREAM,
        (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => SocketType::DGRAM,
        _ => return Err(rustix::io::Errno::PROTONOSUPPORT.into()),
    };
    let socket = net::socket_with(AddressFamily::INET, kind, flags, None)?;
    sockopt::set_socket_recv_buffer_size(&socket, RECEIVE_BUFFER_BYTES)?;
    sockopt::set_socket_send_buffer_size(&socket, SEND_BUFFER_BYTES)?;
    Ok(socket)
}

/// The count of used sockets includes those that no descriptor names: connections that wait to be
/// accepted, and closed ones that still have data to send.
fn memory_of(sockstat: &str) -> Option<u64> {
    let after = |label| -> Option<u64> {
        sockstat.split_whitespace().skip_while(|word| *word != label).nth(1)?.parse().ok()
    };
    Some(after("used")? * BYTES_PER_SOCKET + after("tw")? * BYTES_PER_CLOSED_CONNECTION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sockets_count_as_full_and_closed_connections_as_small() {
        let sockstat = "sockets: used 3\nTCP: inuse 2 orphan 9 tw 4 alloc 70 mem 80\nUDP: inuse 1";
        assert_eq!(memory_of(sockstat), Some(3 * 256 * 1024 + 1024));
        assert_eq!(memory_of("sockets: used 3\n"), None);
    }
}
