use gavel_core::{File, FileKind, FilePath};
use gavel_sandbox::{Bundle, EntryKind};

use crate::Fault;

/// The files that a validator left in its feedback folder.
pub(super) struct Feedback<'a>(pub Option<&'a Bundle>);

impl Feedback<'_> {
    pub(super) fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        let Some(bundle) = self.0 else { return Ok(None) };
        let entry = bundle.entries()?.into_iter().find(|entry| {
            entry.path.as_os_str() == name
                && matches!(entry.kind, EntryKind::File | EntryKind::Executable)
        });
        Ok(entry.map(|entry| bundle.read(&entry)).transpose()?)
    }

    /// Its files and folders. Links are left out, and so are names that no request could have.
    pub(super) fn files(&self) -> Result<Vec<File>, Fault> {
        let Some(bundle) = self.0 else { return Ok(Vec::new()) };
        let mut files = Vec::new();
        for entry in bundle.entries()? {
            let kind = match entry.kind {
                EntryKind::File => FileKind::Regular,
                EntryKind::Executable => FileKind::Executable,
                EntryKind::Folder => FileKind::Folder,
                EntryKind::Link => continue,
            };
            if let Some(Ok(path)) = entry.path.to_str().map(FilePath::new) {
                files.push(File { path, kind, content: bundle.read(&entry)?.into() });
            }
        }
        Ok(files)
    }
}
