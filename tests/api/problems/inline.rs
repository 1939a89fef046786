//! Submissions that bring their own cases, checkers and files.

use serde_json::{Value, json};

use super::{DOUBLE, doubling, each, keys, setup};
use crate::support::{Deployment, Listener};
use crate::{bash, in_both_deployments, with, without_worker};

in_both_deployments!(cases_are_scored_in_replies_and_callbacks);

const DEFAULT_FIELDS: [&str; 8] =
    ["stdout", "time", "memory", "stderr", "token", "compile_output", "message", "status"];
const ADDED_FIELDS: [&str; 6] =
    ["verdict", "test_results", "tests_passed", "tests_total", "score", "max_score"];

async fn cases_are_scored_in_replies_and_callbacks(deployment: Deployment) {
    let (gavel, listener) = (setup(deployment, "bash").start().await, Listener::start().await);
    let submission = json!({
        "language": "Bash",
        "source_code": DOUBLE,
        "test_cases": [
            { "name": "one", "stdin": "1", "expected_output": "2", "points": 0.5 },
            { "stdin": "2", "expected_output": "5", "group": "g", "points": 10 },
            { "stdin": "3", "expected_output": "6", "group": "g", "points": 10 },
            { "stdin": "4", "expected_output": "8", "hidden": true },
        ],
    });
    let calling = with(submission.clone(), json!({ "callback_url": listener.url("/") }));
    let result = gavel.post("/submissions?wait=true", &calling).await.expect(201);
    assert_eq!(keys(&result), [&DEFAULT_FIELDS[..], &ADDED_FIELDS, &["group_results"]].concat());
    assert_eq!(
        each(&result, "verdict"),
        json!(["accepted", "wrong_answer", "skipped", "accepted"])
    );
    assert_eq!(each(&result, "stdout"), json!(["2\n", "4\n", null, null]));
    assert_eq!(each(&result, "points"), json!([0.5, 0, 0, 1]));
    assert_eq!(each(&result, "name"), json!(["one", null, null, null]));
    let totals = ["tests_passed", "tests_total", "score", "max_score"].map(|it| result[it].clone());
    assert_eq!(json!(totals), json!([2, 4, 1.5, 21.5]));
    assert_eq!((&result["stdout"], &result["status"]["id"]), (&json!("4\n"), &json!(4)));

    let path = format!("/submissions/{}", result["token"].as_str().unwrap());
    let encoded = gavel.get(&format!("{path}?base64_encoded=true")).await.expect(200);
    assert_eq!(each(&encoded, "stdout"), json!(["Mgo=\n", "NAo=\n", null, null]));
    let called: Value = serde_json::from_slice(&listener.wait_for(1).await[0].body).unwrap();
    assert_eq!(called, encoded);
    let named = gavel.get(&format!("{path}?fields=token,score")).await.expect(200);
    assert_eq!(keys(&named), ["token", "score"]);

    let stopped = gavel.run(with(submission, json!({ "stop_on_failure": true }))).await;
    assert_eq!(
        each(&stopped, "verdict"),
        json!(["accepted", "wrong_answer", "skipped", "skipped"])
    );
    let plain = gavel.post("/submissions?wait=true", &bash("echo")).await.expect(201);
    assert_eq!(keys(&plain), DEFAULT_FIELDS);
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_thousand_cases_are_built_once_and_each_has_its_own_figures() {
    let gavel = setup(Deployment::Single, "cpp").start().await;
    // A second build, a second or more later, would print another time.
    let source = r#"
        #include <cstdio>
        #include <vector>
        int main() {
            int n;
            std::scanf("%d", &n);
            std::vector<char> memory(n == 700 ? 40 << 20 : 1, 2);
            std::printf("%d\n", n == 300 ? 0 : n * memory.back());
            std::fputs(__TIME__, stderr);
            return n == 900;
        }"#;
    let started = std::time::Instant::now();
    let submission =
        json!({ "language": "cpp", "source_code": source, "test_cases": doubling(0..1000) });
    let result = gavel.run(submission).await;
    println!("1,000 cases took {:.1?}", started.elapsed());

    let cases = result["test_results"].as_array().unwrap();
    assert_eq!((cases.len(), &result["tests_passed"]), (1000, &json!(998)));
    for (n, case) in cases.iter().enumerate() {
        let verdict = match n {
            300 => "wrong_answer",
            900 => "runtime_error",
            _ => "accepted",
        };
        assert_eq!(case["verdict"], verdict, "case {n}");
        assert_eq!(case["stderr"].as_str().unwrap(), cases[0]["stderr"], "case {n}");
        assert!(case["time"].as_str().unwrap().parse::<f64>().is_ok(), "case {n}");
        assert_eq!(case["memory"].as_u64().unwrap() > 40_000, n == 700, "case {n}");
    }
    assert_eq!(result["memory"], cases[700]["memory"]);
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn checkers_interactors_and_files_reach_the_judge() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    let close = json!({
        "expected_output": "3.14159",
        "checker": { "type": "tokens", "absolute_tolerance": 0.01 },
    });
    assert_eq!(gavel.run(with(bash("echo 3.14"), close)).await["verdict"], "accepted");

    let checker = json!({
        "type": "program",
        "protocol": "testlib",
        "language": "bash",
        "source_code": "echo \"points $(cat \"$2\")\" >&2; exit 7",
    });
    let cases = json!([{ "stdin": "0.25", "points": 8 }]);
    let scored =
        gavel.run(with(bash("cat"), json!({ "checker": checker, "test_cases": cases }))).await;
    assert_eq!(scored["score"], 2, "{scored}");

    let talk = "cat \"$1\"; read reply; [ \"$reply\" = \"$(cat \"$2\")\" ] && exit 42; exit 43";
    let interactor = json!({ "protocol": "icpc", "language_id": 46, "source_code": talk });
    let interactive = json!({ "interactor": interactor, "test_cases": doubling([2, 3]) });
    let talked = gavel.run(with(bash("read n; echo $((n + 2))"), interactive)).await;
    assert_eq!(each(&talked, "verdict"), json!(["accepted", "wrong_answer"]));

    let files = json!({
        "files": [
            { "name": "in/a.txt", "content": "é" },
            { "name": "b.bin", "content": "/wA=", "encoding": "base64" },
        ],
        "output_files": ["*.out"],
    });
    let copied =
        gavel.run(with(bash("cat in/a.txt b.bin > c.out; ln -s b.bin d.out"), files)).await;
    assert_eq!(copied["artifacts"], json!([{ "name": "c.out", "size": 4, "content": "w6n/AA==" }]));
    assert_eq!(copied.get("test_results"), None);
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_long_submission_does_not_shut_others_out() {
    let gavel = setup(Deployment::Single, "bash").set("COUNT", "1").start().await;
    let long =
        gavel.submit(with(bash("sleep 0.5"), json!({ "test_cases": doubling(0..1000) }))).await;
    gavel.wait_for_status(&long, 2).await;
    assert_eq!(gavel.run(bash("echo hi")).await["stdout"], "hi\n");
    assert_eq!(gavel.wait_for_status(&long, 2).await["status_id"], 2);
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, PostgreSQL and Redis"]
async fn a_job_waits_for_a_worker_that_also_has_its_checkers_language() {
    let mut gavel = setup(Deployment::Split, "bash").start().await;
    let mut add_worker = async |languages: &str| {
        let mut launch = gavel.setup.launch("gavel-worker", &[]);
        launch.settings.insert("WORKER_LANGUAGES".to_owned(), languages.to_owned());
        gavel.workers.push(launch.spawn());
    };
    add_worker("python").await;
    let client = gavel.client.clone();
    let checker = json!({ "type": "program", "protocol": "icpc", "language": "python", "source_code": "exit(42)" });
    let submission = with(bash("echo"), json!({ "checker": checker }));
    let accepted = crate::support::eventually("Python to be offered", async || {
        Some(client.post("/submissions", &submission).await).filter(|reply| reply.status == 201)
    });
    let token = accepted.await.expect(201)["token"].as_str().unwrap().to_owned();

    // Both workers pass it over for a later job.
    client.run(bash("echo")).await;
    client.run(crate::python("pass")).await;
    assert_eq!(client.wait_for_status(&token, 1).await["status_id"], 1);
    add_worker("bash python").await;
    assert_eq!(client.result(&token).await["verdict"], "accepted");
}

#[tokio::test]
async fn what_cannot_go_together_is_refused_by_name() {
    let gavel = without_worker().start_cold().await;
    let clashing =
        json!({ "test_cases": [{}], "stdin": "1", "expected_output": "2", "output_files": ["*"] });
    let refused = gavel.post("/submissions", &with(bash("echo"), clashing)).await.expect(422);
    assert_eq!(keys(&refused), ["stdin", "expected_output", "output_files"]);
    assert_eq!(refused["stdin"], json!(["can't be used together with test_cases"]));

    let batch = json!({ "submissions": [
        with(bash("echo"), json!({ "test_cases": [{}, {}] })),
        with(bash("echo"), json!({ "problem": "absent" })),
        { "language": "pyhton", "source_code": "x" },
    ] });
    let answers = gavel.post("/submissions/batch", &batch).await.expect(201);
    assert_eq!(answers[1], json!({ "problem": ["\"absent\" doesn't exist"] }));
    assert_eq!(keys(&answers[2]), ["language"]);
    let waiting = gavel.wait_for_status(answers[0]["token"].as_str().unwrap(), 1).await;
    assert_eq!((&waiting["tests_total"], &waiting["test_results"]), (&json!(2), &Value::Null));
}
