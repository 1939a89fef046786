//! No reply shows a stored problem's secret data.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::events::Events;
use super::{each, put, setup, solving};
use crate::support::{Deployment, Listener};
use crate::{in_both_deployments, with};

in_both_deployments!(no_reply_shows_what_is_hidden);

/// Whether any text in it has `word`, in the clear or in Base64.
fn shows(reply: &Value, word: &str) -> bool {
    match reply {
        Value::String(text) => {
            let decoded = STANDARD.decode(text.replace('\n', "")).unwrap_or_default();
            text.contains(word) || String::from_utf8_lossy(&decoded).contains(word)
        }
        Value::Array(items) => items.iter().any(|item| shows(item, word)),
        Value::Object(members) => members.values().any(|member| shows(member, word)),
        _ => false,
    }
}

async fn no_reply_shows_what_is_hidden(deployment: Deployment) {
    let (gavel, listener) = (setup(deployment, "bash c").start().await, Listener::start().await);
    let cases = json!([
        { "stdin": "public", "expected_output": "public", "hidden": false },
        { "stdin": "secret input", "expected_output": "secret answer" },
    ]);
    let program = |language, source| json!({ "type": "program", "protocol": "testlib", "language": language, "source_code": source });
    let echo = "tee /dev/stderr";
    let crash = "tee /dev/stderr | grep -c public || exit 77";
    let telling = "cat \"$@\" >&2; cmp -s \"$2\" \"$3\" # secret source";
    let failing = "cat \"$@\" >&2; cmp -s \"$2\" \"$3\" || exit 3";
    let trials = [
        (json!({ "type": "lines" }), echo, "wrong_answer"),
        (program("bash", "exit 0"), crash, "runtime_error"),
        (program("bash", telling), echo, "wrong_answer"),
        (program("bash", failing), echo, "judge_error"),
        (program("c", "#error secret source"), echo, "judge_error"),
    ];
    for (number, (checker, solution, verdict)) in trials.into_iter().enumerate() {
        let id = number.to_string();
        let problem = json!({ "test_cases": cases, "checker": checker });
        let mut replies = vec![put(&gavel, &id, problem.to_string()).await.expect(201)];
        let calling = json!({ "callback_url": listener.url("/") });
        let token = gavel.submit(with(solving(&id, solution), calling)).await;
        let events = Events::of(&gavel, &token).await.rest().await;
        replies.extend(events.into_iter().map(|(_, data)| data));
        let result = gavel.result(&token).await;
        assert_eq!(result["verdict"], verdict, "{result}");
        if checker["language"] != "c" {
            assert_eq!(each(&result, "exit_code"), json!([0, null]));
            assert!(shows(&result, "public") && result["exit_code"].is_null(), "{result}");
        }

        let setter = gavel.with_header("X-Auth-User", "setter");
        for path in [
            format!("/submissions/{token}?fields=*,artifacts&base64_encoded=true"),
            format!("/submissions/batch?tokens={token}&fields=*"),
            "/submissions?fields=*".to_owned(),
        ] {
            replies.push(setter.get(&path).await.expect(200));
        }
        // The owner alone is given the compiler's words about a checker.
        let reader = if checker["language"] == "c" { &*gavel } else { &setter };
        replies.push(reader.get(&format!("/problems/{id}")).await.expect(200));
        replies.push(
            serde_json::from_slice(&listener.wait_for(number + 1).await[number].body).unwrap(),
        );
        for reply in replies.into_iter().chain([result]) {
            assert!(!shows(&reply, "secret"), "{reply}");
        }
    }
    for process in gavel.workers.iter().chain([&gavel.server]) {
        assert!(!process.log().contains("secret "), "{}", process.log());
    }
}
