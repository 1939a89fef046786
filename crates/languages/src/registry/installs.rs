//! Installs toolchains for a judge, which tries each in its sandbox before it counts.

use std::sync::Arc;

use super::record::Trial;
use super::{ToolchainReport, Tracker};
use crate::install::{FrameworkSpec, InstallError, Installer, Observer, Target, Verifier};
use crate::{Catalogue, FoundFramework, Language, LibrarySet, Toolchain};

/// Changes a judge's toolchains, from any thread.
#[derive(Clone)]
pub struct Installs(pub(super) Arc<Tracker>);

/// The judge is not warm while this lives.
pub struct Preparation(Arc<Tracker>);

impl Installs {
    /// Lends `work` an installer, once no other is at work in the data folder.
    pub fn with_installer<T>(
        &self,
        observer: &dyn Observer,
        work: impl FnOnce(&Installer) -> Result<T, InstallError>,
    ) -> Result<T, InstallError> {
        let result = work(&Installer::open(&self.0.finder, &*self.0, observer)?);
        // Another worker that shares the folder may have done the work a moment ago.
        self.0.survey(|_| false);
        result
    }

    /// Clears away what a killed install left.
    pub fn tidy(&self) -> Result<(), InstallError> {
        self.0.finder.store().map_or(Ok(()), Installer::tidy)
    }

    pub fn prepare(&self) -> Preparation {
        self.0.state.change(|state| state.preparations += 1);
        Preparation(Arc::clone(&self.0))
    }

    pub fn catalogue(&self) -> Catalogue {
        self.0.state.read().catalogue.clone()
    }

    /// Whether the judge is set to run this language, if it has it.
    pub fn may_run(&self, language: &Language) -> bool {
        self.0.is_chosen(language, &self.catalogue())
    }

    /// The target, if the judge has a use for it. A framework goes to any language that the judge
    /// may run it with, as jest does to TypeScript.
    pub fn adapt(&self, target: &Target) -> Option<Target> {
        match target {
            _ if self.may_run(target.language()) => Some(target.clone()),
            Target::Toolchain(_) => None,
            Target::Framework(FrameworkSpec { name, .. }) => {
                let catalogue = self.catalogue();
                let language = self.0.languages(&catalogue).find(|it| it.framework(name).is_some());
                let spec = FrameworkSpec { language: language?.clone(), name: name.clone() };
                Some(Target::Framework(spec))
            }
        }
    }
}

impl Drop for Preparation {
    fn drop(&mut self) {
        self.0.state.change(|state| state.preparations -= 1);
    }
}

impl Verifier for Tracker {
    fn working(&self, language: &Language) -> Vec<Toolchain> {
        let id = language.main_id();
        self.survey(|other| other == id);
        loop {
            let records = self.state.read().of(id).to_vec();
            let Some(due) = records.iter().find(|record| record.trial != Trial::Over) else {
                return records
                    .iter()
                    .filter_map(|it| it.availability.toolchain().cloned())
                    .collect();
            };
            self.finish_trial(due.serial, &|language, it| self.runner.prove(language, it));
        }
    }

    fn prove(&self, language: &Language, toolchain: &Toolchain) -> Result<(), String> {
        // The hello world then tries the warm-up too, and fails if it needs one that is missing.
        self.runner.warm_up(language, toolchain);
        self.runner.prove(language, toolchain)?;
        self.findings.lock().remember(&ToolchainReport {
            language: language.clone(),
            prefix: toolchain.prefix.clone(),
            working: Some(toolchain.clone()),
            failures: Vec::new(),
        });
        Ok(())
    }

    fn prove_libraries(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        set: &LibrarySet,
    ) -> Result<(), String> {
        self.runner.prove_libraries(language, toolchain, set)
    }

    fn prove_framework(
        &self,
        language: &Language,
        toolchain: &Toolchain,
        found: &FoundFramework,
    ) -> Result<(), String> {
        self.runner.prove_framework(language, toolchain, found)
    }
}
