//! Signs callbacks as the Standard Webhooks specification describes.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// A signing key, written as receivers' libraries take it: Base64, optionally after `whsec_`.
#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be whsec_ and then Base64; make one with: echo whsec_$(openssl rand -base64 32)")]
pub struct InvalidSecret;

impl FromStr for Secret {
    type Err = InvalidSecret;

    fn from_str(text: &str) -> Result<Self, InvalidSecret> {
        let encoded = text.strip_prefix("whsec_").unwrap_or(text);
        let key =
            STANDARD.decode(encoded).ok().filter(|key| !key.is_empty()).ok_or(InvalidSecret)?;
        Hmac::new_from_slice(&key).map(Self).map_err(|_| InvalidSecret)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

impl Secret {
    fn sign(&self, id: &str, timestamp: u64, body: &[u8]) -> String {
        let mac = self.0.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body);
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}

/// The three headers that sign `body` with each of the secrets, or none if there is no secret.
/// `timestamp` is in Unix seconds.
pub(crate) fn headers(
    secrets: &[Secret],
    id: &str,
    timestamp: u64,
    body: &[u8],
) -> Vec<(&'static str, String)> {
    if secrets.is_empty() {
        return Vec::new();
    }
    let signatures = Vec::from_iter(secrets.iter().map(|it| it.sign(id, timestamp, body)));
    vec![
        ("webhook-id", id.to_owned()),
        ("webhook-timestamp", timestamp.to_string()),
        ("webhook-signature", signatures.join(" ")),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example that the specification's reference libraries are tested with.
    #[test]
    fn the_reference_example_gets_its_signature() {
        for text in ["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"] {
            let secret: Secret = text.parse().unwrap();
            let body = br#"{"test": 2432232314}"#;
            let signature = secret.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, body);
            assert_eq!(signature, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
        }
    }

    #[test]
    fn a_secret_that_no_receiver_could_use_is_refused() {
        for text in ["", "whsec_", "whsec_not base64", "pass-word"] {
            assert_eq!(text.parse::<Secret>().err(), Some(InvalidSecret), "{text}");
        }
    }
}
