//! `gavel languages`.

use rustix::process::Signal;

use super::*;
use crate::support::Process;

/// Starts an install, and waits until its prefix is half made.
async fn stalled(setup: &Setup, name: &str) -> Process {
    let [hold, pid] = ["bin/hold", "bin/pid"].map(|it| setup.folder().join(it));
    fs::write(hold, "").unwrap();
    let _ = fs::remove_file(&pid);
    let install = setup.launch("gavel", &["languages", "install", name]).spawn();
    eventually("the install to stall", async || pid.exists().then_some(())).await;
    install
}

/// Python's installed versions, with their extra packages.
fn installed(setup: &Setup) -> Vec<String> {
    let rows: Vec<Value> =
        serde_json::from_str(&languages(setup, "--json --set LOG_LEVEL=error", true)).unwrap();
    let python = rows.iter().find(|row| row["slug"] == "python").unwrap();
    let own = python["installed"].as_array().unwrap().iter().filter(|it| it["prefix"].is_string());
    own.map(|it| format!("{} {}", it["version"], it["extras"]).replace('"', "")).collect()
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn an_install_that_is_stopped_killed_or_broken_leaves_nothing() {
    let setup = with_stand_in(Deployment::Single);
    let mut stopped = stalled(&setup, "python@3.50").await;
    stopped.signal(Signal::INT);
    assert!(!stopped.exit().await.success());
    assert_eq!(prefixes(&setup).len(), 0);

    // Its micromamba lives on, and the next install must not sweep beneath it.
    stalled(&setup, "python@3.51").await.kill();
    assert!(!setup.folder().join("data/toolchains/installed.json").exists());
    let mut next =
        setup.launch("gavel", &["languages", "install", "python@3.0", "py@3.52"]).spawn();
    next.wait_for_log("waiting for another install").await;
    fs::remove_file(setup.folder().join("bin/hold")).unwrap();
    assert!(!next.exit().await.success());
    assert_says(&next.log(), "libpython is missing");
    assert_eq!(installed(&setup), ["3.52.7 []"]);
    assert_eq!(prefixes(&setup).len(), 1);
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn two_installs_of_one_version_make_one_and_extra_packages_add_up() {
    let setup = with_stand_in(Deployment::Single).set("AUTHN_TOKEN", "hunter2");
    let mut first = stalled(&setup, "python@3.50+six").await;
    let mut second = setup.launch("gavel", &["languages", "install", "python@3.50"]).spawn();
    second.wait_for_log("waiting for another install").await;
    fs::remove_file(setup.folder().join("bin/hold")).unwrap();
    assert!(first.exit().await.success() && second.exit().await.success());
    assert_says(&second.log(), "already installed");

    languages(&setup, "install python@3.50+numpy=2", true);
    assert_eq!(installed(&setup), ["3.50.7 [six,numpy=2]"]);
    let [prefix] = &prefixes(&setup)[..] else { panic!("the old prefix is left") };
    let packages = fs::read_to_string(prefix.join("packages")).unwrap();
    assert!(
        packages.starts_with("python=3.50.7 ") && packages.ends_with(" six numpy=2\n"),
        "{packages}"
    );
    assert!(
        !fs::read_to_string(setup.folder().join("bin/environment")).unwrap().contains("hunter2")
    );
}

#[test]
#[ignore = "needs /usr/bin/python3"]
fn a_list_that_cannot_be_read_costs_no_toolchain() {
    let setup = with_stand_in(Deployment::Single);
    languages(&setup, "install --no-check python@3.50 python@3.51", true);
    assert_says(&languages(&setup, "remove python", false), "python@3.50.7, python@3.51.7");
    assert_says(&languages(&setup, "remove python@3.5", false), "not among the toolchains");
    assert_says(&languages(&setup, "install python@3.52 python@-c", false), "is not a version");

    fs::write(setup.folder().join("data/toolchains/installed.json"), "{").unwrap();
    assert_says(&languages(&setup, "install --no-check python@3.52", false), "installed.json");
    assert_eq!(prefixes(&setup).len(), 2);
}
