//! Which web pages may use the server: CORS, and the guard of a server that has no API key.

use actix_web::http::Method;
use actix_web::http::header::{self, HeaderMap, HeaderValue};
use gavel_service::Access;

use super::error::{Error, Result};
use super::site::Site;
use crate::config::Config;

pub struct Origins {
    allowed: Vec<String>,
    disallowed: Vec<String>,
    allowed_hosts: Vec<String>,
    /// A web page does not know the API key, so a server that has one needs no guard.
    has_api_key: bool,
    /// Whether other machines can reach the server, directly or through a proxy.
    is_reachable: bool,
}

impl Origins {
    pub fn new(config: &Config, access: &Access) -> Self {
        Self {
            allowed: config.allowed_origins.clone(),
            disallowed: config.disallowed_origins.clone(),
            allowed_hosts: config.allowed_hosts.clone(),
            has_api_key: access.needs_key(),
            is_reachable: !access.is_local(),
        }
    }

    /// Keeps web pages from running code through the browser of someone who can reach the server.
    ///
    /// CORS alone is not enough, since a browser sends a simple POST without asking first. `Origin`
    /// gives away a page that calls the server, and `Host` one that has pointed its own name at the
    /// server's address (DNS rebinding).
    pub fn guard(&self, request: &HeaderMap) -> Result<()> {
        if self.has_api_key {
            return Ok(());
        }
        let is_known = |host| Site::of(host).is_some_and(|host| self.is_known_host(host));
        if !request.get_all(header::HOST).all(is_known) {
            return Err(Error::forbidden(
                "a server with no AUTHN_TOKEN refuses a Host that is not in ALLOW_HOST or \
                 ALLOW_ORIGIN; add this server's name to ALLOW_HOST, or set AUTHN_TOKEN",
            ));
        }
        if !request.get_all(header::ORIGIN).all(|origin| self.is_trusted_page(origin, request)) {
            return Err(Error::forbidden(
                "a server with no AUTHN_TOKEN refuses an Origin that is not loopback, its own or \
                 in ALLOW_ORIGIN, and any in DISALLOW_ORIGIN; list the page, or set AUTHN_TOKEN",
            ));
        }
        Ok(())
    }

    fn is_known_host(&self, host: Site) -> bool {
        let mut listed = sites(&self.allowed_hosts).chain(sites(&self.allowed));
        host.is_loopback()
            || (self.is_reachable && (host.address().is_some() || host.has_private_name()))
            || listed.any(|entry| entry.is_wildcard() || entry.same_host(host))
    }

    fn is_trusted_page(&self, origin: &HeaderValue, request: &HeaderMap) -> bool {
        let Some(page) = Site::of(origin).filter(|page| !self.is_disallowed(*page)) else {
            return false;
        };
        // A private name is not enough here, since a neighbour on the network can answer for one.
        let cannot_be_rebound = page.address().is_some()
            || sites(&self.allowed_hosts).any(|entry| entry.same_host(page));
        page.is_loopback()
            || self.is_allowed(page)
            || (cannot_be_rebound && is_same_origin(origin, request))
    }

    /// Browsers apply no CORS to a WebSocket, so the server must refuse the pages that CORS would.
    pub fn guard_socket(&self, request: &HeaderMap) -> Result<()> {
        let may_call = |origin| is_same_origin(origin, request) || self.grant(origin).is_some();
        if request.get_all(header::ORIGIN).all(may_call) {
            return Ok(());
        }
        Err(Error::forbidden("ALLOW_ORIGIN or DISALLOW_ORIGIN keeps this page's origin out"))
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
        if self.is_disallowed(site) {
            return None;
        }
        if self.allowed.is_empty() || self.allows_all() {
            let everyone = self.disallowed.is_empty();
            return Some(if everyone { HeaderValue::from_static("*") } else { origin.clone() });
        }
        self.is_allowed(site).then(|| origin.clone())
    }

    fn allows_all(&self) -> bool {
        self.allowed.iter().any(|entry| entry == "*")
    }

    fn is_allowed(&self, page: Site) -> bool {
        self.allows_all()
            || sites(&self.allowed).any(|entry| entry.covers(page) && entry.same_port(page))
    }

    fn is_disallowed(&self, page: Site) -> bool {
        sites(&self.disallowed)
            .any(|entry| entry.covers(page) && (!entry.has_port() || entry.same_port(page)))
    }
}

