//! What `{{name}}` stands for in a package's programs and in its groups' settings.

use std::collections::BTreeMap;

use gavel_core::Kilobytes;

use crate::package_error::{PackageError, Result};
use crate::tree::Tree;

#[derive(Default)]
pub(crate) struct Constants(pub BTreeMap<Vec<u8>, String>);

impl Constants {
    /// Reads a file that has at most `most` before and after its constants are filled in.
    pub(crate) fn read(&self, tree: &mut Tree, path: &str, most: Kilobytes) -> Result<Vec<u8>> {
        let text = tree.read(path, most)?;
        let mut filled = Vec::with_capacity(text.len());
        let mut rest = &text[..];
        while !rest.is_empty() {
            let (piece, after) = self.at_start(rest).unwrap_or(rest.split_at(1));
            filled.extend(piece);
            rest = after;
            if filled.len() as u64 > most.bytes() {
                return Err(PackageError::invalid(path, format_args!("is larger than {most} KB")));
            }
        }
        Ok(filled)
    }

    /// The value of the constant that `text` starts with, and what follows it.
    fn at_start<'a>(&'a self, text: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let text = text.strip_prefix(b"{{")?;
        let (name, rest) = text.split_at(text.iter().position(|byte| b"{}".contains(byte))?);
        Some((self.0.get(name)?.as_bytes(), rest.strip_prefix(b"}}")?))
    }
}
