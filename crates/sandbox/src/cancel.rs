use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::channel::Channel;

/// Stops runs from another thread. Clones share their state, and cancelling is for good.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    cancelled: bool,
    runs: Vec<Weak<Channel>>,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn cancel(&self) {
        let mut state = self.lock();
        state.cancelled = true;
        state.runs.drain(..).filter_map(|run| run.upgrade()).for_each(|run| run.hang_up());
    }

    pub fn is_cancelled(&self) -> bool {
        self.lock().cancelled
    }

    pub(crate) fn watch(&self, init: &Arc<Channel>) {
        let mut state = self.lock();
        if state.cancelled {
            init.hang_up();
        }
        state.runs.retain(|run| run.strong_count() > 0);
        state.runs.push(Arc::downgrade(init));
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
