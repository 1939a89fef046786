use std::process::Command;

use tempfile::TempDir;
use tokio::io::AsyncBufReadExt;

use super::{free_port, output_of};
use crate::support::{Connection, Launch, Process};

/// A Redis of one test's own. It saves only when told to.
pub struct Redis {
    pub port: u16,
    process: Process,
    _folder: TempDir,
}

impl Redis {
    pub async fn start() -> Self {
        let (port, folder) = (free_port(), TempDir::with_prefix("gavel-redis-").unwrap());
        let arguments = ["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""];
        let launch = Launch {
            program: "redis-server".into(),
            arguments: arguments.map(str::to_owned).into(),
            settings: Default::default(),
            folder: folder.path().to_owned(),
            wrapper: Vec::new(),
            user: None,
        };
        let mut process = launch.spawn();
        process.wait_for_log("Ready to accept connections").await;
        Self { port, process, _folder: folder }
    }

    pub fn url(&self) -> String {
        Self::url_at(self.port)
    }

    pub fn url_at(port: u16) -> String {
        format!("redis://127.0.0.1:{port}")
    }

    /// Runs a command that answers `OK`.
    pub async fn run(&self, command: &str) {
        let mut connection = Connection::open(&format!("127.0.0.1:{}", self.port)).await;
        connection.send(format!("{command}\r\n")).await.unwrap();
        assert_eq!(connection.0.lines().next_line().await.unwrap().as_deref(), Some("+OK"));
    }

    /// The reply, as `redis-cli` prints it.
    pub fn ask(&self, words: &[&str]) -> String {
        let mut command = Command::new("redis-cli");
        output_of(command.args(["-p", &self.port.to_string()]).args(words)).trim_end().to_owned()
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// It comes back with what it last saved, if anything.
    pub async fn start_again(&mut self) {
        self.process.restart();
        self.process.wait_for_log("Ready to accept connections").await;
    }
}
