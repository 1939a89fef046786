//! Each binary starts. This test also makes Cargo build them for the end-to-end tests.

use std::process::Command;

#[test]
fn each_binary_tells_its_version() {
    for binary in [
        env!("CARGO_BIN_EXE_gavel"),
        env!("CARGO_BIN_EXE_gavel-server"),
        env!("CARGO_BIN_EXE_gavel-worker"),
    ] {
        let printed = Command::new(binary).arg("--version").output().unwrap().stdout;
        assert!(String::from_utf8_lossy(&printed).contains(env!("CARGO_PKG_VERSION")), "{binary}");
    }
}
