//! Runs the scripts that use the agents' and trainers' clients, as these come from PyPI.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::support::{Scratch, output_of, python_with};

static PYTHON: LazyLock<PathBuf> =
    LazyLock::new(|| python_with("agent-clients", &script("agents-requirements.txt")));

pub fn python() -> &'static Path {
    &PYTHON
}

pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("interfaces").join(name)
}

/// The prefix of a Python that has `packages` in a sandbox too: it is no link, and the standard
/// library that it uses is the system's. Only what `imports` loads is compiled, which saves minutes.
pub fn python_for_sandboxes(name: &str, packages: &[&str], imports: &str) -> PathBuf {
    let scratch = Scratch::lock(name);
    let (folder, listed) = (&scratch.path, packages.join("\n"));
    let installed = folder.join("requirements.txt");
    if fs::read_to_string(&installed).ok().as_ref() != Some(&listed) {
        let create = ["-m", "venv", "--copies", "--without-pip"];
        output_of(Command::new("/usr/bin/python3").args(create).arg(folder));
        let mut pip = Command::new(python());
        pip.args(["-m", "pip", "--python"]).arg(folder);
        output_of(pip.args(["install", "--no-compile"]).args(packages));
        output_of(Command::new(folder.join("bin/python3")).args(["-Ic", imports]));
        fs::write(installed, listed).unwrap();
    }
    folder.clone()
}

pub fn python_with_pytest() -> PathBuf {
    python_for_sandboxes("python-with-pytest", &["pytest==9.2.0"], "import pytest")
}

/// A `PATH` on which the programs of these prefixes come first.
pub fn path_with(prefixes: &[&Path]) -> String {
    let bins = prefixes.iter().map(|prefix| format!("{}/bin:", prefix.display()));
    bins.chain([env::var("PATH").unwrap()]).collect()
}

pub fn path_with_pytest() -> String {
    path_with(&[&python_with_pytest()])
}

pub fn pass(name: &str, arguments: &[&str]) {
    expect_pass(Command::new(python()).arg(script(name)).args(arguments).env_clear());
}

pub fn expect_pass(script: &mut Command) {
    assert_eq!(output_of(script), "passed\n");
}
