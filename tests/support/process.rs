//! One running binary.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::{build_folder, eventually};

/// All that a binary inherits, so that no setting leaks in from the shell that runs the tests.
const INHERITED: [&str; 9] = [
    "PATH",
    "HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "PYENV_ROOT",
    "NVM_DIR",
    "JAVA_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
];

/// The path of `gavel`, `gavel-server` or `gavel-worker`.
pub fn binary(name: &str) -> PathBuf {
    match env::var_os("GAVEL_TEST_BIN_DIR") {
        Some(folder) => Path::new(&folder).join(name),
        None => build_folder().join(name),
    }
}

/// How to start a binary.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Passed in the environment.
    pub settings: BTreeMap<String, String>,
    /// The working folder.
    pub folder: PathBuf,
    /// A command to put in front. It must `exec` the rest, so that signals reach the binary.
    pub wrapper: Vec<String>,
    /// A user and group id to run as.
    pub user: Option<u32>,
}

impl Launch {
    pub fn command(&self) -> Command {
        let mut words = self.wrapper.iter().map(Path::new).chain([self.program.as_path()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(&self.arguments).current_dir(&self.folder).stdin(Stdio::null());
        command.env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        if let Some(user) = self.user {
            command.uid(user).gid(user).env("HOME", &self.folder);
        }
        command.envs(&self.settings);
        command
    }

    pub fn spawn(&self) -> Process {
        let log = NamedTempFile::new().unwrap();
        Process { child: self.spawn_into(log.path()), launch: self.clone(), log, log_start: 0 }
    }

    fn spawn_into(&self, log: &Path) -> Child {
        let log = File::options().append(true).open(log).unwrap();
        let mut command = self.command();
        command.stdout(log.try_clone().unwrap()).stderr(log);
        command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"))
    }
}

/// Stops when it is dropped, and shows the end of its log if the test has failed.
pub struct Process {
    /// Used again by [`restart`](Self::restart).
    pub launch: Launch,
    child: Child,
    log: NamedTempFile,
    /// Where the latest start's lines begin.
    log_start: usize,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Both output streams, since the first start.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// The first whole line since the latest start that contains `text`.
    pub async fn wait_for_log(&mut self, text: &str) -> String {
        eventually(&format!("{text:?} in the log"), async || {
            let status = self.child.try_wait().unwrap();
            let log = self.log();
            let mut lines = log[self.log_start..].split_inclusive('\n');
            let line = lines.find(|line| line.contains(text) && line.ends_with('\n'));
            assert!(line.is_some() || status.is_none(), "exited before it logged {text:?}");
            line.map(|line| line.trim_end().to_owned())
        })
        .await
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// Waits until it has exited by itself.
    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process to exit", async || self.child.try_wait().unwrap()).await
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Kills it if it still runs, and starts it again.
    pub fn restart(&mut self) {
        self.kill();
        self.log_start = self.log().len();
        self.child = self.launch.spawn_into(self.log.path());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let end = log.lines().skip(log.lines().count().saturating_sub(40));
            eprintln!("--- {}\n{}", self.launch.program.display(), Vec::from_iter(end).join("\n"));
        }
        // Two signals stop it at once, yet let it remove its cgroups.
        for signal in [Signal::CONT, Signal::TERM, Signal::INT] {
            self.signal(signal);
        }
        let asked_at = Instant::now();
        while self.is_running() && asked_at.elapsed() < Duration::from_secs(20) {
            thread::sleep(Duration::from_millis(5));
        }
        self.kill();
    }
}
