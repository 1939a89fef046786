//! Typed messages with descriptors attached, over a Unix socket.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, Step};

const MAX_DESCRIPTORS: usize = 32;
const MAX_MESSAGE_BYTES: usize = 16 << 20;
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS));

#[derive(Debug)]
pub struct Channel(UnixStream);

/// The descriptors that came with a message, in the order they were sent.
#[derive(Debug, Default)]
pub struct Attached(std::vec::IntoIter<OwnedFd>);

impl Attached {
    pub fn take(&mut self) -> Result<OwnedFd> {
        self.0.next().ok_or_else(|| Error::fault("a message lacks a descriptor"))
    }

    pub fn rest(self) -> impl Iterator<Item = OwnedFd> {
        self.0
    }
}

impl Channel {
    pub fn pair() -> Result<(Self, Self)> {
        let (one, other) = UnixStream::pair().step("make a socket pair")?;
        Ok((Self(one), Self(other)))
    }

    /// Makes sending and receiving fail rather than wait longer than this.
    pub fn set_timeout(&self, timeout: Duration) -> Result<()> {
        self.0.set_read_timeout(Some(timeout)).step("set a time-out")?;
        self.0.set_write_timeout(Some(timeout)).step("set a time-out")
    }

    pub fn send<T: Serialize>(&self, message: &T, descriptors: &[BorrowedFd<'_>]) -> Result<()> {
        self.write_frame(message, descriptors).step("reach a sandbox process")
    }

    /// Gives `None` once the other side has hung up.
    pub fn receive<T: DeserializeOwned>(&self) -> Result<Option<(T, Attached)>> {
        self.read_frame().step("hear from a sandbox process")
    }

    /// Receives the answer to a request, which may be the other side's error.
    pub fn reply<T: DeserializeOwned>(&self) -> Result<(T, Attached)> {
        let (reply, attached): (Result<T>, _) =
            self.receive()?.ok_or_else(|| Error::fault("a sandbox process ended unexpectedly"))?;
        Ok((reply?, attached))
    }

    pub fn send_reply<T: Serialize>(&self, reply: T, descriptors: &[BorrowedFd<'_>]) -> Result<()> {
        self.send(&Result::Ok(reply), descriptors)
    }

    /// Answers with an error. If nobody listens any more, there is nobody left to tell.
    pub fn send_error(&self, error: Error) {
        let _ = self.send(&Result::<()>::Err(error), &[]);
    }

    /// Whether the other side has spoken or gone, so that receiving would not wait.
    pub fn is_readable(&self) -> bool {
        poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
    }

    /// Says that nothing more will be sent. The other side can still answer.
    pub fn hang_up(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }

    fn write_frame<T: Serialize>(
        &self,
        message: &T,
        descriptors: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let frame = [&(body.len() as u64).to_le_bytes(), body.as_slice()].concat();
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() && !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
            return Err(io::Error::other(format!("more than {MAX_DESCRIPTORS} descriptors")));
        }
        let mut unsent = frame.as_slice();
        while !unsent.is_empty() {
            let slices = [IoSlice::new(unsent)];
            let sent =
                retry_on_intr(|| net::sendmsg(self, &slices, &mut control, SendFlags::NOSIGNAL))?;
            control.clear();
            unsent = &unsent[sent..];
        }
        Ok(())
    }

    fn read_frame<T: DeserializeOwned>(&self) -> io::Result<Option<(T, Attached)>> {
        let mut header = [0; 8];
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = retry_on_intr(|| {
            let slices = &mut [IoSliceMut::new(&mut header)];
            net::recvmsg(self, slices, &mut control, RecvFlags::CMSG_CLOEXEC)
        })?;
        if received.bytes == 0 {
            return Ok(None);
        }
        if received.flags.contains(ReturnFlags::CTRUNC) {
            return Err(io::Error::other("no room for its descriptors"));
        }
        let mut descriptors = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = message {
                descriptors.extend(rights);
            }
        }
        (&self.0).read_exact(&mut header[received.bytes..])?;
        let length = u64::from_le_bytes(header);
        if length > MAX_MESSAGE_BYTES as u64 {
            return Err(io::Error::other(format!("a message of {length} bytes is too long")));
        }
        let mut body = vec![0; length as usize];
        (&self.0).read_exact(&mut body)?;
        Ok(Some((serde_json::from_slice(&body)?, Attached(descriptors.into_iter()))))
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl From<OwnedFd> for Channel {
    fn from(socket: OwnedFd) -> Self {
        Self(socket.into())
    }
}

impl From<Channel> for OwnedFd {
    fn from(channel: Channel) -> Self {
        channel.0.into()
    }
}