pub fn is_preflight(method: &Method, request: &HeaderMap) -> bool {
    method == Method::OPTIONS
        && request.contains_key(header::ORIGIN)
        && request.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

fn sites(list: &[String]) -> impl Iterator<Item = Site<'_>> {
    list.iter().map(|entry| Site::parse(entry))
}

/// Whether the page came from the host and port that the request is addressed to.
fn is_same_origin(origin: &HeaderValue, request: &HeaderMap) -> bool {
    let both = request.get(header::HOST).and_then(Site::of).zip(Site::of(origin));
    both.is_some_and(|(host, page)| host.same_host(page) && host.same_port(page))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(entries: &str) -> Vec<String> {
        entries.split_whitespace().map(str::to_owned).collect()
    }

    fn origins(allowed: &str, disallowed: &str, access: &Access) -> Origins {
        let (allowed_origins, disallowed_origins) = (list(allowed), list(disallowed));
        Origins::new(&Config { allowed_origins, disallowed_origins, ..Config::default() }, access)
    }

    fn granted(allowed: &str, disallowed: &str, origin: &'static str) -> Option<HeaderValue> {
        origins(allowed, disallowed, &Access::default()).grant(&HeaderValue::from_static(origin))
    }

    fn passes(origins: &Origins, host: &str, origin: Option<&str>) -> bool {
        let mut request = HeaderMap::new();
        request.insert(header::HOST, host.parse().unwrap());
        origin.map(|origin| request.insert(header::ORIGIN, origin.parse().unwrap()));
        origins.guard(&request).is_ok()
    }

    fn on_every_address() -> Access {
        Access { listen: vec![([0; 4], 2358).into()], ..Access::default() }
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
    fn no_other_setting_lets_a_foreign_page_in() {
        for combination in 0..16 {
            let is_set = |bit: u32| combination >> bit & 1 == 1;
            let mut access = if is_set(0) { on_every_address() } else { Access::default() };
            if is_set(3) {
                access.trusted_proxies.push(Default::default());
            }
            let entry = |bit, entry| if is_set(bit) { entry } else { "" };
            let rules = origins(entry(1, "one.example"), entry(2, "bad.example"), &access);

            for page in ["https://page.example", "https://bad.example", "http://192.0.2.7", "null"]
            {
                assert!(!passes(&rules, "localhost:2358", Some(page)), "{combination} {page}");
            }
            for origin in [None, Some("http://page.example:2358")] {
                assert!(!passes(&rules, "page.example:2358", origin), "{combination}");
            }
            assert!(passes(&rules, "localhost:2358", Some("http://localhost:3000")));
            assert_eq!(passes(&rules, "localhost:2358", Some("https://one.example")), is_set(1));
        }
    }

    #[test]
    fn a_reachable_server_answers_to_addresses_and_private_names() {
        let rules = origins("", "", &on_every_address());
        for host in
            ["server:2358", "host.docker.internal", "a.b.svc.cluster.local", "192.0.2.7", "[::]:1"]
        {
            assert!(passes(&rules, host, None), "{host}");
            assert!(!passes(&origins("", "", &Access::default()), host, None), "{host}");
        }
        for host in ["internal.example", "example.", "192.0.2.7.example"] {
            assert!(!passes(&rules, host, None), "{host}");
        }
        assert!(passes(&rules, "192.0.2.7:2358", Some("http://192.0.2.7:2358")));
        assert!(!passes(&rules, "192.0.2.7:2358", Some("http://192.0.2.7:8080")));
        assert!(!passes(&rules, "server:2358", Some("http://server:2358")));
    }

    #[test]
    fn a_listed_host_may_serve_its_own_pages_but_a_wildcard_may_not() {
        let mut rules = origins("", "", &Access::default());
        rules.allowed_hosts = list("Judge.example");
        assert!(passes(&rules, "judge.example", Some("https://judge.example")));
        assert!(!passes(&rules, "judge.example", Some("https://page.example")));
        rules.allowed_hosts = list("*");
        assert!(passes(&rules, "judge.example", None));
        assert!(!passes(&rules, "page.example", Some("http://page.example")));
    }

    #[test]
    fn a_disallowed_page_is_refused_though_all_others_are_allowed() {
        let rules = origins("*", "bad.example localhost:3000", &Access::default());
        assert!(passes(&rules, "localhost", Some("https://page.example")));
        for page in ["https://bad.example", "http://localhost:3000"] {
            assert!(!passes(&rules, "localhost", Some(page)), "{page}");
        }
    }
}
