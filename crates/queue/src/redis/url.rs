//! The URL that says where Redis is.
//!
//! ```text
//! redis://user:password@host:port,host:port/DB
//! redis+sentinel://user:password@host:port,host:port/NAME/DB?sentinel_password=...
//! redis+unix:///path
//! ```

use std::str::FromStr;

use redis::io::tcp::TcpSettings;
use redis::{
    ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisConnectionInfo,
};
use url::Url;

const SENTINEL_PORT: u16 = 26379;
const MAX_HOSTS: usize = 32;

const PLAIN_FORM: &str =
    "a URL such as redis://user:password@host, with the password percent-encoded";
const SENTINEL_FORM: &str = "a URL such as redis+sentinel://user:password@host,host/NAME, with \
    the password percent-encoded, and no options but sentinel_username and sentinel_password";

/// A checked URL of Redis. It has no `Debug` or `Display`, because it holds passwords.
#[derive(Clone)]
pub struct RedisUrl {
    /// These are the Sentinels if there is a `sentinel`, and else servers to try in turn.
    pub(super) hosts: Vec<ConnectionAddr>,
    pub(super) sentinel: Option<Sentinel>,
    /// How to log in to a server, whatever its address.
    server: ConnectionInfo,
}

#[derive(Clone)]
pub(super) struct Sentinel {
    /// The name that the Sentinels know the primary by.
    pub name: String,
    pub login: RedisConnectionInfo,
}

/// The form that a URL should have had. It quotes nothing of the URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ExpectedUrl(&'static str);

impl FromStr for RedisUrl {
    type Err = ExpectedUrl;

    fn from_str(text: &str) -> Result<Self, ExpectedUrl> {
        let urls = url_for_each_host(text.trim());
        if urls.len() > MAX_HOSTS {
            return Err(ExpectedUrl("a URL with at most 32 hosts"));
        }
        let scheme = text.split(':').next().unwrap_or_default().to_ascii_lowercase();
        let form = if scheme.ends_with("+sentinel") { SENTINEL_FORM } else { PLAIN_FORM };
        Self::from_urls(&urls).ok_or(ExpectedUrl(form))
    }
}

impl RedisUrl {
    /// The hosts and ports that the URL names.
    pub fn addresses(&self) -> Vec<(String, u16)> {
        self.hosts.iter().filter_map(host_and_port).collect()
    }

    pub(super) fn database(&self) -> i64 {
        self.server.redis_settings().db()
    }

    /// The address of a server that another one has named. It has TLS if the URL's hosts do.
    pub(super) fn address(&self, host: &str, port: u16) -> ConnectionAddr {
        let host = host.trim_matches(['[', ']']).to_owned();
        match self.server.addr() {
            ConnectionAddr::TcpTls { .. } => {
                ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None }
            }
            _ => ConnectionAddr::Tcp(host, port),
        }
    }

    pub(super) fn server_at(&self, address: &ConnectionAddr) -> ConnectionInfo {
        self.server.clone().set_addr(address.clone())
    }

    fn from_urls(urls: &[String]) -> Option<Self> {
        let (mut servers, mut sentinel) = (Vec::new(), None);
        for url in urls {
            // A fragment is the rest of a password whose `#` was not escaped.
            let mut url = Url::parse(url).ok().filter(|url| url.fragment().is_none())?;
            match url.scheme() {
                "redis" | "rediss" | "redis+unix" | "unix" => {}
                "redis+sentinel" | "rediss+sentinel" => sentinel = Some(take_sentinel(&mut url)?),
                _ => return None,
            }
            servers.push(url.into_connection_info().ok()?);
        }
        let hosts = servers.iter().map(|server| server.addr().clone()).collect();
        let server = servers.pop()?;
        // RESP3 carries events and commands on one connection.
        let login = server.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        let tcp = TcpSettings::default().set_nodelay(true);
        Some(Self {
            hosts,
            sentinel,
            server: server.set_redis_settings(login).set_tcp_settings(tcp),
        })
    }
}

