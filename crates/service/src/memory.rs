//! The one budget for the memory that a server's callers make it use.
//!
//! Connections, bodies, rows and replies all reserve their memory before they take it. A larger
//! reservation must leave more of the budget free, up to a third. So whatever has filled the budget,
//! a smaller request still fits, and work on what is already held can still be done.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::error::{Error, Result};

/// A reservation of this size or more leaves a whole third of the budget free.
const LARGE: usize = 384 << 10;
/// Brief work leaves only this fraction of what a reservation of its size otherwise must.
const BRIEF_DIVISOR: usize = 6;
/// A wait for room is given up once no waiter has been served for this long.
const STALL: Duration = Duration::from_secs(5);
/// It is also given up after this long. A waiting body is not read, and some clients drop a
/// connection on which they could send nothing for 30 s.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// A fall in use by this much is worth giving memory back to the system for.
const RELIEF: usize = 16 << 20;

/// A handle on the budget. Clones share it.
#[derive(Clone)]
pub struct MemoryBudget(Arc<Shared>);

struct Shared {
    total: usize,
    state: Mutex<State>,
    relieved: Notify,
}

/// A waiter's place: the most that may be in use for it to fit, and then its order of arrival.
type Place = (Reverse<usize>, u64);

struct State {
    used: usize,
    /// The most that has been in use since the last relief.
    peak: usize,
    waiting: BTreeMap<Place, (usize, oneshot::Sender<()>)>,
    arrivals: u64,
    last_served: Instant,
}

impl MemoryBudget {
    pub fn new(total: usize) -> Self {
        let (waiting, last_served) = (BTreeMap::new(), Instant::now());
        let state = Mutex::new(State { used: 0, peak: 0, waiting, arrivals: 0, last_served });
        Self(Arc::new(Shared { total, state, relieved: Notify::new() }))
    }

    pub fn total(&self) -> usize {
        self.0.total
    }

    pub fn used(&self) -> usize {
        self.lock().used
    }

