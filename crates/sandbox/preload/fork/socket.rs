//! Packets with descriptors attached.

use core::ffi::c_int;
use core::ptr;

use crate::libc::{self, Buffer, Message, Result, check};
use crate::wire::Reply;

const MAX_DESCRIPTORS: usize = 16;
const HEADER_BYTES: usize = 16;

/// A `struct cmsghdr` and the descriptors after it.
#[repr(C)]
pub struct Descriptors {
    length: usize,
    level: c_int,
    kind: c_int,
    numbers: [c_int; MAX_DESCRIPTORS],
}

impl Descriptors {
    pub const NONE: Self = Self { length: 0, level: 0, kind: 0, numbers: [0; MAX_DESCRIPTORS] };

    pub fn all(&self) -> &[c_int] {
        let count = self.length.saturating_sub(HEADER_BYTES) / size_of::<c_int>();
        self.numbers.get(..count).unwrap_or_default()
    }
}

/// Gives the number of words that arrived, which is 0 once the other side has hung up.
pub fn receive(socket: c_int, words: &mut [u32], descriptors: &mut Descriptors) -> Result<usize> {
    *descriptors = Descriptors::NONE;
    let mut buffer = Buffer(words.as_mut_ptr().cast(), size_of_val(words));
    let mut message = message(&mut buffer, descriptors, size_of::<Descriptors>());
    loop {
        // SAFETY: the message points to live buffers, and gives their true sizes.
        match check(unsafe { libc::recvmsg(socket, &mut message, 0) }) {
            Err(libc::EINTR) => {}
            Ok(_) if message.flags & (libc::MSG_TRUNC | libc::MSG_CTRUNC) != 0 => {
                return Err(libc::EINVAL);
            }
            received => return Ok(received? as usize / size_of::<u32>()),
        }
    }
}

pub fn reply(socket: c_int, mut reply: Reply, descriptor: Option<c_int>) -> Result<()> {
    let length = descriptor.map_or(0, |_| HEADER_BYTES + size_of::<c_int>());
    let numbers = [descriptor.unwrap_or(0); MAX_DESCRIPTORS];
    let mut attached =
        Descriptors { length, level: libc::SOL_SOCKET, kind: libc::SCM_RIGHTS, numbers };
    let mut buffer = Buffer(reply.as_mut_ptr().cast(), size_of::<Reply>());
    let message = message(&mut buffer, &mut attached, length);
    // SAFETY: the message points to live buffers, which are no smaller than it says.
    check(unsafe { libc::sendmsg(socket, &message, libc::MSG_NOSIGNAL) }).map(drop)
}

fn message(buffer: &mut Buffer, descriptors: &mut Descriptors, control_length: usize) -> Message {
    Message {
        name: ptr::null_mut(),
        name_length: 0,
        buffers: buffer,
        buffer_count: 1,
        control: ptr::from_mut(descriptors).cast(),
        control_length,
        flags: 0,
    }
}
