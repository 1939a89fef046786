//! Runs the scripts that use the agents' and trainers' clients, as these come from PyPI.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{output_of, python_with};

static PYTHON: LazyLock<PathBuf> =
    LazyLock::new(|| python_with("agent-clients", &script("agents-requirements.txt")));

pub fn python() -> &'static Path {
    &PYTHON
}

pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/doors").join(name)
}

/// A `PATH` whose first `python3` can import pytest.
pub fn path_with_pytest() -> String {
    format!("{}:{}", python().parent().unwrap().display(), env::var("PATH").unwrap())
}

pub fn pass(name: &str, arguments: &[&str]) {
    expect_pass(Command::new(python()).arg(script(name)).args(arguments).env_clear());
}

pub fn expect_pass(script: &mut Command) {
    assert_eq!(output_of(script), "passed\n");
}
