use std::fmt;

use gavel_core::Token;

/// News for other processes. An event may be lost or repeated, so it only says to read the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The submission is running, or has finished more cases, or its live line has new messages.
    Progressed(Token),
    Finished(Token),
    /// Someone other than its worker finished the submission, so the worker should stop running it.
    Cancelled(Token),
    Changed(Topic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// A job is waiting.
    Work,
    /// A callback is due.
    Callbacks,
    /// A worker announced its languages.
    Languages,
    /// Workers were asked to install or remove a toolchain, or one of them has answered.
    Installs,
    /// A problem waits to be verified, or a worker has stopped verifying one.
    Problems,
    /// A tenant or an API key was made, changed or removed.
    Tenants,
}

impl Topic {
    pub(crate) const ALL: [Self; 6] = [
        Self::Work,
        Self::Callbacks,
        Self::Languages,
        Self::Installs,
        Self::Problems,
        Self::Tenants,
    ];

    const fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Callbacks => "callbacks",
            Self::Languages => "languages",
            Self::Installs => "installs",
            Self::Problems => "problems",
            Self::Tenants => "tenants",
        }
    }
}

impl Event {
    /// Returns `None` for an event that this version does not know.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        match text.split_once(' ')? {
            ("progressed", token) => token.parse().ok().map(Self::Progressed),
            ("finished", token) => token.parse().ok().map(Self::Finished),
            ("cancelled", token) => token.parse().ok().map(Self::Cancelled),
            ("changed", name) => {
                Topic::ALL.into_iter().find(|topic| topic.name() == name).map(Self::Changed)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Progressed(token) => write!(formatter, "progressed {token}"),
            Self::Finished(token) => write!(formatter, "finished {token}"),
            Self::Cancelled(token) => write!(formatter, "cancelled {token}"),
            Self::Changed(topic) => write!(formatter, "changed {}", topic.name()),
        }
    }
}
