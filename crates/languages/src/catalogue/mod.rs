//! Every language that Gavel knows of: those built in, and those in an operator's folder.

mod ecosystems;
mod figures;
mod file;
mod harnesses;
mod head_starts;
mod runners;
mod support;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use gavel_core::LanguageId;
use serde::Deserialize;

pub use self::file::CatalogueError;
use self::file::LanguageFile;
use self::support::SupportFiles;
use crate::definition::{Definition, Framework, IdDefinition, Language, Runner};

/// Each file of `catalogue/`, as its name without `.toml` and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
const ARCHIVED: &str = include_str!("../../archived.toml");

/// The files of an operator's folder.
type Files = Result<(Vec<LanguageFile>, SupportFiles), CatalogueError>;

/// Every language that Gavel knows of, whether or not it is installed. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    languages: Arc<BTreeMap<LanguageId, Language>>,
    /// The names are in lower case.
    names: Arc<BTreeMap<String, LanguageId>>,
    /// The runner of each test framework, by the framework's name.
    runners: Arc<BTreeMap<String, Runner>>,
    /// The operator's folder, and a digest of what it held when it was last read.
    folder: Option<(Arc<Path>, u64)>,
}

#[derive(Deserialize)]
struct ArchivedList {
    languages: Vec<Archived>,
}

#[derive(Deserialize)]
struct Archived {
    id: LanguageId,
    name: String,
    source_file: String,
}

impl Catalogue {
    pub fn builtin() -> Result<Self, CatalogueError> {
        Self::with_files(Default::default())
    }

    /// The built-in languages with the `.toml` files of `folder`, which replace their namesakes.
    pub fn with_folder(folder: &Path) -> Result<Self, CatalogueError> {
        Self::with_files_of(folder, files_in(folder))
    }

    /// Loads the same as [`Self::with_folder`], from a folder that need not exist yet.
    pub fn with_optional_folder(folder: &Path) -> Result<Self, CatalogueError> {
        Self::with_files_of(folder, files_if_any(folder))
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(|(folder, _)| &**folder)
    }

    /// Takes in any change to the folder. A mistake there is logged once, and changes nothing.
    pub fn refresh(&mut self) {
        let Some((folder, seen)) = &mut self.folder else { return };
        let files = files_if_any(folder);
        if std::mem::replace(seen, digest(&files)) == *seen {
            return;
        }
        match Self::with_files_of(folder, files) {
            Ok(fresh) => *self = fresh,
            Err(error) => tracing::error!("the languages stay as they were: {error}"),
        }
    }

    pub fn get(&self, id: LanguageId) -> Option<&Language> {
        self.languages.get(&id)
    }

    /// Finds a language by its slug, an alias or its name in Judge0, in any letter case.
    pub fn by_name(&self, name: &str) -> Option<&Language> {
        self.get(*self.names.get(&name.trim().to_lowercase())?)
    }

    /// The language that lists this file name ending earliest, and among those the lowest id.
    pub fn by_extension(&self, extension: &str) -> Option<&Language> {
        let ranked = self.runnable().filter_map(|language| {
            Some((language.extensions().iter().position(|own| own == extension)?, language))
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, language)| language)
    }

