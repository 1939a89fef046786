//! The state that all APIs share.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use gavel_languages::Catalogue;
use gavel_metrics::Deployment;
use gavel_queue::Queue;
use gavel_store::Store;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::error::Result;
use crate::languages::Languages;
use crate::memory::MemoryBudget;
use crate::policy::Policy;
use crate::principal::{Authenticator, Directory, Principal};
use crate::status::Backends;

/// The most requests that are being stored at once. Each takes memory that a mere waiter does not.
const ADMITTED_AT_ONCE: usize = 256;

pub struct Service {
    pub policy: Policy,
    pub authenticator: Authenticator,
    pub languages: Languages,
    pub backends: Backends,
    pub memory: MemoryBudget,
    pub stopper: Stopper,
    /// The addresses of the store and the queue that need no name lookup. No callback may go there.
    pub own_addresses: Vec<SocketAddr>,
    pub(crate) store: Store,
    pub(crate) queue: Queue,
    pub(crate) admissions: Semaphore,
}

impl Service {
    /// This must be called on a Tokio runtime, where the service then follows the tenants' keys.
    pub fn new(policy: Policy, store: Store, queue: Queue, catalogue: Catalogue) -> Arc<Self> {
        let rate = policy.capacity.requests_per_minute_per_caller;
        let addresses = store.address().into_iter().chain(queue.addresses());
        let stopper = Stopper::default();
        let directory = Directory::start(store.clone(), &queue, stopper.draining.clone());
        Arc::new(Self {
            authenticator: Authenticator::new(&policy.access, rate, directory, &store),
            languages: Languages::new(catalogue, policy.install_on_first_use, &store, &queue),
            backends: Backends::new(&store, &queue),
            memory: MemoryBudget::new(policy.capacity.memory_bytes()),
            stopper,
            admissions: Semaphore::new(ADMITTED_AT_ONCE),
            own_addresses: addresses.filter_map(literal_address).collect(),
            policy,
            store,
            queue,
        })
    }

    /// The metrics count every tenant's work, so no tenant's key is enough for them.
    pub async fn metrics(&self, reader: &Principal) -> Result<Deployment> {
        if reader.has_tenant_key() {
            self.policy.require_operator(reader)?;
        }
        Ok(self.backends.metrics(self.policy.capacity.queue).await)
    }
}

fn literal_address((host, port): (String, u16)) -> Option<SocketAddr> {
    let host: IpAddr = match host.trim_matches(['[', ']']) {
        "localhost" => Ipv4Addr::LOCALHOST.into(),
        host => host.parse().ok()?,
    };
    Some((host, port).into())
}

/// A handle that stops a server.
#[derive(Clone, Default)]
pub struct Stopper {
    /// Once this is cancelled, the server takes no more requests and lets the others finish.
    pub draining: CancellationToken,
    pub(crate) hurrying: CancellationToken,
}

impl Stopper {
    /// Drains the server, and answers waiting requests now with the state so far.
    pub fn hurry(&self) {
        self.draining.cancel();
        self.hurrying.cancel();
    }
}
