use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::channel::Channel;

/// Stops runs from another thread. Clones share their state, and cancelling is for good.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    order: Order,
    runs: Vec<Weak<Channel>>,
    children: Vec<Weak<Mutex<State>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    #[default]
    None,
    Kill,
    Cancel,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    /// One that follows this one, and can also be used by itself.
    pub fn child(&self) -> Self {
        let mut state = self.lock();
        let child = Arc::new(Mutex::new(State { order: state.order, ..State::default() }));
        state.children.retain(|child| child.strong_count() > 0);
        state.children.push(Arc::downgrade(&child));
        Self(child)
    }

    pub fn cancel(&self) {
        self.give(Order::Cancel);
    }

    /// Ends runs as [`Self::cancel`] does, but each still gives its report.
    pub fn kill(&self) {
        self.give(Order::Kill);
    }

    pub fn is_cancelled(&self) -> bool {
        self.lock().order == Order::Cancel
    }

    pub(crate) fn watch(&self, init: &Arc<Channel>) {
        let mut state = self.lock();
        if state.order != Order::None {
            init.hang_up();
        }
        state.runs.retain(|run| run.strong_count() > 0);
        state.runs.push(Arc::downgrade(init));
    }

    fn give(&self, order: Order) {
        let mut state = self.lock();
        state.order = state.order.max(order);
        state.runs.drain(..).filter_map(|run| run.upgrade()).for_each(|run| run.hang_up());
        state.children.iter().filter_map(Weak::upgrade).for_each(|child| Self(child).give(order));
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
