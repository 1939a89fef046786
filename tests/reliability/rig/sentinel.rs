use std::fs;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use super::free_port;
use crate::support::{Launch, Process, eventually};

const PASSWORD: &str = "stored";
const SENTINEL_PASSWORD: &str = "watched";

/// A primary, its replica, and three Sentinels of which two must agree.
pub struct Sentinels {
    servers: [Node; 2],
    sentinels: [Node; 3],
}

#[derive(Clone, Copy, Debug)]
pub enum Failover {
    /// The primary dies.
    Kill,
    /// The primary stops answering, and later wakes to find itself replaced.
    Freeze,
    /// An operator asks for it, and the old primary goes on taking writes for a while.
    Ask,
}

struct Node {
    port: u16,
    password: &'static str,
    process: Process,
    _folder: TempDir,
}

impl Node {
    async fn start(mode: &[&str], password: &'static str, settings: &str) -> Self {
        let (port, folder) = (free_port(), TempDir::with_prefix("gavel-redis-").unwrap());
        let settings = format!("bind 127.0.0.1\nport {port}\nrequirepass {password}\n{settings}");
        fs::write(folder.path().join("redis.conf"), settings).unwrap();
        let launch = Launch {
            program: "redis-server".into(),
            arguments: ["./redis.conf"].iter().chain(mode).map(|it| (*it).to_owned()).collect(),
            settings: Default::default(),
            folder: folder.path().to_owned(),
            wrapper: Vec::new(),
            user: None,
        };
        let node = Self { port, password, process: launch.spawn(), _folder: folder };
        node.wait_for("PING", "PONG").await;
        node
    }

    /// The reply is empty if the node is down.
    async fn ask(&self, words: &str) -> String {
        let mut command = Command::new("redis-cli");
        command.args(["-p", &self.port.to_string()]).args(words.split(' '));
        command.env("REDISCLI_AUTH", self.password);
        let output = tokio::process::Command::from(command).output().await.unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    async fn wait_for(&self, words: &str, text: &str) {
        let holds = async || self.ask(words).await.contains(text).then_some(());
        eventually(&format!("{text:?} in the reply to {words}"), holds).await;
    }
}

impl Sentinels {
    pub async fn start() -> Self {
        let settings = format!("masterauth {PASSWORD}\nsave ''\nrepl-diskless-sync-delay 0\n");
        let primary = Node::start(&[], PASSWORD, &settings).await;
        let settings = format!("{settings}replicaof 127.0.0.1 {}\n", primary.port);
        let replica = Node::start(&[], PASSWORD, &settings).await;
        replica.wait_for("INFO replication", "master_link_status:up").await;

        let settings = format!(
            "sentinel monitor main 127.0.0.1 {} 2\nsentinel auth-pass main {PASSWORD}\n\
             sentinel down-after-milliseconds main 1500\nsentinel failover-timeout main 3000\n",
            primary.port
        );
        let sentinel = || Node::start(&["--sentinel"], SENTINEL_PASSWORD, &settings);
        let sentinels = tokio::join!(sentinel(), sentinel(), sentinel()).into();
        Self { servers: [primary, replica], sentinels }
    }

    pub fn url(&self) -> String {
        let hosts = self.sentinels.each_ref().map(|node| format!("127.0.0.1:{}", node.port));
        let hosts = hosts.join(",");
        format!("redis+sentinel://:{PASSWORD}@{hosts}/main?sentinel_password={SENTINEL_PASSWORD}")
    }

    /// The index of the server that all the Sentinels name, if they agree.
    async fn primary(&self) -> Option<usize> {
        let mut named = Vec::new();
        for sentinel in &self.sentinels {
            named.push(sentinel.ask("SENTINEL GET-MASTER-ADDR-BY-NAME main").await);
        }
        let is_named = |node: &Node| named.iter().all(|it| it.contains(&node.port.to_string()));
        self.servers.iter().position(is_named)
    }

    /// Waits until a failover can happen, and gives the index of the primary.
    async fn settled(&self) -> usize {
        for sentinel in &self.sentinels {
            sentinel.wait_for("SENTINEL CKQUORUM main", "OK 3 usable").await;
        }
        eventually("a primary with a replica", async || {
            let primary = self.primary().await?;
            let replication = self.servers[1 - primary].ask("INFO replication").await;
            replication.contains("master_link_status:up").then_some(primary)
        })
        .await
    }

    /// Returns when the replica is the primary, and the old primary runs again.
    pub async fn fail_over(&mut self, how: Failover) {
        let old = self.settled().await;
        match how {
            Failover::Kill => self.servers[old].process.kill(),
            Failover::Freeze => self.servers[old].process.signal(Signal::STOP),
            Failover::Ask => self.sentinels[0].wait_for("SENTINEL FAILOVER main", "OK").await,
        }
        eventually("a failover", async || self.primary().await.filter(|new| *new != old)).await;
        match how {
            Failover::Kill => self.servers[old].process.restart(),
            Failover::Freeze => self.servers[old].process.signal(Signal::CONT),
            Failover::Ask => {}
        }
    }

    pub fn kill_sentinel(&mut self, index: usize) {
        self.sentinels[index].process.kill();
    }

    pub fn restart_sentinel(&mut self, index: usize) {
        self.sentinels[index].process.restart();
    }
}
