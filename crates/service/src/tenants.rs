//! Tenants, their keys and their callback secrets, which only the operator may see or change.

use std::time::Duration;

use gavel_core::{Role, Tenant, TenantName, TenantSettings};
use gavel_queue::{Event, Topic};
use gavel_store::{ApiKey, MAX_TENANTS, NewKey, PutTenant, Secrets, Store, TenantUsage};
use time::{OffsetDateTime, Time};

use crate::error::{Error, Result};
use crate::principal::Principal;
use crate::service::Service;

/// The operator's dealings with tenants. A server gives one only to the operator, and the command
/// line, which can reach the store itself, makes its own.
pub struct Tenants<'a> {
    store: &'a Store,
    /// The server that is to know of a change before the operator does.
    server: Option<&'a Service>,
}

/// A tenant, with what it has used.
pub struct Account {
    pub tenant: Tenant,
    pub usage: TenantUsage,
}

impl Service {
    pub fn tenants(&self, principal: &Principal) -> Result<Tenants<'_>> {
        self.policy.require_operator(principal)?;
        Ok(Tenants { store: &self.store, server: Some(self) })
    }

    /// The caller's own tenant. Exact CPU times would tell a submitter of hidden cases.
    pub async fn own_account(&self, reader: &Principal, days: u32) -> Result<Account> {
        self.policy.authorize(reader)?;
        Tenants::in_store(&self.store).account(reader.tenant().clone(), days).await
    }

    /// The tenant's usage, unless it has no CPU time left. This is for work that is no submission.
    pub(crate) async fn usage_within_quota(&self, principal: &Principal) -> Result<TenantUsage> {
        let Account { tenant, usage } = self.own_account(principal, 0).await?;
        match tenant.settings.cpu_time_per_day.zip(usage.days.first()) {
            Some((most, today)) if today.cpu_time >= most => Err(cpu_time_spent(&tenant)),
            _ => Ok(usage),
        }
    }
}

pub(crate) fn cpu_time_spent(Tenant { name, settings, .. }: &Tenant) -> Error {
    let (now, most) = (OffsetDateTime::now_utc(), settings.cpu_time_per_day.unwrap_or_default());
    let midnight = now.replace_time(Time::MIDNIGHT) + time::Duration::DAY;
    let cause = format!(
        "the tenant {name} has used its {} CPU seconds for the day; they return at {}T00:00:00Z",
        most.as_secs_f64(),
        midnight.date()
    );
    Error::OverQuota { cause, retry_after: (midnight - now).unsigned_abs() }
}

impl<'a> Tenants<'a> {
    /// The time for which a secret that was replaced goes on signing, by default and at most.
    pub const USUAL_OVERLAP: Duration = Duration::from_secs(24 * 60 * 60);
    pub const MAX_OVERLAP: Duration = Duration::from_secs(30 * 24 * 60 * 60);
    /// The number of days before today that usage is shown for, by default and at most.
    pub const USUAL_DAYS: u32 = 30;
    pub const MAX_DAYS: u32 = 3660;

    /// Servers notice the changes that are made through this within seconds.
    pub fn in_store(store: &'a Store) -> Self {
        Self { store, server: None }
    }

    pub async fn find(&self, name: &TenantName) -> Result<Option<Tenant>> {
        Ok(self.store.tenant(name).await?)
    }

    pub async fn account(&self, tenant: Tenant, days: u32) -> Result<Account> {
        let usage = self.store.usage(&[tenant.id], days).await?.pop().unwrap_or_default();
        Ok(Account { tenant, usage })
    }

    /// A page of the tenants in the order of their names, with today's usage, and their number.
    pub async fn list(&self, offset: u64, limit: u32) -> Result<(Vec<Account>, u64)> {
        let all = self.store.tenants().await?;
        let total = all.len() as u64;
        let page = Vec::from_iter(all.into_iter().skip(offset as usize).take(limit as usize));
        let usage = self.store.usage(&Vec::from_iter(page.iter().map(|it| it.id)), 0).await?;
        let accounts = page.into_iter().zip(usage).map(|(tenant, usage)| Account { tenant, usage });
        Ok((accounts.collect(), total))
    }

    /// Makes a tenant or replaces its settings, and says whether it is new.
    pub async fn put(
        &self,
        name: &TenantName,
        settings: &TenantSettings,
    ) -> Result<(Tenant, bool)> {
        let put = match self.change(self.store.put_tenant(name, settings)).await? {
            PutTenant::Created(tenant) => (tenant, true),
            PutTenant::Changed(tenant) => (tenant, false),
            PutTenant::TooMany => {
                return Err(Error::Violation(format!("there may be {MAX_TENANTS} tenants")));
            }
        };
        tracing::info!(tenant = %name, "set");
        Ok(put)
    }

    pub async fn delete(&self, tenant: &Tenant) -> Result<()> {
        if !self.change(self.store.delete_tenant(tenant.id)).await? {
            return Err(Error::Violation("the default tenant cannot be deleted".to_owned()));
        }
        tracing::info!(tenant = %tenant.name, "deleted");
        Ok(())
    }

    pub async fn keys(&self, tenant: &Tenant) -> Result<Vec<ApiKey>> {
        Ok(self.store.keys(tenant.id).await?)
    }

    pub async fn create_key(&self, tenant: &Tenant, role: Role) -> Result<NewKey> {
        let new = self.change(self.store.create_key(tenant.id, role)).await?.ok_or_else(|| {
            let (own, all) = (ApiKey::MAX_PER_TENANT, ApiKey::MAX_COUNT);
            Error::Violation(format!("a tenant may have {own} keys, and all together {all}"))
        })?;
        tracing::info!(tenant = %tenant.name, key = new.stored.id, role = role.name(), "made");
        Ok(new)
    }

    /// Gives the key as it was, if the tenant had it.
    pub async fn revoke_key(&self, tenant: &Tenant, id: &str) -> Result<Option<ApiKey>> {
        let revoked = self.change(self.store.revoke_key(tenant.id, id)).await?;
        Ok(revoked.inspect(|key| tracing::info!(tenant = %tenant.name, key = key.id, "revoked")))
    }

    /// Lets callers in again as the settings alone would.
    pub async fn stop_demanding_keys(&self) -> Result<()> {
        match self.change(self.store.stop_demanding_keys()).await? {
            true => Ok(()),
            false => Err(Error::Violation("every key must be revoked first".to_owned())),
        }
    }

    pub async fn callback_secrets(&self, tenant: &Tenant) -> Result<Secrets> {
        Ok(self.store.callback_secrets(tenant.id).await?)
    }

    /// Gives `None` if the tenant has been deleted meanwhile.
    pub async fn rotate_callback_secret(
        &self,
        tenant: &Tenant,
        overlap: Duration,
    ) -> Result<Option<Secrets>> {
        let rotation = self.store.rotate_callback_secret(tenant.id, overlap.min(Self::MAX_OVERLAP));
        let rotated = self.change(rotation).await?;
        Ok(rotated.inspect(|_| tracing::info!(tenant = %tenant.name, "has a new callback secret")))
    }

    async fn change<T>(
        &self,
        change: impl Future<Output = Result<T, gavel_store::Error>>,
    ) -> Result<T> {
        let Some(Service { policy, queue, authenticator, .. }) = self.server else {
            return Ok(change.await?);
        };
        policy.check_open()?;
        let changed = change.await?;
        queue.announce(Event::Changed(Topic::Tenants)).await;
        // The change stands if this fails, and the next reading finds it.
        let _ = authenticator.directory.current().await;
        Ok(changed)
    }
}
