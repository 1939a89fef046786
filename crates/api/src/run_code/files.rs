//! `files` and `fetch_files`. Both are counted as they are read, so a long list costs no memory.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use gavel_core::{Artifact, Attachment, Data, FilePath};
use gavel_packages::MAX_ENTRIES;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Config;
use crate::json::quoted;

pub const MAX_WANTED: usize = 64;

/// The files to put beside the code.
#[derive(Default)]
pub struct Given(Vec<Attachment>);

impl Given {
    pub fn allowed_by(self, config: &Config) -> Result<Vec<Attachment>, String> {
        crate::files::check(&self.0, config).map_err(|cause| format!("files {cause}"))?;
        Ok(self.0)
    }
}

impl<'a> Deserialize<'a> for Given {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Given {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object of paths and their contents in Base64")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((name, content)) = entries.next_entry::<String, Option<String>>()? {
            let Some(mut content) = content.map(String::into_bytes) else { continue };
            if self.0.len() == MAX_ENTRIES {
                return Err(Error::custom(format!("there are more than {MAX_ENTRIES}")));
            }
            content.retain(|byte| !byte.is_ascii_whitespace());
            let content = STANDARD_PAD_INDIFFERENT.decode(content).map_err(|_| {
                Error::custom(format!("the content of {:?} is not Base64", quoted(&name)))
            })?;
            let content = Data::Inline(content.into());
            self.0.push(Attachment { path: path(&name)?, content, executable: false });
        }
        Ok(self)
    }
}

/// The files to bring back, under the names that they were asked for by.
#[derive(Default)]
pub struct Wanted(Vec<(String, String)>);

impl Wanted {
    pub fn patterns(&self) -> Vec<String> {
        self.0.iter().map(|(_, path)| glob::Pattern::escape(path)).collect()
    }

    /// In Base64. A file that was not made is left out.
    pub fn among(&self, found: &[Artifact]) -> BTreeMap<String, String> {
        let fetch = |(name, path): &(String, String)| {
            let file = found.iter().find(|file| file.name == *path)?;
            Some((name.clone(), STANDARD.encode(&file.content)))
        };
        self.0.iter().filter_map(fetch).collect()
    }
}

impl<'a> Deserialize<'a> for Wanted {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self::default())
    }
}

impl<'a> Visitor<'a> for Wanted {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of paths")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut names: A) -> Result<Self, A::Error> {
        while let Some(name) = names.next_element::<String>()? {
            let path = match name.strip_prefix('/') {
                Some(rest) => format!("/{}", path::<A::Error>(rest.trim_start_matches('/'))?),
                None => path::<A::Error>(&name)?.to_string(),
            };
            match self.0.iter().find(|(_, known)| *known == path) {
                Some((known, _)) if *known == name => {}
                // One file under many spellings would multiply the size of the reply.
                Some((known, _)) => {
                    return Err(Error::custom(format!("{known:?} and {name:?} are one file")));
                }
                None if self.0.len() == MAX_WANTED => {
                    return Err(Error::custom(format!("there are more than {MAX_WANTED}")));
                }
                None => self.0.push((name, path)),
            }
        }
        Ok(self)
    }
}

fn path<E: Error>(name: &str) -> Result<FilePath, E> {
    FilePath::new(name).map_err(|reason| E::custom(format!("a path {reason}: {:?}", quoted(name))))
}
