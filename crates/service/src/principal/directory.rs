//! The tenants and their keys, kept in memory so that a key costs a request no trip to the store.
//!
//! One task reads the store: when a change is announced, when a request shows a key that is not known
//! yet, and every few seconds in case an announcement was lost or could not be made. A reading that
//! finds nothing new is one small query. While the store is down, the last reading stands.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gavel_core::{Caller, Role, Tenant, TenantId};
use gavel_queue::{Queue, Topic};
use gavel_store::{KeyDigest, Roster, Store};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

const RECHECK: Duration = Duration::from_secs(2);

pub struct Directory {
    readings: watch::Receiver<Reading>,
    wanted: Arc<Notify>,
}

#[derive(Default)]
struct Reading {
    /// The moment at which the last try began, and why it failed if it did.
    tried: Option<(Instant, Option<gavel_store::Error>)>,
    members: Option<Arc<Members>>,
}

pub struct Members {
    revision: String,
    pub needs_key: bool,
    pub default: Arc<Tenant>,
    holders: HashMap<KeyDigest, Holder>,
}

/// Whoever holds one key.
pub struct Holder {
    pub caller: Caller,
    pub tenant: Arc<Tenant>,
    pub role: Role,
}

impl Directory {
    /// Reads the store until `stop`, or until the directory is dropped.
    pub fn start(store: Store, queue: &Queue, stop: CancellationToken) -> Self {
        let (sender, readings) = watch::channel(Reading::default());
        let (wanted, mut changes) = (Arc::new(Notify::new()), queue.subscribe(Topic::Tenants));
        let directory = Self { readings, wanted: wanted.clone() };
        tokio::spawn(stop.run_until_cancelled_owned(async move {
            while !sender.is_closed() {
                read(&store, &sender).await;
                tokio::select! {
                    () = wanted.notified() => {}
                    Ok(()) = changes.changed() => {}
                    () = sleep(RECHECK) => {}
                }
            }
        }));
        directory
    }

    /// The members as they were last read, if they ever were.
    pub fn known(&self) -> Option<Arc<Members>> {
        self.readings.borrow().members.clone()
    }

    /// Like [`known`](Self::known), but waits until the first try to read the store has ended.
    pub async fn after_first_try(&self) -> Option<Arc<Members>> {
        self.readings.clone().wait_for(|it| it.tried.is_some()).await.ok()?.members.clone()
    }

    /// The members as they are now. All who ask during one reading share the next.
    pub async fn current(&self) -> Result<Arc<Members>> {
        let (arrived, mut readings) = (Instant::now(), self.readings.clone());
        self.wanted.notify_one();
        let is_later = |it: &Reading| it.tried.as_ref().is_some_and(|(began, _)| *began >= arrived);
        let stopping = || Error::unavailable("the server is stopping");
        let reading = readings.wait_for(is_later).await.map_err(|_| stopping())?;
        match &reading.tried {
            Some((_, Some(error))) => Err(error.clone().into()),
            _ => reading.members.clone().ok_or_else(stopping),
        }
    }
}

async fn read(store: &Store, sender: &watch::Sender<Reading>) {
    let (began, known) = (Instant::now(), sender.borrow().members.clone());
    let (members, error) = match store.roster(known.as_ref().map(|it| &*it.revision)).await {
        Ok(roster) => (roster.map(|it| Arc::new(Members::new(it))), None),
        Err(error) => (None, Some(error)),
    };
    if let Some(error) = error.as_ref().filter(|error| !error.is_unavailable()) {
        tracing::error!(%error, "cannot read the tenants and their keys");
    }
    sender.send_replace(Reading { tried: Some((began, error)), members: members.or(known) });
}

impl Members {
    fn new(Roster { revision, needs_key, tenants, keys }: Roster) -> Self {
        let tenants: HashMap<_, _> = tenants.into_iter().map(|it| (it.id, Arc::new(it))).collect();
        let holders = keys.into_iter().filter_map(|key| {
            // Callers are stored, so this form must stay.
            let caller = Caller::new(key.tenant, format!("key:{}", key.id));
            let tenant = tenants.get(&key.tenant)?.clone();
            Some((key.digest, Holder { caller, tenant, role: key.role }))
        });
        let default = tenants.get(&TenantId::DEFAULT).cloned().unwrap_or_default();
        Self { revision, needs_key, default, holders: holders.collect() }
    }

    /// The time of this lookup depends on the digest, which says nothing of any key.
    pub fn holder(&self, key: &KeyDigest) -> Option<&Holder> {
        self.holders.get(key)
    }
}
