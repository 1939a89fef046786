//! Which web pages may use the server: CORS, and the guard of a server that demands no token.

use std::net::IpAddr;

use actix_web::http::Method;
use actix_web::http::header::{self, HeaderMap, HeaderValue};

use crate::Config;
use crate::error::{Error, Result};

pub struct Origins {
    allowed: Vec<String>,
    disallowed: Vec<String>,
    guard: Guard,
}

/// The headers that must name loopback.
#[derive(Clone, Copy)]
enum Guard {
    OriginAndHost,
    /// Other containers call this one by its name. A page still sends `Origin` with every POST.
    Origin,
    Off,
}

impl Origins {
    pub fn new(config: &Config) -> Self {
        let access = &config.access;
        let is_settled = !access.authentication.tokens.is_empty()
            || !access.allowed_origins.is_empty()
            || !access.trusted_proxies.is_empty();
        let guard = match config.is_exposed() {
            false if !is_settled => Guard::OriginAndHost,
            true if !is_settled && access.local_origins_only => Guard::Origin,
            _ => Guard::Off,
        };
        Self {
            allowed: access.allowed_origins.clone(),
            disallowed: access.disallowed_origins.clone(),
            guard,
        }
    }

    /// Keeps web pages from running code on a developer's machine through its browser.
    ///
    /// `Origin` gives away a page that calls loopback, `Host` one that pointed its own name there.
    pub fn guard(&self, request: &HeaderMap) -> Result<()> {
        let is_foreign = |name| {
            request.get_all(name).any(|value| !Site::of(value).is_some_and(Site::is_loopback))
        };
        let refused = match self.guard {
            Guard::OriginAndHost if is_foreign(header::ORIGIN) || is_foreign(header::HOST) => {
                "on loopback with no AUTHN_TOKEN refuses an Origin or Host"
            }
            Guard::Origin if is_foreign(header::ORIGIN) => {
                "with LOCAL_ORIGINS_ONLY and no AUTHN_TOKEN refuses an Origin"
            }
            _ => return Ok(()),
        };
        Err(Error::forbidden(format!(
            "a server {refused} that is not loopback; set ALLOW_ORIGIN (* allows all) or, behind a \
             proxy, TRUSTED_PROXIES"
        )))
    }

    /// Browsers apply no CORS to a WebSocket, so the server must refuse the pages that CORS would.
    pub fn guard_socket(&self, request: &HeaderMap) -> Result<()> {
        let host = request.get(header::HOST).and_then(Site::of);
        let is_own = |origin| {
            let both = host.zip(Site::of(origin));
            both.is_some_and(|(host, origin)| host.covers(origin) && host.same_port(origin))
        };
        if request.get_all(header::ORIGIN).all(|it| is_own(it) || self.grant(it).is_some()) {
            return Ok(());
        }
        Err(Error::forbidden("ALLOW_ORIGIN or DISALLOW_ORIGIN keeps this page's origin out"))
    }

    pub fn is_preflight(method: &Method, request: &HeaderMap) -> bool {
        method == Method::OPTIONS
            && request.contains_key(header::ORIGIN)
            && request.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
    }

    /// Adds the CORS headers, unless the request's origin is refused.
    pub fn share(&self, request: &HeaderMap, response: &mut HeaderMap) {
        let Some(origin) = request.get(header::ORIGIN).and_then(|origin| self.grant(origin)) else {
            return;
        };
        response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        for (name, value) in [
            (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS"),
            (header::ACCESS_CONTROL_MAX_AGE, "7200"),
        ] {
            response.insert(name, HeaderValue::from_static(value));
        }
        let exposed = if response.contains_key(header::RETRY_AFTER) { "Retry-After" } else { "" };
        response.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(exposed));
        if let Some(wanted) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
            response.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
        }
    }

    fn grant(&self, origin: &HeaderValue) -> Option<HeaderValue> {
        let site = Site::of(origin)?;
        let mut refusals = self.disallowed.iter().map(|entry| Site::parse(entry));
        if refusals
            .any(|entry| entry.covers(site) && entry.port.is_none_or(|_| entry.same_port(site)))
        {
            return None;
        }
        if self.allowed.is_empty() || self.allowed.iter().any(|entry| entry == "*") {
            let everyone = self.disallowed.is_empty();
            return Some(if everyone { HeaderValue::from_static("*") } else { origin.clone() });
        }
        let mut grants = self.allowed.iter().map(|entry| Site::parse(entry));
        grants.any(|entry| entry.covers(site) && entry.same_port(site)).then(|| origin.clone())
    }
}

