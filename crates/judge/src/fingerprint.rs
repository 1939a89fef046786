//! Cache keys, which are SHA-256 digests so that nobody can make two collide.

use std::hash::{Hash, Hasher};

use sha2::{Digest as _, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint([u8; 32]);

/// `Hash` keeps the parts of a value apart, so different values feed it different bytes.
struct Sha256Hasher(Sha256);

impl Fingerprint {
    pub(crate) fn of(value: &impl Hash) -> Self {
        let mut feed = Sha256Hasher(Sha256::new());
        value.hash(&mut feed);
        Self(feed.0.finalize().into())
    }

    /// The first half of the digest, in hexadecimal.
    pub(crate) fn short(&self) -> String {
        self.0[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

impl Hasher for Sha256Hasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize()[..8].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_one_part_ends_and_the_next_begins_counts() {
        assert_ne!(Fingerprint::of(&("ab", "c")), Fingerprint::of(&("a", "bc")));
        assert_ne!(
            Fingerprint::of(&(&b"a"[..], &b""[..])),
            Fingerprint::of(&(&b""[..], &b"a"[..]))
        );
        assert_eq!(Fingerprint::of(&("ab", "c")), Fingerprint::of(&("ab", "c")));
    }
}
