use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::{Signal, geteuid};
use tempfile::TempDir;

use super::{Disk, free_port, output_of};
use crate::support::{Launch, Process};

pub(super) const NOBODY: &str = "setpriv --reuid 65534 --regid 65534 --clear-groups";

pub fn postgres_program(name: &str) -> PathBuf {
    let folder = std::env::var_os("GAVEL_TEST_POSTGRES_BIN").expect("use scripts/with-services");
    Path::new(&folder).join(name)
}

/// A PostgreSQL of one test's own, with its default durability.
pub struct Postgres {
    pub port: u16,
    process: Process,
    _folder: Option<TempDir>,
}

impl Postgres {
    pub async fn start() -> Self {
        let folder = TempDir::with_prefix("gavel-postgres-").unwrap();
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o1777)).unwrap();
        let (port, process) = launch(folder.path(), Vec::new()).await;
        Self { port, process, _folder: Some(folder) }
    }

    pub async fn start_on(disk: &Disk) -> Self {
        let (port, process) = launch(disk.path(), disk.wrapper()).await;
        Self { port, process, _folder: None }
    }

    pub fn url(&self) -> String {
        Self::url_at(self.port)
    }

    pub fn url_at(port: u16) -> String {
        format!("postgres://gavel@127.0.0.1:{port}/postgres")
    }

    /// Stops it in good order.
    pub async fn stop(&mut self) {
        self.process.signal(Signal::INT);
        self.process.exit().await;
    }

    /// Stops it with nothing flushed, so that it forgets the commits that did not wait for the disk.
    pub async fn crash(&mut self) {
        self.process.signal(Signal::QUIT);
        self.process.exit().await;
    }

    pub async fn start_again(&mut self) {
        self.process.restart();
        self.process.wait_for_log("ready to accept connections").await;
    }
}

async fn launch(folder: &Path, mut wrapper: Vec<String>) -> (u16, Process) {
    // It refuses to run as root.
    if geteuid().is_root() {
        wrapper.extend(NOBODY.split(' ').map(str::to_owned));
    }
    let command = |name, arguments: String| Launch {
        program: postgres_program(name),
        arguments: arguments.split(' ').map(str::to_owned).collect(),
        settings: [("PGDATA".to_owned(), folder.join("postgres").display().to_string())].into(),
        folder: "/".into(),
        wrapper: wrapper.clone(),
        user: None,
    };
    let options =
        "--username gavel --auth trust --encoding UTF8 --no-locale --no-sync --wal-segsize 1";
    output_of(&mut command("initdb", options.to_owned()).command());
    let port = free_port();
    let options = format!("-h 127.0.0.1 -p {port} --unix_socket_directories=");
    let mut process = command("postgres", options).spawn();
    process.wait_for_log("ready to accept connections").await;
    (port, process)
}
