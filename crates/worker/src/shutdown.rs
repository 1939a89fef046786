use tokio_util::sync::CancellationToken;

/// Tells a worker to stop. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Shutdown {
    pub(crate) draining: CancellationToken,
    pub(crate) handing_back: CancellationToken,
}

impl Shutdown {
    /// Makes the worker take no new job, finish those that are running, and try their callbacks once.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    /// Makes the worker stop its running jobs and put them back in the queue.
    pub fn hand_back(&self) {
        self.draining.cancel();
        self.handing_back.cancel();
    }
}
