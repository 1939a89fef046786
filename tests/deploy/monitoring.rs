//! Holds the dashboard, the alerts and the manual to the metrics that really exist.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, iter};

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::scrape::{Scrape, monitor_of};
use crate::support::Deployment;
use crate::{bash, watched};

const DASHBOARD: &str = "deploy/monitoring/dashboard.json";
const ALERTS: &str = "deploy/monitoring/alerts.yml";
const MANUAL: &str = "docs/operations.md";

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

fn read(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

fn all(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// Runs it with `input` on its standard input.
fn promtool(arguments: &[&str], input: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    let mut command = Command::new("promtool");
    command.args(arguments).current_dir(path("")).stdin(file.reopen().unwrap());
    let output = command.output().expect("promtool is installed");
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, PostgreSQL, Redis and promtool"]
async fn every_metric_that_is_named_exists_and_every_one_is_documented() {
    let mut gavel = watched(Deployment::Split).start().await;
    gavel.run(bash("true")).await;
    let worker = monitor_of(&mut gavel.workers[0]).await;
    let scrapes = [Scrape::of(&gavel).await, Scrape::of(&worker).await];
    scrapes.iter().for_each(|scrape| promtool(&["check", "metrics"], &scrape.0));

    let series = scrapes.iter().flat_map(Scrape::samples);
    let exported: BTreeSet<_> =
        series.map(|(series, _)| series.split('{').next().unwrap().to_owned()).collect();
    for file in [DASHBOARD, ALERTS, "deploy/kubernetes/autoscaling.yaml"] {
        let named = all(r"\b(gavel_\w+)", &read(file));
        assert!(!named.is_empty(), "{file}");
        assert_eq!(&named - &exported, BTreeSet::new(), "{file} names these");
    }
    let families = all(r"# TYPE (\w+)", &scrapes.map(|scrape| scrape.0).concat());
    let first_cells = String::from_iter(all(r"\n\| ([^|]*)", &read(MANUAL)));
    assert_eq!(families, all(r"`(gavel_\w+)`", &first_cells));
}

#[test]
#[ignore = "needs promtool"]
fn the_alerts_are_valid_and_fire_when_they_should() {
    promtool(&["check", "rules", ALERTS], "");
    promtool(&["test", "rules", "tests/deploy/alerts.test.yml"], "");
}

#[test]
fn the_manual_says_what_to_do_about_every_alert() {
    assert_eq!(all(r"alert: (\w+)", &read(ALERTS)), all(r"`(Gavel[A-Z]\w+)`", &read(MANUAL)));
}

#[test]
#[ignore = "needs promtool"]
fn the_dashboards_queries_are_valid() {
    let dashboard: Value = read(DASHBOARD).replace("$__rate_interval", "1m").parse().unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets = panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let rules = iter::zip(1.., targets)
        .map(|(number, target)| json!({ "record": format!("q{number}"), "expr": target["expr"] }));
    let groups = json!({ "groups": [{ "name": "dashboard", "rules": Vec::from_iter(rules) }] });
    promtool(&["check", "rules", "/dev/stdin"], &groups.to_string());
}
