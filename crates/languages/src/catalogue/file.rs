//! Reads and checks one language file, so that a mistake names the file and the line.

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use gavel_core::{FilePath, unix_text};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::definition::{Definition, Recipe, SourceKind};

pub(super) const MAX_FILES: usize = 1000;
const MAX_BYTES: u64 = 256 * 1024;
const MAX_NAME_LENGTH: usize = 40;
/// Ids are stored as 32-bit integers.
const MAX_ID: u32 = i32::MAX.unsigned_abs();

#[derive(Debug, thiserror::Error)]
pub struct CatalogueError {
    path: PathBuf,
    line: Option<usize>,
    problem: String,
}

impl Display for CatalogueError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.path.display(), self.problem)
    }
}

impl CatalogueError {
    pub(super) fn new(path: &Path, problem: impl Display) -> Self {
        Self { path: path.to_owned(), line: None, problem: problem.to_string() }
    }
}

type Result<T> = std::result::Result<T, CatalogueError>;

/// What is in a folder, without the hidden entries, which belong to editors and Kubernetes.
pub(super) fn visible_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(entries.iter().map(fs::DirEntry::path).collect())
}

#[derive(Clone, Hash)]
pub(super) struct LanguageFile {
    pub slug: String,
    pub path: PathBuf,
    pub text: String,
}

impl LanguageFile {
    pub(super) fn builtin(slug: &str, text: &str) -> Self {
        Self { slug: slug.to_owned(), path: format!("{slug}.toml").into(), text: text.to_owned() }
    }

