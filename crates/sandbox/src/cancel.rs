use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::channel::Channel;

/// Stops runs from another thread. Clones share their state, and cancelling cannot be undone.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    request: StopRequest,
    runs: Vec<Weak<Channel>>,
    children: Vec<Weak<Mutex<State>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum StopRequest {
    #[default]
    None,
    Kill,
    Cancel,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a handle that is stopped along with this one, and can also be stopped by itself.
    pub fn child(&self) -> Self {
        let mut state = self.lock();
        let child = Arc::new(Mutex::new(State { request: state.request, ..State::default() }));
        state.children.retain(|child| child.strong_count() > 0);
        state.children.push(Arc::downgrade(&child));
        Self(child)
    }

    pub fn cancel(&self) {
        self.request_stop(StopRequest::Cancel);
    }

    /// Ends runs as [`Self::cancel`] does, but each still gives its report.
    pub fn kill(&self) {
        self.request_stop(StopRequest::Kill);
    }

    pub fn is_cancelled(&self) -> bool {
        self.lock().request == StopRequest::Cancel
    }

    pub(crate) fn watch(&self, init: &Arc<Channel>) {
        let mut state = self.lock();
        if state.request != StopRequest::None {
            init.hang_up();
        }
        state.runs.retain(|run| run.strong_count() > 0);
        state.runs.push(Arc::downgrade(init));
    }

    fn request_stop(&self, request: StopRequest) {
        let mut state = self.lock();
        state.request = state.request.max(request);
        state.runs.drain(..).filter_map(|run| run.upgrade()).for_each(|run| run.hang_up());
        state
            .children
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|child| Self(child).request_stop(request));
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
