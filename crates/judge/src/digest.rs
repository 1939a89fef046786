//! Cache keys that nobody can make collide.

use std::hash::{Hash, Hasher};

use sha2::{Digest as _, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Digest([u8; 32]);

/// `Hash` keeps the parts of a value apart, so different values feed it different bytes.
struct Feed(Sha256);

impl Digest {
    pub(crate) fn of(value: &impl Hash) -> Self {
        let mut feed = Feed(Sha256::new());
        value.hash(&mut feed);
        Self(feed.0.finalize().into())
    }

    /// Half of it, in hexadecimal.
    pub(crate) fn short(&self) -> String {
        self.0[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

impl Hasher for Feed {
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
        assert_ne!(Digest::of(&("ab", "c")), Digest::of(&("a", "bc")));
        assert_ne!(Digest::of(&(&b"a"[..], &b""[..])), Digest::of(&(&b""[..], &b"a"[..])));
        assert_eq!(Digest::of(&("ab", "c")), Digest::of(&("ab", "c")));
    }
}
