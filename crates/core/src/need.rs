//! What a job needs of a worker, and what the queue therefore knows of it.

use crate::{Caller, InstalledLanguage, LanguageId, Token};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// A language's toolchain, perhaps in one exact version.
    Toolchain { language: LanguageId, version: Option<String> },
    /// Room for another live run. A live run that finds none stays in the queue, and holds up
    /// nothing else.
    LiveSlot,
}

/// What a worker can take on at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities<'a> {
    pub languages: &'a [InstalledLanguage],
    pub has_live_slot: bool,
}

impl Capabilities<'_> {
    pub fn meet(&self, need: &Need) -> bool {
        match need {
            Need::Toolchain { language, version } => self.languages.iter().any(|installed| {
                installed.id == *language
                    && version.as_ref().is_none_or(|it| installed.versions().any(|has| has == it))
            }),
            Need::LiveSlot => self.has_live_slot,
        }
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
            Need::LiveSlot => None,
        })
    }
}
