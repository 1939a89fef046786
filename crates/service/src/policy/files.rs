//! The rules for the files that come with a request.

use std::collections::BTreeSet;

use gavel_core::Attachment;
use gavel_packages::MAX_ENTRIES;

use super::settings::Policy;

impl Policy {
    /// Holds files to the same limits as those in a zip. A complaint follows the word "files".
    pub fn check_files(&self, files: &[Attachment]) -> Result<(), String> {
        if !files.is_empty() && !self.features.additional_files {
            return Err("are not allowed on this server (ENABLE_ADDITIONAL_FILES)".to_owned());
        }
        let most = self.maxima.files_size;
        if files.iter().map(|file| file.content.size()).sum::<u64>() > most.bytes() {
            return Err(format!("are larger than {most} KB in total (MAX_EXTRACT_SIZE)"));
        }
        check_paths(files)
    }
}

fn check_paths(files: &[Attachment]) -> Result<(), String> {
    let mut folders = BTreeSet::new();
    for file in files {
        folders.extend(file.path.parents());
        if folders.len() + files.len() > MAX_ENTRIES {
            return Err(format!("make more than {MAX_ENTRIES} files and folders"));
        }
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
