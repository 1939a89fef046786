//! Collects a run's standard output and error, each up to a cap, or hands them over as they come.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::arrival_order::ArrivalOrder;
use crate::channel::Channel;
use crate::error::{Error, Result, Step};
use crate::{Command, Event, ExcessStderr, Live, Sample};

/// The most output in one [`Event`]: what a pipe holds.
const CHUNK_BYTES: u64 = 64 << 10;
const STDERR: usize = 1;

pub struct Streams<'a> {
    streams: [Stream; 2],
    cap: u64,
    excess_stderr: ExcessStderr,
    order: Option<ArrivalOrder>,
    live: Option<Live<'a>>,
}

struct Stream {
    /// The pipe is left open once full, so that the program is ended by the init and not by
    /// `SIGPIPE`.
    pipe: File,
    done: bool,
    /// Holds one byte more than the cap if the program passed it.
    bytes: Vec<u8>,
}

impl<'a> Streams<'a> {
    pub fn new(pipes: [OwnedFd; 2], command: &Command<'a>) -> Result<Self> {
        for pipe in &pipes {
            rustix::io::ioctl_fionbio(pipe, true).step("set up an output pipe")?;
        }
        let order = (command.keep_order || command.live.is_some())
            .then(|| ArrivalOrder::new(pipes.each_ref().map(AsFd::as_fd)));
        Ok(Self {
            order: order.transpose().step("watch the output pipes")?,
            streams: pipes.map(|pipe| Stream { pipe: pipe.into(), done: false, bytes: Vec::new() }),
            cap: command.limits.output,
            excess_stderr: command.excess_stderr,
            live: command.live,
        })
    }

    /// Reads until the init's report can be read. Ends the run if a stream passes the cap.
    pub fn collect_until_report(&mut self, init: &Channel, timeout: Duration) -> Result<()> {
        let mut last_heard = Instant::now();
        loop {
            let left = timeout.saturating_sub(last_heard.elapsed());
            let reported = self.wait(init, left).step("wait for the run")?;
            // The sample is taken first, so that the output which came before it is told before it.
            let sample = self.latest_sample();
            let first = self.order.as_ref().map_or(0, ArrivalOrder::first);
            // After a report every writer is dead, so this takes all that is left.
            for stream in [first, 1 - first] {
                match self.live {
                    Some(live) => self.forward(stream, live, reported),
                    None => self.keep(stream),
                }
                .step("read the run's output")?;
            }
            if let Some((live, sample)) = self.live.zip(sample)
                && (sample.ends_lap || !reported)
            {
                last_heard = Instant::now();
                (live.on_event)(Event::Sample(sample));
            }
            if reported {
                return Ok(());
            }
            if self.overflow().is_some() {
                init.hang_up();
            }
            if left.is_zero() {
                return Err(Error::fault("the sandbox did not report the end of the run"));
            }
        }
    }

    /// The first of the two streams that has carried more than its limit.
    pub fn overflow(&self) -> Option<crate::Limit> {
        let mut streams = self.streams.iter().zip([crate::Limit::Stdout, crate::Limit::Stderr]);
        streams.find(|(stream, _)| stream.bytes.len() as u64 > self.cap).map(|(_, limit)| limit)
    }

    /// Both streams, and the turns that they took.
    pub fn into_output(self) -> ([Vec<u8>; 2], Vec<usize>) {
        let streams = self.streams.map(|mut stream| {
            stream.bytes.truncate(self.cap.try_into().unwrap_or(usize::MAX));
            stream.bytes
        });
        (streams, self.order.map(|order| order.turns).unwrap_or_default())
    }

    fn keep(&mut self, index: usize) -> io::Result<()> {
        let stream = &mut self.streams[index];
        let had = stream.bytes.len() as u64;
        let discards_excess = index == STDERR && self.excess_stderr == ExcessStderr::IsDiscarded;
        // Excess is discarded one chunk at a time, so that a flood does not hold up the other
        // stream.
        let excess = if discards_excess { CHUNK_BYTES } else { 1 };
        stream.read_available(self.cap.saturating_sub(had).saturating_add(excess))?;
        if let Some(order) = &mut self.order {
            let kept = self.cap.min(stream.bytes.len() as u64).saturating_sub(had);
            order.record(index, kept as usize);
        }
        if discards_excess && stream.bytes.len() as u64 > self.cap {
            stream.bytes.truncate(self.cap as usize);
            stream.done = false;
        }
        Ok(())
    }

    /// Forwards one chunk unless `all` is set, so that a flood on one stream does not hold up the
    /// other.
    fn forward(&mut self, index: usize, live: Live<'_>, all: bool) -> io::Result<()> {
        let stream = &mut self.streams[index];
        loop {
            stream.read_available(CHUNK_BYTES)?;
            if stream.bytes.is_empty() {
                return Ok(());
            }
            (live.on_event)([Event::Stdout, Event::Stderr][index](&stream.bytes));
            stream.done &= (stream.bytes.len() as u64) < CHUNK_BYTES;
            stream.bytes.clear();
            if !all {
                return Ok(());
            }
        }
    }

    /// The latest of the samples that piled up behind a slow caller, or one that ends a lap.
    fn latest_sample(&self) -> Option<Sample> {
        let live = self.live?;
        let waiting = std::iter::from_fn(|| live.remote.near.receive::<Sample>().ok()?);
        waiting.map(|(sample, _)| sample).max_by_key(|sample| sample.ends_lap)
    }

    fn wait(&self, init: &Channel, most: Duration) -> io::Result<bool> {
        let mut watched = vec![PollFd::new(init, PollFlags::IN)];
        let open = self.streams.iter().filter(|stream| !stream.done);
        watched.extend(open.map(|stream| PollFd::new(&stream.pipe, PollFlags::IN)));
        watched.extend(self.live.map(|live| PollFd::new(&live.remote.near, PollFlags::IN)));
        match poll(&mut watched, Timespec::try_from(most).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(!watched[0].revents().is_empty()),
            Err(error) => Err(error.into()),
        }
    }
}

impl Stream {
    /// The stream is done once the pipe has ended, or `room` is used up.
    fn read_available(&mut self, room: u64) -> io::Result<()> {
        if self.done {
            return Ok(());
        }
        match (&self.pipe).take(room).read_to_end(&mut self.bytes) {
            Ok(_) => self.done = true,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::host::TRIAL_LIMITS;

    #[test]
    fn discarded_errors_neither_block_nor_end_the_run() {
        let command = Command {
            excess_stderr: ExcessStderr::IsDiscarded,
            keep_order: true,
            ..Command::new(["flood"], TRIAL_LIMITS)
        };
        let ((stdout, mut output), (stderr, mut errors)) =
            (io::pipe().unwrap(), io::pipe().unwrap());
        let (init, report) = Channel::pair().unwrap();
        let mut streams = Streams::new([stdout.into(), stderr.into()], &command).unwrap();
        std::thread::spawn(move || {
            errors.write_all(&vec![b'e'; 1 << 20]).unwrap();
            output.write_all(b"done").unwrap();
            drop(report);
        });
        streams.collect_until_report(&init, Duration::from_secs(60)).unwrap();

        assert_eq!(streams.overflow(), None);
        let kept = [b"done".to_vec(), vec![b'e'; 1024]];
        assert_eq!(streams.into_output(), (kept, vec![0, 1024, 4]));
    }
}
