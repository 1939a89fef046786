//! Caps a tenant's request rate across all servers, whose shared allowance is in the store.
//!
//! A server draws a tenth of a second's worth at a time, and remembers a refusal for as long as it
//! holds. So neither a high rate nor a flood costs the store more than a few writes a second.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gavel_core::{Tenant, TenantId};
use gavel_store::Store;
use tokio::time::Instant;

use super::rate::WINDOW;
use crate::error::{Error, Result};

const DRAWS_PER_WINDOW: u32 = 600;

pub struct TenantRates {
    store: Store,
    /// A tenant's lock is held while it draws, so that those who wait share what is drawn.
    drawn: Mutex<HashMap<TenantId, Arc<tokio::sync::Mutex<Drawn>>>>,
}

struct Drawn {
    /// The rate under which the rest holds.
    allowance: NonZeroU32,
    requests: u32,
    refused_until: Instant,
    /// The moment at which the store last failed.
    failed_at: Option<Instant>,
}

impl Drawn {
    fn new(allowance: NonZeroU32) -> Self {
        Self { allowance, requests: 0, refused_until: Instant::now(), failed_at: None }
    }
}

impl TenantRates {
    pub fn new(store: Store) -> Self {
        Self { store, drawn: Mutex::default() }
    }

    /// A request passes if the store fails. Whatever it needs of the store fails by itself.
    pub async fn count(&self, tenant: &Tenant) -> Result<()> {
        let Some(allowance) = tenant.settings.requests_per_minute else { return Ok(()) };
        let (arrived, own) = (Instant::now(), self.of(tenant.id, allowance));
        let mut drawn = own.lock().await;
        if drawn.allowance != allowance {
            *drawn = Drawn::new(allowance);
        }
        if drawn.failed_at.is_some_and(|failed_at| failed_at >= arrived) {
            return Ok(());
        }
        if drawn.requests == 0 && drawn.refused_until <= Instant::now() {
            let requests = (allowance.get() / DRAWS_PER_WINDOW).max(1);
            let cost = WINDOW * requests / allowance.get();
            match self.store.spend_allowance(tenant.id, cost, WINDOW).await {
                Ok(Ok(())) => drawn.requests = requests,
                Ok(Err(wait)) => drawn.refused_until = Instant::now() + wait,
                Err(error) => {
                    tracing::warn!(tenant = %tenant.name, %error, "cannot count a request");
                    drawn.failed_at = Some(Instant::now());
                    return Ok(());
                }
            }
        }
        drawn.requests = drawn.requests.checked_sub(1).ok_or_else(|| Error::OverQuota {
            cause: format!("the tenant {} may send {allowance} requests a minute", tenant.name),
            retry_after: (drawn.refused_until - Instant::now()).max(Duration::from_millis(1)),
        })?;
        Ok(())
    }

    fn of(&self, tenant: TenantId, allowance: NonZeroU32) -> Arc<tokio::sync::Mutex<Drawn>> {
        let mut all = self.drawn.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry(tenant).or_insert_with(|| Arc::new(Drawn::new(allowance).into())).clone()
    }
}
