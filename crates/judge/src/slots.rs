use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use gavel_sandbox::{Sandbox, Slot};

use crate::Fault;

/// Lends out a fixed number of seats, first come first served.
pub(crate) struct Slots {
    sandbox: Sandbox,
    line: Mutex<Line>,
    moved: Condvar,
}

struct Line {
    /// Started seats come first, the longest idle at the front: it has a sandbox ready.
    free: VecDeque<Pair>,
    /// How many have joined the line, and how many of them were served.
    joined: u64,
    served: u64,
}

/// Each is started when it is first needed.
#[derive(Default)]
struct Pair {
    program: Option<Slot>,
    /// For checkers and interactors, which so have a user id and namespaces of their own.
    jury: Option<Slot>,
}

/// A place to judge in. It goes back to the pool when dropped.
pub(crate) struct Seat<'a> {
    slots: &'a Slots,
    pair: Pair,
}

impl Slots {
    pub(crate) fn new(sandbox: Sandbox, count: usize) -> Self {
        let free = (0..count.max(1)).map(|_| Pair::default()).collect();
        let line = Mutex::new(Line { free, joined: 0, served: 0 });
        Self { sandbox, line, moved: Condvar::new() }
    }

    pub(crate) fn wait(&self) -> Seat<'_> {
        Seat { slots: self, pair: self.take() }
    }

    fn take(&self) -> Pair {
        let mut line = self.lock();
        let number = line.joined;
        line.joined += 1;
        let line =
            self.moved.wait_while(line, |line| line.served != number || line.free.is_empty());
        let mut line = line.unwrap_or_else(PoisonError::into_inner);
        line.served += 1;
        self.moved.notify_all();
        line.free.pop_front().unwrap_or_default()
    }

    fn put_back(&self, pair: Pair) {
        let mut line = self.lock();
        let after_started = line.free.partition_point(|pair| pair.program.is_some());
        line.free.insert(after_started, pair);
        self.moved.notify_all();
    }

    /// A seat that nobody is waiting for.
    pub(crate) fn spare(&self) -> Option<Seat<'_>> {
        let mut line = self.lock();
        let pair = (line.joined == line.served).then(|| line.free.pop_front())??;
        Some(Seat { slots: self, pair })
    }

    pub(crate) fn are_wanted(&self) -> bool {
        let line = self.lock();
        line.joined > line.served
    }

    fn lock(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat<'_> {
    /// Goes to the back of the line, if there is one.
    pub(crate) fn give_way(&mut self) {
        if self.slots.are_wanted() {
            self.slots.put_back(std::mem::take(&mut self.pair));
            self.pair = self.slots.take();
        }
    }

    pub(crate) fn program(&mut self) -> Result<&mut Slot, Fault> {
        started(&mut self.pair.program, &self.slots.sandbox)
    }

    pub(crate) fn jury(&mut self) -> Result<&mut Slot, Fault> {
        started(&mut self.pair.jury, &self.slots.sandbox)
    }

    /// The program's slot and the jury's.
    pub(crate) fn both(&mut self) -> Result<(&mut Slot, &mut Slot), Fault> {
        let (Pair { program, jury }, sandbox) = (&mut self.pair, &self.slots.sandbox);
        Ok((started(program, sandbox)?, started(jury, sandbox)?))
    }
}

fn started<'a>(place: &'a mut Option<Slot>, sandbox: &Sandbox) -> Result<&'a mut Slot, Fault> {
    let slot = place.take().map_or_else(|| sandbox.slot(), Ok)?;
    Ok(place.insert(slot))
}

impl Drop for Seat<'_> {
    /// Slots that saw a panic are replaced.
    fn drop(&mut self) {
        let pair = Some(std::mem::take(&mut self.pair)).filter(|_| !std::thread::panicking());
        self.slots.put_back(pair.unwrap_or_default());
    }
}
