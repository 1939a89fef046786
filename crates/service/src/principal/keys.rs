//! Checks the operator's API keys, which are settings, in constant time.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use gavel_core::{Caller, TenantId};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// The digests of the valid keys. They have one length, so comparing them hides a key's length.
pub struct Keyring(Vec<[u8; 32]>);

impl Keyring {
    pub fn new(keys: &[String]) -> Self {
        Self(keys.iter().map(|key| Sha256::digest(key).into()).collect())
    }

    /// The caller who holds the first valid key among those that were offered.
    pub fn holder(&self, offered: &[Vec<u8>]) -> Option<Caller> {
        let mut digests = offered.iter().map(|key| <[u8; 32]>::from(Sha256::digest(key)));
        let valid = digests.find(|it| self.0.iter().any(|known| known.ct_eq(it).into()))?;
        // Callers are stored, so this form must stay.
        let name = format!("token:{}", URL_SAFE_NO_PAD.encode(&valid[..12]));
        Some(Caller::new(TenantId::DEFAULT, name))
    }
}
