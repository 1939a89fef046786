use tokio_util::sync::CancellationToken;

/// Tells a worker to stop. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Shutdown {
    pub(crate) draining: CancellationToken,
    pub(crate) handing_back: CancellationToken,
}

impl Shutdown {
    /// Take no new job, finish those that are running, and try their callbacks once.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    /// Kill what is running and put it back in the queue.
    pub fn hand_back(&self) {
        self.draining.cancel();
        self.handing_back.cancel();
    }
}