pub(super) fn host_and_port(address: &ConnectionAddr) -> Option<(String, u16)> {
    match address {
        ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
            Some((host.clone(), *port))
        }
        _ => None,
    }
}

/// Splits a list of hosts, which no standard URL can have.
fn url_for_each_host(text: &str) -> Vec<String> {
    let Some(start) = text.find("://").map(|at| at + 3) else { return vec![text.to_owned()] };
    let end = text[start..].find(['/', '?', '#']).map_or(text.len(), |at| start + at);
    let start = text[..end].rfind('@').map_or(start, |at| start.max(at + 1));
    let (before, after) = (&text[..start], &text[end..]);
    text[start..end].split(',').map(|host| format!("{before}{host}{after}")).collect()
}

/// Takes out what concerns the Sentinels, and leaves a plain URL with a Sentinel's address.
fn take_sentinel(url: &mut Url) -> Option<Sentinel> {
    let mut login = RedisConnectionInfo::default();
    for (option, value) in url.query_pairs() {
        login = match &*option {
            "sentinel_username" => login.set_username(value),
            "sentinel_password" => login.set_password(value),
            _ => return None,
        };
    }
    let path = url.path().trim_matches('/').to_owned();
    let (name, database) = path.split_once('/').unwrap_or((&path, ""));
    let scheme = url.scheme().replace("+sentinel", "");
    url.set_scheme(&scheme).ok()?;
    url.set_port(url.port().or(Some(SENTINEL_PORT))).ok()?;
    url.set_path(database);
    url.set_query(None);
    (!name.is_empty()).then(|| Sentinel { name: name.to_owned(), login })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(url: &RedisUrl) -> Vec<String> {
        url.hosts.iter().map(ConnectionAddr::to_string).collect()
    }

    #[test]
    fn a_url_may_name_several_hosts() {
        let url: RedisUrl = "redis://me:a,b%40@one,two:7000,[::1]:7001/3".parse().unwrap();
        assert_eq!(hosts(&url), ["one:6379", "two:7000", "::1:7001"]);
        let login = url.server.redis_settings();
        assert_eq!((login.username(), login.password(), login.db()), (Some("me"), Some("a,b@"), 3));
        assert!(url.sentinel.is_none());

        for socket in ["redis+unix:///run/a,b.sock", "unix:/run/a,b.sock"] {
            assert_eq!(hosts(&socket.parse().unwrap()), ["/run/a,b.sock"]);
        }
    }

    #[test]
    fn sentinels_have_a_port_and_a_login_of_their_own() {
        let text = "rediss+sentinel://:data@one,two:5000/main/2?sentinel_password=watch%26";
        let url: RedisUrl = text.parse().unwrap();
        assert_eq!(hosts(&url), ["one:26379", "two:5000"]);
        assert_eq!((url.server.redis_settings().password(), url.database()), (Some("data"), 2));
        assert!(matches!(url.address("three", 6379), ConnectionAddr::TcpTls { .. }));
        let Sentinel { name, login } = url.sentinel.unwrap();
        assert_eq!((name.as_str(), login.password(), login.db()), ("main", Some("watch&"), 0));
    }

    #[test]
    fn a_wrong_url_is_told_the_form_of_its_kind() {
        let expected = |text: &str| text.parse::<RedisUrl>().err().expect(text).0;
        for text in ["", "host", "http://host", "redis://a,", "redis://:a#b@c", "redis://a/x"] {
            assert_eq!(expected(text), PLAIN_FORM);
        }
        for rest in ["a", "a/", "/main", "a,/main", "a/main/x", "a/main?password=b"] {
            assert_eq!(expected(&format!("redis+sentinel://{rest}")), SENTINEL_FORM);
        }
        assert!(expected(&format!("redis://a{}", ",a".repeat(MAX_HOSTS))).contains("at most 32"));
    }
}
