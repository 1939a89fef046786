//! Installing toolchains for a judge, which tries each in its sandbox before it counts.

use std::sync::Arc;

use gavel_languages::install::{Examiner, InstallError, Installer, Observer};
use gavel_languages::{Catalogue, Language, Toolchain};

use super::ToolchainReport;
use super::entry::{Entry, Trial};
use super::registry::lock;
use super::trials::Trials;
use crate::tools::Tools;

/// Changes a judge's toolchains, from any thread.
#[derive(Clone)]
pub struct Installs(pub(super) Arc<Trials>);

/// The judge is not warm while this lives.
pub struct Preparation(Arc<Trials>);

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
        self.0.finder.shelf().map_or(Ok(()), Installer::tidy)
    }

    pub fn prepare(&self) -> Preparation {
        self.0.registry.change(|state| state.preparations += 1);
        Preparation(Arc::clone(&self.0))
    }

    pub fn catalogue(&self) -> Catalogue {
        self.0.registry.read().catalogue.clone()
    }

    /// Whether the judge is set to run this language, if it has it.
    pub fn may_run(&self, language: &Language) -> bool {
        self.0.is_chosen(language, &self.catalogue())
    }
}

impl Drop for Preparation {
    fn drop(&mut self) {
        self.0.registry.change(|state| state.preparations -= 1);
    }
}

impl Examiner for Trials {
    fn working(&self, language: &Language) -> Vec<Toolchain> {
        let (id, slots) = (language.main_id(), self.own_slot());
        self.survey(|other| other == id);
        loop {
            let entries = self.registry.read().of(id).to_vec();
            match entries.iter().find(|entry| entry.trial != Trial::Over) {
                Some(entry) => self.settle(entry.serial, &slots),
                None => {
                    return entries.iter().map(Entry::report).filter_map(|it| it.working).collect();
                }
            }
        }
    }

    fn prove(&self, language: &Language, toolchain: &Toolchain) -> Result<(), String> {
        let tools = Tools::new(language, toolchain.clone()).map_err(|fault| fault.to_string())?;
        // The hello world then tries the warm-up too, and fails if it needs one that is missing.
        if let Err(fault) = self.warm_ups.complete(&tools, &self.stop) {
            tracing::warn!(language = language.slug(), "builds will be slower: {fault}");
        }
        Trials::prove(self, language, toolchain, &self.own_slot())?;
        lock(&self.findings).remember(&ToolchainReport {
            language: language.clone(),
            prefix: toolchain.prefix.clone(),
            working: Some(toolchain.clone()),
            failures: Vec::new(),
        });
        Ok(())
    }
}
