use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use gavel_sandbox::{Sandbox, Slot};

use crate::Fault;

/// Lends out a fixed number of slot pairs, first come first served.
pub(crate) struct Slots {
    sandbox: Sandbox,
    queue: Mutex<Queue>,
    moved: Condvar,
}

struct Queue {
    /// Slots that have been started come first, the longest idle at the front: it has a sandbox ready.
    free: VecDeque<Started>,
    /// How many have joined the queue, and how many of them were served.
    joined: u64,
    served: u64,
}

/// Each slot is started when it is first needed.
#[derive(Default)]
struct Started {
    program: Option<Slot>,
    /// Checkers and interactors run here, and so have a user id and namespaces of their own.
    jury: Option<Slot>,
}

/// A slot for a program and one for its checker. The pair goes back to the pool when dropped.
pub(crate) struct SlotPair<'a> {
    slots: &'a Slots,
    started: Started,
}

impl Slots {
    pub(crate) fn new(sandbox: Sandbox, count: usize) -> Self {
        let free = (0..count.max(1)).map(|_| Started::default()).collect();
        let queue = Mutex::new(Queue { free, joined: 0, served: 0 });
        Self { sandbox, queue, moved: Condvar::new() }
    }

    pub(crate) fn wait(&self) -> SlotPair<'_> {
        SlotPair { slots: self, started: self.take() }
    }

    fn take(&self) -> Started {
        let mut queue = self.lock();
        let number = queue.joined;
        queue.joined += 1;
        let queue =
            self.moved.wait_while(queue, |queue| queue.served != number || queue.free.is_empty());
        let mut queue = queue.unwrap_or_else(PoisonError::into_inner);
        queue.served += 1;
        self.moved.notify_all();
        queue.free.pop_front().unwrap_or_default()
    }

    fn put_back(&self, pair: Started) {
        let mut queue = self.lock();
        let after_started = queue.free.partition_point(|pair| pair.program.is_some());
        queue.free.insert(after_started, pair);
        self.moved.notify_all();
    }

    /// A pair of slots that nobody is waiting for.
    pub(crate) fn spare(&self) -> Option<SlotPair<'_>> {
        let mut queue = self.lock();
        let pair = (queue.joined == queue.served).then(|| queue.free.pop_front())??;
        Some(SlotPair { slots: self, started: pair })
    }

    pub(crate) fn are_wanted(&self) -> bool {
        let queue = self.lock();
        queue.joined > queue.served
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SlotPair<'_> {
    /// Goes to the back of the queue, if there is one.
    pub(crate) fn give_way(&mut self) {
        if self.slots.are_wanted() {
            self.slots.put_back(std::mem::take(&mut self.started));
            self.started = self.slots.take();
        }
    }

    pub(crate) fn program(&mut self) -> Result<&mut Slot, Fault> {
        started(&mut self.started.program, &self.slots.sandbox)
    }

    pub(crate) fn jury(&mut self) -> Result<&mut Slot, Fault> {
        started(&mut self.started.jury, &self.slots.sandbox)
    }

    /// The program's slot and the jury's.
    pub(crate) fn both(&mut self) -> Result<(&mut Slot, &mut Slot), Fault> {
        let (Started { program, jury }, sandbox) = (&mut self.started, &self.slots.sandbox);
        Ok((started(program, sandbox)?, started(jury, sandbox)?))
    }
}

fn started<'a>(place: &'a mut Option<Slot>, sandbox: &Sandbox) -> Result<&'a mut Slot, Fault> {
    let slot = place.take().map_or_else(|| sandbox.slot(), Ok)?;
    Ok(place.insert(slot))
}

impl Drop for SlotPair<'_> {
    /// Slots that saw a panic are replaced.
    fn drop(&mut self) {
        let pair = Some(std::mem::take(&mut self.started)).filter(|_| !std::thread::panicking());
        self.slots.put_back(pair.unwrap_or_default());
    }
}
