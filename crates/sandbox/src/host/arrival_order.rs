//! The order in which a run's standard output and error arrived.

use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::event::{Timespec, epoll};
use rustix::io::Result;

pub struct ArrivalOrder {
    /// `poll` only says that both pipes hold output. This lists them as they were written to.
    arrivals: OwnedFd,
    /// The length of each stream's turn, alternating. Standard output has the first.
    pub turns: Vec<usize>,
}

impl ArrivalOrder {
    pub fn new(pipes: [BorrowedFd<'_>; 2]) -> Result<Self> {
        let arrivals = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        for (stream, pipe) in (0..).zip(pipes) {
            let on_writes = epoll::EventFlags::IN | epoll::EventFlags::ET;
            epoll::add(&arrivals, pipe, epoll::EventData::new_u64(stream), on_writes)?;
        }
        Ok(Self { arrivals, turns: Vec::new() })
    }

    /// Which stream was written to first since this was last asked.
    pub fn first(&self) -> usize {
        let mut events = [MaybeUninit::uninit(); 2];
        let arrived = epoll::wait(&self.arrivals, &mut events, Some(&Timespec::default()));
        arrived.ok().and_then(|(events, _)| Some(events.first()?.data.u64() as usize)).unwrap_or(0)
    }

    pub fn record(&mut self, stream: usize, length: usize) {
        if length == 0 {
            return;
        }
        while self.turns.is_empty() || self.turns.len() % 2 == stream {
            self.turns.push(0);
        }
        self.turns.last_mut().into_iter().for_each(|turn| *turn += length);
    }
}
