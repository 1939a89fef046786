//! Real clients, as they come from their registries. Each set is kept between test runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Scratch;

/// The Python of an environment called `name`, with the packages of a requirements file.
pub fn python_with(name: &str, requirements: &Path) -> PathBuf {
    let environment = Scratch::lock(name);
    let (python, installed) =
        (environment.path.join("bin/python"), environment.path.join("requirements.txt"));
    if fs::read(&installed).ok() != Some(fs::read(requirements).unwrap()) {
        output_of(Command::new("python3").args(["-m", "venv"]).arg(&environment.path));
        let install = ["-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "-r"];
        output_of(Command::new(&python).args(install).arg(requirements));
        fs::copy(requirements, installed).unwrap();
    }
    python
}

/// What a command prints. It must succeed.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
