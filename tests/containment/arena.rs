//! A running Gavel, and a way to try a probe both in it and with no sandbox.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use base64::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Deployment, Gavel, Scratch, Setup};
use crate::{gaps, head_starts};

/// An id that no account has.
pub const ORDINARY_USER: u32 = 47_011;
const GOT_THROUGH: &str = "got through";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    CgroupAsRoot,
    RootlessAsUser,
    LandlockAsRoot,
    // At these each probe is started ahead: as root at the `cgroup` level, or else at `rootless`.
    ForkedAsRoot,
    ForkedAsUser,
    WaitingAsRoot,
    WaitingAsUser,
}

impl Site {
    pub fn level(self) -> &'static str {
        match self {
            Self::CgroupAsRoot | Self::ForkedAsRoot | Self::WaitingAsRoot => "cgroup",
            Self::RootlessAsUser | Self::ForkedAsUser | Self::WaitingAsUser => "rootless",
            Self::LandlockAsRoot => "landlock",
        }
    }

    /// The `method` of the probes' head start.
    pub fn head_start(self) -> Option<&'static str> {
        match self {
            Self::ForkedAsRoot | Self::ForkedAsUser => Some("fork"),
            Self::WaitingAsRoot | Self::WaitingAsUser => Some("wait"),
            _ => None,
        }
    }

    /// A submission of one probe, with `attributes` added.
    pub fn submission(self, words: &[&str], attributes: &Value) -> Value {
        let mut submission = submission(words, attributes);
        if self.head_start().is_some() {
            submission["source_code"] = BASE64_STANDARD.encode(words.join("\n")).into();
            submission["command_line_arguments"] = Value::Null;
        }
        submission
    }

    /// With room for an emulated machine, and only the languages that the probes need.
    pub fn setup(self) -> Setup {
        assert!(rustix::process::geteuid().is_root(), "these tests need root");
        let setup = Setup::new(Deployment::Single)
            .set("SANDBOX", self.level())
            .set("WORKER_LANGUAGES", "bash executable")
            .set("MAX_CPU_TIME_LIMIT", "150")
            .set("MAX_WALL_TIME_LIMIT", "150")
            .set("CPU_TIME_LIMIT", "100")
            .set("WALL_TIME_LIMIT", "150")
            .set("PISTON_RUN_CPU_TIME", "100000")
            .set("CPU_EXTRA_TIME", "0");
        // Only the sandbox is to stand between a program and what the test puts there.
        open_to_all(setup.folder());
        let setup = match self.head_start() {
            Some(method) => head_starts::with_probes_as_runtime(setup, method),
            None => setup,
        };
        if self.level() == "rootless" { setup.user(ORDINARY_USER) } else { setup }
    }
}

/// The runs with no sandbox say nothing about the host, so a slow guest may leave them out.
pub fn runs_controls() -> bool {
    std::env::var_os("GAVEL_TEST_NO_CONTROLS").is_none()
}

pub fn open_to_all(path: &Path) {
    fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
}

/// All the probes in one program. `GAVEL_TEST_PROBES` names one that is already built.
pub static PROBES: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os("GAVEL_TEST_PROBES").map(PathBuf::from).unwrap_or_else(|| {
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("containment/probes");
        let program = Scratch::lock("probes");
        let modified = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let newest = fs::read_dir(&sources).unwrap().map(|it| modified(&it.unwrap().path())).max();
        if modified(&program.path) < newest.flatten() {
            run(Command::new(sources.join("build")).arg(&program.path));
        }
        program.path
    })
});

/// Runs a command of the test's own, and gives its output.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A submission of one probe that starts cold, with `attributes` added.
pub fn submission(words: &[&str], attributes: &Value) -> Value {
    let mut submission = json!({
        "language_id": 44,
        "base64_encoded": true,
        "source_code": BASE64_STANDARD.encode(fs::read(&*PROBES).unwrap()),
        "command_line_arguments": words.join(" "),
    });
    submission.as_object_mut().unwrap().extend(attributes.as_object().unwrap().clone());
    submission
}

