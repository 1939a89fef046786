//! What the trials found, kept in the data folder so that a restart need not repeat them.
//!
//! It is only a cache: a file that is missing or unreadable is written anew.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io, process};

use gavel_core::LanguageId;
use gavel_languages::{Language, Toolchain};
use gavel_metrics::Cache;
use serde::{Deserialize, Serialize};

use super::ToolchainReport;
use crate::Level;

pub(super) struct Findings {
    file: Option<PathBuf>,
    by_language: BTreeMap<LanguageId, Finding>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Finding {
    /// A finding holds for one version of Gavel and of the language's file.
    revision: String,
    /// Absent when every toolchain that was found failed.
    working: Option<Toolchain>,
}

impl Findings {
    pub(super) fn load(data_dir: Option<&Path>, level: Level) -> Self {
        let file = data_dir.map(|folder| folder.join(format!("toolchains-{level}.json")));
        let saved =
            file.as_ref().and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
        Self { file, by_language: saved.unwrap_or_default() }
    }

    /// The toolchain that worked, or `Some(None)` if all failed.
    pub(super) fn recall(&self, language: &Language) -> Option<Option<&Toolchain>> {
        let finding = self.by_language.get(&language.id());
        let finding = finding.filter(|finding| finding.revision == revision(language));
        gavel_metrics::cache_lookup(Cache::Toolchains, finding.is_some());
        Some(finding?.working.as_ref())
    }

    pub(super) fn remember(&mut self, report: &ToolchainReport) {
        let ToolchainReport { language, working, failures } = report;
        let finding = (working.is_some() || !failures.is_empty())
            .then(|| Finding { revision: revision(language), working: working.clone() });
        let before = match finding.clone() {
            Some(finding) => self.by_language.insert(language.id(), finding),
            None => self.by_language.remove(&language.id()),
        };
        if let Some(file) = self.file.as_ref().filter(|_| before != finding)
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
        fs::write(&draft, serde_json::to_vec_pretty(&self.by_language)?)?;
        fs::rename(draft, file)
    }
}

fn revision(language: &Language) -> String {
    format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), language.revision())
}
