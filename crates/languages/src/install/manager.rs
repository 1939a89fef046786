//! Runs a package manager, and follows what it says.

use std::collections::VecDeque;
use std::env;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Observer, STOP_CHECK_INTERVAL};
use crate::error::{InstallError, Result, cannot};

const TIME_LIMIT: Duration = Duration::from_secs(60 * 60);
const KEPT_LINES: usize = 30;
const MAX_LINE_BYTES: u64 = 2000;
/// Packages' scripts run outside any sandbox, so they get none of Gavel's settings.
const INHERITED_VARIABLES: [&str; 9] =
    ["PATH", "TMPDIR", "LANG", "SSL_CERT_", "CURL_CA_", "REQUESTS_CA_", "CONDA", "MAMBA", "APT_"];

pub(super) struct PackageManager {
    pub command: Command,
    /// A manager must not be killed where that would leave the host's own packages half installed.
    pub may_be_killed: bool,
}

/// The last lines of a manager that failed.
pub(super) struct FailureOutput(Vec<String>);

impl PackageManager {
    /// The manager inherits `lock`, which keeps the store locked even if this process is killed.
    pub fn new(program: &Path, lock: &File) -> Result<Self> {
        let passed_on = env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_uppercase();
            name.ends_with("_PROXY")
                || INHERITED_VARIABLES.iter().any(|start| name.starts_with(start))
        });
        let mut command = Command::new("/bin/sh");
        // Runs have user ids of their own, which must be able to read what is installed.
        command.args(["-c", r#"umask 022 && exec "$@""#, "sh"]).arg(program);
        command.env_clear().envs(passed_on).current_dir("/").process_group(0);
        command.stdin(lock.try_clone().map_err(cannot("start", program))?);
        Ok(Self { command, may_be_killed: true })
    }

    pub fn run(
        self,
        observer: &dyn Observer,
        mut on_line: impl FnMut(&str),
    ) -> Result<Option<FailureOutput>> {
        let may_be_killed = self.may_be_killed;
        let failed =
            |cause| InstallError::Failed(format!("cannot run the package manager: {cause}"));
        let (mut child, lines) = self.start().map_err(failed)?;
        let (started, mut last) = (Instant::now(), VecDeque::new());
        let status = loop {
            match lines.recv_timeout(STOP_CHECK_INTERVAL) {
                Ok(line) => {
                    on_line(&line);
                    last.push_back(line);
                    last.drain(..last.len().saturating_sub(KEPT_LINES));
                }
                Err(silence) => {
                    if let Some(status) = child.try_wait().map_err(failed)? {
                        last.extend(lines.try_iter().take(KEPT_LINES));
                        break status;
                    } else if silence == RecvTimeoutError::Disconnected {
                        thread::sleep(STOP_CHECK_INTERVAL);
                    }
                }
            }
            if may_be_killed && (observer.is_stopped() || started.elapsed() > TIME_LIMIT) {
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
                child.wait().map_err(failed)?;
                return Err(match observer.is_stopped() {
                    true => InstallError::Stopped,
                    false => InstallError::Network("the install took over an hour".to_owned()),
                });
            }
        };
        if status.code().is_none() || last.is_empty() {
            last.push_back(status.to_string());
        }
        Ok((!status.success()).then(|| FailureOutput(last.into())))
    }

    fn start(mut self) -> io::Result<(Child, Receiver<String>)> {
        let (reader, writer) = io::pipe()?;
        let lines = lines_of(reader)?;
        Ok((self.command.stdout(writer.try_clone()?).stderr(writer).spawn()?, lines))
    }
}

fn lines_of(pipe: PipeReader) -> io::Result<Receiver<String>> {
    let (sender, receiver) = mpsc::sync_channel(KEPT_LINES);
    thread::Builder::new().name("install output".to_owned()).spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|n| n > 0) {
            let text = String::from_utf8_lossy(&line).replace(char::is_control, " ");
            let text = without_logins(&text);
            line.clear();
            if !text.trim().is_empty() && sender.send(text.trim_end().to_owned()).is_err() {
                break;
            }
        }
    })?;
    Ok(receiver)
}

/// A mirror's or a proxy's address may hold a password or a token, and callers see complaints.
fn without_logins(line: &str) -> String {
    let hide = |word: &str| {
        let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
        // The paths of Go's and npm's registries have parts that begin with an `@`.
        let login_end = rest.rmatch_indices('@').find(|(at, _)| !rest[..*at].ends_with('/'));
        let rest = login_end.map_or(rest, |(at, _)| &rest[at + 1..]);
        match rest.split_once("/t/") {
            Some((host, rest)) => {
                format!("{scheme}://{host}/{}", rest.split_once('/').unwrap_or_default().1)
            }
            None => format!("{scheme}://{rest}"),
        }
    };
    Vec::from_iter(line.split(' ').map(hide)).join(" ")
}

impl FailureOutput {
    /// The first line that has any of these signs.
    pub fn line_with(&self, signs: &[impl AsRef<str>]) -> Option<&str> {
        let has_sign = |line: &&str| signs.iter().any(|sign| line.contains(sign.as_ref()));
        self.0.iter().map(|line| line.trim()).find(has_sign)
    }

    /// The output from the first line that mentions an error, or else all that was kept.
    pub fn text(&self) -> String {
        let first = self.0.iter().position(|line| line.to_lowercase().contains("error"));
        self.0[first.unwrap_or(0)..].join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_its_password_and_its_token() {
        let said = "python@3  [https://me:p@ss@mirror/a], then http://mirror/t/secret/conda-forge";
        let shown = "python@3  [https://mirror/a], then http://mirror/conda-forge";
        assert_eq!(without_logins(said), shown);
        assert_eq!(without_logins("http://me:pass@mirror/a/@v/list"), "http://mirror/a/@v/list");
    }
}
