use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use gavel_sandbox::{Sandbox, Slot};

use crate::Fault;

/// Lends out a fixed number of sandbox slots, each started when it is first needed.
pub(crate) struct Slots {
    sandbox: Sandbox,
    /// Started slots come first, the longest idle at the front: it has a sandbox ready.
    free: Mutex<VecDeque<Option<Slot>>>,
    returned: Condvar,
}

impl Slots {
    pub(crate) fn new(sandbox: Sandbox, count: usize) -> Self {
        let free = Mutex::new((0..count.max(1)).map(|_| None).collect());
        Self { sandbox, free, returned: Condvar::new() }
    }

    /// Waits for a slot. One that saw a panic is replaced.
    pub(crate) fn with<T>(
        &self,
        work: impl FnOnce(&mut Slot) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (started, mut loan) = (self.take(), Loan { slots: self, slot: None });
        let mut slot = started.map_or_else(|| self.sandbox.slot(), Ok)?;
        let result = work(&mut slot);
        loan.slot = Some(slot);
        result
    }

    fn take(&self) -> Option<Slot> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let free = self.returned.wait_while(free, |free| free.is_empty());
        free.unwrap_or_else(PoisonError::into_inner).pop_front().flatten()
    }
}

/// Gives a place in the pool back, however the work ended.
struct Loan<'a> {
    slots: &'a Slots,
    slot: Option<Slot>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut free = self.slots.free.lock().unwrap_or_else(PoisonError::into_inner);
        let after_started = free.partition_point(Option::is_some);
        free.insert(after_started, self.slot.take());
        self.slots.returned.notify_one();
    }
}
