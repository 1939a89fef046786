use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use gavel_core::{FilePath, LanguageId};
use serde::Deserialize;

use crate::language::{Definition, Id, Language};
use crate::source::SourceKind;

/// Each file of `catalogue/`, as its name without `.toml` and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
const ARCHIVED: &str = include_str!("../archived.toml");

/// Every language that Gavel knows of, whether or not it can run it. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    languages: Arc<BTreeMap<LanguageId, Language>>,
    /// In lower case.
    names: Arc<BTreeMap<String, LanguageId>>,
}

#[derive(Debug, thiserror::Error)]
#[error("in the language file {slug}.toml: {problem}")]
pub struct CatalogueError {
    slug: String,
    problem: String,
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
        let within =
            |slug: &'static str| move |problem| CatalogueError { slug: slug.into(), problem };
        let mut catalogue = Self::default();
        for (slug, text) in FILES {
            catalogue.add_file(slug, text).map_err(within(slug))?;
        }
        catalogue.add_archived().map_err(within("archived"))?;
        Ok(catalogue)
    }

    pub fn get(&self, id: LanguageId) -> Option<&Language> {
        self.languages.get(&id)
    }

    /// Finds a language by its slug, an alias or its name in Judge0, in any letter case.
    pub fn by_name(&self, name: &str) -> Option<&Language> {
        self.get(*self.names.get(&name.trim().to_lowercase())?)
    }

    /// All languages, archived ones too, in the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &Language> {
        self.languages.values()
    }

    fn add_file(&mut self, slug: &'static str, text: &'static str) -> Result<(), String> {
        let definition: Definition = toml::from_str(text).map_err(|error| error.to_string())?;
        check(&definition)?;
        let definition = Arc::new(Definition { slug: Some(slug), text, ..definition });
        let first = definition.ids.first().ok_or("`ids` is empty")?.id;
        for name in definition.aliases.iter().map(String::as_str).chain([slug]) {
            self.add_name(name, first)?;
        }
        for id in &definition.ids {
            let language = Language::new(id, &definition);
            self.add_name(&language.name(None), id.id)?;
            self.add(language)?;
        }
        Ok(())
    }

    fn add_archived(&mut self) -> Result<(), String> {
        let list: ArchivedList = toml::from_str(ARCHIVED).map_err(|error| error.to_string())?;
        list.languages.into_iter().try_for_each(|Archived { id, name, source_file }| {
            let source_file = Some(source_file);
            let definition = Arc::new(Definition { name, source_file, ..Definition::default() });
            self.add(Language::new(&Id { id, judge0_version: None }, &definition))
        })
    }

    fn add(&mut self, language: Language) -> Result<(), String> {
        match Arc::make_mut(&mut self.languages).entry(language.id()) {
            Entry::Occupied(taken) => Err(format!("the id {} is taken", taken.key())),
            Entry::Vacant(free) => {
                free.insert(language);
                Ok(())
            }
        }
    }

    fn add_name(&mut self, name: &str, id: LanguageId) -> Result<(), String> {
        match *Arc::make_mut(&mut self.names).entry(name.to_lowercase()).or_insert(id) {
            owner if owner == id => Ok(()),
            owner => Err(format!("the name {name:?} is taken by the language {owner}")),
        }
    }
}

fn check(definition: &Definition) -> Result<(), String> {
    if definition.source_kind != SourceKind::Project {
        let name = definition.source_file.as_deref().unwrap_or_default();
        FilePath::new(name).map_err(|reason| format!("`source_file` {reason}"))?;
    }
    let Some(recipe) = &definition.recipe else { return Ok(()) };
    if definition.compiled && recipe.build.is_none() {
        return Err("a compiled language needs `recipe.build`".to_owned());
    }
    match recipe.unknown_variable() {
        Some(name) => Err(format!("there is no variable {{{name}}}")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn language(id: u32) -> Language {
        Catalogue::builtin().unwrap().get(LanguageId(id)).unwrap().clone()
    }

    #[test]
    fn every_judge0_id_is_known() {
        let catalogue = Catalogue::builtin().unwrap();
        assert!(catalogue.iter().map(|language| language.id().0).eq(1..=89));
        assert!(catalogue.iter().all(|language| language.is_archived() == (language.id().0 < 43)));
    }

    #[test]
    fn a_name_shows_the_true_version_or_else_judge0s() {
        assert_eq!(language(71).name(Some("3.11.2")), "Python (3.11.2)");
        assert_eq!(language(48).name(None), "C (GCC 7.4.0)");
        assert_eq!(language(1).name(None), "Bash (4.4)");
        assert_eq!(language(43).name(None), "Plain Text");
    }

    #[test]
    fn names_and_aliases_lead_to_the_newest_id() {
        let catalogue = Catalogue::builtin().unwrap();
        let id = |name| catalogue.by_name(name).map(|language| language.id().0);
        assert_eq!([id("Python"), id(" C++ "), id("c"), id("JS")], [71, 54, 50, 63].map(Some));
        assert_eq!(id("C (GCC 7.4.0)"), Some(48));
        assert_eq!(id("46abc"), None);
    }

    #[test]
    fn commands_are_shown_as_a_user_would_type_them() {
        assert_eq!(language(50).compile_command().unwrap(), "gcc %s main.c -lm");
        assert_eq!(language(71).compile_command(), None);
        assert_eq!(language(71).run_command().unwrap(), "python3 script.py");
        assert_eq!(language(89).compile_command(), None);
        assert_eq!(language(89).run_command(), None);
    }

    #[test]
    fn the_manual_lists_what_can_run_and_its_example_is_valid() {
        let manual = include_str!("../../../docs/languages.md");
        for language in Catalogue::builtin().unwrap().iter().filter(|it| it.can_run()) {
            let names =
                language.slug().into_iter().chain(language.aliases().iter().map(String::as_str));
            let names = format!("| `{}` |", Vec::from_iter(names).join("`, `"));
            let row = manual.lines().find(|row| row.contains(&names)).expect(&names);
            assert!(row.contains(&language.id().to_string()), "{row}");
        }
        let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
        assert_eq!(Catalogue::default().add_file("lua", example), Ok(()));
    }

    #[test]
    fn a_mistake_in_a_file_is_named() {
        let problem = |from: &str, to: &str| {
            let text = include_str!("../catalogue/bash.toml").replace(from, to).leak();
            Catalogue::builtin().unwrap().add_file("other", text).unwrap_err()
        };
        assert!(problem("aliases", "alias").contains("line 2"));
        assert_eq!(problem("{source}", "{sauce}"), "there is no variable {sauce}");
        assert_eq!(problem("script.sh", "../x"), "`source_file` leaves the working folder");
        assert_eq!(problem("id = 46", "id = 1000"), r#"the name "sh" is taken by the language 46"#);
        assert_eq!(problem("5.0.0", "6"), "the id 46 is taken");
    }
}
