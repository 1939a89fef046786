//! Who is calling: the checks of a caller's address, API keys and rates, and the tenant that they give.

mod access;
mod address;
mod directory;
mod keys;
mod networks;
mod rate;
mod tenant_rate;

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;

use gavel_core::{Caller, Role, Tenant, TenantId};
use gavel_store::{KeyDigest, Store};

pub use self::access::{Access, ApiKeys};
pub(crate) use self::directory::Directory;
use self::directory::{Holder, Members};
use self::keys::Keyring;
use self::networks::LocalNetworks;
use self::rate::RateLimit;
use self::tenant_rate::TenantRates;
use crate::error::{Error, Result};

/// What a request shows of its sender.
pub struct Credentials<'a> {
    pub peer: IpAddr,
    /// The addresses that proxies say they forward for, with the nearest last.
    pub forwarded_for: Vec<&'a [u8]>,
    /// Each value that might be the authentication key.
    pub keys: Vec<Vec<u8>>,
    /// Each value that might be the authorization key.
    pub authorization_keys: Vec<Vec<u8>>,
}

/// A caller who has been authenticated. Only an [`Authenticator`] makes one.
#[derive(Clone, Debug)]
pub struct Principal {
    caller: Caller,
    tenant: Arc<Tenant>,
    rank: Rank,
    has_tenant_key: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Submitter,
    Manager,
    Operator,
}

impl Principal {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The only tenant whose problems and submissions the caller can reach.
    pub fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    /// Whether the caller may also see and change what belongs to others in its tenant.
    pub fn is_authorized(&self) -> bool {
        self.rank >= Rank::Manager
    }

    /// Whether the caller may change the tenants and the toolchains.
    pub fn is_operator(&self) -> bool {
        self.rank == Rank::Operator
    }

    /// Whether the caller was let in by a tenant's key, and not by the server's settings.
    pub fn has_tenant_key(&self) -> bool {
        self.has_tenant_key
    }

    /// The only tenant whose load the caller is shown. The operator is shown that of all.
    pub(crate) fn load_shown(&self) -> Option<TenantId> {
        (!self.is_operator()).then_some(self.tenant.id)
    }

    fn of_default_tenant(caller: Caller, tenant: Arc<Tenant>) -> Self {
        Self { caller, tenant, rank: Rank::Submitter, has_tenant_key: false }
    }

    fn holding(Holder { caller, tenant, role }: &Holder) -> Self {
        let rank = if *role == Role::Manage { Rank::Manager } else { Rank::Submitter };
        Self { caller: caller.clone(), tenant: tenant.clone(), rank, has_tenant_key: true }
    }
}

pub struct Authenticator {
    access: Access,
    authentication: Keyring,
    authorization: Keyring,
    pub(crate) directory: Directory,
    rate: Option<RateLimit>,
    tenant_rates: TenantRates,
    /// The networks that peers must be on, if that rule is in force.
    local_networks: Option<LocalNetworks>,
}

impl Authenticator {
    pub(crate) fn new(
        access: &Access,
        requests_per_minute: Option<NonZeroU32>,
        directory: Directory,
        store: &Store,
    ) -> Self {
        Self {
            access: access.clone(),
            authentication: Keyring::new(&access.authentication.keys),
            authorization: Keyring::new(&access.authorization.keys),
            directory,
            rate: requests_per_minute.map(RateLimit::per_minute),
            tenant_rates: TenantRates::new(store.clone()),
            local_networks: access.serves_local_networks_only().then(LocalNetworks::default),
        }
    }

    /// Whether callers need an API key, because of the settings or because a tenant was given one.
    pub fn needs_key(&self) -> bool {
        self.access.needs_key() || self.directory.known().is_some_and(|it| it.needs_key)
    }

    /// Like [`needs_key`](Self::needs_key), but waits until a new server has tried to read its store.
    pub async fn will_need_key(&self) -> bool {
        self.access.needs_key()
            || self.directory.after_first_try().await.is_some_and(|it| it.needs_key)
    }

