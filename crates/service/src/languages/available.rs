//! The catalogue, and what is installed of it at one moment.

use std::collections::BTreeMap;

use gavel_core::{
    InstalledLanguage, Kilobytes, LanguageId, Library, Request, largest_memory_limit,
};
use gavel_languages::install::Spec;
use gavel_languages::{Catalogue, Language, version_matches, version_order};

pub struct AvailableLanguages {
    pub catalogue: Catalogue,
    /// This is `None` until a worker has announced itself.
    installed: Option<BTreeMap<LanguageId, InstalledLanguage>>,
    pub(super) memory: BTreeMap<LanguageId, Kilobytes>,
    pub(super) install_on_first_use: bool,
}

impl AvailableLanguages {
    pub fn new(catalogue: Catalogue, installed: Option<Vec<InstalledLanguage>>) -> Self {
        let by_id = |installed: Vec<InstalledLanguage>| {
            installed.into_iter().map(|language| (language.id, language)).collect()
        };
        let (installed, memory) = (installed.map(by_id), BTreeMap::new());
        Self { catalogue, installed, memory, install_on_first_use: false }
    }

    /// Before any worker has announced itself, whatever one could run is accepted, and waits.
    pub fn includes(&self, language: &Language) -> bool {
        match &self.installed {
            Some(installed) => installed.contains_key(&language.id()),
            None => language.can_run(),
        }
    }

    /// Whether a worker has said that it has the language.
    pub fn is_installed(&self, language: &Language) -> bool {
        self.is_announced() && self.includes(language)
    }

    /// Whether the language is installed, or will be when a submission needs it.
    pub fn accepts(&self, language: &Language) -> bool {
        self.includes(language) || (self.install_on_first_use && language.install().is_some())
    }

    /// Says why a submission in this language is refused, if it is.
    pub fn check(&self, language: &Language) -> Result<(), String> {
        let id = language.id();
        if language.is_archived() {
            Err(format!("language with id {id} is archived and cannot be used anymore"))
        } else if !self.accepts(language) {
            Err(format!("language with id {id} is not installed; {}", language.install_hint()))
        } else {
            Ok(())
        }
    }

    /// Says why a suite for this framework is refused on this toolchain, if it is.
    pub fn check_framework(
        &self,
        language: &Language,
        version: Option<&str>,
        name: &str,
    ) -> Result<(), String> {
        let slug = language.slug().unwrap_or_default();
        let Some(framework) = language.framework(name) else {
            let own = Vec::from_iter(language.frameworks().map(|it| it.name.as_str()));
            return Err(match own.as_slice() {
                [] => format!("{slug} has no test framework"),
                _ => format!(
                    "{name:?} is not a framework of {slug}, which has {}",
                    own.join(" and ")
                ),
            });
        };
        let is_installed = self.frameworks(language.id(), version).any(|has| has == name);
        if is_installed
            || !framework.is_installable()
            || !self.is_announced()
            || self.install_on_first_use
        {
            return Ok(());
        }
        let version = version.map(|version| format!("@{version}")).unwrap_or_default();
        Err(format!("{name} is not installed for {slug}{version}; {}", framework.install_hint()))
    }

    /// The test frameworks that some worker has for this version, or for the one that the id runs.
    pub fn frameworks(&self, id: LanguageId, version: Option<&str>) -> impl Iterator<Item = &str> {
        let installed = self.installed.as_ref().and_then(|installed| installed.get(&id));
        installed.into_iter().flat_map(move |language| language.frameworks_of(version))
    }

    /// The libraries that the id's toolchain has on the newest worker.
    pub fn libraries(&self, id: LanguageId) -> &[Library] {
        let installed = self.installed.as_ref().and_then(|installed| installed.get(&id));
        installed.map_or(&[], |language| &language.libraries)
    }

    /// The highest memory limit that a worker with the language can hold. Until one has it, any
    /// limit is accepted.
    pub fn most_memory(&self, id: LanguageId) -> Kilobytes {
        self.memory.get(&id).copied().map_or(Kilobytes(u64::MAX), largest_memory_limit)
    }

    /// Lowers the request's memory limit to what a worker can hold.
    pub fn fit(&self, request: &mut Request) {
        let Request { limits, program, .. } = request;
        limits.memory = limits.memory.min(self.most_memory(program.language));
    }

    /// The version that the id runs.
    pub fn version(&self, id: LanguageId) -> Option<&str> {
        self.installed.as_ref()?.get(&id)?.version.as_deref()
    }

    /// All installed versions, beginning with the one that the id runs.
    pub fn versions(&self, id: LanguageId) -> impl Iterator<Item = &str> {
        let installed = self.installed.as_ref().and_then(|installed| installed.get(&id));
        installed.into_iter().flat_map(InstalledLanguage::versions)
    }

    /// Whether a worker has said what it can run.
    pub fn is_announced(&self) -> bool {
        self.installed.is_some()
    }

    /// The name with the installed version, such as `Python (3.11.2)`.
    pub fn name(&self, language: &Language) -> String {
        language.name(self.version(language.id()))
    }

    /// Reads a name such as `python` or `python@3.12`, and gives the exact version for the latter:
    /// the one that the id runs if that will do, or else the newest that will.
    pub fn select(&self, sent: &str) -> Result<(&Language, Option<String>), String> {
        let (name, wanted) = sent.split_once('@').map_or((sent, None), |(it, at)| (it, Some(at)));
        let language = self.catalogue.by_name(name).ok_or_else(|| {
            format!("{name:?} is not the name of a language; GET /languages?fields=* lists them")
        })?;
        let Some(wanted) = wanted.map(str::trim) else { return Ok((language, None)) };
        let will_do = |version: &&str| wanted == "latest" || version_matches(version, wanted);
        let usual = self.version(language.id()).filter(|it| version_matches(it, wanted));
        let newest =
            || self.versions(language.id()).filter(will_do).max_by_key(|it| version_order(it));
        match usual.or_else(newest) {
            Some(version) => Ok((language, Some(version.to_owned()))),
            None => Err(self.lacks(language, sent)),
        }
    }

    fn lacks(&self, language: &Language, sent: &str) -> String {
        let mut complaint = format!("{sent} is not installed");
        let others = Vec::from_iter(self.versions(language.id())).join(", ");
        if !others.is_empty() {
            complaint += &format!("; the workers have {others}");
        }
        let has_versions = language.install().is_some_and(|sources| sources.conda.is_some());
        match Spec::parse(&self.catalogue, sent) {
            Ok(spec) if has_versions => {
                format!("{complaint}; where a worker runs, run `gavel languages install {spec}`")
            }
            _ if others.is_empty() => format!("{complaint}; {}", language.install_hint()),
            _ => complaint,
        }
    }
}
