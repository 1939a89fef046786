use std::fs;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};
use tokio::time::timeout;

use super::{cancel, initialize, patient, request, run_bash, stdout, tool_error};
use crate::sleeper::Sleeper;
use crate::support::{Deployment, PATIENCE, Setup};

/// A running `gavel mcp`. Any line on its standard output that is not JSON-RPC fails the test.
struct Session {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Session {
    async fn start(setup: &Setup, arguments: &[&str]) -> Self {
        let command = setup.launch("gavel", &[&["mcp"], arguments].concat()).command();
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut session = Self { child, lines };
        session.ask(initialize()).await;
        session.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        session
    }

    async fn send(&mut self, message: Value) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Option<Value> {
        let line = timeout(PATIENCE, self.lines.next_line()).await.unwrap().unwrap()?;
        let message: Value = line.parse().unwrap_or_else(|_| panic!("not JSON: {line}"));
        assert_eq!(message["jsonrpc"], "2.0");
        Some(message)
    }

    async fn ask(&mut self, request: Value) -> Value {
        self.send(request.clone()).await;
        loop {
            let reply = self.receive().await.unwrap();
            if reply["id"] == request["id"] {
                return reply;
            }
        }
    }

    async fn description(&mut self) -> String {
        let listed = self.ask(request(9, "tools/list", json!({}))).await;
        listed["result"]["tools"][0]["description"].as_str().unwrap().to_owned()
    }

    async fn close(mut self) {
        drop(self.child.stdin.take());
        self.exit().await;
    }

    async fn exit(mut self) {
        while self.receive().await.is_some() {}
        assert!(self.child.wait().await.unwrap().success());
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn cancelling_or_stopping_ends_the_run_here_and_on_a_server() {
    let (setup, gavel) = (patient(Deployment::Single), patient(Deployment::Single).start().await);
    let setup = setup.set("LOG_LEVEL", "debug");
    for arguments in [&[][..], &["--server", &format!("{}/mcp/", gavel.url)]] {
        let (mut session, sleeper) = (Session::start(&setup, arguments).await, Sleeper::new());
        session.send(run_bash(1, &sleeper.code())).await;
        sleeper.started().await;
        session.send(cancel(1)).await;
        sleeper.stopped().await;
        assert_eq!(stdout(&session.ask(run_bash(2, "echo on")).await), "on\n");

        session.send(run_bash(3, &sleeper.code())).await;
        sleeper.started().await;
        let id = Pid::from_raw(session.child.id().unwrap().cast_signed()).unwrap();
        kill_process(id, Signal::TERM).unwrap();
        session.exit().await;
        sleeper.stopped().await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn it_stores_nothing_and_reads_only_the_settings_file_that_it_is_given() {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "bash c");
    let settings = "CPU_TIME_LIMIT=7\nENABLE_NETWORK=true\nALLOW_ENABLE_NETWORK=true\n";
    fs::write(setup.folder().join("judge0.conf"), settings).unwrap();
    let mut session = Session::start(&setup, &[]).await;
    assert!(session.description().await.contains("5 s of CPU time"));
    session.close().await;

    let mut session = Session::start(&setup, &["--config", "judge0.conf"]).await;
    assert!(session.description().await.contains("7 s of CPU time"));
    // Only a run with a network is given a resolver.
    let sent = session.ask(run_bash(1, "[ -e /etc/resolv.conf ] || echo no network")).await;
    assert_eq!(stdout(&sent), "no network\n");
    let mut call = run_bash(2, "#include <stdio.h>\nint main() { puts(\"confidential\"); }");
    call["params"]["arguments"]["language"] = json!("c");
    assert_eq!(stdout(&session.ask(call).await), "confidential\n");
    session.close().await;

    let search =
        Command::new("grep").args(["-rlE", "confidential|SQLite"]).arg(setup.folder()).output();
    assert_eq!(String::from_utf8_lossy(&search.unwrap().stdout), "");
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_sandbox_that_cannot_start_is_a_tool_error_with_the_remedy() {
    let setup = Setup::new(Deployment::Single).user(65534).set("SANDBOX", "cgroup");
    let mut session = Session::start(&setup, &[]).await;
    assert!(session.description().await.contains("no network"));
    let reply = session.ask(run_bash(1, "echo hi")).await;
    for words in ["the sandbox cannot start", "root", "gavel doctor"] {
        assert!(tool_error(&reply).contains(words), "{reply}");
    }
    session.close().await;
}

#[tokio::test]
async fn a_server_that_refuses_or_is_gone_is_a_tool_error() {
    let setup = Setup::new(Deployment::Single).set("COUNT", "0");
    let mut gavel = setup.set("AUTHN_TOKEN", "secret").start_cold().await;
    let client = Setup::new(Deployment::Single).set("AUTHN_TOKEN", "wrong");
    let mut session = Session::start(&client, &["--server", &gavel.url]).await;
    assert!(tool_error(&session.ask(run_bash(1, "")).await).contains("set AUTHN_TOKEN"));

    gavel.server.kill();
    let reply = session.ask(run_bash(2, "")).await;
    assert!(tool_error(&reply).contains(&format!("server at {}", gavel.url)), "{reply}");
    session.close().await;
}
