//! What each kind of reader sees of hidden cases.

use serde_json::{Value, json};

use super::events::Events;
use super::{each, put, setup, solving};
use crate::support::{Client, Deployment, Listener};
use crate::{in_both_deployments, with};

in_both_deployments!(each_reader_sees_its_own_part_of_a_hidden_case);

const CHECKER: &str = r#"
    echo "close" > "$3teammessage.txt"; echo "it is $(cat "$2")" > "$3judgemessage.txt"
    [[ $(cat) == "$(cat "$2")" ]] && exit 42; exit 43"#;
/// Prints its input, and on one that begins with a signal's name dies of that signal.
const SOLUTION: &str =
    "read -r word; echo $word; echo noise >&2; [[ $word != SIG* ]] || kill -s $word $$";

fn status_ids(result: &Value) -> Value {
    each(result, "status").as_array().unwrap().iter().map(|status| status["id"].clone()).collect()
}

/// Whether the submission's own figures are whole tenths of its limits.
fn is_rounded(result: &Value) -> bool {
    let seconds = |name: &str| result[name].as_str().unwrap().parse::<f64>().unwrap();
    seconds("time") % 0.5 == 0.0
        && seconds("wall_time") % 1.0 == 0.0
        && result["memory"].as_u64().unwrap().is_multiple_of(12_800)
}

/// The submission as each route gives it to an authorized caller, which must all agree.
async fn read_everywhere(client: &Client, token: &str, query: &str) -> Value {
    let one = client.get(&format!("/submissions/{token}?{query}")).await.expect(200);
    for path in [format!("/submissions/batch?tokens={token}&"), "/submissions?".to_owned()] {
        let many = client.get(&format!("{path}{query}")).await.expect(200);
        assert_eq!(many["submissions"][0], one, "{path}");
    }
    let cancel = client.post(&format!("/submissions/{token}/cancel?{query}"), &json!({})).await;
    assert_eq!(cancel.expect(200), one);
    one
}

async fn each_reader_sees_its_own_part_of_a_hidden_case(deployment: Deployment) {
    let (gavel, listener) = (setup(deployment, "bash").start().await, Listener::start().await);
    let setter = gavel.with_header("X-Auth-User", "setter");
    let problem = json!({
        "checker": { "type": "program", "protocol": "icpc", "language": "bash", "source_code": CHECKER },
        "test_cases": [
            { "stdin": "a", "expected_output": "a", "hidden": false },
            { "stdin": "SIGFPE", "expected_output": "b" },
            { "stdin": "c", "expected_output": "d" },
        ],
    });
    put(&gavel, "p", problem.to_string()).await.expect(201);
    let calling = with(solving("p", SOLUTION), json!({ "callback_url": listener.url("/") }));
    let public = gavel.run(calling).await;
    let token = public["token"].as_str().unwrap();

    assert_eq!((status_ids(&public), &public["status_id"]), (json!([3, 11, 4]), &json!(11)));
    assert!(is_rounded(&public), "{public}");
    for field in ["time", "wall_time", "memory", "exit_code", "stdout", "stderr", "message"] {
        let shown = each(&public, field);
        assert!(!shown[0].is_null() && shown[1].is_null() && shown[2].is_null(), "{public}");
    }
    assert_eq!(each(&public, "message")[0], "close");
    assert!(!public.to_string().contains("judge_message") && public["exit_signal"].is_null());
    // These fields do not ask for the cases' results.
    let narrow =
        format!("/submissions/batch?tokens={token}&fields=status_id,time,wall_time,memory");
    let narrow = gavel.get(&narrow).await.expect(200)["submissions"][0].take();
    assert!(narrow["status_id"] == 11 && is_rounded(&narrow), "{narrow}");

    let path = format!("/submissions/{token}");
    let encoded = gavel.get(&format!("{path}?base64_encoded=true")).await.expect(200);
    assert_eq!(listener.wait_for(1).await[0].json(), encoded);
    let events = Events::of(&setter, token).await.rest().await;
    assert_eq!(events[0].1["id"], 11);
    assert_eq!(events[2].1, with(public["test_results"][1].clone(), json!({ "index": 1 })));
    assert_eq!(events[4].1, gavel.get(&path).await.expect(200));

    let exact = read_everywhere(&setter, token, "fields=*").await;
    assert_eq!((status_ids(&exact), &exact["status_id"]), (json!([3, 9, 4]), &json!(9)));
    assert!(!is_rounded(&exact) && each(&exact, "memory")[1].is_u64(), "{exact}");
    assert_eq!(each(&exact, "stdout"), json!(["a\n", null, null]));
    assert!(!exact.to_string().contains("it is") && exact["stdout"].is_null(), "{exact}");

    let revealed = read_everywhere(&setter, token, "fields=*&reveal=true").await;
    assert_eq!(each(&revealed, "stdout"), json!(["a\n", "SIGFPE\n", "c\n"]));
    assert_eq!(each(&revealed, "message"), json!(["close", "Caught fatal signal 8", "close"]));
    assert_eq!(each(&revealed, "judge_message"), json!(["it is a", null, "it is d"]));
    let own = read_everywhere(&setter, token, "fields=stdout,exit_signal&reveal=true").await;
    assert_eq!(own, json!({ "stdout": "SIGFPE\n", "exit_signal": 8 }));

    for stranger in [gavel.client.clone(), gavel.with_header("X-Auth-User", "guess")] {
        assert!(
            stranger.get(&format!("{path}?reveal=true")).await.error(403).contains("X-Auth-User")
        );
        assert_eq!(stranger.get(&path).await.expect(200)["status"]["id"], 11);
    }

    let failing = json!({
        "checker": {
            "type": "program", "protocol": "icpc", "language": "bash",
            "source_code": "echo 'line 1: oops' >&2",
        },
        "test_cases": [{ "hidden": false }],
    });
    put(&gavel, "p", failing.to_string()).await.expect(200);
    let failed = setter.post("/submissions?wait=true&reveal=true", &solving("p", "echo")).await;
    let failed = failed.expect(201);
    assert_eq!(failed["message"], "The checker exited with status 0, not 42 or 43");
    assert_eq!(each(&failed, "judge_message"), json!(["line 1: oops"]));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_hidden_case_is_concealed_and_told_at_a_fixed_moment_while_later_ones_still_run() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    let mut cases = vec![json!({ "stdin": "2" }); 200];
    cases[0] = json!({ "stdin": "0", "hidden": true });
    let source = "read -r n; sleep $n; echo $n; kill -s SEGV $$";
    let more = json!({ "test_cases": cases, "wall_time_limit": 4 });
    let sent = std::time::Instant::now();
    let token = gavel.submit(with(crate::bash(source), more)).await;
    let mut events = Events::of(&gavel, &token).await;
    let case = loop {
        let (name, data) = events.next().await.unwrap();
        if name != "status" {
            break data;
        }
    };
    assert!(sent.elapsed().as_secs() >= 4, "the case was told as soon as it ended");
    assert_eq!(case["status"]["id"], 11);
    assert!(
        ["stdout", "time", "memory", "exit_signal"].iter().all(|it| case[it].is_null()),
        "{case}"
    );
    gavel.post(&format!("/submissions/{token}/cancel"), &json!({})).await.expect(200);
}
