//! Installs toolchains from conda-forge, or else from Debian, and libraries from their registries.

mod conda;
mod debian;
mod fetch;
mod installer;
mod libraries;
mod manager;
mod spec;
mod sweep;
mod target;

use std::time::Duration;

pub use self::conda::{GET_MICROMAMBA, conda_program};
pub use self::installer::{Installed, Installer};
pub use self::libraries::InstalledFramework;
pub use self::spec::{InvalidSpec, Spec};
pub use self::target::{FrameworkSpec, Target};
pub use crate::definition::{Conda, Package, Packages};
pub use crate::error::InstallError;
use crate::{Finder, FoundFramework, Installation, Language, LibrarySet, Toolchain};

/// How long a wait goes on before it asks whether it is to stop.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// Decides which toolchains work.
pub trait Verifier {
    /// The toolchains that the language has now, with the one that its ids run first.
    fn working(&self, language: &Language) -> Vec<Toolchain>;
    /// Tries a new toolchain, and gives the reason if it does not work.
    fn prove(&self, language: &Language, toolchain: &Toolchain) -> Result<(), String>;
    /// Compiles new libraries if they need that, and tries a program beside them.
    fn prove_libraries(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        set: &LibrarySet,
    ) -> Result<(), String>;
    fn prove_framework(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        found: &FoundFramework,
    ) -> Result<(), String>;
}

/// Follows an install, and may stop it.
pub trait Observer {
    fn step(&self, step: &str);
    /// Reports the current step's progress, many times a second.
    fn detail(&self, _detail: &str) {}
    fn is_stopped(&self) -> bool;
}

/// Where there is no sandbox, whatever can tell its version is taken to work.
impl Verifier for Finder {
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

    fn prove_libraries(&self, _: &Language, _: &Toolchain, _: &LibrarySet) -> Result<(), String> {
        Ok(())
    }

    fn prove_framework(
        &self,
        _: &Language,
        _: &Toolchain,
        _: &FoundFramework,
    ) -> Result<(), String> {
        Ok(())
    }
}
