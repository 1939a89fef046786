//! A program ends in the same way whether it starts cold or was started ahead.

use std::path::Path;
use std::process::Command;

use crate::support::binary;

/// Runs the language's programs in `tests/head-starts` both ways, and gives the number that had a
/// head start. The script fails if one differs, or lacks the head start that it should have.
fn started_ahead(language: &str) -> usize {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/check-head-starts");
    let output = (Command::new(script).args(["--no-install", language]))
        .env("GAVEL_TEST_BIN_DIR", binary("gavel").parent().unwrap())
        .env_remove("DATA_DIR")
        .output()
        .unwrap();
    let table = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{table}{}", String::from_utf8_lossy(&output.stderr));
    let row = table.lines().find(|line| line.starts_with(&format!("| {language} |"))).unwrap();
    row.split(" | ").nth(3).unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs a sandbox, and Python 3.11 with numpy"]
fn python_programs_cannot_tell() {
    assert!(started_ahead("python") >= 300);
}

#[test]
#[ignore = "needs a sandbox, Python 3.11 and Node.js"]
fn javascript_programs_cannot_tell() {
    assert!(started_ahead("javascript") >= 25);
}

#[test]
#[ignore = "needs a sandbox, Python 3.11 and a JDK"]
fn java_programs_cannot_tell() {
    assert!(started_ahead("java") >= 10);
}
