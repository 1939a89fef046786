//! The text of every setting that was given, and where it was given.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use super::file::{self, Assignment};
use super::parse::{self, Parsed};
use super::{Result, SettingsError, WorkingFolder};

#[derive(Default)]
pub(super) struct Values {
    working_folder: WorkingFolder,
    given: BTreeMap<String, Given>,
    /// A key is known once the code has asked for it, so there is no list to keep in step.
    known: BTreeSet<&'static str>,
    /// The keys from the file and from flags, which get a warning if they are unknown. The
    /// environment's keys get none, since most belong to other programs.
    explicit_keys: Vec<(String, Origin)>,
    warnings: Vec<String>,
}

struct Given {
    text: String,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    File { path: String, line: usize },
    Environment,
    Flag,
}

impl Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line } => write!(formatter, "{path}, line {line}"),
            Self::Environment => formatter.write_str("in the environment"),
            Self::Flag => formatter.write_str("on the command line"),
        }
    }
}

/// A later source overrides an earlier one. An empty value counts as not given.
impl Values {
    pub(super) fn new(working_folder: WorkingFolder) -> Self {
        Self { working_folder, ..Self::default() }
    }

    pub(super) fn add_file(&mut self, path: &Path, saved: &[u8]) -> Result<()> {
        let at = |line| Origin::File { path: path.display().to_string(), line };
        let assignments = file::parse(saved)
            .map_err(|(line, problem)| SettingsError(format!("{}: {problem}", at(line))))?;
        for Assignment { line, key, value } in assignments {
            self.explicit_keys.push((key.clone(), at(line)));
            if let Some(earlier) = self.add(&key, &value, at(line)).filter(|it| it.text != value) {
                let warning = format!("{key} ({}) is replaced on line {line}", earlier.origin);
                self.warnings.push(warning);
            }
        }
        Ok(())
    }

    pub(super) fn add_environment(&mut self, all: impl Iterator<Item = (OsString, OsString)>) {
        for (key, value) in all {
            // A settings file with CRLF that a shell has read leaves a CR on every value.
            self.add(
                &key.to_string_lossy(),
                value.to_string_lossy().trim_end_matches('\r'),
                Origin::Environment,
            );
        }
    }

    pub(super) fn add_flags(&mut self, flags: &[(String, String)]) {
        for (key, value) in flags {
            let key = key.trim().to_ascii_uppercase();
            self.add(&key, value, Origin::Flag);
            self.explicit_keys.push((key, Origin::Flag));
        }
    }

    /// Returns the value that this one replaces.
    fn add(&mut self, key: &str, text: &str, origin: Origin) -> Option<Given> {
        if text.trim().is_empty() {
            return None;
        }
        self.given.insert(key.to_owned(), Given { text: text.to_owned(), origin })
    }
}

impl Values {
    pub(super) fn get<T>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Parsed<T>,
    ) -> Result<Option<T>> {
        self.accept(key);
        let Some(Given { text, .. }) = self.given.get(key) else { return Ok(None) };
        // This character stands for a byte that was not UTF-8, in this process's environment or in
        // a file that another program, such as Docker Compose, made the environment from.
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.error(key, "must be saved as UTF-8"));
        }
        parse(text).map(Some).map_err(|expected| self.error(key, format!("must be {expected}")))
    }

    /// Gives an absolute path. Only a flag may name a path relative to an untrusted folder, since
    /// the file and the environment were written with some other folder in mind.
    pub(super) fn folder(&mut self, key: &'static str) -> Result<Option<PathBuf>> {
        let is_flag = self.given.get(key).is_some_and(|given| matches!(given.origin, Origin::Flag));
        match self.working_folder {
            WorkingFolder::Untrusted if !is_flag => self.get(key, parse::absolute_folder),
            _ => self.get(key, parse::folder),
        }
    }

    /// Leaves the default in `target` unless the key is given.
    pub(super) fn set<T>(
        &mut self,
        target: &mut T,
        key: &'static str,
        parse: impl Fn(&str) -> Parsed<T>,
    ) -> Result<()> {
        if let Some(value) = self.get(key, parse)? {
            *target = value;
        }
        Ok(())
    }

    pub(super) fn accept(&mut self, key: &'static str) {
        self.known.insert(key);
    }

    pub(super) fn error(&self, key: &str, problem: impl Display) -> SettingsError {
        let origin = self.given.get(key).map(|given| format!(" ({})", given.origin));
        SettingsError(format!("{key}{} {problem}", origin.unwrap_or_default()))
    }

    pub(super) fn known_keys(&self) -> impl Iterator<Item = &'static str> {
        self.known.iter().copied()
    }

    /// Lists unknown and repeated keys. The list is right only after every setting has been read.
    pub(super) fn warnings(&self) -> Vec<String> {
        let unknown =
            self.explicit_keys.iter().filter(|(key, _)| !self.known.contains(key.as_str()));
        let unknown = unknown.map(|(key, origin)| {
            let likeness = |known: &&str| strsim::normalized_damerau_levenshtein(key, known);
            let nearest = self.known_keys().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let nearest = nearest.unwrap_or_default();
            format!("{key} ({origin}) is not a setting and is ignored; the nearest is {nearest}")
        });
        unknown.chain(self.warnings.iter().cloned()).collect()
    }
}