    /// Reads the files in the order of their names.
    pub(super) fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let mut paths = visible_entries(folder).map_err(|cause| {
            CatalogueError::new(folder, format!("cannot read this folder of languages: {cause}"))
        })?;
        paths.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")));
        if paths.len() > MAX_FILES {
            return Err(CatalogueError::new(folder, format!("it has over {MAX_FILES} languages")));
        }
        paths.sort();
        paths.into_iter().map(Self::read).collect()
    }

    pub(super) fn read(path: PathBuf) -> Result<Self> {
        let unreadable = |cause| CatalogueError::new(&path, format!("cannot read it: {cause}"));
        // Opening a named pipe would wait for ever.
        if !fs::metadata(&path).map_err(unreadable)?.is_file() {
            return Err(CatalogueError::new(&path, "it is not a file"));
        }
        let mut saved = Vec::new();
        let file = File::open(&path).map_err(unreadable)?;
        if file.take(MAX_BYTES + 1).read_to_end(&mut saved).map_err(unreadable)? as u64 > MAX_BYTES
        {
            return Err(CatalogueError::new(&path, format!("it is over {} KB", MAX_BYTES / 1024)));
        }
        let text = String::from_utf8(unix_text(&saved)).map_err(|error| CatalogueError {
            line: Some(line_at(error.as_bytes(), error.utf8_error().valid_up_to())),
            ..CatalogueError::new(&path, "it must be saved as UTF-8")
        })?;
        let slug = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(Self { slug, path, text })
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| CatalogueError {
            line: error.span().map(|span| line_at(self.text.as_bytes(), span.start)),
            ..self.error(error.message())
        })
    }

    pub(super) fn definition(&self) -> Result<Definition> {
        let definition: Definition = self.parse()?;
        self.check_names(&definition)?;
        if definition.source_kind != SourceKind::Project {
            let name = definition.source_file.as_deref().unwrap_or_default();
            let misnamed = |why| self.mistake("source_file", None, format!("`source_file` {why}"));
            FilePath::new(name).map_err(misnamed)?;
        }
        let recipe = definition.recipe.as_ref().ok_or_else(|| self.error("it has no `recipe`"))?;
        if definition.compiled && recipe.build.is_none() {
            return Err(self.mistake("compiled", None, "a compiled language needs `recipe.build`"));
        }
        self.check_recipe(recipe)?;
        let mut hasher = DefaultHasher::new();
        self.text.hash(&mut hasher);
        Ok(Definition { slug: Some(self.slug.clone()), revision: hasher.finish(), ..definition })
    }

    fn check_names(&self, definition: &Definition) -> Result<()> {
        let rule = |name| {
            format!(
                "{name:?} cannot name a language: use a letter, then letters, digits and + # . _ -, \
                 up to {MAX_NAME_LENGTH} in all"
            )
        };
        if !is_name(&self.slug) {
            return Err(self.error(rule(&self.slug)));
        }
        if let Some(alias) = definition.aliases.iter().find(|alias| !is_name(alias)) {
            return Err(self.mistake("aliases", Some(alias), rule(alias)));
        }
        if let Some(ending) = definition.extensions.iter().find(|it| it.contains('.')) {
            return Err(self.mistake("extensions", Some(ending), "an extension has no dot"));
        }
        match definition.ids.iter().map(|it| it.id.0).find(|id| !(1..=MAX_ID).contains(id)) {
            Some(id) => {
                let problem = format!("an id is from 1 to {MAX_ID}");
                Err(self.mistake("ids", Some(&id.to_string()), problem))
            }
            None => Ok(()),
        }
    }

    fn check_recipe(&self, recipe: &Recipe) -> Result<()> {
        if let Some((template, name)) = recipe.unknown_variable([]) {
            let problem = format!("there is no variable {{{name}}}");
            return Err(self.mistake("recipe", Some(template.as_str()), problem));
        }
        for name in recipe.files.keys() {
            let misnamed = |why| self.mistake("recipe.files", None, format!("{name:?} {why}"));
            FilePath::new(name).map_err(misnamed)?;
        }
        if let Some(name) = recipe.script_options.keys().find(|name| !is_name(name)) {
            let problem = format!("{name:?} cannot name a program");
            return Err(self.mistake("recipe.script_options", None, problem));
        }
        let build = recipe.build.as_ref().map(|build| ("recipe.build.command", &build.command));
        for (key, command) in build.into_iter().chain([("recipe.run.command", &recipe.run.command)])
        {
            if !command.first().is_some_and(|first| first.as_str().starts_with(['{', '/', '.'])) {
                let problem = "a command starts with a path, such as {program} or ./main";
                return Err(self.mistake(key, None, problem));
            }
        }
        Ok(())
    }

    /// A problem with the file as a whole.
    pub(super) fn error(&self, problem: impl Display) -> CatalogueError {
        CatalogueError::new(&self.path, problem)
    }

    /// A problem at a dotted `key`, or at a `value` somewhere beneath it.
    pub(super) fn mistake(
        &self,
        key: &str,
        value: Option<&str>,
        problem: impl Display,
    ) -> CatalogueError {
        let offset = || {
            let root = DeTable::parse(&self.text).ok()?;
            let mut keys = key.split('.');
            let top = root.get_ref().get(keys.next()?)?;
            let keyed = keys.try_fold(top, |table, key| table.get_ref().get(key))?;
            value.map_or(Some(keyed.span().start), |value| offset_of(value, keyed))
        };
        let line = offset().map(|offset| line_at(self.text.as_bytes(), offset));
        CatalogueError { line, ..self.error(problem) }
    }
}

/// Names go into settings, paths and `name@version`, and must not be taken for ids.
pub(super) fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "+#._-".contains(it))
}

fn offset_of(wanted: &str, within: &Spanned<DeValue>) -> Option<usize> {
    match within.get_ref() {
        DeValue::String(text) => (text == wanted).then(|| within.span().start),
        DeValue::Integer(number) => (number.as_str() == wanted).then(|| within.span().start),
        DeValue::Array(items) => items.iter().find_map(|item| offset_of(wanted, item)),
        DeValue::Table(table) => table.values().find_map(|item| offset_of(wanted, item)),
        _ => None,
    }
}

fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}
