//! Judge0's own clients, as they come from PyPI.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Deployment, Setup};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/api/clients");

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, python3-venv and the PyPI clients"]
async fn real_clients_run_single_and_batch_submissions() {
    let python = install_clients();
    let gavel = Setup::new(Deployment::Single).set("AUTHN_TOKEN", "secret").start().await;
    for script in ["with_official_sdk.py", "with_judge0api.py"] {
        let mut command = Command::new(&python);
        command.arg(Path::new(FOLDER).join(script)).args([&gavel.url, "secret"]).env_clear();
        assert_eq!(run(&mut command), "passed\n");
    }
}

/// Gives the Python of an environment that is kept between test runs.
fn install_clients() -> PathBuf {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join("judge0-clients");
    if !environment.join("bin/pip").exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment));
    }
    let python = environment.join("bin/python");
    let install = ["-m", "pip", "install", "--disable-pip-version-check", "--requirement"];
    run(Command::new(&python).args(install).arg(Path::new(FOLDER).join("requirements.txt")));
    python
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
