//! The `recipe.figures` table: how a figure that a program shows becomes a file.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Template;

/// It applies to a run whose request asks for files, so that no other run pays for drawing.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Figures {
    /// A program whose sources hold none of these words is run as usual.
    pub when: Vec<String>,
    /// These are added to the run's environment.
    pub env: BTreeMap<String, Template>,
    /// The name of a folder in `figures`, whose files the run gets in [`Self::FOLDER`].
    pub(crate) sources: Option<String>,
    #[serde(skip)]
    pub files: BTreeMap<String, String>,
}

impl Figures {
    /// A hidden folder within the working folder.
    pub const FOLDER: &str = ".figures";
}
