//! What the log holds, and what it never does.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Answer, Deployment, Listener, Setup};
use crate::watched;

/// Begins everything that must stay out of the log.
const SECRET: &str = "hush";

/// The token of a submission with a secret in each part, and the whole log of its life.
async fn log_of_a_submission(format: &str) -> (String, String) {
    let setup = watched(Deployment::Single).set("LOG_FORMAT", format).set("LOG_LEVEL", "debug");
    let setup = setup.set("AUTHN_TOKEN", "hush-token").set("CALLBACKS_MAX_TRIES", "2");
    let mut gavel =
        setup.set("CALLBACKS_SECRET", format!("whsec_{}", SECRET.repeat(8))).start().await;
    let receiver = Listener::answering(|_, _| Answer::Status(500)).await;
    let submission = json!({
        "language_id": 50,
        "source_code": "#warning hush\nint main() { puts(\"hush\"); perror(\"hush\"); return 3; }",
        "compiler_options": "-Dhush -include stdio.h",
        "command_line_arguments": "hush",
        "stdin": "hush",
        "expected_output": "hush",
        "callback_url": format!("http://user:hush@{}/hush?hush", receiver.address),
    });
    let reply = gavel.post("/submissions?wait=true&X-Auth-Token=hush-token", &submission).await;
    let result = reply.expect(201);
    assert_eq!(result["stdout"], "hush\n");
    gavel.server.wait_for_log("giving up").await;
    gavel.server.signal(Signal::TERM);
    gavel.server.exit().await;
    (result["token"].as_str().unwrap().to_owned(), gavel.server.log())
}

const STEPS: [&str; 4] = ["accepted", "finished", "try 1 of 2 failed", "try 2 of 2 failed"];

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn text_lines_carry_the_token_and_no_secret() {
    let (token, log) = log_of_a_submission("text").await;
    assert!(!log.contains(SECRET), "{log}");
    for step in STEPS {
        assert!(log.lines().any(|line| line.contains(step) && line.contains(&token)), "{log}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn json_lines_carry_the_token_in_one_place_and_no_secret() {
    let (token, log) = log_of_a_submission("json").await;
    assert!(!log.contains(SECRET), "{log}");
    let lines: Vec<Value> = log.lines().map(|line| line.parse().expect(line)).collect();
    assert!(lines.iter().all(|line| line["time"].is_string() && line["level"].is_string()));
    for step in STEPS {
        let line = lines.iter().find(|line| line["message"].as_str().unwrap().starts_with(step));
        assert_eq!(line.expect(step)["token"], token);
    }
}

#[tokio::test]
async fn a_level_leaves_out_what_is_below_it() {
    let setup = Setup::new(Deployment::Single).set("COUNT", "0").set("LOG_LEVEL", "warn");
    let mut process = setup.launch("gavel", &["--set", "NO_SUCH_KEY=1"]).spawn();
    process.wait_for_log("Listening").await;
    process.signal(Signal::TERM);
    assert!(process.exit().await.success());
    assert!(process.log().contains("NO_SUCH_KEY") && !process.log().contains("stopped"));
}

#[test]
fn a_failed_start_is_a_json_line_too() {
    let setup = Setup::new(Deployment::Single).set("LOG_FORMAT", "json");
    let output = setup.launch("gavel-server", &[]).command().output().unwrap();
    let line: Value = serde_json::from_slice(&output.stderr).unwrap();
    assert!(!output.status.success());
    assert_eq!(line["level"], "error");
    assert!(line["message"].as_str().unwrap().contains("DATABASE_URL"));
}
