//! Finds a token in a request and checks it in constant time.

use actix_web::http::header::{AUTHORIZATION, HeaderMap};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_NO_PAD};
use gavel_core::Caller;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::config::Credentials;

pub struct Keyring {
    header: String,
    /// Digests have one length, so comparing them does not give a token's length away.
    digests: Vec<[u8; 32]>,
}

impl Keyring {
    pub fn new(credentials: &Credentials) -> Self {
        Self {
            header: credentials.header.clone(),
            digests: credentials.tokens.iter().map(|token| Sha256::digest(token).into()).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.digests.is_empty()
    }

    pub fn has_header(&self, headers: &HeaderMap) -> bool {
        headers.contains_key(self.header.as_str())
    }

    /// The caller who holds a valid token.
    ///
    /// The token's own header has the last word. `Authorization` does not, since a proxy in front
    /// may use it for a password of its own.
    pub fn holder(&self, headers: &HeaderMap, parameter: Option<&[u8]>) -> Option<Caller> {
        let standard = || self.check(&standard_token(headers)?);
        match headers.get(self.header.as_str()) {
            Some(own) if self.header.eq_ignore_ascii_case(AUTHORIZATION.as_str()) => {
                self.check(own.as_bytes()).or_else(standard)
            }
            Some(own) => self.check(own.as_bytes()),
            None => parameter.and_then(|token| self.check(token)).or_else(standard),
        }
    }

    fn check(&self, token: &[u8]) -> Option<Caller> {
        let offered: [u8; 32] = Sha256::digest(token).into();
        let known = self.digests.iter().any(|digest| digest.ct_eq(&offered).into());
        known.then(|| Caller(format!("token:{}", URL_SAFE_NO_PAD.encode(&offered[..12]))))
    }
}

/// A Bearer token, or the password of Basic authentication.
fn standard_token(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, value) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        Some(value.trim().into())
    } else if scheme.eq_ignore_ascii_case("basic") {
        let pair = STANDARD_PAD_INDIFFERENT.decode(value.trim()).ok()?;
        pair.splitn(2, |byte| *byte == b':').nth(1).map(Vec::from)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holder(header: &str, sent: &[(&str, &str)], parameter: Option<&str>) -> Option<Caller> {
        let tokens = vec!["one".to_owned(), "t:wo".to_owned()];
        let mut headers = HeaderMap::new();
        for (name, value) in sent {
            headers.append(name.parse().unwrap(), value.parse().unwrap());
        }
        Keyring::new(&Credentials { header: header.to_owned(), tokens })
            .holder(&headers, parameter.map(str::as_bytes))
    }

    #[test]
    fn a_token_names_the_same_caller_however_it_is_sent() {
        let caller = holder("X-Key", &[("x-key", "t:wo")], None).unwrap();
        assert!(!caller.0.contains("t:wo"));
        assert_ne!(holder("X-Key", &[("x-key", "one")], None).unwrap(), caller);
        for other in [
            holder("X-Key", &[], Some("t:wo")),
            holder("X-Key", &[("authorization", "bearer t:wo")], None),
            holder("X-Key", &[("authorization", "Basic bWU6dDp3bw==")], None),
            holder("X-Key", &[("authorization", "Bearer of-a-proxy")], Some("t:wo")),
            holder("Authorization", &[("authorization", "t:wo")], None),
            holder("Authorization", &[("authorization", "Bearer t:wo")], None),
        ] {
            assert_eq!(other.as_ref(), Some(&caller));
        }
    }

    #[test]
    fn a_wrong_header_beats_everything_else() {
        let sent = [("x-key", "wrong"), ("authorization", "Bearer one")];
        assert_eq!(holder("X-Key", &sent, Some("one")), None);
        assert_eq!(holder("X-Key", &[("authorization", "Basic b25lOg==")], Some("")), None);
    }
}