    /// Checks the caller's address, then its API key, then its rates.
    pub async fn authenticate(&self, credentials: &Credentials<'_>) -> Result<Principal> {
        let (access, peer) = (&self.access, credentials.peer.to_canonical());
        if self.local_networks.is_some() && !self.will_need_key().await {
            self.check_network(peer)?;
        }
        let client = address::client(peer, &credentials.forwarded_for, &access.trusted_proxies);
        if !address::is_allowed(client, access) {
            return Err(Error::Forbidden(format!("the address {client} is not allowed")));
        }
        let header = || access.authentication.header.clone();
        let principal = self.identify(credentials, client).await?;
        let principal = principal.ok_or_else(|| Error::Unauthenticated { header: header() })?;
        let principal = self.with_authorization(principal, &credentials.authorization_keys);
        self.rate.iter().try_for_each(|rate| rate.count(&principal.caller))?;
        // The operator must be able to raise a rate that is too low.
        if !principal.is_operator() {
            self.tenant_rates.count(&principal.tenant).await?;
        }
        Ok(principal)
    }

    /// Whether a caller who offers this key means to work in a tenant.
    pub fn is_meant_for_a_tenant(&self, key: &[u8]) -> bool {
        let is_in = |keyring: &Keyring| keyring.holder(&[key.into()]).is_some();
        KeyDigest::resembles_key(key) && !is_in(&self.authentication) && !is_in(&self.authorization)
    }

    async fn identify(
        &self,
        offered: &Credentials<'_>,
        client: IpAddr,
    ) -> Result<Option<Principal>> {
        // A tenant's key comes first, and is refused if it is mistyped or revoked even where no key
        // is needed. Otherwise its holder would work in the default tenant and never know.
        let mut keys = offered.keys.iter().chain(&offered.authorization_keys);
        if let Some(key) = keys.find(|key| self.is_meant_for_a_tenant(key)) {
            if let Some(key) = KeyDigest::of(key) {
                let members = self.members(|known| known.holder(&key).is_some()).await?;
                return Ok(members.holder(&key).map(Principal::holding));
            }
            if self.members(|known| known.needs_key).await?.needs_key {
                return Ok(None);
            }
        }
        if let Some(caller) = self.authentication.holder(&offered.keys) {
            let members = self.directory.after_first_try().await;
            let tenant = members.map(|it| it.default.clone()).unwrap_or_default();
            return Ok(Some(Principal::of_default_tenant(caller, tenant)));
        }
        if self.access.needs_key() {
            return Ok(None);
        }
        let members = self.members(|_| true).await?;
        let caller = match members.needs_key {
            true => self.authorization.holder(&offered.authorization_keys),
            false => Some(address::caller(client)),
        };
        Ok(caller.map(|caller| Principal::of_default_tenant(caller, members.default.clone())))
    }

    /// Gives the last reading of the members if `is_enough` accepts it, and otherwise reads the store.
    async fn members(&self, is_enough: impl Fn(&Members) -> bool) -> Result<Arc<Members>> {
        match self.directory.known().filter(|known| is_enough(known)) {
            Some(known) => Ok(known),
            None => self.directory.current().await,
        }
    }

    /// The same principal, with the rank that one of the authorization `keys` gives it.
    pub fn with_authorization(&self, principal: Principal, keys: &[Vec<u8>]) -> Principal {
        let manages = |key: KeyDigest| {
            let members = self.directory.known();
            let holder = members.as_ref().and_then(|members| members.holder(&key));
            holder.is_some_and(|it| it.role == Role::Manage && it.tenant.id == principal.tenant.id)
        };
        let rank = if self.authorization.holder(keys).is_some() {
            Rank::Operator
        } else if keys.iter().filter_map(|key| KeyDigest::of(key)).any(manages) {
            Rank::Manager
        } else {
            Rank::Submitter
        };
        Principal { rank: rank.max(principal.rank), ..principal }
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
