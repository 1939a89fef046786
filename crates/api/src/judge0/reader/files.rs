use std::collections::BTreeSet;

use gavel_core::{Attachment, Data, FilePath};
use gavel_packages::MAX_ENTRIES;

use super::{Object, Reader, Reading, list, short_text};
use crate::judge0::coerce;
use crate::judge0::params::Value;

const MAX_PATTERNS: usize = 64;
const MAX_PATTERN_LENGTH: usize = 255;

impl Reader<'_> {
    /// They are held to the same limits as a zip's.
    pub fn files(&self, value: &Value) -> Reading<Vec<Attachment>> {
        let files = list(value, MAX_ENTRIES, file)?;
        if !files.is_empty() && !self.config.features.additional_files {
            return Err("are not allowed on this server (ENABLE_ADDITIONAL_FILES)".to_owned());
        }
        let most = self.config.maxima.ceilings.unpacked_size;
        if files.iter().map(|file| file.content.size()).sum::<u64>() > most.bytes() {
            return Err(format!("are larger than {most} KB in total (MAX_EXTRACT_SIZE)"));
        }
        check_paths(&files)?;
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

fn check_paths(files: &[Attachment]) -> Reading<()> {
    let folders: BTreeSet<_> = files.iter().flat_map(|file| file.path.parents()).collect();
    if folders.len() + files.len() > MAX_ENTRIES {
        return Err(format!("make more than {MAX_ENTRIES} files and folders"));
    }
    let mut seen = BTreeSet::new();
    for Attachment { path, .. } in files {
        if folders.contains(path) {
            return Err(format!("have {:?} both as a file and as a folder", path.as_str()));
        } else if !seen.insert(path) {
            return Err(format!("have {:?} twice", path.as_str()));
        }
    }
    Ok(())
}

/// Glob patterns for files in the working folder.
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
