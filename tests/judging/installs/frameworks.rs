//! Finding and installing test frameworks.

use super::mirror::Mirror;
use super::*;

/// Has Gavel look for frameworks in no place of the host's, which has them all.
fn hide_the_hosts(setup: &Setup, ecosystem: &str) {
    let catalogue = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/languages/catalogue");
    let file = fs::read_to_string(format!("{catalogue}/libraries/{ecosystem}.toml")).unwrap();
    let folder = setup.folder().join("data/languages/libraries");
    fs::create_dir_all(&folder).unwrap();
    let hidden = file.replace("\"/usr/share/", "\"/nowhere/").replace("\"{prefix}/", "\"/nowhere/");
    fs::write(folder.join(format!("{ecosystem}.toml")), hidden).unwrap();
}

/// What `gavel doctor` says of each framework.
fn diagnosis(setup: &Setup) -> Vec<String> {
    let output = setup.launch("gavel", &["doctor", "--json"]).command().output().unwrap();
    let diagnosis: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = diagnosis["checks"].as_array().unwrap().iter();
    let line = |it: &Value| format!("{} {} {}", it["status"], it["name"], it["detail"]);
    checks
        .filter(|it| it["section"] == "test frameworks")
        .map(|it| line(it).replace('"', ""))
        .collect()
}

async fn until_frameworks_are(gavel: &Client, slug: &str, expected: &[&str]) {
    eventually(&format!("{slug} to have {expected:?}"), async || {
        (listed(gavel, slug).await["frameworks"] == json!(expected)).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox, and the frameworks that scripts/install-test-tools installs"]
async fn the_hosts_own_frameworks_are_found_and_nothing_is_fetched() {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "java javascript python");
    let said = languages(&setup, "install junit jest pytest", true);
    assert_eq!(said.matches("this host already has the framework").count(), 3, "{said}");
    assert_says(&said, "pytest: Python (pytest ");
    assert_says(&languages(&setup, "remove jest", false), "the host's own");

    let diagnosis = diagnosis(&setup);
    assert_eq!(diagnosis.len(), 3, "{diagnosis:?}");
    for (line, name) in diagnosis.iter().zip(["junit", "jest", "pytest"]) {
        assert!(line.starts_with(&format!("ok {name} works with")), "{line}");
    }
    let gavel = setup.set("INSTALL_LANGUAGES", "junit jest pytest").start().await;
    for (slug, expected) in
        [("java", &["junit"][..]), ("javascript", &["jest", "node"]), ("python", &["pytest"])]
    {
        until_frameworks_are(&gavel, slug, expected).await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, Java, Debian's jars, PostgreSQL and Redis"]
async fn junit_is_fetched_announced_diagnosed_and_removed() {
    let (_mirror, setup) = Mirror::start(Deployment::Split, "java");
    hide_the_hosts(&setup, "maven");
    let gavel = setup.start().await;
    assert_eq!(listed(&gavel, "java").await["frameworks"], json!([]));
    let tests = "class ATest { @org.junit.jupiter.api.Test void makes() { new Solution(); } }";
    let solution = "class Solution { Object ansi = picocli.CommandLine.Help.Ansi.OFF; }";
    let junit = suite("java", solution, "junit", "ATest.java", tests);
    let refusal = junit.clone().refusal(&gavel, "language").await;
    assert_says(&refusal, "junit is not installed for java");
    assert_says(&refusal, "`gavel languages install junit`");

    let said = languages(&gavel.setup, "install java+info.picocli:picocli junit", true);
    assert_says(&said, "installed the framework for Java");
    until_frameworks_are(&gavel, "java", &["junit"]).await;
    passes(&gavel, junit).await;
    // A plain program does not see a framework.
    let plain = in_language("java", "class Main { org.junit.Test test; }");
    plain.gives(&gavel, json!({ "status_id": 6 })).await;

    let sets = fs::read_dir(gavel.setup.folder().join("data/toolchains/libraries")).unwrap();
    let jars = sets.flat_map(|set| fs::read_dir(set.unwrap().path().join("jars")).unwrap());
    let mut jars = jars.map(|jar| jar.unwrap().path());
    fs::remove_file(jars.find(|it| it.to_str().unwrap().contains("assertj")).unwrap()).unwrap();
    assert_says(&diagnosis(&gavel.setup)[0], "warning junit does not work with Java");

    languages(&gavel.setup, "remove junit", true);
    until_frameworks_are(&gavel, "java", &[]).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, Python with pip, and PyPI"]
async fn pytest_is_fetched_for_the_hosts_python_when_a_suite_first_needs_it() {
    let mut setup = patient(Deployment::Single, "python");
    for (name, value) in std::env::vars() {
        if name.starts_with("PIP_") || NETWORK_SETTINGS.contains(&name.as_str()) {
            setup = setup.set(&name, value);
        }
    }
    hide_the_hosts(&setup, "pip");
    let gavel = setup.set("INSTALL_ON_FIRST_USE", "true").start().await;
    assert_eq!(listed(&gavel, "python").await["frameworks"], json!([]));
    let tests =
        "import pytest, solution\ndef test_origin(): assert 'toolchains' in pytest.__file__";
    let token = gavel.submit(suite("python", "x = 1", "pytest", "test_a.py", tests).0).await;
    let result = gavel.result(&token).await;
    assert_eq!(result["status_id"], 3, "{result}");
    let diagnosis = diagnosis(&gavel.setup);
    assert_says(&diagnosis[0], "installed by Gavel");
    until_frameworks_are(&gavel, "python", &["pytest"]).await;
    assert_eq!(prefixes(&gavel.setup).len(), 0);
}
