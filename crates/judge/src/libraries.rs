//! The libraries that the operator installed, as a program's commands are given them.

use std::path::PathBuf;

use gavel_languages::registry::Held;
use gavel_languages::{Ecosystem, LibrarySet, Variables};
use gavel_sandbox::Report;

use crate::Fault;
use crate::tools::Tools;

#[derive(Clone, Hash)]
pub(crate) struct Libraries {
    pub set: Held<LibrarySet>,
    pub state: LibraryState,
}

#[derive(Clone, Hash)]
pub(crate) enum LibraryState {
    /// The libraries are used as they were fetched, or are yet to be compiled.
    Fetched,
    /// The folder that their warm-up left.
    Built(PathBuf),
    /// The reason that this toolchain could not compile them. Programs go without them.
    Broken(String),
}

impl Libraries {
    pub(crate) fn new(set: Held<LibrarySet>) -> Self {
        Self { set, state: LibraryState::Fetched }
    }

    pub(crate) fn built(&self) -> Option<&PathBuf> {
        if let LibraryState::Built(folder) = &self.state { Some(folder) } else { None }
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.set.value.folder].into_iter().chain(self.built())
    }

    /// A build that failed for want of a library that the worker lists is not the program's fault.
    pub(crate) fn blame(&self, failed: &Report) -> Result<(), Fault> {
        let LibraryState::Broken(cause) = &self.state else { return Ok(()) };
        let said = [&failed.stdout[..], &failed.stderr[..]].concat();
        let said = String::from_utf8_lossy(&said);
        match self.set.value.fetched.iter().find(|library| mentions(&said, &library.name)) {
            Some(library) => Err(Fault::Libraries(library.name.clone(), cause.clone())),
            None => Ok(()),
        }
    }
}

impl<'a> Tools<'a> {
    /// The rules by which commands use the libraries, if there are any that are ready for use.
    pub(crate) fn ecosystem(&self) -> Option<&'a Ecosystem> {
        let (libraries, ecosystem) = self.libraries.as_ref().zip(self.language.ecosystem())?;
        (ecosystem.warm.is_none() || libraries.built().is_some()).then_some(ecosystem)
    }

    pub(crate) fn set_library_variables(&self, variables: &mut Variables) {
        let Some(libraries) = &self.libraries else { return };
        variables.set("libraries", libraries.set.value.folder.to_string_lossy());
        libraries.built().iter().for_each(|it| variables.set("built", it.to_string_lossy()));
    }

    /// The links that lead from a working folder to the libraries, each with its target.
    pub(crate) fn library_links(&self) -> Vec<(&'a str, String)> {
        let mut variables = Variables::default();
        self.set_library_variables(&mut variables);
        let links = self.ecosystem().into_iter().flat_map(|ecosystem| &ecosystem.links);
        links.map(|(name, target)| (name.as_str(), variables.text(target))).collect()
    }
}

/// Whether a compiler's message has a word that begins as the library's name does, up to any slash.
fn mentions(message: &str, name: &str) -> bool {
    // Rust spells a crate's hyphens as underscores.
    let head = |word: &str| word.split('/').next().unwrap_or_default().replace('-', "_");
    let mut words = message.split(|it: char| !it.is_alphanumeric() && !"._-/".contains(it));
    words.any(|word| head(word) == head(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_mentioned_only_by_a_whole_word() {
        assert!(mentions("unresolved import `num_traits`", "num-traits"));
        assert!(mentions("can't find crate for `serde`", "serde/derive"));
        assert!(mentions("no module provides package example.com/a/b: go.mod", "example.com/a"));
        assert!(!mentions("invalid left operand", "rand"));
    }
}
