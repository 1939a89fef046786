//! Collects a run's standard output and error, each up to a cap.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::channel::Channel;
use crate::error::{Error, Result, Step};

pub struct Streams {
    streams: [Stream; 2],
    cap: u64,
}

struct Stream {
    /// Left open once full, so that the program is ended by the init and not by `SIGPIPE`.
    pipe: File,
    done: bool,
    /// Holds one byte more than the cap if the program passed it.
    bytes: Vec<u8>,
}

impl Streams {
    pub fn new(pipes: [OwnedFd; 2], cap: u64) -> Result<Self> {
        for pipe in &pipes {
            rustix::io::ioctl_fionbio(pipe, true).step("set up an output pipe")?;
        }
        Ok(Self {
            streams: pipes.map(|pipe| Stream { pipe: pipe.into(), done: false, bytes: Vec::new() }),
            cap,
        })
    }

    /// Reads until the init's report can be read. Ends the run if a stream passes the cap.
    pub fn collect_until_report(&mut self, init: &Channel, patience: Duration) -> Result<()> {
        let started = Instant::now();
        loop {
            let left = patience.saturating_sub(started.elapsed());
            let reported = self.wait(init, left).step("wait for the run")?;
            // After a report every writer is dead, so this takes all that is left.
            for stream in self.streams.iter_mut().filter(|stream| !stream.done) {
                stream.read_available(self.cap).step("read the run's output")?;
            }
            if reported {
                return Ok(());
            }
            if self.overflowed() {
                init.hang_up();
            }
            if left.is_zero() {
                return Err(Error::fault("the sandbox did not report the end of the run"));
            }
        }
    }

    pub fn overflowed(&self) -> bool {
        self.streams.iter().any(|stream| stream.bytes.len() as u64 > self.cap)
    }

    pub fn into_output(self) -> [Vec<u8>; 2] {
        self.streams.map(|mut stream| {
            stream.bytes.truncate(self.cap.try_into().unwrap_or(usize::MAX));
            stream.bytes
        })
    }

    fn wait(&self, init: &Channel, most: Duration) -> io::Result<bool> {
        let mut watched = vec![PollFd::new(init, PollFlags::IN)];
        let open = self.streams.iter().filter(|stream| !stream.done);
        watched.extend(open.map(|stream| PollFd::new(&stream.pipe, PollFlags::IN)));
        match poll(&mut watched, Timespec::try_from(most).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(!watched[0].revents().is_empty()),
            Err(error) => Err(error.into()),
        }
    }
}

impl Stream {
    fn read_available(&mut self, cap: u64) -> io::Result<()> {
        let room = cap.saturating_add(1) - self.bytes.len() as u64;
        match (&self.pipe).take(room).read_to_end(&mut self.bytes) {
            Ok(_) => self.done = true,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
