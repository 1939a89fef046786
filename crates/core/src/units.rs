use std::fmt;

use serde::{Deserialize, Serialize};

/// A size in units of 1,024 bytes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Kilobytes(pub u64);

impl Kilobytes {
    /// Rounds up, so that something is never reported as nothing.
    pub const fn from_bytes(bytes: u64) -> Self {
        Self(bytes.div_ceil(1024))
    }

    pub const fn bytes(self) -> u64 {
        self.0.saturating_mul(1024)
    }
}

impl fmt::Display for Kilobytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
