//! The init's end of a [`Remote`](crate::Remote).

use std::time::Duration;

use crate::channel::Channel;
use crate::{Sample, sys};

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
    pub fn send(&mut self, sample: Sample) {
        self.next_sample = sample.wall_time.saturating_add(self.sample_every);
        let _ = self.channel.send(&sample, &[]);
    }

    /// `main` must not have been collected, or its id could be another's. It leads a session of its
    /// own, so it cannot leave its group and the init is never in it.
    pub fn pass_signal(&self, main: i32) {
        if let Ok(Some((signal, _))) = self.channel.receive() {
            sys::signal_group(main, signal);
        }
    }
}
