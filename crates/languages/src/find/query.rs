//! Asks one of the host's own programs about itself.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use crate::definition::Query;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: u64 = 64 * 1024;
/// All that a downloaded program gets of our environment, which holds Gavel's secrets.
const INHERITED_VARIABLES: [&str; 5] = ["HOME", "USER", "TMPDIR", "LANG", "LC_ALL"];

impl Query {
    pub(crate) fn ask(&self, program: &Path, prefix: Option<&Path>) -> io::Result<String> {
        let output = self.output_of(program, prefix)?;
        let output = String::from_utf8_lossy(&output);
        self.pattern.capture(&output).map(str::to_owned).ok_or_else(|| {
            io::Error::other(format!("it answered {:?}", output.lines().next().unwrap_or_default()))
        })
    }

    /// Collects both streams. A program of the host keeps our environment, which a shim needs.
    fn output_of(&self, program: &Path, prefix: Option<&Path>) -> io::Result<Vec<u8>> {
        let path = prefix.map(|prefix| {
            let own = program.parent().map(Path::to_owned).into_iter().chain([prefix.join("bin")]);
            env::join_paths(own.chain(["/usr/bin".into(), "/bin".into()]))
        });
        let path = path.transpose().map_err(io::Error::other)?;
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(program);
        if prefix.is_some() {
            let passed_on =
                env::vars_os().filter(|(name, _)| INHERITED_VARIABLES.iter().any(|it| name == it));
            command.env_clear().envs(passed_on);
        }
        let mut child = command
            .args(&self.arguments)
            // A version file in the folder where Gavel happens to start must not choose for it.
            .current_dir("/")
            // Being asked must not make a version manager download anything.
            .envs([
                ("RUSTUP_AUTO_INSTALL", "0"),
                ("MISE_AUTO_INSTALL", "0"),
                ("GOTOOLCHAIN", "local"),
            ])
            .envs(path.map(|path| ("PATH", path)))
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        // The command would hold the pipe open.
        drop(command);
        let (sender, receiver) = mpsc::channel();
        let reading = thread::Builder::new().spawn(move || {
            let mut output = Vec::new();
            sender.send(reader.take(MAX_ANSWER_BYTES).read_to_end(&mut output).map(|_| output))
        });
        let output = reading.and_then(|_| {
            receiver.recv_timeout(TIMEOUT).unwrap_or_else(|_| {
                let cause = format!("it did not answer within {TIMEOUT:?}");
                Err(io::Error::new(io::ErrorKind::TimedOut, cause))
            })
        });
        child.kill()?;
        child.wait()?;
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hosts_programs_get_our_environment() {
        let query: Query = toml::from_str("arguments = []\npattern = '(CARGO_PKG_NAME)='").unwrap();
        let ask = |prefix| query.ask(Path::new("/usr/bin/env"), prefix);
        assert_eq!(ask(None).unwrap(), "CARGO_PKG_NAME");
        assert!(ask(Some(Path::new("/usr"))).unwrap_err().to_string().starts_with("it answered"));
    }
}
