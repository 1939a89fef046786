use std::collections::{BTreeMap, HashMap};

use gavel_core::{Blob, TenantId};

/// Tenants share no blob, since a quick first case would tell one what data another has.
pub(crate) type OwnedBlob = (TenantId, Blob);

/// The cached blobs, and the order in which they were last used.
#[derive(Default)]
pub(super) struct Index {
    capacity: u64,
    size: u64,
    clock: u64,
    last_use: HashMap<OwnedBlob, u64>,
    by_last_use: BTreeMap<u64, OwnedBlob>,
}

impl Index {
    pub fn new(capacity: u64) -> Self {
        Self { capacity, ..Self::default() }
    }

    /// Notes a use of the blob. Returns false if it is not cached.
    pub fn touch(&mut self, blob: OwnedBlob) -> bool {
        let Some(last_use) = self.last_use.get(&blob) else { return false };
        self.by_last_use.remove(last_use);
        self.put_last(blob);
        true
    }

    /// Returns the blobs that must go to make room. A blob that could never fit goes itself.
    pub fn add(&mut self, blob: OwnedBlob) -> Vec<OwnedBlob> {
        if blob.1.size > self.capacity {
            return vec![blob];
        }
        if !self.touch(blob) {
            self.put_last(blob);
            self.size += blob.1.size;
        }
        let mut dropped = Vec::new();
        while self.size > self.capacity
            && let Some((_, oldest)) = self.by_last_use.pop_first()
        {
            self.last_use.remove(&oldest);
            self.size -= oldest.1.size;
            dropped.push(oldest);
        }
        dropped
    }

    pub fn least_recently_used(&self) -> Option<OwnedBlob> {
        self.by_last_use.values().next().copied()
    }

    pub fn blobs(&self) -> Vec<OwnedBlob> {
        self.last_use.keys().copied().collect()
    }

    pub fn remove(&mut self, blob: OwnedBlob) {
        if let Some(last_use) = self.last_use.remove(&blob) {
            self.by_last_use.remove(&last_use);
            self.size -= blob.1.size;
        }
    }

    fn put_last(&mut self, blob: OwnedBlob) {
        self.clock += 1;
        self.last_use.insert(blob, self.clock);
        self.by_last_use.insert(self.clock, blob);
    }
}
