use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gavel_core::Token;
use gavel_judge::Cancel;

/// The jobs that this worker has leases on, each with the means to stop its run.
#[derive(Clone, Default)]
pub(crate) struct RunningJobs(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    jobs: HashMap<Token, Cancel>,
    all_stopped: bool,
}

/// A job's lease is renewed until this is dropped.
pub(crate) struct RunningJob {
    running: RunningJobs,
    token: Token,
    pub cancel: Cancel,
}

impl RunningJobs {
    pub fn add(&self, token: Token) -> RunningJob {
        let cancel = Cancel::new();
        let mut state = self.state();
        if state.all_stopped {
            cancel.cancel();
        }
        state.jobs.insert(token, cancel.clone());
        RunningJob { running: self.clone(), token, cancel }
    }

    pub fn contains(&self, token: Token) -> bool {
        self.state().jobs.contains_key(&token)
    }

    pub fn snapshot(&self) -> HashMap<Token, Cancel> {
        self.state().jobs.clone()
    }

    pub fn stop(&self, token: Token) {
        if let Some(cancel) = self.state().jobs.get(&token) {
            cancel.cancel();
        }
    }

    /// Stops every run, and any that is added later.
    pub fn stop_all(&self) {
        let mut state = self.state();
        state.all_stopped = true;
        state.jobs.values().for_each(Cancel::cancel);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        self.running.state().jobs.remove(&self.token);
    }
}