    /// All languages, archived ones too, in the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &Language> {
        self.languages.values()
    }

    /// The main id of each language that is not archived.
    pub fn runnable(&self) -> impl Iterator<Item = &Language> {
        self.iter().filter(|it| it.can_run() && it.id() == it.main_id())
    }

    /// The frameworks that can be installed, each with the language whose toolchain fetches it.
    pub fn frameworks(&self) -> impl Iterator<Item = (&Language, &Framework)> {
        let all = self.runnable().flat_map(|it| it.frameworks().map(move |own| (it, own)));
        all.filter(|(language, it)| it.is_installable() && language.slug() == Some(&it.language))
    }

    /// What runs suites under the test framework of this name.
    pub fn runner(&self, framework: &str) -> Option<&Runner> {
        self.runners.get(framework)
    }

    pub fn runner_names(&self) -> impl Iterator<Item = &str> {
        self.runners.keys().map(String::as_str)
    }

    fn with_files_of(folder: &Path, files: Files) -> Result<Self, CatalogueError> {
        let folder = Some((folder.into(), digest(&files)));
        Ok(Self { folder, ..Self::with_files(files?)? })
    }

    fn with_files(
        (added, support): (Vec<LanguageFile>, SupportFiles),
    ) -> Result<Self, CatalogueError> {
        let mut catalogue = Self::default();
        catalogue.add_archived()?;
        for (slug, text) in FILES {
            if added.iter().all(|file| file.slug != *slug) {
                catalogue.add(&LanguageFile::builtin(slug, text), &support, |_| false)?;
            }
        }
        // An operator may give an archived id, or a language's further id, a meaning of its own.
        let is_spare = |owner: &Language| {
            let is_builtin = added.iter().all(|file| Some(file.slug.as_str()) != owner.slug());
            owner.is_archived() || (is_builtin && owner.id() != owner.main_id())
        };
        added.iter().try_for_each(|file| catalogue.add(file, &support, is_spare))?;
        catalogue.add_full_names();
        catalogue.add_runners(&support)?;
        Ok(catalogue)
    }

    fn add(
        &mut self,
        file: &LanguageFile,
        support: &SupportFiles,
        gives_way: impl Fn(&Language) -> bool,
    ) -> Result<(), CatalogueError> {
        let mut definition = file.definition()?;
        head_starts::load(support, file, &mut definition)?;
        figures::load(support, file, &mut definition)?;
        let harness = harnesses::load(support, file, &definition)?;
        let ecosystem = ecosystems::load(support, file, &definition)?;
        let definition = Arc::new(Definition { harness, ecosystem, ..definition });
        for id in &definition.ids {
            let owner = self.insert(Language::new(id, &definition));
            if let Some(owner) = owner.filter(|owner| !gives_way(owner)) {
                let problem = format!("the id {} {}", id.id, belongs_to(&owner));
                return Err(file.mistake("ids", Some(&id.id.to_string()), problem));
            }
        }
        let Some(IdDefinition { id, .. }) = definition.ids.first() else {
            return Err(file.mistake("ids", None, "`ids` is empty"));
        };
        for name in [&file.slug].into_iter().chain(&definition.aliases) {
            if let Some(owner) = self.by_name(name).filter(|owner| owner.id() != *id) {
                let problem = format!("the name {name:?} {}", belongs_to(owner));
                return Err(match *name == file.slug {
                    true => file.error(problem),
                    false => file.mistake("aliases", Some(name), problem),
                });
            }
            Arc::make_mut(&mut self.names).insert(name.to_lowercase(), *id);
        }
        Ok(())
    }

    fn add_runners(&mut self, support: &SupportFiles) -> Result<(), CatalogueError> {
        let mut all = BTreeMap::new();
        for language in self.runnable() {
            for Framework { name, .. } in language.frameworks() {
                all.extend(runners::load(support, language, name)?.map(|it| (name.clone(), it)));
            }
        }
        self.runners = Arc::new(all);
        Ok(())
    }

    fn add_archived(&mut self) -> Result<(), CatalogueError> {
        let list: ArchivedList = LanguageFile::builtin("archived", ARCHIVED).parse()?;
        for Archived { id, name, source_file } in list.languages {
            let source_file = Some(source_file);
            let definition = Arc::new(Definition { name, source_file, ..Definition::default() });
            let id = IdDefinition { id, judge0_version: None, judge0_name: None };
            self.insert(Language::new(&id, &definition));
        }
        Ok(())
    }

    /// Adds names such as `C (GCC 7.4.0)`. They never displace a slug or an alias.
    fn add_full_names(&mut self) {
        let names = Arc::make_mut(&mut self.names);
        for language in self.languages.values().filter(|language| !language.is_archived()) {
            names.entry(language.name(None).to_lowercase()).or_insert(language.id());
        }
    }

    /// Returns the language that had the id before.
    fn insert(&mut self, language: Language) -> Option<Language> {
        Arc::make_mut(&mut self.languages).insert(language.id(), language)
    }
}

fn files_if_any(folder: &Path) -> Files {
    if folder.exists() { files_in(folder) } else { Ok(Default::default()) }
}

fn files_in(folder: &Path) -> Files {
    Ok((LanguageFile::all_in(folder)?, SupportFiles::beneath(folder)?))
}

fn digest(files: &Files) -> u64 {
    let mut hasher = DefaultHasher::new();
    match files {
        Ok(files) => files.hash(&mut hasher),
        Err(error) => error.to_string().hash(&mut hasher),
    }
    hasher.finish()
}

fn belongs_to(owner: &Language) -> String {
    let slug = owner.slug().unwrap_or_default();
    format!("belongs to {slug}: choose another, or name the file {slug}.toml to replace that")
}
