//! Services that a test may break, and shorthand for the tests.

mod disk;
mod ledger;
mod pgbouncer;
mod postgres;
mod proxy;
mod redis;
mod sentinel;

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};

pub use self::disk::Disk;
pub use self::ledger::Ledger;
pub use self::pgbouncer::PgBouncer;
pub use self::postgres::{Postgres, postgres_program};
pub use self::proxy::Proxy;
pub use self::redis::Redis;
pub use self::sentinel::{Failover, Sentinels};
use crate::support::{Client, Deployment, Gavel, Setup, eventually};
pub use crate::support::{output_of, with_field as with};

pub const BASH: u32 = 46;

/// A deployment whose workers have only Bash, so that they start at once.
pub fn setup(deployment: Deployment) -> Setup {
    Setup::new(deployment).set("WORKER_LANGUAGES", "bash").set("MAX_WALL_TIME_LIMIT", "300")
}

/// A lease that tests can wait out, yet that a worker on a busy machine still renews in time.
pub const SHORT_LEASE: Duration = Duration::from_secs(4);

/// The workers of this deployment also sweep, and take over callbacks, that much sooner.
pub fn with_short_lease(setup: Setup) -> Setup {
    setup.set("GAVEL_TEST_LEASE_MS", SHORT_LEASE.as_millis().to_string())
}

/// A Bash submission that has time to sleep.
pub fn bash(source: &str) -> Value {
    json!({ "language_id": BASH, "source_code": source, "wall_time_limit": 300 })
}

/// Submits, and waits until a worker has taken it.
pub async fn start_running(client: &Client, submission: Value) -> String {
    let token = client.submit(submission).await;
    assert_eq!(client.wait_for_status(&token, 2).await["status_id"], 2);
    token
}

pub async fn submit_batch(client: &Client, submissions: Vec<Value>) -> Vec<String> {
    let reply = client.post("/submissions/batch", &json!({ "submissions": submissions })).await;
    tokens_in(&reply.expect(201))
}

/// The tokens in the reply to a single or a batch submission.
pub fn tokens_in(reply: &Value) -> Vec<String> {
    let items = reply.as_array().map_or(std::slice::from_ref(reply), Vec::as_slice);
    items.iter().map(|item| item["token"].as_str().unwrap().to_owned()).collect()
}

pub async fn status(client: &Client, token: &str) -> Value {
    client.get(&format!("/submissions/{token}")).await.expect(200)["status"]["id"].clone()
}

#[track_caller]
pub fn assert_printed(result: &Value, stdout: &str) {
    assert_eq!((&result["status_id"], &result["stdout"]), (&json!(3), &json!(stdout)), "{result}");
}

/// Waits until this many slots have been announced.
pub async fn wait_for_slots(client: &Client, slots: u64) {
    let announced = async || {
        let workers: Value = client.get("/workers").await.text.parse().ok()?;
        (workers[0]["available"] == slots).then_some(())
    };
    eventually("the workers to announce themselves", announced).await;
}

/// The process that runs submissions.
pub fn runner(gavel: &mut Gavel) -> &mut crate::support::Process {
    gavel.workers.first_mut().unwrap_or(&mut gavel.server)
}

pub async fn pause(seconds: f64) {
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
}

/// A port that a service can come back to after a restart. It lies below the range that the kernel
/// hands out and above that of `scripts/with-services`.
pub fn free_port() -> u16 {
    // Other tests run in other processes, so a socket's name reserves the port for this one.
    let reserve = |port| {
        let name = SocketAddr::from_abstract_name(format!("gavel-test-port-{port}")).unwrap();
        UnixDatagram::bind_addr(&name).map(std::mem::forget).is_ok()
    };
    std::iter::repeat_with(|| fastrand::u16(30_000..32_500))
        .find(|&port| reserve(port) && TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

pub async fn execute(url: &str, sql: &str) {
    let mut connection = PgConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
}

pub async fn on_sqlite(file: &Path, sql: String) {
    let mut connection = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}

pub async fn count(url: &str, sql: &str) -> i64 {
    let mut connection = PgConnection::connect(url).await.unwrap();
    sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut connection).await.unwrap()
}

/// Makes a self-signed certificate and its key.
pub fn certify_localhost(folder: &Path) -> (PathBuf, PathBuf) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE -keyout key -out cert";
    output_of(Command::new("openssl").args(request.split_whitespace()).current_dir(folder));
    (folder.join("cert"), folder.join("key"))
}

/// A figure from `/proc/PID/status`, such as `Threads`. `None` once the process has exited.
pub fn process_status(pid: u32, name: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    line.split_whitespace().next()?.parse().ok()
}

/// Lets this test open thousands of connections.
pub fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
}

/// A number from the environment, or its default.
pub fn from_env(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}
