//! Tenants' API keys. A key is 256 random bits, so a plain digest is all that protects it.

use gavel_core::{Digest, Role, Tenant, TenantId};
use sha2::{Digest as _, Sha256};
use time::OffsetDateTime;

use super::random_bytes;
use crate::Store;
use crate::db::{Error, timestamp};

/// This lets a scanner for leaked secrets know a key, and a server tell it from a proxy's password.
const PREFIX: &str = "gavel_";
const ID_LENGTH: usize = 16;
const COLUMNS: &str = "id, tenant, role, created_at, digest";

/// What is known of a key once it has been handed out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiKey {
    pub id: String,
    pub tenant: TenantId,
    pub role: Role,
    pub created_at: OffsetDateTime,
    pub digest: KeyDigest,
}

impl ApiKey {
    /// The most keys of one tenant, and of all together. Every server keeps them in memory.
    pub const MAX_PER_TENANT: u64 = 10_000;
    pub const MAX_COUNT: u64 = 100_000;
}

pub struct NewKey {
    pub key: String,
    pub stored: ApiKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeyDigest([u8; 32]);

impl KeyDigest {
    /// Whether a text begins as a tenant's key does, although the rest may be mistyped.
    pub fn resembles_key(text: &[u8]) -> bool {
        text.starts_with(PREFIX.as_bytes())
    }

    /// There is none for a text that does not have the form of a tenant's key.
    pub fn of(key: &[u8]) -> Option<Self> {
        let digits = key.strip_prefix(PREFIX.as_bytes())?;
        let has_form = digits.len() == 64 && digits.iter().all(u8::is_ascii_hexdigit);
        has_form.then(|| Self(Sha256::digest(key).into()))
    }
}

/// All that a server must know to tell who is calling.
pub struct Roster {
    pub revision: String,
    /// Whether a key has been made. Revoking the last one must not let everyone in.
    pub needs_key: bool,
    pub tenants: Vec<Tenant>,
    pub keys: Vec<ApiKey>,
}

impl Store {
    /// Returns `None` when the tenant is gone, or there are too many keys.
    pub async fn create_key(&self, tenant: TenantId, role: Role) -> Result<Option<NewKey>, Error> {
        let hexadecimal = || random_bytes().map(|bytes| Digest(bytes).to_string());
        let (id, key) = (hexadecimal()?, format!("{PREFIX}{}", hexadecimal()?));
        let sql = format!(
            "INSERT INTO gavel.api_keys ({COLUMNS})
             SELECT $1, id, $3, now, $4 FROM gavel.tenants, gavel.clock
             WHERE id = $2 AND name IS NOT NULL AND (SELECT count(*) FROM gavel.api_keys) < {}
                 AND (SELECT count(*) FROM gavel.api_keys WHERE tenant = $2) < {}
             RETURNING {COLUMNS}",
            ApiKey::MAX_COUNT,
            ApiKey::MAX_PER_TENANT
        );
        let insert = self.db.query(&sql).bind(&id[..ID_LENGTH]).bind(tenant.0).bind(role.name());
        let mut session = self.begin_change().await?;
        let stored =
            session.fetch(insert.bind(&Sha256::digest(&key)[..])).await?.map(api_key)?.pop();
        if stored.is_some() {
            session.fetch(session.query("UPDATE gavel.access SET needs_key = true")).await?;
        }
        session.commit().await?;
        Ok(stored.map(|stored| NewKey { key, stored }))
    }

    /// The tenant's keys, oldest first.
    pub async fn keys(&self, tenant: TenantId) -> Result<Vec<ApiKey>, Error> {
        let sql = format!(
            "SELECT {COLUMNS} FROM gavel.api_keys WHERE tenant = $1 ORDER BY created_at, id"
        );
        self.db.read(self.db.query(&sql).bind(tenant.0)).await?.map(api_key)
    }

    /// Gives the key as it was, if the tenant had it.
    pub async fn revoke_key(&self, tenant: TenantId, id: &str) -> Result<Option<ApiKey>, Error> {
        // PostgreSQL would refuse some other texts, such as one with a NUL.
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let sql =
            format!("DELETE FROM gavel.api_keys WHERE tenant = $1 AND id = $2 RETURNING {COLUMNS}");
        Ok(self.change(self.db.query(&sql).bind(tenant.0).bind(id)).await?.map(api_key)?.pop())
    }

    /// Lets callers in without a tenant's key again. Returns false while any key is left.
    pub async fn stop_demanding_keys(&self) -> Result<bool, Error> {
        let sql = "UPDATE gavel.access SET needs_key = false
            WHERE NOT EXISTS (SELECT 1 FROM gavel.api_keys) RETURNING needs_key";
        Ok(!self.change(self.db.query(sql)).await?.is_empty())
    }

    /// Reads the roster, unless it still has the `known` revision.
    pub async fn roster(&self, known: Option<&str>) -> Result<Option<Roster>, Error> {
        // The revision is read first, so a change during the other reads leads to another reading.
        let access = self.db.query("SELECT revision, needs_key FROM gavel.access");
        let (revision, needs_key): (String, bool) = self.db.read_one(access).await?.one()?;
        if known == Some(&revision) {
            return Ok(None);
        }
        let keys = self.db.query(&format!("SELECT {COLUMNS} FROM gavel.api_keys"));
        let keys = self.db.read(keys).await?.map(api_key)?;
        Ok(Some(Roster { revision, needs_key, tenants: self.tenants().await?, keys }))
    }
}

fn api_key(
    (id, tenant, role, created_at, digest): (String, i64, String, i64, Vec<u8>),
) -> Result<ApiKey, Error> {
    let parsed = role.parse().ok().zip(digest.try_into().ok().map(KeyDigest));
    let (role, digest) = parsed.ok_or_else(|| Error::corrupt("API key"))?;
    Ok(ApiKey { id, tenant: TenantId(tenant), role, created_at: timestamp(created_at)?, digest })
}
