//! The files that go beside the code, and those that are brought back.

use std::collections::BTreeMap;

use gavel_core::{Artifact, Attachment, Data, FilePath};

use crate::http::json::quoted;
use crate::http::{Text, Texts, base64};

pub const MAX_WANTED: usize = 64;

/// Reads paths and their contents in Base64. A file whose content is null is left out.
pub fn given(sent: BTreeMap<String, Option<String>>) -> Result<Vec<Attachment>, String> {
    let read = |(name, content): (String, String)| {
        let content = base64::decode(content.as_bytes());
        let content =
            content.ok_or_else(|| format!("the content of {:?} is not Base64", quoted(&name)))?;
        Ok(Attachment {
            path: path(&name)?,
            content: Data::Inline(content.into()),
            executable: false,
        })
    };
    sent.into_iter().filter_map(|(name, content)| Some((name, content?))).map(read).collect()
}

/// JUnit's runner leaves a submission's jars out, so code that needs one would fail through no fault
/// of its own.
pub fn refuse_jars(files: &[Attachment]) -> Result<(), String> {
    match files.iter().find(|file| file.path.as_str().ends_with(".jar")) {
        Some(jar) => Err(format!(
            "files: junit takes no jar such as {:?}; install it as a library of java",
            quoted(jar.path.as_str())
        )),
        None => Ok(()),
    }
}

/// The paths to bring back, each with the name that it was asked for by.
pub struct WantedFiles(BTreeMap<String, String>);

impl WantedFiles {
    pub fn new(names: Vec<String>) -> Result<Self, String> {
        let mut wanted = BTreeMap::new();
        for name in names {
            let root = if name.starts_with('/') { "/" } else { "" };
            let path = format!("{root}{}", path(name.trim_start_matches('/'))?);
            // One file under many spellings would multiply the size of the reply.
            if let Some(known) = wanted.insert(path, name.clone()).filter(|known| *known != name) {
                return Err(format!("{:?} and {:?} are one file", quoted(&known), quoted(&name)));
            } else if wanted.len() > MAX_WANTED {
                return Err(format!("there are more than {MAX_WANTED}"));
            }
        }
        Ok(Self(wanted))
    }

    pub fn patterns(&self) -> Vec<String> {
        self.0.keys().map(|path| glob::Pattern::escape(path)).collect()
    }

    /// The contents in Base64, by their names. A file that was not made is left out.
    pub fn among(&self, found: &[Artifact], texts: &mut Texts) -> BTreeMap<String, Text> {
        let fetch = |file: &Artifact| {
            Some((self.0.get(&file.name)?.clone(), texts.base64(file.content.clone())))
        };
        found.iter().filter_map(fetch).collect()
    }
}

fn path(name: &str) -> Result<FilePath, String> {
    FilePath::new(name).map_err(|reason| format!("a path {reason}: {:?}", quoted(name)))
}
