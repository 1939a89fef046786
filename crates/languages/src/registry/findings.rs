//! What the trials found, kept in the data folder so that a restart need not repeat them.
//!
//! The file is only a cache, so one that is missing or unreadable is written anew.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io, process};

use serde::{Deserialize, Serialize};

use super::ToolchainReport;
use crate::{Language, Toolchain};

pub(super) struct Findings {
    file: Option<PathBuf>,
    /// The key is the language's id, followed by the prefix if there is one.
    by_place: BTreeMap<String, Finding>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Finding {
    /// A finding holds for one version of Gavel and of the language's file.
    revision: String,
    /// The toolchain is absent when every program failed, or was of another language.
    working: Option<Toolchain>,
}

impl Findings {
    pub(super) fn new(file: Option<PathBuf>) -> Self {
        Self { file, by_place: BTreeMap::new() }
    }

    /// Takes in what other processes have found, such as one that installed a toolchain.
    pub(super) fn read(&mut self) {
        let saved =
            self.file.as_ref().and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
        self.by_place.append(&mut saved.unwrap_or_default());
    }

    /// The toolchain that worked, or `Some(None)` if all failed.
    pub(super) fn recall(
        &self,
        language: &Language,
        prefix: Option<&Path>,
    ) -> Option<Option<&Toolchain>> {
        let finding = self.by_place.get(&key(language, prefix))?;
        (finding.revision == revision(language)).then_some(finding.working.as_ref())
    }

    pub(super) fn remember(&mut self, report: &ToolchainReport) {
        let ToolchainReport { language, prefix, working, .. } = report;
        let key = key(language, prefix.as_deref());
        let finding = Finding { revision: revision(language), working: working.clone() };
        if self.by_place.get(&key) == Some(&finding) {
            return;
        }
        self.read();
        self.by_place.insert(key, finding);
        self.by_place
            .retain(|key, _| key.split_once(' ').is_none_or(|it| Path::new(it.1).exists()));
        if let Some(file) = &self.file
            && let Err(error) = self.save(file)
        {
            tracing::warn!("cannot write {file:?}, so the next start will be slower: {error}");
            self.file = None;
        }
    }

    /// Replaces the file in one step, since workers may share the folder.
    fn save(&self, file: &Path) -> io::Result<()> {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let draft = file.with_extension(format!("{}.draft", process::id()));
        fs::write(&draft, serde_json::to_vec_pretty(&self.by_place)?)?;
        fs::rename(draft, file)
    }
}

fn key(language: &Language, prefix: Option<&Path>) -> String {
    match prefix {
        Some(prefix) => format!("{} {}", language.main_id(), prefix.display()),
        None => language.main_id().to_string(),
    }
}

fn revision(language: &Language) -> String {
    format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), language.revision())
}
