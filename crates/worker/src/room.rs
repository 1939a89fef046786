//! Decides which jobs a worker takes from the queue. The judge's scheduler then orders their runs.
//!
//! A job is only taken if there is room for it, so none is ever given up for lack of room. Jobs of
//! one run, of a few and of many have separate room, so that long jobs never keep shorter ones out.

use gavel_core::{Caller, Runs, Ticket};
use tokio::sync::watch;

/// The number of callers who can each fill their share of the room for one length of job.
const CALLERS: usize = 4;
pub(crate) const JOBS_PER_SLOT: usize = 1 + CALLERS * Runs::ALL.len();

pub(crate) struct Room {
    slots: usize,
    jobs: watch::Sender<Vec<HeldJob>>,
}

#[derive(Clone, PartialEq)]
struct HeldJob {
    runs: Option<Runs>,
    caller: Caller,
}

/// A job is in the room until its place is dropped.
pub(crate) struct Place {
    job: HeldJob,
    jobs: watch::Sender<Vec<HeldJob>>,
}

/// How full the room is at one moment, in the terms that the queue needs.
#[derive(PartialEq)]
pub(crate) struct Occupancy {
    pub full: Vec<(Runs, Option<Caller>)>,
    pub is_busy: bool,
}

impl Room {
    pub fn new(slots: usize) -> Self {
        Self { slots, jobs: watch::Sender::default() }
    }

    pub fn enter(&self, ticket: &Ticket) -> Place {
        let job = HeldJob { runs: ticket.runs(), caller: ticket.caller.clone() };
        self.jobs.send_modify(|jobs| jobs.push(job.clone()));
        Place { job, jobs: self.jobs.clone() }
    }

    /// Waits until a job of one run would fit, since the queue may hand one out at any time.
    pub async fn has_space(&self) {
        self.wait_for(|jobs| count(jobs, None) < self.slots).await;
    }

    pub fn jobs_of_several_runs(&self) -> usize {
        self.jobs.borrow().iter().filter(|job| job.runs.is_some()).count()
    }

    pub fn occupancy(&self) -> Occupancy {
        self.occupancy_with(&self.jobs.borrow())
    }

    pub async fn differs_from(&self, known: &Occupancy) {
        self.wait_for(|jobs| self.occupancy_with(jobs) != *known).await;
    }

    fn occupancy_with(&self, jobs: &[HeldJob]) -> Occupancy {
        let mut full = Vec::new();
        for job in jobs {
            let Some(runs) = job.runs else { continue };
            let entry = if count(jobs, job.runs) >= CALLERS * self.slots {
                (runs, None)
            } else if jobs.iter().filter(|other| *other == job).count() >= self.slots {
                (runs, Some(job.caller.clone()))
            } else {
                continue;
            };
            if !full.contains(&entry) {
                full.push(entry);
            }
        }
        Occupancy { full, is_busy: jobs.len() >= self.slots }
    }

    async fn wait_for(&self, is_met: impl Fn(&[HeldJob]) -> bool) {
        // This cannot fail while the room holds a sender.
        let _ = self.jobs.subscribe().wait_for(|jobs| is_met(jobs)).await;
    }
}

fn count(jobs: &[HeldJob], runs: Option<Runs>) -> usize {
    jobs.iter().filter(|job| job.runs == runs).count()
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
