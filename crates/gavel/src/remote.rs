//! The server that `--server` names.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};
use url::Url;

use crate::settings::Settings;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const NEEDS_API_KEY: &str = "it wants a valid API key: set AUTHN_TOKEN";

pub struct Server {
    url: Url,
    pub api_key: Option<String>,
}

impl Server {
    pub fn new(url: Url, settings: &Settings) -> Result<Self> {
        ensure!(matches!(url.scheme(), "http" | "https"), "--server takes an http or https URL");
        #[expect(deprecated, reason = "it lacks post-quantum ciphers, but aws-lc is slow to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(Self { url, api_key: settings.policy.access.authentication.keys.first().cloned() })
    }

    /// Gives the URL of `path` on this server. The user's URL may already end in `path`.
    pub fn route(&self, path: &str) -> Url {
        let base = self.url.path().trim_end_matches('/').trim_end_matches(path);
        let mut url = self.url.clone();
        url.set_path(&format!("{base}{path}"));
        url
    }
}

/// Messages show only the origin, since the rest of the URL may hold a secret.
impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url.origin().ascii_serialization())
    }
}
