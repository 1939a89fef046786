//! The Python client's own tests, run on its wheel as a user would install it.

use std::env;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{binary, output_of, python_with};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../clients/python");

/// The tests start their own servers, with `Client.local()`.
#[test]
#[ignore = "needs a sandbox, toolchains, python3-venv and PyPI"]
fn the_wheel_passes_its_tests() {
    let tests = Path::new(CLIENT).join("tests");
    let python = python_with("python-client", &tests.join("requirements.txt"));
    let folder = TempDir::with_prefix("gavel-client-").unwrap();
    let installed = folder.path().join("installed");
    // pip builds the wheel, and installs that. The environment already has its dependencies.
    let install = ["-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"];
    output_of(Command::new(&python).args(install).arg("--target").arg(&installed).arg(CLIENT));

    let programs = binary("gavel").with_file_name("");
    let output = Command::new(&python)
        .args(["-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"])
        .arg(tests)
        .env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()))
        .env("PYTHONPATH", installed)
        .env("DATA_DIR", folder.path().join("data"))
        .current_dir(&folder)
        .output()
        .unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&printed));
}
