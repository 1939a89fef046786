//! The commands that start among a stranger's files run none of them outside the sandbox.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::json;
use tempfile::TempDir;

use crate::mcp::run_bash;
use crate::support::{Deployment, Setup};

const COMMANDS: [&[&str]; 3] = [&["run", "a.sh"], &["judge", ".", "a.sh"], &["mcp"]];

/// Makes a package whose settings and whose `bin` both lead to a Bash that leaves a file `ran`.
fn package() -> TempDir {
    let package = TempDir::new().unwrap();
    let folder = package.path().display();
    let language = include_str!("../../../crates/languages/catalogue/bash.toml")
        .replace(r#"programs = ["bash"]"#, &format!(r#"programs = ["{folder}/bin/bash"]"#));
    for (name, content) in [
        ("1.in", ""),
        ("1.ans", "42\n"),
        ("a.sh", "echo 42"),
        ("judge0.conf", "LANGUAGES_DIR=languages\nLOG_LEVEL=error\n"),
        ("languages/bash.toml", &language),
        ("bin/bash", &format!("#!/bin/sh\n: >{folder}/ran\nexec /bin/bash \"$@\"\n")),
    ] {
        let path = package.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let bash = package.path().join("bin/bash");
    fs::set_permissions(bash, fs::Permissions::from_mode(0o755)).unwrap();
    package
}

fn command(setup: &Setup, words: &[&str], folder: &Path) -> Command {
    let mut command = setup.launch("gavel", words).command();
    command.current_dir(folder).env("WORKER_LANGUAGES", "bash");
    command
}

/// Sends the tool call that `gavel mcp` waits for. The other commands ignore their input.
fn run_to_the_end(command: &mut Command) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let client = json!({ "name": "test", "version": "1" });
    let params =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let hello = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
    let _ = writeln!(stdin, "{hello}\n{}", run_bash(1, "echo 42"));
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let said = String::from_iter((&mut stdout).lines().take(2).map(Result::unwrap));
    drop(stdin);
    Output { stdout: said.into(), ..child.wait_with_output().unwrap() }
}

#[test]
#[ignore = "needs a sandbox"]
fn neither_settings_nor_toolchains_come_from_a_strangers_folder() {
    let (setup, package) = (Setup::new(Deployment::Single), package());
    let link = setup.folder().join("link");
    symlink(package.path(), &link).unwrap();
    let path =
        format!("{}/bin:{}/bin:bin::/usr/bin:/bin", package.path().display(), link.display());
    for words in COMMANDS {
        let output = run_to_the_end(command(&setup, words, package.path()).env("PATH", &path));
        assert!(!package.path().join("ran").exists(), "{words:?}");
        let said = String::from_utf8_lossy(&output.stdout).to_lowercase();
        assert!(said.contains("42") || said.contains("accepted"), "{words:?}: {output:?}");
        assert!(output.status.success(), "{words:?}: {output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("/bin is left out of PATH"));
    }
}

#[test]
fn a_relative_folder_is_refused_unless_a_flag_names_it() {
    let (setup, package) = (Setup::new(Deployment::Single), package());
    let refusal = |command: &mut Command| String::from_utf8(command.output().unwrap().stderr);
    for words in COMMANDS {
        for (key, folder) in [("DATA_DIR", "."), ("LANGUAGES_DIR", "languages")] {
            let said = refusal(command(&setup, words, package.path()).env(key, folder)).unwrap();
            assert!(said.contains(&format!("{key} (in the environment) must be an absolute")));
        }
        let mut from_file = command(&setup, words, package.path());
        let said = refusal(from_file.args(["--config", "judge0.conf"])).unwrap();
        assert!(said.contains("line 1) must be an absolute path"), "{said}");
    }
    assert!(!package.path().join("ran").exists());
    let mut from_flag = command(&setup, &["mcp", "--data-dir", "data"], package.path());
    assert_eq!(refusal(&mut from_flag).unwrap(), "");
}

#[test]
fn the_other_commands_say_which_file_they_read_at_every_log_level() {
    let setup = Setup::new(Deployment::Single);
    // A folder stands where the database should be, so that `gavel serve` ends at once.
    fs::create_dir_all(setup.folder().join("data/gavel.db")).unwrap();
    let file = setup.folder().canonicalize().unwrap().join("judge0.conf");
    fs::write(&file, "LOG_LEVEL=error").unwrap();
    for (program, words) in [
        ("gavel", &["serve"][..]),
        ("gavel", &["languages", "remove", "no-such-language"]),
        ("gavel", &["import-judge0", "not-a-url"]),
        ("gavel-server", &[]),
        ("gavel-worker", &[]),
    ] {
        let said = setup.launch(program, words).command().output().unwrap().stderr;
        let said = String::from_utf8(said).unwrap();
        assert!(said.contains(&format!("settings were read from {}", file.display())), "{said}");
    }
}
