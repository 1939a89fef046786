use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::geteuid;
use tempfile::TempDir;

use super::free_port;
use super::postgres::NOBODY;
use crate::support::{Launch, Process};

/// A PgBouncer in transaction mode. It has fewer connections than its clients do, and uses them in
/// turn, so that a client which relies on keeping one soon fails.
pub struct PgBouncer {
    pub port: u16,
    pub process: Process,
    _folder: TempDir,
}

impl PgBouncer {
    pub const PASSWORD: &str = "pooled";

    pub async fn before(postgres_port: u16) -> Self {
        let (port, folder) = (free_port(), TempDir::with_prefix("gavel-pgbouncer-").unwrap());
        fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={postgres_port}\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n\
             default_pool_size = 5\nserver_round_robin = 1\nserver_login_retry = 1\n"
        );
        fs::write(folder.path().join("settings"), settings).unwrap();
        fs::write(folder.path().join("users"), format!("\"gavel\" \"{}\"\n", Self::PASSWORD))
            .unwrap();
        let launch = Launch {
            program: "/usr/sbin/pgbouncer".into(),
            arguments: vec!["settings".to_owned()],
            settings: Default::default(),
            folder: folder.path().to_owned(),
            // It refuses to run as root.
            wrapper: NOBODY.split(' ').filter(|_| geteuid().is_root()).map(str::to_owned).collect(),
            user: None,
        };
        let mut process = launch.spawn();
        process.wait_for_log("process up").await;
        Self { port, process, _folder: folder }
    }

    pub fn url_at(port: u16) -> String {
        format!("postgres://gavel:{}@127.0.0.1:{port}/postgres", Self::PASSWORD)
    }

    pub async fn start_again(&mut self) {
        self.process.restart();
        self.process.wait_for_log("process up").await;
    }
}
