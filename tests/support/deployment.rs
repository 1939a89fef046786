//! A whole Gavel, in either of its two shapes.

use std::fs;
use std::ops::Deref;
use std::path::Path;

use tempfile::TempDir;

use super::{Client, Database, Launch, Process, Scratch, binary, eventually, redis_url};

/// Where a worker keeps what its trials of the toolchains found.
const FINDINGS_FILE: &str = "data/toolchains-cgroup.json";
/// Those trials take seconds, so later deployments get the findings of the first plain one.
fn shared_findings() -> Scratch {
    let run = std::env::var("NEXTEST_RUN_ID").unwrap_or_else(|_| std::process::id().to_string());
    Scratch::lock(&format!("findings-{run}.json"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deployment {
    /// `gavel serve`, on SQLite.
    Single,
    /// `gavel-server` and `gavel-worker`s, on PostgreSQL and Redis.
    Split,
}

/// A deployment that has not started yet.
pub struct Setup {
    deployment: Deployment,
    launch: Launch,
    workers: usize,
    folder: TempDir,
}

impl Setup {
    /// On a free port, with an empty store, two slots a worker and no warm-ups.
    pub fn new(deployment: Deployment) -> Self {
        let folder = TempDir::with_prefix("gavel-test-").unwrap();
        let launch = Launch {
            program: binary("gavel"),
            arguments: Vec::new(),
            settings: Default::default(),
            folder: folder.path().to_owned(),
            wrapper: Vec::new(),
            user: None,
        };
        let data = folder.path().join("data").display().to_string();
        Self { deployment, launch, workers: 1, folder }
            .set("LISTEN", "127.0.0.1:0")
            .set("DATA_DIR", data)
            .set("COUNT", "2")
            .set("WARM_UP", "false")
    }

    /// A split deployment gets a database and a Redis unless they are set here.
    pub fn set(mut self, key: &str, value: impl Into<String>) -> Self {
        self.launch.settings.insert(key.to_owned(), value.into());
        self
    }

    /// How many `gavel-worker`s a split deployment starts with.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Runs everything under this user and group id, which takes root.
    pub fn user(mut self, id: u32) -> Self {
        std::os::unix::fs::chown(self.folder(), Some(id), Some(id)).unwrap();
        self.launch.user = Some(id);
        self
    }

    /// Runs everything under a command that ends by `exec`ing its arguments.
    pub fn wrapper(mut self, words: &[&str]) -> Self {
        self.launch.wrapper = words.iter().map(|word| (*word).to_owned()).collect();
        self
    }

    /// The working folder, where a `judge0.conf` would be read.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// How to run one binary with these settings, for tests of a command or of a failed start.
    pub fn launch(&self, name: &str, arguments: &[&str]) -> Launch {
        let mut launch = launch_of(&self.launch, name);
        launch.arguments = arguments.iter().map(|word| (*word).to_owned()).collect();
        launch
    }

    /// Starts it, and waits until its workers have tried their languages.
    pub async fn start(self) -> Gavel {
        let mut gavel = self.start_cold().await;
        gavel.warm().await;
        if gavel.setup.is_plain()
            && let Ok(findings) = fs::read(gavel.setup.folder().join(FINDINGS_FILE))
        {
            fs::write(shared_findings().path.as_path(), findings).unwrap();
        }
        gavel
    }

    /// Starts it, and waits only until it listens.
    pub async fn start_cold(mut self) -> Gavel {
        if self.is_plain()
            && let Ok(findings) = fs::read(shared_findings().path.as_path())
        {
            fs::create_dir_all(self.folder().join("data")).unwrap();
            fs::write(self.folder().join(FINDINGS_FILE), findings).unwrap();
        }
        let mut database = None;
        let (server, workers) = match self.deployment {
            Deployment::Single => ("gavel", 0),
            Deployment::Split => {
                if !self.launch.settings.contains_key("DATABASE_URL") {
                    self =
                        self.set("DATABASE_URL", database.insert(Database::create().await).url());
                }
                self.launch.settings.entry("REDIS_URL".to_owned()).or_insert_with(redis_url);
                ("gavel-server", self.workers)
            }
        };
        let mut server = self.launch(server, &[]).spawn();
        let workers = (0..workers).map(|_| self.launch("gavel-worker", &[]).spawn()).collect();
        let client = connect(&mut server).await;
        Gavel { client, server, workers, database, setup: self }
    }

    /// Whether it will find the same toolchains as any other.
    fn is_plain(&self) -> bool {
        let Launch { settings, wrapper, user, .. } = &self.launch;
        let narrows =
            ["PATH", "HOME", "WORKER_LANGUAGES"].iter().any(|key| settings.contains_key(*key));
        !narrows && wrapper.is_empty() && user.is_none()
    }
}

/// Another user may not be able to reach the build folder, so it gets a copy of the binary.
fn launch_of(template: &Launch, name: &str) -> Launch {
    let mut program = binary(name);
    if template.user.is_some() {
        let copy = template.folder.join(name);
        if !copy.exists() && fs::hard_link(&program, &copy).is_err() {
            // Written by another process, so that no fork of ours holds it open for writing.
            let copied = std::process::Command::new("cp").args([&program, &copy]).status();
            assert!(copied.unwrap().success());
        }
        program = copy;
    }
    Launch { program, ..template.clone() }
}

async fn connect(server: &mut Process) -> Client {
    let line = server.wait_for_log("Listening").await;
    Client::new(line.split([' ', '"']).find(|word| word.starts_with("http://")).unwrap())
}

/// A running deployment. It derefs to a client of its server, and stops when it is dropped.
pub struct Gavel {
    pub client: Client,
    /// `gavel` or `gavel-server`.
    pub server: Process,
    pub workers: Vec<Process>,
    pub database: Option<Database>,
    pub setup: Setup,
}

impl Gavel {
    /// `gavel serve` on default settings.
    pub async fn start() -> Self {
        Setup::new(Deployment::Single).start().await
    }

    /// Waits until every worker has announced itself and tried its languages.
    pub async fn warm(&mut self) {
        eventually("the workers to be warm", async || {
            let all_run =
                self.server.is_running() && self.workers.iter_mut().all(Process::is_running);
            assert!(all_run, "a process has exited");
            (self.client.get("/readyz?warm=true").await.status == 200).then_some(())
        })
        .await;
    }

    /// `kill -9` and a new start, on a new port.
    pub async fn restart_server(&mut self) {
        self.server.restart();
        self.client = connect(&mut self.server).await;
    }

    pub fn add_worker(&mut self) {
        self.workers.push(self.setup.launch("gavel-worker", &[]).spawn());
    }

    /// Another `gavel-server` on the same services.
    pub async fn another_server(&self) -> (Process, Client) {
        let mut server = self.setup.launch("gavel-server", &[]).spawn();
        let client = connect(&mut server).await;
        (server, client)
    }
}

impl Deref for Gavel {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
