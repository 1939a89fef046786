//! Installing toolchains: from conda-forge onto a [`Shelf`], or else from Debian.

mod conda;
mod debian;
mod error;
mod installer;
mod manager;
mod shelf;
mod sources;
mod spec;
mod sweep;

use std::time::Duration;

pub use self::conda::{GET_MICROMAMBA, conda_program};
pub use self::error::InstallError;
pub use self::installer::{Installed, Installer};
pub use self::shelf::{Installation, Shelf};
pub use self::sources::{Conda, Package, Sources};
pub use self::spec::{InvalidSpec, Spec};
use crate::{Finder, Language, Toolchain};

/// How long a wait goes on before it asks whether it is to stop.
const GLANCE: Duration = Duration::from_millis(50);

/// Decides which toolchains work.
pub trait Examiner {
    /// Those that the language has now, the one that its ids run first.
    fn working(&self, language: &Language) -> Vec<Toolchain>;
    /// Says why a new one does not work, if it does not.
    fn prove(&self, language: &Language, toolchain: &Toolchain) -> Result<(), String>;
}

/// Follows an install, and may stop it.
pub trait Observer {
    fn step(&self, step: &str);
    /// What a step is at, many times a second.
    fn detail(&self, _detail: &str) {}
    fn is_stopped(&self) -> bool;
}

/// Where there is no sandbox, whatever can tell its version is taken to work.
impl Examiner for Finder {
    fn working(&self, language: &Language) -> Vec<Toolchain> {
        let installations = self.installations().unwrap_or_default();
        let best = |place: Option<&Installation>| {
            self.candidates(language, place.map(|it| it.prefix.as_path()), None).next()
        };
        Installation::places(&installations, language).into_iter().filter_map(best).collect()
    }

    fn prove(&self, _: &Language, _: &Toolchain) -> Result<(), String> {
        Ok(())
    }
}
