//! The server that `--server` names.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};
use url::Url;

use crate::settings::Settings;

pub const CONNECT_TIME: Duration = Duration::from_secs(10);
pub const WANTS_TOKEN: &str = "it wants a valid token: set AUTHN_TOKEN";

pub struct Server {
    url: Url,
    pub token: Option<String>,
}

impl Server {
    pub fn new(url: Url, settings: &Settings) -> Result<Self> {
        ensure!(matches!(url.scheme(), "http" | "https"), "--server takes an http or https URL");
        #[expect(deprecated, reason = "it lacks post-quantum ciphers, but aws-lc is slow to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(Self { url, token: settings.api.access.authentication.tokens.first().cloned() })
    }

    /// The URL that was given may end in `path` already.
    pub fn route(&self, path: &str) -> Url {
        let base = self.url.path().trim_end_matches('/').trim_end_matches(path);
        let mut url = self.url.clone();
        url.set_path(&format!("{base}{path}"));
        url
    }
}

/// Only the origin, since the rest of the URL may hold a secret.
impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url.origin().ascii_serialization())
    }
}
