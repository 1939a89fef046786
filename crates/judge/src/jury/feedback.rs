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
}
