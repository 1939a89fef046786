use crate::{Caller, LanguageId, Need, Token};

/// What the queue knows of a waiting submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub token: Token,
    pub language: LanguageId,
    /// The exact version of it that was asked for.
    pub version: Option<String>,
    /// The other languages that its worker must have, for its checker and interactor. A live run
    /// has [`LanguageId::LIVE`] here, which a worker offers to the queue while it has room for one.
    pub jury_languages: Vec<LanguageId>,
    pub caller: Caller,
    /// Grows with each accepted submission. A caller's lowest runs first, so a job that comes
    /// back to the queue regains its place.
    pub order: i64,
}

impl Ticket {
    /// All that its worker must have, its own first.
    pub fn needs(&self) -> Vec<Need> {
        let own = Need { language: self.language, version: self.version.clone() };
        let jury = self.jury_languages.iter().map(|&language| Need { language, version: None });
        [own].into_iter().chain(jury).collect()
    }

    /// Those of its needs that can be installed.
    pub fn toolchains(&self) -> Vec<Need> {
        self.needs().into_iter().filter(|need| need.language != LanguageId::LIVE).collect()
    }
}
