//! Reads the locations of PostgreSQL and Redis, from a URL or else from Judge0's separate keys.

use std::net::Ipv6Addr;

use gavel_queue::{ExpectedUrl, RedisUrl};
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::Result;
use super::parse::{self, Parsed};
use super::values::Values;

const POSTGRES_PORT: u16 = 5432;
const REDIS_PORT: u16 = 6379;

pub(super) struct Services {
    pub database_url: Option<String>,
    pub redis_url: Option<String>,
    /// The hosts and ports of both services, which programs must never reach.
    pub addresses: Vec<(String, u16)>,
}

pub(super) fn read(values: &mut Values) -> Result<Services> {
    let postgres = values.get("DATABASE_URL", postgres_url)?.or(postgres_from_parts(values)?);
    let redis = values.get("REDIS_URL", redis_url)?.or(redis_from_parts(values)?);
    let address = |url: &Url| {
        let host = url.host_str()?.trim_matches(['[', ']']);
        Some((host.to_owned(), url.port().unwrap_or(POSTGRES_PORT)))
    };
    let mut addresses = Vec::from_iter(postgres.as_ref().and_then(address));
    addresses.extend(redis.iter().flat_map(|(_, url)| url.addresses()));
    Ok(Services {
        database_url: postgres.map(String::from),
        redis_url: redis.map(|(text, _)| text),
        addresses,
    })
}

fn postgres_from_parts(values: &mut Values) -> Result<Option<Url>> {
    let server = Server::read(values, ["POSTGRES_HOST", "POSTGRES_PORT", "POSTGRES_PASSWORD"])?;
    let user = values.get("POSTGRES_USER", escaped)?;
    let database = values.get("POSTGRES_DB", escaped)?;
    if !server.is_given() && user.is_none() && database.is_none() {
        return Ok(None);
    }
    let [user, database] = [user, database].map(|name| name.unwrap_or("postgres".to_owned()));
    let url = format!("postgres://{user}{}/{database}", server.after_user(POSTGRES_PORT));
    Url::parse(&url).map(Some).map_err(|_| values.error("POSTGRES_HOST", "must be a host"))
}

fn redis_from_parts(values: &mut Values) -> Result<Option<(String, RedisUrl)>> {
    let server = Server::read(values, ["REDIS_HOST", "REDIS_PORT", "REDIS_PASSWORD"])?;
    if !server.is_given() {
        return Ok(None);
    }
    let url = Url::parse(&format!("redis://{}", server.after_user(REDIS_PORT))).ok();
    let url = url.and_then(|url| redis_url(url.as_str()).ok());
    url.map(Some).ok_or_else(|| values.error("REDIS_HOST", "must be a host"))
}

/// The percent-encoded parts of a URL that both services have.
struct Server {
    host: Option<String>,
    port: Option<u32>,
    password: Option<String>,
}

impl Server {
    fn read(values: &mut Values, [host_key, port, password]: [&'static str; 3]) -> Result<Self> {
        Ok(Self {
            host: values.get(host_key, host)?,
            port: values.get(port, parse::port)?,
            password: values.get(password, escaped)?,
        })
    }

    fn is_given(&self) -> bool {
        self.host.is_some() || self.port.is_some() || self.password.is_some()
    }

    fn after_user(&self, default_port: u16) -> String {
        let password = self.password.as_deref().unwrap_or_default();
        let host = self.host.as_deref().unwrap_or("localhost");
        format!(":{password}@{host}:{}", self.port.unwrap_or(default_port.into()))
    }
}

fn postgres_url(text: &str) -> Parsed<Url> {
    // A fragment is the rest of a password whose `#` was not escaped.
    let is_usable =
        |url: &Url| matches!(url.scheme(), "postgres" | "postgresql") && url.fragment().is_none();
    let form = "a URL such as postgres://user:password@host, with the password percent-encoded";
    Url::parse(text).ok().filter(is_usable).ok_or_else(|| form.to_owned())
}

fn redis_url(text: &str) -> Parsed<(String, RedisUrl)> {
    Ok((text.to_owned(), text.parse().map_err(|form: ExpectedUrl| form.to_string())?))
}

/// Reads a host name, an IP address, or the folder of PostgreSQL's Unix socket.
fn host(text: &str) -> Parsed<String> {
    let text = text.trim();
    match text.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
        Ok(address) => Ok(format!("[{address}]")),
        Err(_) if text.contains([':', '@', ' ']) => Err("a host alone, with no port".to_owned()),
        Err(_) => escaped(text),
    }
}

fn escaped(text: &str) -> Parsed<String> {
    // Form encoding writes a space as `+`, and a real `+` as `%2B`.
    Ok(byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20"))
}
