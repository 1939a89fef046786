//! Reads the files that go into a run, and the patterns of those that come out.

use gavel_core::{Attachment, Data, FilePath};
use gavel_packages::MAX_ENTRIES;

use super::{Object, Reader, Reading, list, short_text};
use crate::http::params::{Value, coerce};

pub const MAX_PATTERNS: usize = 64;
pub const MAX_PATTERN_LENGTH: usize = 255;

impl Reader<'_> {
    pub fn files(&self, value: &Value) -> Reading<Vec<Attachment>> {
        let files = list(value, MAX_ENTRIES, file)?;
        self.policy.check_files(&files)?;
        Ok(files)
    }
}

fn file(value: &Value) -> Reading<Attachment> {
    let file = Object::new(value, &["name", "content", "encoding"])?;
    let name = file.required("name", coerce::string)?;
    let path = FilePath::new(&name).map_err(|reason| format!("name {reason}"))?;
    let content = match file.choice("encoding", &[("utf8", false), ("base64", true)])? {
        Some(true) => file.required("content", coerce::base64)?,
        Some(false) | None => file.required("content", coerce::text)?,
    };
    Ok(Attachment { path, content: Data::Inline(content), executable: false })
}

/// Reads glob patterns for files in the working folder.
pub fn patterns(value: &Value) -> Reading<Vec<String>> {
    list(value, MAX_PATTERNS, |value| {
        let pattern = short_text(value, MAX_PATTERN_LENGTH)?.unwrap_or_default();
        let pattern = pattern.trim_start_matches("./");
        FilePath::new(pattern).map_err(|reason| reason.to_string())?;
        glob::Pattern::new(pattern)
            .map_err(|error| format!("is no glob pattern: {}", error.msg))?;
        Ok(pattern.to_owned())
    })
}
