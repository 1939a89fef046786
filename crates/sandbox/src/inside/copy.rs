//! The init's handle on a program process that is a copy of a template.
//!
//! The copy confines itself, in `preload/fork/confine.rs`, with what the init has made for it. The
//! init looks at the result before it hands over the job.

#[path = "../../preload/fork/wire.rs"]
#[allow(dead_code, reason = "the library uses the rest")]
pub mod wire;

use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustix::io::{Errno, retry_on_intr};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use rustix::process::Pid;

use super::keeper::Template;
use super::program::OutputPipes;
use super::slot::SlotState;
use super::{HEAD_START_TIME, landlock, rlimits};
use crate::cgroup::JoinFiles;
use crate::error::{Error, Result, Step};
use crate::protocol::Start;
use crate::sys::Listener;

/// What `/proc/PID/status` says of a process that has given up its rights.
const CONFINED: [&str; 2] = ["CapPrm:\t0000000000000000", "NoNewPrivs:\t1"];

pub struct TemplateCopy<'a> {
    slot: &'a SlotState,
    pub pid: i32,
    socket: OwnedFd,
    output: OutputPipes,
}

impl<'a> TemplateCopy<'a> {
    /// Returns once the copy is confined and is this process's child, with its filter's listener.
    pub fn prepare(
        slot: &'a SlotState,
        template: Template,
        join_files: Option<JoinFiles>,
        output: OutputPipes,
    ) -> Result<(Self, Option<Listener>)> {
        let (socket, theirs) = socket_pair(HEAD_START_TIME)?;
        request(slot, template, join_files, theirs)?;
        let (mut pid, mut listener) = (0, None);
        for _ in ["the template", "the copy"] {
            let (sender, descriptor) = receive_reply(&socket).step("copy the template")?;
            (pid, listener) = (pid.max(sender), listener.or(descriptor));
        }
        let status = fs::read_to_string(format!("/proc/{pid}/status")).step("inspect a copy")?;
        let own = fs::read_to_string("/proc/self/status").step("inspect the init")?;
        if !is_confined(&status, &own) {
            return Err(Error::fault("a copy of the template has kept rights"));
        }
        Ok((Self { slot, pid, socket, output }, listener.map(Listener::from)))
    }

    pub fn start(
        self,
        start: &Start,
        stdin: OwnedFd,
        stdout: Option<OwnedFd>,
        side_pipes: Vec<OwnedFd>,
    ) -> Result<()> {
        rlimits::apply_to_program(Pid::from_raw(self.pid), &self.slot.setup, &start.limits)?;
        let streams = self.output.streams(start, &stdin, stdout.as_ref());
        let all: Vec<_> = streams.into_iter().chain(side_pipes.iter().map(AsFd::as_fd)).collect();
        send(&self.socket, &0u32.to_ne_bytes(), &all).step("hand a copy its job")
    }
}

/// In a container every process has a filter, so a copy must have more of them than its init.
fn is_confined(status: &str, of_init: &str) -> bool {
    let filters = |status: &str| {
        status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:\t")?.parse::<u32>().ok())
    };
    CONFINED.iter().all(|wanted| status.lines().any(|line| line == *wanted))
        && filters(status) > filters(of_init)
}

/// Consumes the template's handle, which an init has no further use for.
fn request(
    slot: &SlotState,
    template: Template,
    join_files: Option<JoinFiles>,
    replies: OwnedFd,
) -> Result<()> {
    let open = |kind| File::open(format!("/proc/self/ns/{kind}")).step("open a namespace");
    let namespaces = [open("pid")?, open("mnt")?, open("ipc")?];
    let rules = landlock::rules_for_copy(&slot.setup, template.program.as_fd())?;
    let last_pid = template.last_pid.filter(|file| file.write_all_at(b"2", 0).is_ok());
    let flags = (u32::from(slot.setup.nest_user_namespace) * wire::NESTS_USER_NAMESPACE)
        | (u32::from(rules.is_some()) * wire::HAS_LANDLOCK_RULES)
        | (u32::from(last_pid.is_some()) * wire::HAS_LAST_PID);
    let filter = slot.filter(false);
    if filter.len() > wire::MAX_FILTER_INSTRUCTIONS {
        return Err(Error::fault("the system call filter is too long for a template"));
    }
    let mut packet = flags.to_ne_bytes().to_vec();
    packet.extend(filter.iter().flat_map(|instruction| instruction.to_bytes()));
    let descriptors: Vec<_> = [replies.as_fd()]
        .into_iter()
        .chain(namespaces.iter().map(AsFd::as_fd))
        .chain(rules.iter().map(AsFd::as_fd))
        .chain(last_pid.iter().map(AsFd::as_fd))
        .chain(join_files.iter().flat_map(JoinFiles::descriptors))
        .collect();
    send(&template.socket, &packet, &descriptors).step("reach the template")
}

/// The first socket waits no longer than `timeout`.
pub fn socket_pair(timeout: Duration) -> Result<(OwnedFd, OwnedFd)> {
    let (own, theirs) =
        net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
            .step("make a socket pair")?;
    for direction in [Timeout::Recv, Timeout::Send] {
        set_socket_timeout(&own, direction, Some(timeout)).step("set a time-out")?;
    }
    Ok((own, theirs))
}

fn send(socket: &OwnedFd, packet: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(16))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(Errno::TOOMANYREFS.into());
    }
    let slices = [IoSlice::new(packet)];
    retry_on_intr(|| net::sendmsg(socket, &slices, &mut control, SendFlags::NOSIGNAL))?;
    Ok(())
}

/// Gives the sender's process id, or 0 for the template, and any descriptor.
pub fn receive_reply(socket: &OwnedFd) -> io::Result<(i32, Option<OwnedFd>)> {
    let mut packet = [0; size_of::<wire::Reply>()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = retry_on_intr(|| {
        let slices = &mut [IoSliceMut::new(&mut packet)];
        net::recvmsg(socket, slices, &mut control, RecvFlags::CMSG_CLOEXEC)
    });
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut rights) => rights.next(),
        _ => None,
    });
    let [a, b, c, d, errno @ ..] = packet;
    match (received, i32::from_ne_bytes(errno)) {
        (Err(Errno::AGAIN), _) => Err(io::Error::other("it took too long")),
        (Err(error), _) => Err(error.into()),
        (Ok(received), _) if received.bytes < packet.len() => Err(io::Error::other("it has ended")),
        (Ok(_), 0) => Ok((i32::from_ne_bytes([a, b, c, d]), descriptor)),
        (Ok(_), errno) => Err(io::Error::from_raw_os_error(errno)),
    }
}

#[cfg(test)]
mod tests {
    use super::super::identity::INNER_ID;
    use super::*;

    #[test]
    fn a_filter_that_a_copy_only_inherited_does_not_confine_it() {
        let status = |count| format!("{}\nSeccomp_filters:\t{count}\n", CONFINED.join("\n"));
        assert!(is_confined(&status(1), &status(0)) && is_confined(&status(10), &status(9)));
        assert!(!is_confined(&status(0), &status(0)) && !is_confined(&status(1), &status(1)));
        assert!(!is_confined("Seccomp_filters:\t1", &status(0)));
    }

    #[test]
    fn the_library_has_the_sandboxs_numbers() {
        assert_eq!(wire::ID_MAP, format!("{INNER_ID} {INNER_ID} 1").as_bytes());
        assert_eq!(wire::SIDE_PIPES, crate::SIDE_PIPES);
    }
}
