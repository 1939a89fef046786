//! The commands that start a server. Each has a network of its own, so its port is the manual's.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::setup;
use crate::support::{Process, Setup, block, eventually, inline, output_of, shell};

const CONFIGURATION: &str = include_str!("../../../docs/configuration.md");
const FROM_JUDGE0: &str = include_str!("../../../docs/from-judge0.md");
const FROM_PISTON: &str = include_str!("../../../docs/from-piston.md");

async fn serve(setup: &Setup, command: &str) -> Process {
    let script = format!("PATH=$PATH:/usr/sbin ip link set lo up\nexec env {command}");
    let mut launch = shell(setup, &script);
    launch.wrapper = ["unshare", "--net"].map(String::from).into();
    launch.settings.remove("LISTEN");
    let mut server = launch.spawn();
    server.wait_for_log("Listening").await;
    server
}

/// The body of the reply to a `GET` from inside the server's network.
fn get(server: &Process, url: &str) -> String {
    let mut curl = Command::new("nsenter");
    curl.args(["--target", &server.id().to_string(), "--net"]);
    output_of(curl.args(["curl", "--silent", "--show-error", "--noproxy", "*", url]))
}

#[tokio::test]
#[ignore = "needs root, a sandbox, ip and curl"]
async fn the_flags_and_the_environment_set_a_port_a_key_and_the_slots() {
    let setup = setup("bash").set("COUNT", "1");
    let server = serve(&setup, block(CONFIGURATION, "sh", "gavel serve")).await;
    let slots = |query| {
        let metrics = get(&server, &format!("http://127.0.0.1:8080/metrics{query}"));
        metrics.lines().find_map(|line| line.strip_prefix("gavel_slots ")?.parse::<u32>().ok())
    };
    let announced = async || slots("?X-Auth-Token=secret").filter(|count| *count > 0);
    assert_eq!(eventually("the worker to announce itself", announced).await, 2);
    assert_eq!(slots(""), None);
}

#[tokio::test]
#[ignore = "needs root, ip and curl"]
async fn judge0s_file_is_read() {
    let setup = setup("bash").set("COUNT", "0");
    fs::write(setup.folder().join("judge0.conf"), "MAX_QUEUE_SIZE=7\nRAILS_ENV=\n").unwrap();
    let server = serve(&setup, block(FROM_JUDGE0, "sh", "gavel serve")).await;
    let config: Value = get(&server, "http://127.0.0.1:2358/config_info").parse().unwrap();
    assert_eq!(config["max_queue_size"], 7);
}

#[tokio::test]
#[ignore = "needs root, ip and curl"]
async fn pistons_port_is_served_too() {
    let setup = setup("bash").set("COUNT", "0");
    let server = serve(&setup, &format!("{} gavel serve", inline(FROM_PISTON, "LISTEN="))).await;
    for port in [2358, 2000] {
        let runtimes = get(&server, &format!("http://127.0.0.1:{port}/api/v2/runtimes"));
        assert!(runtimes.parse::<Value>().unwrap().is_array(), "{runtimes}");
    }
}
