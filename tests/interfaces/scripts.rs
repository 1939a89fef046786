//! Runs the scripts that use the agents' and trainers' clients, as these come from PyPI.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Scratch, output_of, python_with};

static PYTHON: LazyLock<PathBuf> =
    LazyLock::new(|| python_with("agent-clients", &script("agents-requirements.txt")));

pub fn python() -> &'static Path {
    &PYTHON
}

pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("interfaces").join(name)
}

/// A `PATH` whose first `python3` can import pytest, in a sandbox too: it is no link, and the
/// standard library that it uses is the system's.
pub fn path_with_pytest() -> String {
    let scratch = Scratch::lock("python-with-pytest");
    let folder = &scratch.path;
    if !folder.join("bin/pytest").exists() {
        let create = ["-m", "venv", "--copies", "--without-pip"];
        output_of(Command::new("/usr/bin/python3").args(create).arg(folder));
        let mut pip = Command::new(python());
        output_of(
            pip.args(["-m", "pip", "--python"]).arg(folder).args(["install", "pytest==9.2.0"]),
        );
    }
    format!("{}/bin:{}", folder.display(), env::var("PATH").unwrap())
}

pub fn pass(name: &str, arguments: &[&str]) {
    expect_pass(Command::new(python()).arg(script(name)).args(arguments).env_clear());
}

pub fn expect_pass(script: &mut Command) {
    assert_eq!(output_of(script), "passed\n");
}
