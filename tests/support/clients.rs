//! Real clients, as they come from their registries. Each set is kept between test runs.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The Python of an environment called `name`, with the packages of a requirements file.
pub fn python_with(name: &str, requirements: &Path) -> PathBuf {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !environment.join("bin/pip").exists() {
        output_of(Command::new("python3").args(["-m", "venv"]).arg(&environment));
    }
    let python = environment.join("bin/python");
    let install =
        ["-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "--requirement"];
    output_of(Command::new(&python).args(install).arg(requirements));
    python
}

/// What a command prints. It must succeed.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
