//! PostgreSQL and Redis behind TLS.

use std::os::unix::fs::{PermissionsExt, chown};

use rustix::process::geteuid;
use tempfile::TempDir;

use crate::rig::*;
use crate::support::Deployment;

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis, a sandbox and openssl"]
async fn both_services_work_over_tls_and_their_certificates_are_checked() {
    let (mut postgres, redis) = (Postgres::start().await, Redis::start().await);
    let folder = TempDir::new().unwrap();
    let (certificate, key) = certify_localhost(folder.path());
    if geteuid().is_root() {
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        chown(&key, Some(65534), None).unwrap();
    }
    let (certificate, key, redis_port) = (certificate.display(), key.display(), free_port());
    for setting in [
        "ssl = on".into(),
        format!("ssl_cert_file = '{certificate}'"),
        format!("ssl_key_file = '{key}'"),
    ] {
        execute(&postgres.url(), &format!("ALTER SYSTEM SET {setting}")).await;
    }
    postgres.stop().await;
    postgres.start_again().await;
    for setting in [
        format!("tls-cert-file {certificate}"),
        format!("tls-key-file {key}"),
        "tls-auth-clients no".to_owned(),
        format!("tls-port {redis_port}"),
    ] {
        redis.run(&format!("CONFIG SET {setting}")).await;
    }

    let database =
        format!("postgres://gavel@localhost:{}/postgres?sslmode=verify-full", postgres.port);
    let setup = setup(Deployment::Split)
        .set("DATABASE_URL", database)
        .set("REDIS_URL", format!("rediss://localhost:{redis_port}"));
    let mut untrusting = setup.launch("gavel-server", &[]).spawn();
    for service in ["database", "Redis"] {
        let complaint = untrusting.wait_for_log(&format!("{service} is unavailable")).await;
        assert!(complaint.contains("certificate"), "{complaint}");
    }
    let gavel = setup.set("SSL_CERT_FILE", certificate.to_string()).start().await;
    assert_printed(&gavel.run(bash("echo private")).await, "private\n");
}
