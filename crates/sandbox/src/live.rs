//! Following a run, and signalling it, while it goes on.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::channel::Channel;
use crate::error::{Result, Step};

/// A shared library. A program that has it in `LD_PRELOAD` writes the standard output of C and
/// C++ as it is printed.
pub const UNBUFFERING_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/unbuffer.so"));

/// How a caller follows a run. Output is then neither capped nor reported.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    /// This is called for each event. While it blocks the program's pipes fill, and its limits
    /// still hold.
    pub on_event: &'a (dyn Fn(Event<'_>) + Sync),
    /// How often to take a [`Sample`], if at all.
    pub sample_every: Option<Duration>,
    pub remote: &'a Remote,
}

impl fmt::Debug for Live<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Live").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    Sample(Sample),
}

/// What a run has used so far.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub cpu_time: Duration,
    pub wall_time: Duration,
    /// As in [`Report::held_up`](crate::Report::held_up).
    pub held_up: Duration,
    /// The peak, in bytes.
    pub memory: u64,
    /// Whether this answers [`Remote::end_lap`]. All that was printed before then has been told.
    pub ends_lap: bool,
}

/// What a caller can ask of a run's init.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Instruction {
    Signal(i32),
    EndLap,
    BeginLap { wall_time: Duration },
}

/// A channel to the init of one run, for instructions one way and samples the other.
///
/// Neither end ever waits: an init that did would not be keeping the limits. Messages are small
/// enough to be sent whole or not at all.
#[derive(Debug)]
pub struct Remote {
    pub(crate) near: Channel,
    pub(crate) far: Channel,
}

impl Remote {
    pub fn new() -> Result<Self> {
        let (near, far) = Channel::pair()?;
        for end in [&near, &far] {
            rustix::io::ioctl_fionbio(end, true).step("set up a channel to the run")?;
        }
        Ok(Self { near, far })
    }

    /// Signals the program's process group, as a terminal would, once the run has started. Signals
    /// are dropped while some hundred are waiting.
    pub fn signal(&self, number: i32) {
        let _ = self.near.send(&Instruction::Signal(number), &[]);
    }

    /// Asks for a [`Sample`] of the lap that began with the run or at [`Self::begin_lap`], and stops
    /// the wall clock. Later times, in samples, limits and the report, are counted from here.
    pub fn end_lap(&self) -> Result<()> {
        self.near.send(&Instruction::EndLap, &[])
    }

    /// Starts the wall clock again, under a new limit.
    pub fn begin_lap(&self, wall_time: Duration) -> Result<()> {
        self.near.send(&Instruction::BeginLap { wall_time }, &[])
    }
}
