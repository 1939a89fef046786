//! Judge0's own clients, as they come from PyPI.

use std::path::Path;
use std::process::Command;

use crate::support::{Deployment, Setup, output_of, python_with};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/api/clients");

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, python3-venv and the PyPI clients"]
async fn real_clients_run_single_and_batch_submissions() {
    let python = python_with("judge0-clients", &Path::new(FOLDER).join("requirements.txt"));
    let gavel = Setup::new(Deployment::Single).set("AUTHN_TOKEN", "secret").start().await;
    for script in ["with_official_sdk.py", "with_judge0api.py"] {
        let mut command = Command::new(&python);
        command.arg(Path::new(FOLDER).join(script)).args([&gavel.url, "secret"]).env_clear();
        assert_eq!(output_of(&mut command), "passed\n");
    }
}