    /// A reservation of nothing yet.
    pub fn reservation(&self) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0, most_free: self.total() / 3 }
    }

    /// The same for a sender who has shown no API key yet. It leaves twice as much free, so that
    /// strangers cannot crowd out callers.
    pub fn anonymous_reservation(&self) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0, most_free: self.total() / 3 * 2 }
    }

    /// Returns once much less is in use than was before.
    pub async fn relieved(&self) {
        self.0.relieved.notified().await;
    }

    fn release(&self, bytes: usize) {
        let mut guard = self.lock();
        let state = &mut *guard;
        state.peak = state.peak.max(state.used);
        state.used -= bytes;
        while let Some(first) = state.waiting.first_entry()
            && state.used <= first.key().0.0
        {
            let (bytes, served) = first.remove();
            (state.used, state.last_served) = (state.used + bytes, Instant::now());
            // A waiter that has gone away finds its place empty, and so takes the bytes along.
            let _ = served.send(());
        }
        if state.used + RELIEF <= state.peak {
            state.peak = state.used;
            self.0.relieved.notify_one();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A part of the budget, which is given back on drop. Each size below is that of the whole part.
pub struct Reservation {
    budget: MemoryBudget,
    bytes: usize,
    /// What a large reservation of this kind leaves free.
    most_free: usize,
}

/// The bytes that a reservation lacks, and the most that may be in use when it takes them.
#[derive(Clone, Copy)]
struct Growth {
    bytes: usize,
    fits_at: usize,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Grows to hold `bytes` for as long as a client likes, if there is room now.
    pub fn try_keep(&mut self, bytes: usize) -> Result<()> {
        self.try_grow(self.growth(bytes, self.free_beside(bytes)))
    }

    /// Waits for room to hold `bytes` for as long as a client likes, and to
    /// [work](Self::work) on them with `peak` later.
    pub async fn keep(&mut self, bytes: usize, peak: usize) -> Result<()> {
        let free = self.free_beside(bytes);
        let for_work = peak.saturating_sub(bytes).saturating_add(free / BRIEF_DIVISOR);
        let kept = self.growth(bytes, free);
        let fits_at = kept.fits_at.min(self.growth(bytes, for_work).fits_at);
        self.grow(Growth { fits_at, ..kept }).await
    }

    /// Grows to `bytes` for work that ends whatever the client does, if there is room now.
    pub fn try_work(&mut self, bytes: usize) -> Result<()> {
        self.try_grow(self.growth(bytes, self.free_beside(self.bytes) / BRIEF_DIVISOR))
    }

    /// Waits for room to grow to `bytes` for work that ends whatever the client does.
    pub async fn work(&mut self, bytes: usize) -> Result<()> {
        self.grow(self.growth(bytes, self.free_beside(self.bytes) / BRIEF_DIVISOR)).await
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        if bytes < self.bytes {
            self.budget.release(self.bytes - bytes);
            self.bytes = bytes;
        }
    }

    /// Replaces an estimate with the memory that has turned out to be held, room or no room.
    pub fn correct_to(&mut self, bytes: usize) {
        self.shrink_to(bytes);
        let growth = self.growth(bytes, self.free_beside(bytes));
        // This cannot fail, since any use is below the ceiling.
        let _ = self.try_grow(Growth { fits_at: usize::MAX, ..growth });
    }

    /// Moves all but `bytes` into a reservation of their own.
    pub fn split_off(&mut self, bytes: usize) -> Self {
        let moved = self.bytes.saturating_sub(bytes);
        self.bytes -= moved;
        Self { budget: self.budget.clone(), bytes: moved, most_free: self.most_free }
    }

    fn free_beside(&self, bytes: usize) -> usize {
        (self.most_free as u128 * bytes.min(LARGE) as u128 / LARGE as u128) as usize
    }

    /// What is too large for the budget counts as the most that fits a server that is nearly idle.
    /// It then goes alone, so all that is stored stays readable.
    fn growth(&self, bytes: usize, free: usize) -> Growth {
        let total = self.budget.total();
        let nearly_idle = total / 3 / BRIEF_DIVISOR;
        let ceiling = total.saturating_sub(free).max(nearly_idle);
        let bytes = bytes.min(ceiling - nearly_idle).saturating_sub(self.bytes);
        Growth { bytes, fits_at: (ceiling - bytes).max(self.bytes + nearly_idle) }
    }

    fn try_grow(&mut self, Growth { bytes, fits_at }: Growth) -> Result<()> {
        if bytes > 0 {
            let mut state = self.budget.lock();
            if state.used > fits_at {
                return Err(no_room());
            }
            state.used += bytes;
            self.bytes += bytes;
        }
        Ok(())
    }

    async fn grow(&mut self, growth: Growth) -> Result<()> {
        if self.try_grow(growth).is_ok() {
            return Ok(());
        }
        let (budget, wanted) = (self.budget.clone(), self.bytes + growth.bytes);
        let (sender, mut served) = oneshot::channel();
        let place = {
            let mut state = budget.lock();
            state.arrivals += 1;
            let place = (Reverse(growth.fits_at), state.arrivals);
            state.waiting.insert(place, (growth.bytes, sender));
            place
        };
        let waiter = Waiter { reservation: self, place, bytes: growth.bytes };
        // Room may have come since the try above.
        budget.release(0);
        let arrived = Instant::now();
        let deadline =
            || (budget.lock().last_served.max(arrived) + STALL).min(arrived + LONGEST_WAIT);
        while timeout_at(deadline(), &mut served).await.is_err() && Instant::now() < deadline() {}
        drop(waiter);
        if self.bytes == wanted { Ok(()) } else { Err(no_room()) }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

/// Leaves the line on drop. If it has been served meanwhile, its reservation gets the bytes.
struct Waiter<'a> {
    reservation: &'a mut Reservation,
    place: Place,
    bytes: usize,
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        if self.reservation.budget.lock().waiting.remove(&self.place).is_none() {
            self.reservation.bytes += self.bytes;
        }
    }
}

fn no_room() -> Error {
    Error::unavailable("the server has too many large requests under way (SERVER_MEMORY)")
}

#[cfg(test)]
mod tests;
