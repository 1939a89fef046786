//! Runs programs on this machine with no server: bare, which is the floor, or under bubblewrap.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::client::Client;
use crate::programs::{Case, Language, Program};
use crate::rounds::side_by_side;

/// The variables that are copied from the server's runs.
const COPIED: [&str; 9] = [
    "PATH",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "CGO_ENABLED",
    "GOMAXPROCS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENSSL_CONF",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wrapper {
    None,
    Bubblewrap,
}

pub struct Toolchain {
    language: &'static Language,
    environment: Vec<(String, String)>,
    /// The description names the toolchain, and says whether the server's differs.
    pub description: String,
    /// This folder holds each program's folder, and Go's cache.
    home: TempDir,
}

impl Toolchain {
    /// Finds the server's toolchain with a submission, so that no shim or other version is timed.
    pub fn like(server: &Client, language: &'static Language) -> Result<Self> {
        let probe = json!({ "language_id": language.id, "source_code": language.probe });
        let result = server.submit_and_wait(&probe)?.body;
        let theirs = result["stdout"].as_str();
        let theirs = theirs.with_context(|| format!("cannot run {}: {result}", language.file))?;
        let pairs = theirs.lines().filter_map(|line| line.split_once('='));
        let copied = pairs.filter(|(name, _)| COPIED.contains(name));
        let environment = copied.map(|(name, value)| (name.into(), value.into())).collect();
        let (description, home) = (String::new(), TempDir::new()?);
        let toolchain = Self { language, environment, description, home };

        let (folder, _) = toolchain.build(language.probe, Wrapper::None)?;
        let (ours, _) = finish(toolchain.command(language.run, folder.path(), Wrapper::None)?, "")?;
        let [ours, theirs] = [ours.as_str(), theirs].map(|it| it.lines().next().unwrap_or(it));
        let description = match ours == theirs {
            true => format!("{}: {ours}", language.file),
            false => format!("{}: {ours} HERE, BUT {theirs} ON THE SERVER", language.file),
        };
        Ok(Self { description, ..toolchain })
    }

    /// Builds a program and runs its first case. Writing the source is not timed.
    pub fn build_and_run(&self, program: &Program, wrapper: Wrapper) -> Result<Duration> {
        let (folder, building) = self.build(&program.source, wrapper)?;
        let case = program.cases.first().context("the program has no case")?;
        Ok(building + self.run(folder.path(), case, wrapper)?)
    }

    /// Runs the cases of a built program, half on each of two threads.
    pub fn run_on_two_cores(
        &self,
        folder: &Path,
        cases: &[Case],
        wrapper: Wrapper,
    ) -> Result<Duration> {
        let start = Instant::now();
        side_by_side(cases.chunks(cases.len().div_ceil(2)), |half| {
            half.iter().try_for_each(|case| self.run(folder, case, wrapper).map(drop))
        })?;
        Ok(start.elapsed())
    }

    pub fn new_folder(&self) -> Result<TempDir> {
        Ok(TempDir::new_in(&self.home)?)
    }

    /// Runs any command of the toolchain's bare, and gives its output and its time.
    pub fn time(&self, words: &[&str], folder: &Path) -> Result<(String, Duration)> {
        finish(self.command(words, folder, Wrapper::None)?, "")
    }

    pub fn build(&self, source: &str, wrapper: Wrapper) -> Result<(TempDir, Duration)> {
        let folder = self.new_folder()?;
        fs::write(folder.path().join(self.language.file), source)?;
        let took = match self.language.build {
            [] => Duration::ZERO,
            words => finish(self.command(words, folder.path(), wrapper)?, "")?.1,
        };
        Ok((folder, took))
    }

    fn run(&self, folder: &Path, case: &Case, wrapper: Wrapper) -> Result<Duration> {
        let (output, took) =
            finish(self.command(self.language.run, folder, wrapper)?, &case.stdin)?;
        ensure!(output == case.answer, "wrong answer: expected {:?}, got {output:?}", case.answer);
        Ok(took)
    }

    fn command(&self, words: &[&str], folder: &Path, wrapper: Wrapper) -> Result<Command> {
        let (name, arguments) = words.split_first().context("an empty command")?;
        let program = match name.strip_prefix("./") {
            Some(built) => folder.join(built),
            None => {
                let path = self.environment.iter().find(|(name, _)| name == "PATH");
                let found = path.and_then(|(_, path)| find(name, path.into()));
                found.with_context(|| format!("this machine has no {name} where the server has"))?
            }
        };
        let mut command = match wrapper {
            Wrapper::None => Command::new(program),
            Wrapper::Bubblewrap => self.in_bubblewrap(&program)?,
        };
        command.args(arguments).current_dir(folder).env_clear();
        command.envs(self.environment.iter().cloned()).env("HOME", self.home.path());
        Ok(command)
    }

    /// Uses every namespace, and a root that holds only the system, the toolchain and the program.
    fn in_bubblewrap(&self, program: &Path) -> Result<Command> {
        let mut command = Command::new(bubblewrap().context("bwrap is not installed")?);
        command.args(["--unshare-all", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
        let system = ["/usr", "/bin", "/lib", "/lib64", "/etc"].map(Path::new);
        let prefix = program.ancestors().nth(2).filter(|prefix| !prefix.starts_with("/usr"));
        for folder in system.into_iter().chain(prefix) {
            command.arg("--ro-bind-try").args([folder, folder]);
        }
        command.arg("--bind").args([self.home.path(), self.home.path()]).arg(program);
        Ok(command)
    }
}

pub fn bubblewrap() -> Option<PathBuf> {
    find("bwrap", env::var_os("PATH")?)
}

fn find(name: &str, path: OsString) -> Option<PathBuf> {
    env::split_paths(&path).map(|bin| bin.join(name)).find(|program| program.is_file())
}

/// Gives the command's output, and the time from its start to its exit. `stdin` must fit a pipe.
fn finish(mut command: Command, stdin: &str) -> Result<(String, Duration)> {
    let (input, mut writer) = std::io::pipe()?;
    writer.write_all(stdin.as_bytes())?;
    drop(writer);
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
    let start = Instant::now();
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let took = start.elapsed();
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {complaint}");
    Ok((String::from_utf8_lossy(&output.stdout).into_owned(), took))
}
