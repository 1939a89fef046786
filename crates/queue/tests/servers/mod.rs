//! Redis servers of one test's own, on loopback.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use redis::RedisResult;
use tempfile::TempDir;

const SLOTS: usize = 16384;
const PRIMARIES: usize = 3;

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub struct Server {
    pub port: u16,
    process: Child,
    _folder: TempDir,
}

impl Server {
    pub async fn start(options: &str) -> Self {
        loop {
            // A Cluster also listens 10,000 higher, which is still below what the kernel hands out.
            let (port, folder) = (fastrand::u16(10_000..20_000), TempDir::new().unwrap());
            let mut command = Command::new("redis-server");
            command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
            command.args(["--logfile", "log"]).args(options.split_whitespace());
            let process = command.current_dir(&folder).stdin(Stdio::null()).spawn().unwrap();
            let log = folder.path().join("log");
            let log = || fs::read_to_string(&log).unwrap_or_default();
            let mut server = Self { port, process, _folder: folder };
            let is_ready = || log().contains("Ready to accept");
            eventually("Redis", async || is_ready() || server.has_exited()).await;
            if is_ready() {
                return server;
            }
            assert!(log().contains("Address already in use"), "{}", log());
        }
    }

    fn has_exited(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn ask<T: redis::FromRedisValue>(&self, words: &str) -> RedisResult<T> {
        let mut connection = redis::Client::open(self.url())?.get_connection()?;
        redis::Cmd::new().arg(Vec::from_iter(words.split(' '))).query(&mut connection)
    }

    #[track_caller]
    pub fn run(&self, words: &str) {
        self.ask::<()>(words).unwrap();
    }

    #[track_caller]
    pub fn text(&self, words: &str) -> String {
        self.ask(words).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// Three primaries, and after them the spare nodes, which have no slots.
pub struct Cluster {
    pub nodes: Vec<Server>,
}

impl Cluster {
    pub async fn start(spares: usize) -> Self {
        let options = "--cluster-enabled yes --cluster-node-timeout 3000 \
            --cluster-replica-validity-factor 0 --repl-diskless-sync-delay 0";
        let mut nodes: Vec<Server> = Vec::new();
        for index in 0..PRIMARIES + spares {
            let node = Server::start(options).await;
            if index < PRIMARIES {
                let slots = SLOTS * index / PRIMARIES..SLOTS * (index + 1) / PRIMARIES;
                let slots = String::from_iter(slots.map(|slot| format!(" {slot}")));
                node.run(&format!("CLUSTER ADDSLOTS{slots}"));
            }
            node.run(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
            for other in &nodes {
                node.run(&format!("CLUSTER MEET 127.0.0.1 {}", other.port));
            }
            nodes.push(node);
        }
        let is_whole = |node: &Server| {
            let (state, known) = (node.text("CLUSTER INFO"), node.text("CLUSTER NODES"));
            state.contains("cluster_state:ok")
                && known.lines().filter(|line| line.contains("master")).count() == nodes.len()
        };
        eventually("the Cluster to form", async || nodes.iter().all(is_whole)).await;
        Self { nodes }
    }

    /// The index of the node that has this key.
    pub fn owner_of(&self, key: &str) -> usize {
        let owns = |node: &Server| node.ask::<()>(&format!("EXISTS {key}")).is_ok();
        self.nodes.iter().position(owns).unwrap()
    }
}
