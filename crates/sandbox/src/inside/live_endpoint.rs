//! The init's end of a [`Remote`](crate::Remote).

use std::time::Duration;

use crate::Sample;
use crate::channel::Channel;
use crate::live::Instruction;

pub struct LiveEndpoint {
    pub channel: Channel,
    sample_every: Duration,
    /// This is counted from the start of the run.
    next_sample: Duration,
}

impl LiveEndpoint {
    pub fn new(channel: Channel, sample_every: Option<Duration>) -> Self {
        let sample_every = sample_every.unwrap_or(Duration::MAX);
        Self { channel, sample_every, next_sample: sample_every }
    }

    pub fn time_to_sample(&self, elapsed: Duration) -> Duration {
        self.next_sample.saturating_sub(elapsed)
    }

    /// A caller that is behind misses the sample.
    pub fn send(&mut self, sample: Sample, elapsed: Duration) {
        self.next_sample = elapsed.saturating_add(self.sample_every);
        let _ = self.channel.send(&sample, &[]);
    }

    pub fn instruction(&self) -> Option<Instruction> {
        Some(self.channel.receive().ok()??.0)
    }
}
