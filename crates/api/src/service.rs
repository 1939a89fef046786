//! What all doors share.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use gavel_languages::Catalogue;
use gavel_queue::Queue;
use gavel_store::Store;
use tokio::sync::Semaphore;

use crate::access::{Gate, Origins};
use crate::languages::Languages;
use crate::upload::Uploads;
use crate::{Config, Stopper, body};

const MAX_SOCKETS: usize = 1000;

pub struct Service {
    pub config: Config,
    pub gate: Gate,
    pub origins: Origins,
    pub bodies: body::Receiver,
    pub uploads: Uploads,
    pub languages: Languages,
    pub store: Store,
    pub queue: Queue,
    /// Where the store and the queue listen, as far as that is known without a name lookup.
    pub own_services: Vec<SocketAddr>,
    pub stopper: Stopper,
    /// Places for WebSockets, each of which may hold some megabytes.
    pub sockets: Arc<Semaphore>,
}

impl Service {
    pub fn new(config: Config, store: Store, queue: Queue, catalogue: Catalogue) -> Self {
        Self {
            gate: Gate::new(&config),
            origins: Origins::new(&config),
            bodies: body::Receiver::new(&config),
            uploads: Uploads::new(&config),
            languages: Languages::new(
                catalogue,
                config.install_on_first_use,
                store.clone(),
                &queue,
            ),
            own_services: [store.address(), queue.address()]
                .into_iter()
                .filter_map(literal)
                .collect(),
            stopper: Stopper::default(),
            sockets: Arc::new(Semaphore::new(MAX_SOCKETS)),
            config,
            store,
            queue,
        }
    }
}

fn literal(address: Option<(String, u16)>) -> Option<SocketAddr> {
    let (host, port) = address?;
    let host: IpAddr = match host.trim_matches(['[', ']']) {
        "localhost" => Ipv4Addr::LOCALHOST.into(),
        host => host.parse().ok()?,
    };
    Some((host, port).into())
}
