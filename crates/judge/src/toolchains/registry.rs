//! What requests and the trials share: where each language stands, and which are still to be tried.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use gavel_core::LanguageId;
use gavel_languages::{Language, Toolchain};

use super::ToolchainReport;

pub(crate) type Listener = Box<dyn Fn() + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Untried(Toolchain),
    Proven(Toolchain),
    Missing,
}

impl Standing {
    pub(super) fn toolchain(&self) -> Option<&Toolchain> {
        match self {
            Self::Untried(toolchain) | Self::Proven(toolchain) => Some(toolchain),
            Self::Missing => None,
        }
    }
}

pub(super) struct Registry {
    state: Mutex<State>,
    changed: Condvar,
    listeners: Mutex<Vec<Listener>>,
}

struct State {
    standings: BTreeMap<LanguageId, Standing>,
    /// The languages whose trials have not begun.
    line: Vec<(Language, Standing)>,
    reports: BTreeMap<LanguageId, ToolchainReport>,
}

impl State {
    fn is_settled(&self) -> bool {
        self.reports.len() == self.standings.len()
    }

    fn is_untried(&self, id: LanguageId) -> bool {
        matches!(self.standings.get(&id), Some(Standing::Untried(_)))
    }
}

impl Registry {
    pub(super) fn new(line: Vec<(Language, Standing)>) -> Self {
        let standings = line.iter().map(|(language, standing)| (language.id(), standing.clone()));
        let state = State { standings: standings.collect(), line, reports: BTreeMap::new() };
        Self { state: Mutex::new(state), changed: Condvar::new(), listeners: Mutex::default() }
    }

    pub(super) fn listed(&self, id: LanguageId) -> Option<Toolchain> {
        lock(&self.state).standings.get(&id)?.toolchain().cloned()
    }

    /// Waits for the language's trial, if it needs one.
    pub(super) fn proven(&self, id: LanguageId) -> Option<Toolchain> {
        let state = self.changed.wait_while(lock(&self.state), |state| state.is_untried(id));
        state.unwrap_or_else(PoisonError::into_inner).standings.get(&id)?.toolchain().cloned()
    }

    pub(super) fn is_settled(&self) -> bool {
        lock(&self.state).is_settled()
    }

    pub(super) fn reports(&self) -> Vec<ToolchainReport> {
        let state = self.changed.wait_while(lock(&self.state), |state| !state.is_settled());
        state.unwrap_or_else(PoisonError::into_inner).reports.values().cloned().collect()
    }

    pub(super) fn listen(&self, listener: Listener) {
        lock(&self.listeners).push(listener);
    }

    /// Takes the first language in line that is `wanted`. The caller must record its report.
    pub(super) fn take(
        &self,
        wanted: impl Fn(LanguageId, &Standing) -> bool,
    ) -> Option<(Language, Standing)> {
        let mut state = lock(&self.state);
        let place =
            state.line.iter().position(|(language, standing)| wanted(language.id(), standing))?;
        Some(state.line.remove(place))
    }

    pub(super) fn record(&self, report: ToolchainReport) {
        let id = report.language.id();
        let standing = report.working.clone().map_or(Standing::Missing, Standing::Proven);
        let is_news = {
            let mut state = lock(&self.state);
            let before = state.standings.insert(id, standing);
            let is_other = before.as_ref().and_then(Standing::toolchain) != report.working.as_ref();
            state.reports.insert(id, report);
            is_other || state.is_settled()
        };
        self.changed.notify_all();
        if is_news {
            lock(&self.listeners).iter().for_each(|listener| listener());
        }
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
