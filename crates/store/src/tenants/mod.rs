//! Tenants, with their API keys, their callback secrets and what they use.

mod keys;
mod rejudge_lease;
mod secrets;
mod usage;

use std::num::NonZeroU32;
use std::time::Duration;

use gavel_core::{Tenant, TenantId, TenantName, TenantSettings};
use sqlx::FromRow;

pub use self::keys::{ApiKey, KeyDigest, NewKey, Roster};
pub use self::secrets::{CallbackSecret, CallbackTerms, Secrets};
pub use self::usage::{DailyUsage, TenantUsage};
use crate::Store;
use crate::db::{Durability, Error, Query, Rows, Session, int, millis, narrow, timestamp};

/// Every server keeps all tenants in memory.
pub const MAX_TENANTS: u64 = 10_000;

const COLUMNS: &str = "id, name, created_at, max_unfinished, requests_per_minute, cpu_time_per_day,
    retention, allow_private_callbacks";

#[derive(Debug, PartialEq, Eq)]
pub enum PutTenant {
    Created(Tenant),
    Changed(Tenant),
    /// There are [`MAX_TENANTS`] already.
    TooMany,
}

impl Store {
    /// Makes a tenant, or replaces all settings of the one that has this name.
    pub async fn put_tenant(
        &self,
        name: &TenantName,
        settings: &TenantSettings,
    ) -> Result<PutTenant, Error> {
        let bind = |query: Query| {
            let count = |setting: Option<NonZeroU32>| setting.map(|it| int(it.get()));
            (query.append(" RETURNING ").append(COLUMNS).bind(name.as_str()))
                .bind(count(settings.max_unfinished))
                .bind(count(settings.requests_per_minute))
                .bind(settings.cpu_time_per_day.map(millis))
                .bind(settings.retention.map(millis))
                .bind(settings.allow_private_callbacks)
        };
        let update = "UPDATE gavel.tenants SET max_unfinished = $2, requests_per_minute = $3,
            cpu_time_per_day = $4, retention = $5, allow_private_callbacks = $6 WHERE name = $1";
        let insert = &format!(
            "INSERT INTO gavel.tenants ({COLUMNS}, callback_secret)
             SELECT (SELECT max(id) + 1 FROM gavel.tenants), $1, now, $2, $3, $4, $5, $6, $7
             FROM gavel.clock WHERE (SELECT count(name) FROM gavel.tenants) < {MAX_TENANTS}"
        );
        let mut session = self.begin_change().await?;
        let put = match session.fetch(bind(session.query(update))).await?.map(tenant)?.pop() {
            Some(changed) => PutTenant::Changed(changed),
            None => {
                let insert = bind(session.query(insert)).bind(secrets::generate()?);
                let created = session.fetch(insert).await?.map(tenant)?.pop();
                created.map_or(PutTenant::TooMany, PutTenant::Created)
            }
        };
        session.commit().await?;
        Ok(put)
    }

    pub async fn tenant(&self, name: &TenantName) -> Result<Option<Tenant>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM gavel.tenants WHERE name = $1");
        Ok(self.db.read_one(self.db.query(&sql).bind(name.as_str())).await?.map(tenant)?.pop())
    }

    /// All tenants, in the order of their names.
    pub async fn tenants(&self) -> Result<Vec<Tenant>, Error> {
        let sql =
            format!("SELECT {COLUMNS} FROM gavel.tenants WHERE name IS NOT NULL ORDER BY name");
        self.db.read(self.db.query(&sql)).await?.map(tenant)
    }

    /// Ends a tenant's keys and frees its name, and leaves its jobs, submissions and problems to the
    /// sweep. Returns false for the default tenant, which stays.
    pub async fn delete_tenant(&self, tenant: TenantId) -> Result<bool, Error> {
        if tenant == TenantId::DEFAULT {
            return Ok(false);
        }
        let mut session = self.begin_change().await?;
        for sql in [
            "UPDATE gavel.tenants SET name = NULL, retention = 0, callback_secret = NULL,
                previous_secret = NULL WHERE id = $1",
            "DELETE FROM gavel.api_keys WHERE tenant = $1",
            "DELETE FROM gavel.daily_usage WHERE tenant = $1",
            "DELETE FROM gavel.request_rates WHERE tenant = $1",
        ] {
            session.fetch(session.query(sql).bind(tenant.0)).await?;
        }
        session.commit().await.map(|()| true)
    }

    /// Begins a transaction that servers will notice, and that no other such change overlaps.
    async fn begin_change(&self) -> Result<Session<'_>, Error> {
        let mut session = self.db.writer(Durability::OnDisk).await?;
        session.begin().await?;
        let revise = session.query("UPDATE gavel.access SET revision = $1");
        session.fetch(revise.bind(uuid::Uuid::new_v4().to_string())).await?;
        Ok(session)
    }

    /// Makes a change of one statement.
    async fn change(&self, query: Query) -> Result<Rows, Error> {
        let mut session = self.begin_change().await?;
        let rows = session.fetch(query).await?;
        session.commit().await.map(|()| rows)
    }
}

fn random_bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::Failed(format!("cannot get random bytes: {cause}")))?;
    Ok(bytes)
}

#[derive(FromRow)]
struct TenantRow {
    id: i64,
    name: String,
    created_at: i64,
    max_unfinished: Option<i64>,
    requests_per_minute: Option<i64>,
    cpu_time_per_day: Option<i64>,
    retention: Option<i64>,
    allow_private_callbacks: Option<bool>,
}

fn tenant(row: TenantRow) -> Result<Tenant, Error> {
    Ok(Tenant {
        id: TenantId(row.id),
        name: row.name.parse().map_err(|_| Error::corrupt("name of a tenant"))?,
        created_at: timestamp(row.created_at)?,
        settings: TenantSettings {
            max_unfinished: narrow(row.max_unfinished)?.and_then(NonZeroU32::new),
            requests_per_minute: narrow(row.requests_per_minute)?.and_then(NonZeroU32::new),
            cpu_time_per_day: narrow(row.cpu_time_per_day)?.map(Duration::from_millis),
            retention: narrow(row.retention)?.map(Duration::from_millis),
            allow_private_callbacks: row.allow_private_callbacks,
        },
    })
}
