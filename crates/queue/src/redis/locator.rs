//! Finds the one server that has the deployment's keys and takes writes.
//!
//! That is the first of the URL's hosts that passes the probe, the primary that a Sentinel names,
//! or the node that a Cluster redirects to. The `redis` crate's clients for Sentinel and Cluster
//! are made for keys on many servers, and would hide the gaps in events that listeners must learn of.

use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ErrorKind, PushInfo, RedisError, RedisResult,
    Value,
};
use tokio::sync::mpsc;

use super::names::Names;
use super::probe;
use super::url::{RedisUrl, Sentinel, host_and_port};

const TIMEOUT: Duration = Duration::from_secs(2);
/// Nodes that disagree during a failover could redirect to each other without end.
const MAX_REDIRECTS: usize = 3;

pub(super) struct Locator {
    url: RedisUrl,
    /// The hosts to ask. The one that last led to the server is first.
    hosts: Mutex<Vec<ConnectionAddr>>,
    /// The server that was last used and, in a Cluster, all the nodes that it knew of.
    discovered: Mutex<Vec<ConnectionAddr>>,
}

/// A connection to the right server.
pub(super) struct Primary {
    pub address: ConnectionAddr,
    pub connection: MultiplexedConnection,
    pub messages: mpsc::UnboundedReceiver<PushInfo>,
    /// A full server hands out its jobs, but from Redis 8 on it takes no subscriber.
    pub is_subscribed: bool,
}

impl Locator {
    pub fn new(url: RedisUrl) -> Self {
        Self { hosts: Mutex::new(url.hosts.clone()), discovered: Mutex::default(), url }
    }

    /// The URL's hosts and ports, and then those that were discovered.
    pub fn addresses(&self) -> Vec<(String, u16)> {
        self.url.hosts.iter().chain(&*self.discovered.lock()).filter_map(host_and_port).collect()
    }

    pub async fn connect(&self, names: &Names) -> RedisResult<Primary> {
        let mut failures = Vec::new();
        for host in self.candidates() {
            match self.connect_through(&host, names).await {
                Ok(primary) => {
                    self.hosts.lock().sort_by_key(|other| *other != host);
                    return Ok(primary);
                }
                Err(error) => failures.push(error),
            }
        }
        // A server's own reason says more than that another is down.
        let telling =
            failures.into_iter().min_by_key(|it| (!probe::is_refusal(it), it.is_io_error()));
        Err(telling.unwrap_or_else(|| (ErrorKind::InvalidClientConfig, "it has no host").into()))
    }

    /// Whether a Sentinel now names another primary. The old one may go on taking writes.
    pub async fn is_replaced(&self, primary: &ConnectionAddr) -> bool {
        let Some(sentinel) = &self.url.sentinel else { return false };
        for host in self.candidates() {
            if let Ok(named) = self.ask(sentinel, &host).await {
                return named != *primary;
            }
        }
        false
    }

    fn candidates(&self) -> Vec<ConnectionAddr> {
        let mut candidates = self.hosts.lock().clone();
        if self.url.sentinel.is_none() {
            for node in &*self.discovered.lock() {
                if !candidates.contains(node) {
                    candidates.push(node.clone());
                }
            }
        }
        candidates
    }

    async fn connect_through(&self, host: &ConnectionAddr, names: &Names) -> RedisResult<Primary> {
        let mut address = match &self.url.sentinel {
            Some(sentinel) => self.ask(sentinel, host).await?,
            None => host.clone(),
        };
        let mut redirects = 0..MAX_REDIRECTS;
        loop {
            match self.connect_to(address.clone(), names).await {
                Err(error) if redirects.next().is_some() => {
                    address = self.redirect(&error, &address).ok_or(error)?;
                }
                connected => return connected,
            }
        }
    }

    async fn connect_to(&self, address: ConnectionAddr, names: &Names) -> RedisResult<Primary> {
        let (sender, messages) = mpsc::unbounded_channel();
        let (client, config) = (Client::open(self.url.server_at(&address))?, config());
        let config = config.set_push_sender(sender);
        let mut connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        probe::load(&mut connection).await?;
        let joined = async {
            probe::run(&mut connection, names).await?;
            connection.subscribe(names.channel()).await
        };
        let is_subscribed = match joined.await {
            Ok(()) => true,
            Err(error) if probe::is_full(&error) => false,
            Err(error) => return Err(error),
        };
        // A server that is in no Cluster answers with an error.
        let slots = redis::cmd("CLUSTER").arg("SLOTS").query_async(&mut connection).await;
        let mut discovered = vec![address.clone()];
        for node in self.nodes_in(slots.unwrap_or_default(), &address) {
            if !discovered.contains(&node) {
                discovered.push(node);
            }
        }
        *self.discovered.lock() = discovered;
        Ok(Primary { address, connection, messages, is_subscribed })
    }

    async fn ask(&self, sentinel: &Sentinel, at: &ConnectionAddr) -> RedisResult<ConnectionAddr> {
        let mut command = redis::cmd("SENTINEL");
        command.arg("GET-MASTER-ADDR-BY-NAME").arg(&sentinel.name);
        let answer = async {
            let login = self.url.server_at(at).set_redis_settings(sentinel.login.clone());
            let (client, config) = (Client::open(login)?, config());
            let mut connection =
                client.get_multiplexed_async_connection_with_config(&config).await?;
            command.query_async::<Option<(String, u16)>>(&mut connection).await
        };
        let (what, detail) = match answer.await {
            Ok(Some((host, port))) => return Ok(self.url.address(&host, port)),
            Ok(None) => ("a Sentinel watches no primary of this name", sentinel.name.clone()),
            Err(error) if probe::is_refusal(&error) => {
                ("a Sentinel wants another sentinel_password", error.to_string())
            }
            Err(error) => return Err(error),
        };
        Err((ErrorKind::InvalidClientConfig, what, detail).into())
    }

    /// The node that a `MOVED` names. An `ASK` means that the keys are on their way to another
    /// node, and since a script needs them all, it is only waited out.
    fn redirect(&self, error: &RedisError, from: &ConnectionAddr) -> Option<ConnectionAddr> {
        let (node, _) = error.redirect_node().filter(|_| error.code() == Some("MOVED"))?;
        let (host, port) = node.rsplit_once(':')?;
        self.node(host, port.parse().ok()?, from)
    }

    /// Each range of slots is its first, its last, and then a host and a port for each node.
    fn nodes_in(&self, ranges: Vec<Vec<Value>>, from: &ConnectionAddr) -> Vec<ConnectionAddr> {
        let node = |value: &Value| {
            let [host, Value::Int(port), ..] = value.as_sequence()? else { return None };
            let host: Option<String> = redis::from_redis_value_ref(host).ok()?;
            self.node(&host.unwrap_or_default(), (*port).try_into().ok()?, from)
        };
        ranges.iter().flatten().filter_map(node).collect()
    }

    /// A Cluster leaves out the host where it is that of the node which was asked.
    fn node(&self, host: &str, port: u16, from: &ConnectionAddr) -> Option<ConnectionAddr> {
        match host {
            "" => Some(self.url.address(&host_and_port(from)?.0, port)),
            host => Some(self.url.address(host, port)),
        }
    }
}

fn config() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new()
        .set_connection_timeout(Some(TIMEOUT))
        .set_response_timeout(Some(TIMEOUT))
}
