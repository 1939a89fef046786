//! The scheme, host and port that an `Origin` header, a `Host` header or a setting names.

use std::net::IpAddr;

use actix_web::http::header::HeaderValue;

/// Public DNS has none of these top-level domains. Docker, Podman and Kubernetes use them.
const PRIVATE_DOMAINS: [&str; 3] = ["internal", "local", "svc"];

#[derive(Clone, Copy)]
pub struct Site<'a> {
    scheme: Option<&'a str>,
    host: &'a str,
    port: Option<&'a str>,
}

impl<'a> Site<'a> {
    pub fn of(header: &'a HeaderValue) -> Option<Self> {
        header.to_str().ok().map(Self::parse)
    }

    pub fn parse(text: &'a str) -> Self {
        let text = text.trim_end_matches('/');
        let (scheme, rest) = text.split_once("://").map_or((None, text), |(a, b)| (Some(a), b));
        match rest.rsplit_once(':') {
            Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => {
                Self { scheme, host, port: Some(port) }
            }
            _ => Self { scheme, host: rest, port: None },
        }
    }

    pub fn address(self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }

    pub fn is_loopback(self) -> bool {
        let last_label = self.host.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
        self.address().is_some_and(|address| address.to_canonical().is_loopback())
            || last_label.eq_ignore_ascii_case("localhost")
    }

    /// Whether the host is a name that nobody can register, such as a container's service name.
    pub fn has_private_name(self) -> bool {
        self.host.rsplit_once('.').is_none_or(|(_, domain)| {
            PRIVATE_DOMAINS.iter().any(|private| private.eq_ignore_ascii_case(domain))
        })
    }

    pub fn has_port(self) -> bool {
        self.port.is_some()
    }

    pub fn is_wildcard(self) -> bool {
        self.host == "*"
    }

    pub fn same_host(self, other: Self) -> bool {
        self.host.eq_ignore_ascii_case(other.host)
    }

    /// Whether this entry names the origin's host and, if it has one, its scheme.
    pub fn covers(self, origin: Self) -> bool {
        let same_scheme =
            |own: &str| origin.scheme.is_some_and(|its| its.eq_ignore_ascii_case(own));
        (self.is_wildcard() || self.same_host(origin)) && self.scheme.is_none_or(same_scheme)
    }

    /// Browsers leave the scheme's own port out of an origin.
    pub fn same_port(self, origin: Self) -> bool {
        let implied = if origin.scheme == Some("https") { "443" } else { "80" };
        self.port.unwrap_or(implied) == origin.port.unwrap_or(implied)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_true_loopback_names_are_loopback() {
        for site in ["localhost", "http://App.LOCALHOST:3000", "127.0.0.2:1", "[::1]", "[::1]:80"] {
            assert!(Site::parse(site).is_loopback(), "{site}");
        }
        for site in ["null", "", "0.0.0.0:2358", "localhost.example", "127.0.0.1.example", "[::]"] {
            assert!(!Site::parse(site).is_loopback(), "{site}");
        }
    }
}
