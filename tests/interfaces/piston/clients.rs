//! Piston's clients, as they come from npm and PyPI.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::*;
use crate::support::{output_of, python_with};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/interfaces/piston");

/// This client sends no content type, and the arguments 1, 2 and 3.
const WITH_PISTON_CLIENT: &str = "
    import piston from 'piston-client';
    const client = piston({ server: process.argv[1] });
    const { run } = await client.execute('bash', 'read word; echo $word $@', { stdin: 'hi' });
    process.stdout.write(run.output);";

#[tokio::test]
#[ignore = "needs a sandbox, Node.js and the npm client"]
async fn piston_client_runs_a_program() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("piston-client");
    if !folder.join("node_modules/piston-client").exists() {
        fs::create_dir_all(&folder).unwrap();
        let install = ["install", "--ignore-scripts", "--no-audit", "piston-client@1.0.2"];
        output_of(Command::new("npm").args(install).arg("--prefix").arg(&folder));
    }
    let gavel = setup(Deployment::Single, "bash").start().await;
    let script = ["--input-type=module", "--eval", WITH_PISTON_CLIENT, &gavel.url];
    assert_eq!(output_of(Command::new("node").args(script).current_dir(folder)), "hi 1 2 3\n");
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, python3-venv and the PyPI client"]
async fn aiopyston_runs_programs_with_its_key() {
    let python = python_with("piston-clients", &Path::new(FOLDER).join("requirements.txt"));
    let setup = setup(Deployment::Single, "bash c").set("AUTHN_TOKEN", "secret");
    let gavel = setup.set("AUTHN_HEADER", "Authorization").start().await;
    let mut command = Command::new(python);
    command.arg(Path::new(FOLDER).join("with_aiopyston.py")).args([&gavel.url, "secret"]);
    assert_eq!(output_of(command.env_clear()), "passed\n");
}
