//! Lets one server at a time store a tenant's rejudges. Two at once would each find that a
//! submission has no rejudge under way, and both would add one.

use std::time::Duration;

use gavel_core::TenantId;

use crate::Store;
use crate::db::{Error, millis};

const SET_LEASE: &str =
    "UPDATE gavel.tenants SET rejudge_lease = (SELECT now FROM gavel.clock) + $2 WHERE id = $1";

impl Store {
    /// Returns false if the lease is held.
    pub async fn take_rejudge_lease(
        &self,
        tenant: TenantId,
        time: Duration,
    ) -> Result<bool, Error> {
        let if_free = " AND rejudge_lease <= (SELECT now FROM gavel.clock) RETURNING id";
        let query = self.db.query(SET_LEASE).bind(tenant.0).bind(millis(time)).append(if_free);
        Ok(!self.db.write_lazily(query).await?.is_empty())
    }

    pub async fn renew_rejudge_lease(&self, tenant: TenantId, time: Duration) -> Result<(), Error> {
        let query = self.db.query(SET_LEASE).bind(tenant.0).bind(millis(time));
        self.db.write_lazily(query.append(" RETURNING id")).await.map(drop)
    }

    pub async fn release_rejudge_lease(&self, tenant: TenantId) -> Result<(), Error> {
        let sql = "UPDATE gavel.tenants SET rejudge_lease = 0 WHERE id = $1 RETURNING id";
        self.db.write(self.db.query(sql).bind(tenant.0)).await.map(drop)
    }
}
