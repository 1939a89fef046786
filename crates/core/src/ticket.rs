use crate::{Caller, LanguageId, Token};

/// What the queue knows of a waiting submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub token: Token,
    pub language: LanguageId,
    /// The other languages that its worker must have, for its checker and interactor.
    pub jury_languages: Vec<LanguageId>,
    pub caller: Caller,
    /// Grows with each accepted submission. A caller's lowest runs first, so a job that comes
    /// back to the queue regains its place.
    pub order: i64,
}

impl Ticket {
    /// All that its worker must have, its own first.
    pub fn languages(&self) -> Vec<LanguageId> {
        [&[self.language], &self.jury_languages[..]].concat()
    }
}