pub struct Arena {
    pub gavel: Gavel,
    pub site: Site,
}

impl Arena {
    pub async fn start(site: Site) -> Self {
        Self::with(site, site.setup()).await
    }

    pub async fn with(site: Site, setup: Setup) -> Self {
        let gavel = setup.start().await;
        let system = gavel.get("/system_info").await.text;
        assert!(system.contains(&format!("\"{}\"", site.level())), "{system}");
        Self { gavel, site }
    }

    /// Runs a probe in the sandbox. `words` are its name and arguments.
    pub async fn probe(&self, words: &[&str], attributes: &Value) -> Attempt {
        let result = self.gavel.run(self.site.submission(words, attributes)).await;
        let stdout = result["stdout"].as_str().unwrap_or_default().replace('\n', "");
        let stdout = String::from_utf8_lossy(&BASE64_STANDARD.decode(stdout).unwrap()).into_owned();
        let attempt = Attempt { stdout, result };
        assert!(
            attempt.stdout.starts_with("started") && attempt.result["status_id"] != 13,
            "{words:?}: {attempt}"
        );
        attempt
    }

    /// Asserts that the probe called `name` got through if and only if the manual says it does.
    #[track_caller]
    pub fn assert_held(&self, name: &str, got_through: bool, evidence: &dyn std::fmt::Display) {
        let listed = gaps::is_listed(name, self.site.level());
        assert_eq!(
            got_through, listed,
            "{name} at {:?}: got through (left) against listed (right): {evidence}",
            self.site
        );
    }

    /// Tries a probe with no sandbox and then in one, and gives the second attempt.
    pub async fn check(&self, words: &[&str], attributes: &Value) -> Attempt {
        // The same level's test with cold starts has shown that the probe can get through.
        if runs_controls() && self.site.head_start().is_none() {
            Unguarded::new().assert_gets_through(words).await;
        }
        let attempt = self.probe(words, attributes).await;
        self.assert_held(words[0], attempt.got_through(), &attempt);
        attempt
    }
}

pub struct Attempt {
    pub stdout: String,
    pub result: Value,
}

impl Attempt {
    pub fn verdict(&self) -> &str {
        self.result["verdict"].as_str().unwrap()
    }

    /// A probe that closed its output says nothing, so it is enough not to have been stopped.
    pub fn got_through(&self) -> bool {
        self.verdict() == "accepted" && !self.was_refused()
    }

    /// Whether a call of the probe's failed.
    pub fn was_refused(&self) -> bool {
        self.stdout.contains("stopped:")
    }
}

impl std::fmt::Display for Attempt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let figures = ["verdict", "status_id", "time", "wall_time", "memory", "message"]
            .map(|key| &self.result[key]);
        write!(formatter, "{:?} {}", self.stdout.get(..200).unwrap_or(&self.stdout), json!(figures))
    }
}

/// A working folder for running probes with no sandbox.
pub struct Unguarded(TempDir);

impl Unguarded {
    pub fn new() -> Self {
        // In memory, since some probes make a great many files.
        Self::new_in(Path::new("/dev/shm"))
    }

    pub fn new_in(parent: &Path) -> Self {
        Self(TempDir::with_prefix_in("gavel-test-", parent).unwrap())
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder()).env("HOME", self.folder()).stdin(Stdio::null());
        command
    }

    pub async fn assert_gets_through(&self, words: &[&str]) {
        let mut command = self.command(&*PROBES);
        command.args(words);
        let output = tokio::task::spawn_blocking(move || command.output().unwrap()).await.unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        let said_so = stdout.trim_end().ends_with(GOT_THROUGH);
        let silent = output.status.success() && stdout == "started\n";
        assert!(
            said_so || silent,
            "{words:?} fails with no sandbox, so it shows nothing: {stdout:.200}"
        );
    }
}

impl Drop for Unguarded {
    fn drop(&mut self) {
        // The standard library's removal recurses, and a probe may have nested folders deeply.
        let _ = Command::new("rm").arg("-rf").arg(self.folder()).status();
    }
}
