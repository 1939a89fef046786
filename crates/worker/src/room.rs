//! Decides which jobs a worker takes from the queue. The judge's scheduler then orders their runs.
//!
//! A job is only taken if there is room for it, so none is ever given up for lack of room. Jobs of
//! one run, of a few and of many have separate room, so that long jobs never keep shorter ones out.
//!
//! A live run may keep its memory for minutes, so a job that would wait for that memory is not taken.

use gavel_core::{Caller, Kilobytes, Need, Occupant, Runs, Ticket};
use tokio::sync::watch;

/// The room for one length of job has this many shares, and a caller can fill one. A tenant cannot
/// fill the last, however many callers it has.
const SHARES: usize = 5;
pub(crate) const JOBS_PER_SLOT: usize = 1 + SHARES * Runs::ALL.len();

/// The judge adds about this much to a run's memory limit, for its output and its runtime.
const BEYOND_THE_LIMIT: u64 = 64 * 1024;

pub(crate) struct Room {
    slots: usize,
    memory: Kilobytes,
    jobs: watch::Sender<Vec<HeldJob>>,
}

#[derive(Clone, PartialEq)]
enum HeldJob {
    OneRun,
    Several(Runs, Caller),
    Live(Kilobytes),
}

/// A job is in the room until its place is dropped.
pub(crate) struct Place {
    job: HeldJob,
    jobs: watch::Sender<Vec<HeldJob>>,
}

/// How full the room is at one moment, in the terms that the queue needs.
#[derive(PartialEq)]
pub(crate) struct Occupancy {
    pub full: Vec<(Runs, Occupant)>,
    pub is_busy: bool,
    /// The memory that is left beside the live runs.
    pub memory: Kilobytes,
    /// Live runs stop being taken once they have half of the memory.
    pub has_live_memory: bool,
}

impl Room {
    pub fn new(slots: usize, memory: Kilobytes) -> Self {
        Self { slots, memory, jobs: watch::Sender::default() }
    }

    pub fn enter(&self, ticket: &Ticket) -> Place {
        let job = match ticket.runs() {
            _ if ticket.needs.contains(&Need::LiveSlot) => HeldJob::Live(ticket.memory()),
            Some(runs) => HeldJob::Several(runs, ticket.caller.clone()),
            None => HeldJob::OneRun,
        };
        self.jobs.send_modify(|jobs| jobs.push(job.clone()));
        Place { job, jobs: self.jobs.clone() }
    }

    /// Waits until a job of one run would fit, since the queue may hand one out at any time.
    pub async fn has_space(&self) {
        self.wait_for(|jobs| count(jobs, |job| *job == HeldJob::OneRun) < self.slots).await;
    }

    pub fn jobs_of_several_runs(&self) -> usize {
        count(&self.jobs.borrow(), |job| matches!(job, HeldJob::Several(..)))
    }

    pub fn occupancy(&self) -> Occupancy {
        self.occupancy_with(&self.jobs.borrow())
    }

    pub async fn differs_from(&self, known: &Occupancy) {
        self.wait_for(|jobs| self.occupancy_with(jobs) != *known).await;
    }

    fn occupancy_with(&self, jobs: &[HeldJob]) -> Occupancy {
        let (mut full, mut live_runs, mut live_memory) = (Vec::new(), 0, 0_u64);
        for job in jobs {
            match job {
                HeldJob::OneRun => {}
                HeldJob::Several(runs, caller) => {
                    let occupant = self.full_share(jobs, *runs, caller);
                    full.extend(occupant.map(|it| (*runs, it)).filter(|it| !full.contains(it)));
                }
                HeldJob::Live(memory) => {
                    live_runs += 1;
                    live_memory = live_memory.saturating_add(memory.0 + BEYOND_THE_LIMIT);
                }
            }
        }
        Occupancy {
            full,
            is_busy: jobs.len() - live_runs >= self.slots,
            memory: Kilobytes(self.memory.0.saturating_sub(live_memory)),
            has_live_memory: live_memory < self.memory.0 / 2,
        }
    }

    /// The widest group around `caller` that has no room for another job of this length.
    fn full_share(&self, jobs: &[HeldJob], runs: Runs, caller: &Caller) -> Option<Occupant> {
        let groups = [
            (Occupant::Everyone, SHARES),
            (Occupant::Tenant(caller.tenant), SHARES - 1),
            (Occupant::Caller(caller.clone()), 1),
        ];
        groups.into_iter().find_map(|(group, shares)| {
            let is_theirs = |job: &_| {
                matches!(job, HeldJob::Several(it, whose) if *it == runs && group.includes(whose))
            };
            (count(jobs, is_theirs) >= shares * self.slots).then_some(group)
        })
    }

    async fn wait_for(&self, is_met: impl Fn(&[HeldJob]) -> bool) {
        // This cannot fail while the room holds a sender.
        let _ = self.jobs.subscribe().wait_for(|jobs| is_met(jobs)).await;
    }
}

fn count(jobs: &[HeldJob], is_counted: impl Fn(&HeldJob) -> bool) -> usize {
    jobs.iter().filter(|job| is_counted(job)).count()
}

impl Drop for Place {
    fn drop(&mut self) {
        self.jobs.send_modify(|jobs| {
            if let Some(index) = jobs.iter().position(|job| *job == self.job) {
                jobs.remove(index);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use gavel_core::TenantId;

    use super::*;

    #[test]
    fn one_tenant_cannot_fill_the_room_for_long_jobs() {
        let room = Room::new(1, Kilobytes(1 << 20));
        let job = |tenant, key: usize| {
            HeldJob::Several(Runs::Many, Caller::new(TenantId(tenant), key.to_string()))
        };
        let mut jobs = Vec::from_iter((1..SHARES).map(|key| job(1, key)));
        assert_eq!(room.occupancy_with(&jobs).full, [(Runs::Many, Occupant::Tenant(TenantId(1)))]);
        jobs.push(job(2, 1));
        assert_eq!(room.occupancy_with(&jobs).full, [(Runs::Many, Occupant::Everyone)]);
    }
}
