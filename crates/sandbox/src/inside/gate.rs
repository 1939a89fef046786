//! Holds a runtime that has started in its sandbox back until its job has come.
//!
//! Until then it runs nothing but its toolchain and its language's own files. It is confined as any
//! program is, from its first instruction.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;

use super::loopback::Loopback;
use super::{HEAD_START_TIME, trace};
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::head_start::{GO_PIPE, READY_PIPE};
use crate::sys::{self, ChildEvent};

/// Dropping it lets the runtime go on, since its read then comes to the end of the pipe.
pub struct Gate {
    _go: OwnedFd,
    ready: OwnedFd,
}

/// What an init watches besides the gate.
pub struct Watched<'a> {
    pub main: i32,
    pub child_signals: BorrowedFd<'a>,
    pub caller: &'a Channel,
    /// The JVM makes a socket when it starts, to see which kinds there are.
    pub loopback: Option<&'a mut Loopback>,
}

impl Gate {
    pub fn new() -> Result<Self> {
        let make = |path, access: OFlags| {
            fs::mkfifoat(fs::CWD, path, Mode::RUSR | Mode::WUSR)
                .and_then(|()| {
                    fs::open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
                })
                .step(format_args!("make {path}"))
        };
        Ok(Self { _go: make(GO_PIPE, OFlags::RDWR)?, ready: make(READY_PIPE, OFlags::RDONLY)? })
    }

    /// Returns once the runtime has opened both pipes, and leaves no trace of them in its folders.
    pub fn wait_until_reached(&self, watched: &mut Watched<'_>) -> Result<()> {
        if !watched.wait(Some((self.ready.as_fd(), Instant::now() + HEAD_START_TIME)))? {
            return Err(Error::Cancelled);
        }
        [GO_PIPE, READY_PIPE].into_iter().try_for_each(fs::unlink).step("remove the gate's pipes")
    }
}

impl Watched<'_> {
    /// Waits until the caller has something to say. Fails if the runtime ends first.
    pub fn wait_for_caller(&mut self) -> Result<()> {
        self.wait(None).map(drop)
    }

    /// Says whether the wait was ended by `pipe`, and not by the caller.
    fn wait(&mut self, pipe: Option<(BorrowedFd<'_>, Instant)>) -> Result<bool> {
        loop {
            let requests = self.loopback.as_deref().and_then(Loopback::requests);
            // The caller's channel stands in for what is absent.
            let mut watched =
                [None, pipe.map(|(pipe, _)| pipe), requests, Some(self.child_signals)].map(|it| {
                    PollFd::from_borrowed_fd(it.unwrap_or(self.caller.as_fd()), PollFlags::IN)
                });
            let left = pipe.map(|(_, until)| until.saturating_duration_since(Instant::now()));
            if left.is_some_and(|left| left.is_zero()) {
                return Err(Error::fault("the runtime took too long to start"));
            }
            let has_work = self.loopback.as_deref().is_some_and(Loopback::owes_an_answer);
            let left = if has_work { Some(Duration::ZERO) } else { left };
            match poll(&mut watched, left.and_then(|it| Timespec::try_from(it).ok()).as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error).step("wait for the runtime"),
            }
            let [of_caller, of_pipe, of_requests, _] = watched.map(|it| it.revents());
            self.attend_to_children()?;
            if !of_caller.is_empty() || !of_pipe.is_empty() {
                return Ok(of_caller.is_empty());
            }
            self.loopback.iter_mut().try_for_each(|loopback| loopback.serve(of_requests))?;
        }
    }

    /// A traced runtime stops whenever it starts a thread.
    fn attend_to_children(&self) -> Result<()> {
        let _ = rustix::io::read(self.child_signals, &mut [0u8; 256]);
        while let Some(event) = sys::peek_at_children(false).step("wait for a process")? {
            match event {
                ChildEvent::TraceeStopped { thread, status } => trace::resume(thread, status),
                ChildEvent::Died(pid) => {
                    let dead = sys::reap(pid).step("collect a process")?;
                    if let Some(main) = dead.filter(|dead| dead.pid == self.main) {
                        let status = main.status;
                        return Err(Error::fault(format!(
                            "the runtime ended early, with {status}"
                        )));
                    }
                }
            }
        }
        Ok(())
    }
}
