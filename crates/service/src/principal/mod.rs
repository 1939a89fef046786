//! Who is calling: the checks of a caller's address, API keys and rate.

mod access;
mod address;
mod keys;
mod networks;
mod rate;

use std::net::IpAddr;
use std::num::NonZeroU32;

use gavel_core::Caller;

pub use self::access::{Access, ApiKeys};
use self::keys::Keyring;
use self::networks::LocalNetworks;
use self::rate::RateLimit;
use crate::error::{Error, Result};

/// What a request shows of its sender.
pub struct Credentials<'a> {
    pub peer: IpAddr,
    /// The addresses that proxies say they forward for, with the nearest last.
    pub forwarded_for: Vec<&'a [u8]>,
    /// Each value that might be the authentication key.
    pub keys: Vec<Vec<u8>>,
}

/// A caller who has been authenticated. Only an [`Authenticator`] makes one.
#[derive(Clone, Debug)]
pub struct Principal {
    caller: Caller,
    is_authorized: bool,
}

impl Principal {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Whether the caller may also see and change what belongs to others.
    pub fn is_authorized(&self) -> bool {
        self.is_authorized
    }
}

pub struct Authenticator {
    access: Access,
    authentication: Keyring,
    authorization: Keyring,
    rate: Option<RateLimit>,
    /// The networks that peers must be on, if that rule is in force.
    local_networks: Option<LocalNetworks>,
}

impl Authenticator {
    pub fn new(access: &Access, requests_per_minute: Option<NonZeroU32>) -> Self {
        Self {
            access: access.clone(),
            authentication: Keyring::new(&access.authentication.keys),
            authorization: Keyring::new(&access.authorization.keys),
            rate: requests_per_minute.map(RateLimit::per_minute),
            local_networks: access.serves_local_networks_only().then(LocalNetworks::default),
        }
    }

    /// Checks the caller's address, then its API key, then its rate.
    pub fn authenticate(&self, credentials: &Credentials) -> Result<Principal> {
        let (access, peer) = (&self.access, credentials.peer.to_canonical());
        self.check_network(peer)?;
        let client = address::client(peer, &credentials.forwarded_for, &access.trusted_proxies);
        if !address::is_allowed(client, access) {
            return Err(Error::Forbidden(format!("the address {client} is not allowed")));
        }
        let caller = match self.authentication.holder(&credentials.keys) {
            Some(holder) => holder,
            None if !access.needs_key() => address::caller(client),
            None => {
                return Err(Error::Unauthenticated {
                    header: access.authentication.header.clone(),
                });
            }
        };
        self.rate.iter().try_for_each(|rate| rate.count(&caller))?;
        Ok(Principal { caller, is_authorized: false })
    }

    /// The same principal, who is authorized if one of `keys` is an authorization key.
    pub fn with_authorization(&self, principal: Principal, keys: &[Vec<u8>]) -> Principal {
        Principal { is_authorized: self.authorization.holder(keys).is_some(), ..principal }
    }

    /// The rule is about the peer itself, so a proxy that passes it may forward for anyone.
    fn check_network(&self, peer: IpAddr) -> Result<()> {
        let Some(networks) = &self.local_networks else { return Ok(()) };
        if address::is_listed(peer, &self.access.trusted_proxies) || networks.contain(peer) {
            return Ok(());
        }
        Err(Error::Forbidden(format!(
            "the address {peer} is not on this server's own networks; set AUTHN_TOKEN, or list \
             the callers in ALLOW_IP"
        )))
    }
}
