//! Decides who may call. Every door asks the same [`Gate`].

mod address;
mod credentials;
mod networks;
mod origin;
mod rate;
mod site;

use std::net::IpAddr;

use actix_web::HttpRequest;
use actix_web::http::StatusCode;
use gavel_core::Caller;

use self::credentials::Keyring;
use self::networks::LocalNetworks;
pub use self::origin::Origins;
use self::rate::RateLimit;
use crate::config::{Access, Config};
use crate::error::{Error, Result};

pub struct Gate {
    access: Access,
    authentication: Keyring,
    authorization: Keyring,
    rate: Option<RateLimit>,
    /// The networks that peers must be on, if that rule is in force.
    local_networks: Option<LocalNetworks>,
}

impl Gate {
    pub fn new(config: &Config) -> Self {
        Self {
            access: config.access.clone(),
            authentication: Keyring::new(&config.access.authentication),
            authorization: Keyring::new(&config.access.authorization),
            rate: config.capacity.requests_per_minute_per_caller.map(RateLimit::per_minute),
            local_networks: config.serves_local_networks_only().then(LocalNetworks::default),
        }
    }

    /// Checks the caller's address, then its token, then its rate.
    ///
    /// `parameter` is the request's parameter that is named like the token's header. Gives `None`
    /// when there is no valid token, but such a parameter could still supply one.
    pub fn admit(&self, request: &HttpRequest, parameter: Option<&[u8]>) -> Result<Option<Caller>> {
        let address = self.client_address(request)?;
        let caller = if self.authentication.is_empty() {
            address::caller(address)
        } else if let Some(caller) = self.authentication.holder(request.headers(), parameter) {
            caller
        } else if parameter.is_some() || self.authentication.has_header(request.headers()) {
            return Err(self.unauthenticated());
        } else {
            return Ok(None);
        };
        if let Some(rate) = &self.rate {
            rate.count(&caller)?;
        }
        Ok(Some(caller))
    }

    pub fn unauthenticated(&self) -> Error {
        let header = &self.access.authentication.header;
        let cause = format!("authentication failed: send a valid token in the {header} header");
        Error::new(StatusCode::UNAUTHORIZED, cause)
    }

    /// Checks that an admitted caller may also see and change what belongs to others.
    pub fn authorize(&self, request: &HttpRequest, parameter: Option<&[u8]>) -> Result<()> {
        if self.authorization.is_empty() {
            return Err(Error::forbidden("authorization failed: the server has no AUTHZ_TOKEN"));
        }
        let header = &self.access.authorization.header;
        self.authorization.holder(request.headers(), parameter).map(drop).ok_or_else(|| {
            Error::forbidden(format!(
                "authorization failed: send a valid token in the {header} header"
            ))
        })
    }

    fn client_address(&self, request: &HttpRequest) -> Result<IpAddr> {
        let peer = request.peer_addr().ok_or_else(|| Error::forbidden("the caller is gone"))?;
        self.check_network(peer.ip().to_canonical())?;
        let client = address::client(peer.ip(), request.headers(), &self.access.trusted_proxies);
        if address::is_allowed(client, &self.access) {
            Ok(client)
        } else {
            Err(Error::forbidden(format!("the address {client} is not allowed")))
        }
    }

    /// The rule is about the peer itself, so a proxy that passes it may forward for anyone.
    fn check_network(&self, peer: IpAddr) -> Result<()> {
        let Some(networks) = &self.local_networks else { return Ok(()) };
        if address::is_listed(peer, &self.access.trusted_proxies) || networks.contain(peer) {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "the address {peer} is not on this server's own networks; set AUTHN_TOKEN, or list \
             the callers in ALLOW_IP"
        )))
    }
}
