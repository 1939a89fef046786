//! Installing toolchains, libraries and frameworks. `conda_forge` uses the real channel. `command`
//! and `workers` have a stand-in for micromamba, which they can stall and break.

mod command;
mod conda_forge;
mod frameworks;
mod libraries;
mod mirror;
mod workers;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::Program;
use crate::support::{Client, Deployment, Setup, eventually};

/// How this host reaches public registries.
const NETWORK_SETTINGS: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "HTTPS_PROXY",
    "https_proxy",
    "CONDA_CHANNEL_ALIAS",
    "MAMBA_CHANNEL_ALIAS",
];

/// A deployment for these languages, on which no program breaks a time limit however busy the host is.
fn patient(deployment: Deployment, languages: &str) -> Setup {
    let limits = ["MAX_CPU_TIME_LIMIT", "CPU_TIME_LIMIT", "MAX_WALL_TIME_LIMIT", "WALL_TIME_LIMIT"];
    let setup = Setup::new(deployment).set("WORKER_LANGUAGES", languages);
    limits.into_iter().fold(setup, |setup, limit| setup.set(limit, "150"))
}

/// A deployment for Python alone, which the host has too.
fn with_stand_in(deployment: Deployment) -> Setup {
    let setup = Setup::new(deployment).set("WORKER_LANGUAGES", "python");
    let bin = setup.folder().join("bin");
    fs::create_dir(&bin).unwrap();
    // Written by another process, so that no fork of ours holds it open for writing.
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/judging/installs/micromamba");
    assert!(Command::new("cp").arg(script).arg(&bin).status().unwrap().success());
    let home = setup.folder().display().to_string();
    setup.set("PATH", format!("{}:/usr/bin:/bin", bin.display())).set("HOME", home)
}

/// Runs `gavel languages`, and gives what it said on both streams.
#[track_caller]
fn languages(setup: &Setup, arguments: &str, succeeds: bool) -> String {
    let words: Vec<_> = ["languages"].into_iter().chain(arguments.split_whitespace()).collect();
    let output = setup.launch("gavel", &words).command().output().unwrap();
    let said = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert_eq!(output.status.success(), succeeds, "{said}");
    said
}

#[track_caller]
fn assert_says(said: &str, words: &str) {
    assert!(said.contains(words), "{words:?} is not in:\n{said}");
}

fn prefixes(setup: &Setup) -> Vec<PathBuf> {
    let listed = fs::read_dir(setup.folder().join("data/toolchains/prefixes"));
    listed.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn in_language(language: &str, source: &str) -> Program {
    Program(json!({ "language": language, "source_code": source }))
}

/// A solution, and a suite of one file.
fn suite(language: &str, source: &str, framework: &str, file: &str, tests: &str) -> Program {
    let files = json!([{ "name": file, "content": tests }]);
    let suite = json!({ "framework": framework, "files": files });
    in_language(language, source).with("test_suite", suite)
}

async fn passes(gavel: &Client, suite: Program) {
    suite.gives(gavel, json!({ "status_id": 3, "tests_passed": 1 })).await;
}

/// The version that runs a program in `language`.
async fn version_of(gavel: &Client, language: &str) -> Value {
    in_language(language, "print(1)").prints(gavel, "1\n").await["language_version"].take()
}

/// A language's entry among those that the server lists.
async fn listed(gavel: &Client, slug: &str) -> Value {
    let all = gavel.get("/languages?fields=*").await.expect(200);
    all.as_array().unwrap().iter().find(|it| it["slug"] == slug).unwrap().clone()
}

/// Waits until the server does, or does not, offer a version of some language.
async fn until_offered(gavel: &Client, version: &str, is_offered: bool) {
    eventually(&format!("{version} to come or go"), async || {
        let listed = gavel.get("/languages?fields=*").await.expect(200);
        let has = |it: &Value| it["versions"].as_array().unwrap().contains(&json!(version));
        (listed.as_array().unwrap().iter().any(has) == is_offered).then_some(())
    })
    .await;
}
