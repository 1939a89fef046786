use std::collections::VecDeque;

use gavel_sandbox::{Sandbox, Slot};
use parking_lot::{Condvar, Mutex};

use crate::Fault;

/// Lends out a fixed number of slot pairs, first come first served.
pub(crate) struct SlotPool {
    sandbox: Sandbox,
    queue: Mutex<Queue>,
    moved: Condvar,
}

struct Queue {
    /// Started slots come first. The longest idle is at the front, since it has a sandbox ready.
    free: VecDeque<LazySlots>,
    /// The numbers of threads that have joined the queue, and that have been served.
    joined: u64,
    served: u64,
}

/// The two slots of a pair, each of which is started when it is first needed.
#[derive(Default)]
struct LazySlots {
    program: Option<Slot>,
    /// Checkers and interactors run here, and so have a user id and namespaces of their own.
    jury: Option<Slot>,
}

/// A slot for a program and one for its checker. The pair goes back to the pool when dropped.
pub(crate) struct SlotPair<'a> {
    pool: &'a SlotPool,
    slots: LazySlots,
}

impl SlotPool {
    pub(crate) fn new(sandbox: Sandbox, count: usize) -> Self {
        let free = (0..count.max(1)).map(|_| LazySlots::default()).collect();
        let queue = Mutex::new(Queue { free, joined: 0, served: 0 });
        Self { sandbox, queue, moved: Condvar::new() }
    }

    pub(crate) fn wait(&self) -> SlotPair<'_> {
        SlotPair { pool: self, slots: self.take() }
    }

    fn take(&self) -> LazySlots {
        let mut queue = self.queue.lock();
        let number = queue.joined;
        queue.joined += 1;
        self.moved.wait_while(&mut queue, |queue| queue.served != number || queue.free.is_empty());
        queue.served += 1;
        self.moved.notify_all();
        queue.free.pop_front().unwrap_or_default()
    }

    fn put_back(&self, pair: LazySlots) {
        let mut queue = self.queue.lock();
        let after_started = queue.free.partition_point(|pair| pair.program.is_some());
        queue.free.insert(after_started, pair);
        self.moved.notify_all();
    }

    /// A pair of slots that nobody is waiting for.
    pub(crate) fn spare(&self) -> Option<SlotPair<'_>> {
        let mut queue = self.queue.lock();
        let pair = (queue.joined == queue.served).then(|| queue.free.pop_front())??;
        Some(SlotPair { pool: self, slots: pair })
    }

    pub(crate) fn are_wanted(&self) -> bool {
        let queue = self.queue.lock();
        queue.joined > queue.served
    }
}

impl SlotPair<'_> {
    /// Gives the slots up and queues for them again, if another thread is waiting.
    pub(crate) fn give_way(&mut self) {
        if self.pool.are_wanted() {
            self.pool.put_back(std::mem::take(&mut self.slots));
            self.slots = self.pool.take();
        }
    }

    pub(crate) fn program(&mut self) -> Result<&mut Slot, Fault> {
        start(&mut self.slots.program, &self.pool.sandbox)
    }

    pub(crate) fn jury(&mut self) -> Result<&mut Slot, Fault> {
        start(&mut self.slots.jury, &self.pool.sandbox)
    }

    /// The program's slot and the interactor's.
    pub(crate) fn both(&mut self) -> Result<(&mut Slot, &mut Slot), Fault> {
        let (LazySlots { program, jury }, sandbox) = (&mut self.slots, &self.pool.sandbox);
        Ok((start(program, sandbox)?, start(jury, sandbox)?))
    }
}

fn start<'a>(place: &'a mut Option<Slot>, sandbox: &Sandbox) -> Result<&'a mut Slot, Fault> {
    let slot = place.take().map_or_else(|| sandbox.slot(), Ok)?;
    Ok(place.insert(slot))
}

impl Drop for SlotPair<'_> {
    /// Slots that saw a panic are replaced.
    fn drop(&mut self) {
        let pair = Some(std::mem::take(&mut self.slots)).filter(|_| !std::thread::panicking());
        self.pool.put_back(pair.unwrap_or_default());
    }
}
