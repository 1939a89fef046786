//! One place where a language may have a toolchain: the host, or a prefix that Gavel installed.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::additions::Additions;
use crate::{Installation, Language, Toolchain};

/// What became of a language's toolchains in one place.
#[derive(Clone, Debug)]
pub struct ToolchainReport {
    pub language: Language,
    /// The prefix that holds the toolchain, unless it is the host's.
    pub prefix: Option<PathBuf>,
    /// The toolchain in use, which has run a hello world.
    pub working: Option<Toolchain>,
    /// The reason that each toolchain which was found, but is not used, failed.
    pub failures: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Record {
    /// The number tells this record from one that replaces it during its trial.
    pub serial: u64,
    pub language: Language,
    pub installation: Option<Installation>,
    pub availability: Availability,
    pub trial: Trial,
    pub failures: Vec<String>,
    pub additions: Additions,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Availability {
    /// There is a program, which has not been asked anything yet.
    Seen,
    Untried(Toolchain),
    Proven(Toolchain),
    Missing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trial {
    Due,
    Begun,
    Over,
}

impl Availability {
    pub(super) fn toolchain(&self) -> Option<&Toolchain> {
        match self {
            Self::Untried(toolchain) | Self::Proven(toolchain) => Some(toolchain),
            Self::Seen | Self::Missing => None,
        }
    }
}

impl Record {
    pub(super) fn new(
        language: &Language,
        installation: Option<&Installation>,
        availability: Availability,
        trial: Trial,
    ) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            language: language.clone(),
            installation: installation.cloned(),
            availability,
            trial,
            failures: Vec::new(),
            additions: Additions::default(),
        }
    }

    pub(super) fn prefix(&self) -> Option<&Path> {
        self.installation.as_ref().map(|it| it.prefix.as_path())
    }

    /// Whether workers take jobs for it, which they do until it has failed.
    pub(super) fn is_listed(&self) -> bool {
        self.availability != Availability::Missing
    }

    /// Whether it is a program of the host that is yet to be asked for its version.
    pub(super) fn needs_version(&self) -> bool {
        self.availability == Availability::Seen
            && self.trial == Trial::Due
            && self.installation.is_none()
    }

    pub(super) fn version(&self) -> Option<&str> {
        match self.availability.toolchain() {
            Some(toolchain) => toolchain.version.as_deref(),
            None => self.installation.as_ref()?.version.as_deref(),
        }
    }

    /// The frameworks that workers take jobs for. As with the toolchain itself, those of one that is
    /// yet to be looked at are listed until they prove to be missing.
    pub(super) fn framework_names(&self) -> Vec<&str> {
        match self.availability {
            Availability::Seen => self.language.frameworks().map(|it| it.name.as_str()).collect(),
            _ => self.additions.frameworks.iter().map(|it| it.name.as_str()).collect(),
        }
    }

    pub(super) fn report(&self) -> ToolchainReport {
        ToolchainReport {
            language: self.language.clone(),
            prefix: self.prefix().map(Path::to_owned),
            working: self.availability.toolchain().cloned(),
            failures: self.failures.clone(),
        }
    }
}
