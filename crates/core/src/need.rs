//! What a job needs of a worker, and what the queue therefore knows of it.

use crate::{Caller, InstalledLanguage, Kilobytes, LanguageId, TenantId, Token};

/// A job with a memory limit up to this is given to any worker.
const SMALL_MEMORY: Kilobytes = Kilobytes(128 * 1024);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// A language's toolchain, perhaps in one exact version.
    Toolchain { language: LanguageId, version: Option<String> },
    /// A test framework, on the toolchain that the same language and version name.
    Framework { language: LanguageId, version: Option<String>, name: String },
    /// At least this much memory for runs.
    Memory(Kilobytes),
    /// Room for another job of several runs.
    RoomFor(Runs),
    /// Room for another live run. A live run that finds none stays in the queue, and holds up
    /// nothing else.
    LiveSlot,
}

impl Need {
    /// What a run with this memory limit needs. The queue has a line for each need, so limits are
    /// rounded up to one of few sizes.
    pub fn memory(limit: Kilobytes) -> Option<Self> {
        let rounded = limit.0.checked_next_multiple_of(memory_step(limit)).unwrap_or(u64::MAX);
        (limit > SMALL_MEMORY).then_some(Self::Memory(Kilobytes(rounded)))
    }
}

/// The largest limit whose [need](Need::memory) a worker with this much memory meets.
pub fn largest_memory_limit(memory: Kilobytes) -> Kilobytes {
    Kilobytes(memory.0 - memory.0 % memory_step(memory)).max(SMALL_MEMORY)
}

/// There are eight steps from each power of two to the next.
fn memory_step(size: Kilobytes) -> u64 {
    1 << size.0.max(1).ilog2().saturating_sub(3)
}

/// The length of a job that has more than one run. A worker has separate room for each length, so
/// that long jobs never keep shorter ones out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Runs {
    Few,
    Many,
}

impl Runs {
    pub const ALL: [Self; 2] = [Self::Few, Self::Many];

    pub fn of(count: usize) -> Option<Self> {
        match count {
            0 | 1 => None,
            2..=8 => Some(Self::Few),
            _ => Some(Self::Many),
        }
    }
}

/// Those whose jobs have filled their share of a worker's room.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Occupant {
    Everyone,
    Tenant(TenantId),
    Caller(Caller),
}

impl Occupant {
    pub fn includes(&self, caller: &Caller) -> bool {
        match self {
            Self::Everyone => true,
            Self::Tenant(tenant) => *tenant == caller.tenant,
            Self::Caller(own) => own == caller,
        }
    }
}

/// What a worker can take on at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities<'a> {
    pub languages: &'a [InstalledLanguage],
    /// The memory that its runs share.
    pub memory: Kilobytes,
    pub has_live_slot: bool,
    /// The jobs that it has no room for, by their length and by whose they are.
    pub full: &'a [(Runs, Occupant)],
    /// Whether a new job would have to share a slot, and so is better left to an idle worker.
    pub is_busy: bool,
}

impl<'a> Capabilities<'a> {
    pub fn when_idle(languages: &'a [InstalledLanguage], memory: Kilobytes) -> Self {
        Self { languages, memory, has_live_slot: true, full: &[], is_busy: false }
    }

    /// Whether the worker can take a job of `caller` that has these needs.
    pub fn meet(&self, needs: &[Need], caller: &Caller) -> bool {
        needs.iter().all(|need| match need {
            Need::Toolchain { language, version } => self.languages.iter().any(|installed| {
                installed.id == *language
                    && version.as_ref().is_none_or(|it| installed.versions().any(|has| has == it))
            }),
            Need::Framework { language, version, name } => self.languages.iter().any(|installed| {
                installed.id == *language
                    && installed.frameworks_of(version.as_deref()).any(|has| has == name)
            }),
            Need::Memory(size) => *size <= self.memory,
            Need::RoomFor(runs) => {
                !self.full.iter().any(|(full, whose)| full == runs && whose.includes(caller))
            }
            Need::LiveSlot => self.has_live_slot,
        })
    }
}

/// What the queue knows of a waiting submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub token: Token,
    pub language: LanguageId,
    pub needs: Vec<Need>,
    pub caller: Caller,
    /// This number grows with each accepted submission. A caller's lowest runs first, so a job that
    /// comes back to the queue regains its place.
    pub order: i64,
}

impl Ticket {
    /// The languages and versions among its needs.
    pub fn toolchains(&self) -> impl Iterator<Item = (LanguageId, Option<&str>)> {
        self.needs.iter().filter_map(|need| match need {
            Need::Toolchain { language, version } => Some((*language, version.as_deref())),
            _ => None,
        })
    }

    /// The test framework among its needs, with its language and version.
    pub fn framework(&self) -> Option<(LanguageId, Option<&str>, &str)> {
        self.needs.iter().find_map(|need| match need {
            Need::Framework { language, version, name } => {
                Some((*language, version.as_deref(), name.as_str()))
            }
            _ => None,
        })
    }

    /// The memory that a worker must have for the job's runs.
    pub fn memory(&self) -> Kilobytes {
        let sizes = self.needs.iter().filter_map(|need| match need {
            Need::Memory(size) => Some(*size),
            _ => None,
        });
        sizes.fold(SMALL_MEMORY, Kilobytes::max)
    }

    /// The job's length, if it has more than one run.
    pub fn runs(&self) -> Option<Runs> {
        Runs::ALL.into_iter().find(|runs| self.needs.contains(&Need::RoomFor(*runs)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_meets_the_need_of_every_limit_up_to_its_largest_and_of_no_other() {
        for memory in (200_000..30_000_000).step_by(77_777).map(Kilobytes) {
            let worker = Capabilities::when_idle(&[], memory);
            let caller = Caller::new(TenantId::DEFAULT, "");
            let meets = |limit| worker.meet(Need::memory(Kilobytes(limit)).as_slice(), &caller);
            let largest = largest_memory_limit(memory).0;
            assert!(largest > memory.0 / 9 * 8);
            assert!(meets(largest) && meets(largest - 1) && !meets(largest + 1), "{memory}");
        }
    }
}
