//! A mirror of every ecosystem's registry on loopback, which `mirror.py` fills.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::*;

/// The password in the mirror's address, which nothing that is installed may hold.
pub const PASSWORD: &str = "hunter2";

pub struct Mirror {
    server: Child,
    /// The file that a package's script makes, if one runs outside the sandbox.
    pub trace: PathBuf,
}

impl Mirror {
    /// Starts one, and gives settings for these languages that lead to it.
    pub fn start(deployment: Deployment, languages: &str) -> (Self, Setup) {
        let setup = patient(deployment, languages);
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/judging/installs/mirror.py");
        let trace = setup.folder().join("trace");
        let mut command = Command::new("/usr/bin/python3");
        let mut server = command.arg(script).arg(&trace).stdout(Stdio::piped()).spawn().unwrap();
        let mut port = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut port).unwrap();
        let host = format!("127.0.0.1:{}", port.trim());

        let cargo_home = setup.folder().join("cargo");
        fs::create_dir(&cargo_home).unwrap();
        let sources = format!(
            "source.crates-io.replace-with = 'mirror'\n\
             source.mirror.registry = 'sparse+http://{host}/cargo/'"
        );
        fs::write(cargo_home.join("config.toml"), sources).unwrap();
        let setup = setup
            .set("NPM_CONFIG_REGISTRY", format!("http://me:{PASSWORD}@{host}/npm/"))
            .set("MAVEN_MIRROR_URL", format!("http://me:{PASSWORD}@{host}/maven"))
            .set("GOPROXY", format!("http://{host}/go"))
            .set("GOSUMDB", "off")
            .set("CARGO_HOME", cargo_home.display().to_string());
        (Self { server, trace }, setup)
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
