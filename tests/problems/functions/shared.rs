//! Cases that share a process.

use serde_json::{Value, json};

use super::{calling, start};
use crate::common::{each, setup, with};

/// Does what its argument says, and returns how often it has been called in its process.
const COUNTER: &str = "import os
calls = 0
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def f(code):
    global calls
    calls += 1
    exec(code, {**globals(), 'time': time})
    return calls";

fn shared(steps: &[(&str, u32)], more: Value) -> Value {
    let cases = steps.iter().map(|(code, count)| json!([[code], count])).collect();
    with(with(calling("python", COUNTER, cases), json!({ "share_process": true })), more)
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn each_case_has_its_own_limits_and_output_and_a_failure_ends_the_process() {
    check_limits("auto").await;
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn the_same_holds_with_no_cgroup() {
    check_limits("rootless").await;
}

async fn check_limits(level: &str) {
    let gavel = setup("python").set("SANDBOX", level).start().await;
    let steps = [
        ("print('a' * 600); spin(0.3)", 1, "accepted"),
        ("print('b' * 600); spin(0.3)", 2, "accepted"),
        ("time.sleep(1.2)", 0, "wrong_answer"),
        ("time.sleep(1.2)", 4, "accepted"),
        ("1 / 0", 0, "runtime_error"),
        ("", 1, "accepted"),
        ("spin(0.6)", 2, "time_limit_exceeded"),
        ("spin(99)", 0, "time_limit_exceeded"),
        ("", 1, "accepted"),
        ("time.sleep(99)", 0, "time_limit_exceeded"),
        ("print('c' * 2000)", 1, "output_limit_exceeded"),
        ("b'x' * 500_000_000", 1, "memory_limit_exceeded"),
        ("os.kept = [b'x' * 70_000_000]", 1, "accepted"),
        ("os.kept = [b'x' * 70_000_000]", 1, "accepted"),
        ("os._exit(0)", 1, "runtime_error"),
        ("", 1, "accepted"),
    ];
    let limits = json!({ "cpu_time_limit": 0.5, "cpu_extra_time": 0.7, "wall_time_limit": 2, "max_file_size": 1 });
    let result = gavel.run(shared(&steps.map(|(code, count, _)| (code, count)), limits)).await;
    assert_eq!(each(&result, "verdict"), steps.map(|(.., verdict)| verdict), "{result:#}");
    let printed = each(&result, "stdout");
    assert_eq!(
        printed[..3],
        [json!("a".repeat(600) + "\n"), json!("b".repeat(600) + "\n"), json!(null)]
    );
    assert!(each(&result, "stderr")[4].as_str().unwrap().contains("ZeroDivisionError"));
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn hidden_and_visible_cases_never_meet_and_nothing_is_shared_unasked() {
    let gavel = start("python").await;
    let mut submission = shared(&[("", 1), ("", 1), ("", 2), ("", 1)], json!({}));
    for index in [1, 2] {
        submission["test_cases"][index]["hidden"] = true.into();
    }
    let result = gavel.run(submission).await;
    assert_eq!(result["verdict"], "accepted", "{result}");
    for (field, shown) in [("arguments", r#"[""]"#), ("expected", "1"), ("returned", "1")] {
        assert_eq!(each(&result, field), [json!(shown), json!(null), json!(null), json!(shown)]);
    }
    let apart = gavel.run(shared(&[("", 1), ("", 1)], json!({ "share_process": false }))).await;
    assert_eq!(apart["verdict"], "accepted");
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn a_shared_process_stops_when_asked_and_works_with_a_checker_program() {
    let gavel = start("python").await;
    let stopped = shared(&[("", 1), ("", 0), ("", 3)], json!({ "stop_on_failure": true }));
    assert_eq!(each(&gavel.run(stopped).await, "verdict"), ["accepted", "wrong_answer", "skipped"]);

    let slow = shared(&[("", 1), ("time.sleep(9)", 2), ("", 3)], json!({ "total_time_limit": 2 }));
    let verdicts = each(&gavel.run(slow).await, "verdict");
    assert_eq!(verdicts, ["accepted", "time_limit_exceeded", "skipped"]);

    // The checker takes longer than the wall limit, which the waiting process must not be charged.
    let source = "import sys, time; time.sleep(1.2); sys.exit(open(sys.argv[2]).read() != open(sys.argv[3]).read())";
    let checker = json!({ "type": "program", "protocol": "testlib", "language": "python", "source_code": source });
    let checked = shared(&[("", 0), ("", 2)], json!({ "checker": checker, "wall_time_limit": 1 }));
    assert_eq!(each(&gavel.run(checked).await, "verdict"), ["wrong_answer", "accepted"]);
}
