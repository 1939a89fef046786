//! The real micromamba, and the real channel.

use std::net::TcpListener;
use std::{env, fs};

use super::*;
use crate::common::{BASH, setup};

/// An id that no account has.
const ORDINARY_USER: u32 = 47_012;

#[tokio::test]
#[ignore = "needs root, a sandbox, micromamba and conda-forge"]
async fn an_ordinary_user_installs_and_removes_a_version_beside_a_running_server() {
    let mut setup = setup(&[BASH]).user(ORDINARY_USER);
    for name in NETWORK_SETTINGS {
        if let Ok(value) = env::var(name) {
            setup = setup.set(name, value);
        }
    }
    let gavel = setup.start().await;
    let version = async |language| {
        let result = gavel.run(in_language(language, "echo $BASH_VERSION").0).await;
        result["stdout"].as_str().unwrap().to_owned()
    };
    let hosts = version("bash").await;

    assert_says(&languages(&gavel.setup, "install bash@5.0.018", true), "installed Bash (5.0.18)");
    until_offered(&gavel, "5.0.18", true).await;
    assert!(version("bash@5.0").await.starts_with("5.0.18("));
    assert_eq!(version("bash").await, hosts);

    let cache = gavel.setup.folder().join("data/toolchains/cache");
    let kept = Command::new("find")
        .arg(&cache)
        .args(["-name", "*.conda", "-o", "-name", "*.bz2", "-o", "-name", "*.solv"])
        .output();
    assert_eq!(String::from_utf8(kept.unwrap().stdout).unwrap(), "");
    assert!(!gavel.setup.folder().join(".conda").exists());

    languages(&gavel.setup, "remove bash@5.0", true);
    until_offered(&gavel, "5.0.18", false).await;
    assert_eq!((prefixes(&gavel.setup).len(), fs::read_dir(cache).unwrap().count()), (0, 0));
}

#[test]
#[ignore = "needs micromamba"]
fn a_channel_that_cannot_be_reached_is_named_with_what_to_do() {
    let dead = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let setup = setup(&[BASH]).set("CONDA_CHANNEL_ALIAS", format!("http://{dead}"));
    let said = languages(
        &setup.set("MAMBA_REMOTE_MAX_RETRIES", "0"),
        "install --no-check bash@5.0",
        false,
    );
    for words in ["cannot reach conda-forge", &dead.to_string(), "HTTPS_PROXY"] {
        assert_says(&said, words);
    }
}

#[test]
#[ignore = "needs root and unshare"]
fn without_micromamba_the_way_to_get_it_is_given() {
    let hide = r#"for it in /usr/local/bin /usr/bin /opt/conda/bin; do for name in micromamba mamba conda; do
        test ! -e $it/$name || mount --bind /dev/null $it/$name; done; done && exec "$@""#;
    let setup = setup(&[BASH]).set("PATH", "/usr/bin:/bin").set("HOME", "/nonexistent");
    let setup = setup.wrapper(&["unshare", "--mount", "sh", "-c", hide, "sh"]);
    let said = languages(&setup, "install --no-check python@3.5", false);
    for words in ["micromamba was not found", "install.sh", "apt install"] {
        assert_says(&said, words);
    }
}
