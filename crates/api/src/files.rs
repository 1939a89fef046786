//! What every door demands of the files that come with a request.

use std::collections::BTreeSet;

use gavel_core::Attachment;
use gavel_packages::MAX_ENTRIES;

use crate::Config;

/// They are held to the same limits as a zip's. An error goes on from the word "files".
pub fn check(files: &[Attachment], config: &Config) -> Result<(), String> {
    if !files.is_empty() && !config.features.additional_files {
        return Err("are not allowed on this server (ENABLE_ADDITIONAL_FILES)".to_owned());
    }
    let most = config.maxima.ceilings.unpacked_size;
    if files.iter().map(|file| file.content.size()).sum::<u64>() > most.bytes() {
        return Err(format!("are larger than {most} KB in total (MAX_EXTRACT_SIZE)"));
    }
    check_paths(files)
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
