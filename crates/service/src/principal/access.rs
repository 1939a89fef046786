//! The settings that say who may call.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

use ipnet::IpNet;

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    /// The addresses that are served. Port 0 takes any free port.
    pub listen: Vec<SocketAddr>,
    /// With no keys, everyone is authenticated.
    pub authentication: ApiKeys,
    /// With no keys, nobody is authorized.
    pub authorization: ApiKeys,
    /// Whether a server with no API key and no allowed addresses serves only its own subnets.
    pub local_networks_only: bool,
    /// An empty list allows all.
    pub allowed_addresses: Vec<IpNet>,
    pub disallowed_addresses: Vec<IpNet>,
    /// The peers that are believed when they say whom they forward for.
    pub trusted_proxies: Vec<IpNet>,
}

impl Default for Access {
    fn default() -> Self {
        let none = |header: &str| ApiKeys { header: header.to_owned(), keys: Vec::new() };
        Self {
            listen: vec![(Ipv4Addr::LOCALHOST, 2358).into()],
            authentication: none("X-Auth-Token"),
            authorization: none("X-Auth-User"),
            local_networks_only: false,
            allowed_addresses: Vec::new(),
            disallowed_addresses: Vec::new(),
            trusted_proxies: Vec::new(),
        }
    }
}

impl Access {
    pub fn needs_key(&self) -> bool {
        !self.authentication.keys.is_empty()
    }

    /// Whether other machines can submit with no API key.
    pub fn is_exposed(&self) -> bool {
        !self.needs_key() && !self.listen.iter().all(|it| it.ip().to_canonical().is_loopback())
    }

    /// Whether only peers on the subnets of the server's own interfaces may call.
    pub fn serves_local_networks_only(&self) -> bool {
        self.local_networks_only && !self.needs_key() && self.allowed_addresses.is_empty()
    }

    /// Whether nothing but being on this machine keeps strangers out.
    pub fn is_local(&self) -> bool {
        !self.needs_key() && !self.is_exposed() && self.trusted_proxies.is_empty()
    }
}

#[derive(Clone, PartialEq)]
pub struct ApiKeys {
    /// The name of the header, or of the parameter, that carries a key.
    pub header: String,
    pub keys: Vec<String>,
}

impl fmt::Debug for ApiKeys {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ApiKeys").field("header", &self.header).finish_non_exhaustive()
    }
}