/// An origin, a `Host` header or an entry of a list.
#[derive(Clone, Copy)]
struct Site<'a> {
    scheme: Option<&'a str>,
    host: &'a str,
    port: Option<&'a str>,
}

impl<'a> Site<'a> {
    fn of(header: &'a HeaderValue) -> Option<Self> {
        header.to_str().ok().map(Self::parse)
    }

    fn parse(text: &'a str) -> Self {
        let text = text.trim_end_matches('/');
        let (scheme, rest) = text.split_once("://").map_or((None, text), |(a, b)| (Some(a), b));
        match rest.rsplit_once(':') {
            Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => {
                Self { scheme, host, port: Some(port) }
            }
            _ => Self { scheme, host: rest, port: None },
        }
    }

    fn is_loopback(self) -> bool {
        let address = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        let last_label = self.host.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
        address.is_ok_and(|address| address.to_canonical().is_loopback())
            || last_label.eq_ignore_ascii_case("localhost")
    }

    /// Whether this entry names the origin's host and, if it has one, its scheme.
    fn covers(self, origin: Self) -> bool {
        let same_scheme =
            |own: &str| origin.scheme.is_some_and(|its| its.eq_ignore_ascii_case(own));
        (self.host == "*" || self.host.eq_ignore_ascii_case(origin.host))
            && self.scheme.is_none_or(same_scheme)
    }

    /// Browsers leave the scheme's own port out of an origin.
    fn same_port(self, origin: Self) -> bool {
        let implied = if origin.scheme == Some("https") { "443" } else { "80" };
        self.port.unwrap_or(implied) == origin.port.unwrap_or(implied)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted(allowed: &str, disallowed: &str, origin: &'static str) -> Option<HeaderValue> {
        let list = |entries: &str| entries.split_whitespace().map(str::to_owned).collect();
        Origins { allowed: list(allowed), disallowed: list(disallowed), guard: Guard::Off }
            .grant(&HeaderValue::from_static(origin))
    }

    #[test]
    fn lists_match_whole_hosts() {
        let allowed = "app.example https://secure.example:443/ localhost:3000";
        for origin in ["http://app.example", "https://secure.example", "http://localhost:3000"] {
            assert_eq!(granted(allowed, "", origin).unwrap(), origin);
        }
        for origin in [
            "https://app.example.org",
            "https://myapp.example",
            "https://app.example:8443",
            "http://secure.example",
            "http://localhost",
            "null",
        ] {
            assert_eq!(granted(allowed, "", origin), None, "{origin}");
        }
        assert_eq!(granted("*", "", "null").unwrap(), "*");
        assert_eq!(granted("*", "bad.example", "https://BAD.example:8443"), None);
        assert_eq!(granted("bad.example", "bad.example", "https://bad.example"), None);
        assert!(granted("", "bad.example", "https://bad.example.org").is_some());
    }

    #[test]
    fn a_server_on_every_address_refuses_foreign_pages_only_when_told_to() {
        let passing = |config: &Config| {
            [None, Some("http://localhost:3000"), Some("https://page.example"), Some("null")].map(
                |origin| {
                    let mut request = HeaderMap::new();
                    request.insert(header::HOST, HeaderValue::from_static("server:2358"));
                    origin.map(|it| request.insert(header::ORIGIN, HeaderValue::from_static(it)));
                    Origins::new(config).guard(&request).is_ok()
                },
            )
        };
        let mut config = Config { listen: vec![([0; 4], 2358).into()], ..Config::default() };
        assert_eq!(passing(&config), [true; 4]);
        config.access.local_origins_only = true;
        assert_eq!(passing(&config), [true, true, false, false]);
        config.access.allowed_origins = vec!["*".to_owned()];
        assert_eq!(passing(&config), [true; 4]);
    }

    #[test]
    fn only_true_loopback_names_pass_the_guard() {
        for site in ["localhost", "http://App.LOCALHOST:3000", "127.0.0.2:1", "[::1]", "[::1]:80"] {
            assert!(Site::parse(site).is_loopback(), "{site}");
        }
        for site in ["null", "", "0.0.0.0:2358", "localhost.example", "127.0.0.1.example", "[::]"] {
            assert!(!Site::parse(site).is_loopback(), "{site}");
        }
    }
}
